package memory

import (
	"fmt"
	"slices"

	"github.com/quorate-go/quorate/coord/driver"
)

// checkRules refuses a commit that coord must never send. A real server might
// take it, or refuse it only on a bad day.
func checkRules(ops []driver.Op, namespace string) error {
	receipts := driver.Prefix(namespace) + driver.Receipts
	if i := slices.IndexFunc(ops, func(op driver.Op) bool { return op.Unique && driver.Beneath(op.Path, receipts) }); i >= 0 {
		ops = slices.Concat(ops[:i], ops[i+1:])
	}
	if err := checkSize(ops, namespace); err != nil {
		return err
	}
	for i, op := range ops {
		if fault := malformed(op, namespace); fault != "" {
			return fmt.Errorf("%w: the operation on %q %s", driver.ErrRejected, op.Path, fault)
		}
		for _, other := range ops[:i] {
			if fault := clash(op, other); fault != "" {
				return fmt.Errorf("%w: the operations on %q and %q %s", driver.ErrRejected, other.Path, op.Path, fault)
			}
		}
	}
	return nil
}

func checkSize(ops []driver.Op, namespace string) error {
	var size int
	ancestors := set[string]{}
	for _, op := range ops {
		size += len(op.Path) + len(op.Data)
		if op.Kind == driver.Create {
			for path := range driver.Ancestors(op.Path, namespace) {
				ancestors[path] = struct{}{}
			}
		}
	}
	for path := range ancestors {
		size += len(path)
	}
	if paths := len(ops) + len(ancestors); paths > driver.MaxPaths || size > driver.MaxBytes {
		return fmt.Errorf("%w: the commit has %d paths and %d bytes, and the limits are %d and %d",
			driver.ErrTooLarge, paths, size, driver.MaxPaths, driver.MaxBytes)
	}
	return nil
}

func malformed(op driver.Op, namespace string) string {
	switch {
	case op.Kind < driver.Create || op.Kind > driver.Check:
		return "has no known kind"
	case op.Path != namespace && !driver.Beneath(op.Path, namespace):
		return "is outside the namespace"
	case op.Kind != driver.Create && op.Sequential:
		return "is sequential but no create"
	case op.Kind == driver.Create && op.Unique && !op.Ephemeral:
		return "is unique but not ephemeral"
	}
	return ""
}

func clash(a, b driver.Op) string {
	switch {
	case a.Path == b.Path && a.Kind != driver.Check && b.Kind != driver.Check:
		return "write one path twice"
	case driver.Beneath(a.Path, b.Path) || driver.Beneath(b.Path, a.Path):
		return "are on a node and its descendant"
	case a.Sequential && b.Sequential && driver.Parent(a.Path) == driver.Parent(b.Path):
		return "create sequential siblings"
	}
	return ""
}
