package coord

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorate-go/quorate/coord/driver"
)

// A footprint is what a commit takes up of the limits that all backends share.
type footprint struct {
	root      string // the connection's namespace
	ops       []driver.Op
	ancestors []string
	bytes     int
}

// with returns the footprint after adding ops. It reuses the memory of f, so
// only one of the two may be used further.
func (f footprint) with(ops []driver.Op) footprint {
	f.ops = append(f.ops, ops...)
	for _, op := range ops {
		f.bytes += pathBytes(op.Path) + len(op.Data)
		if op.Kind != driver.Create {
			continue
		}
		for dir := range driver.Ancestors(op.Path, f.root) {
			if !slices.Contains(f.ancestors, dir) {
				f.ancestors = append(f.ancestors, dir)
				f.bytes += pathBytes(dir)
			}
		}
	}
	return f
}

// pathBytes is what a path counts for. Go's JSON spells three characters with
// six bytes each, and a backend may name a path three times in one request.
func pathBytes(path string) int {
	const surcharge = 9
	return len(path) + surcharge*(strings.Count(path, "<")+strings.Count(path, ">")+strings.Count(path, "&"))
}

func (f footprint) paths() int { return len(f.ops) + len(f.ancestors) }

func (f footprint) fits() bool { return f.paths() <= driver.MaxPaths && f.bytes <= driver.MaxBytes }

// checkRules reports why some backend could not commit ops as one.
func checkRules(root string, ops []driver.Op) error {
	if f := (footprint{root: root}).with(ops); !f.fits() {
		return fmt.Errorf("%w: it has %d operations and ancestors of new nodes, and %d bytes of data and paths; the limits are %d and %d",
			ErrTooLarge, f.paths(), f.bytes, driver.MaxPaths, driver.MaxBytes)
	}
	for i, a := range ops {
		for j, b := range ops[:i] {
			if reason := clash(a, b); reason != "" {
				return fmt.Errorf("%w: operations %d and %d %s", ErrInvalidTransaction, j+1, i+1, reason)
			}
		}
	}
	return nil
}

// clash says why a and b cannot be in one transaction, or returns "".
func clash(a, b driver.Op) string {
	switch {
	case a.Path == b.Path && a.Kind != driver.Check && b.Kind != driver.Check:
		return "write the same path"
	case driver.Beneath(a.Path, b.Path) || driver.Beneath(b.Path, a.Path):
		return "name a node and its ancestor"
	case a.Sequential && b.Sequential && driver.Parent(a.Path) == driver.Parent(b.Path):
		return "create sequential nodes under one parent"
	}
	return ""
}

// independent reports whether two transactions have the same outcome as one
// commit as they would have one after the other.
func independent(first, second []driver.Op) bool {
	for _, a := range first {
		for _, b := range second {
			if a.Path == b.Path && a.Kind != b.Kind || clash(a, b) != "" {
				return false
			}
		}
	}
	return true
}
