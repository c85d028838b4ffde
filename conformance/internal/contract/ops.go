package contract

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quorate-go/quorate/coord/driver"
)

// anyVersion makes an operation unconditional.
const anyVersion = 0

func create(path, data string) driver.Op {
	return driver.Op{Kind: driver.Create, Path: path, Data: []byte(data)}
}

func ephemeral(path, data string) driver.Op {
	op := create(path, data)
	op.Ephemeral = true
	return op
}

func sequential(op driver.Op) driver.Op {
	op.Sequential = true
	return op
}

func unique(op driver.Op) driver.Op {
	op.Unique = true
	return op
}

// entry is the create with which a lock joins its line.
func entry(path string) driver.Op {
	op := unique(sequential(ephemeral(path, "entry")))
	op.List = true
	return op
}

func set(path, data string, version int64) driver.Op {
	return driver.Op{Kind: driver.Set, Path: path, Data: []byte(data), Version: version}
}

func remove(path string, version int64) driver.Op {
	return driver.Op{Kind: driver.Delete, Path: path, Version: version}
}

func check(path string, version int64) driver.Op {
	return driver.Op{Kind: driver.Check, Path: path, Version: version}
}

const receiptPath = "/" + driver.Receipts + "/receipt"

// receipt is the operation that coord adds to a commit.
func receipt(data string, version int64) driver.Op {
	if version == 0 {
		return unique(ephemeral(receiptPath, data))
	}
	return unique(set(receiptPath, data, version))
}

func describe(ops []driver.Op) string {
	verbs := map[driver.Kind]string{driver.Create: "create", driver.Set: "set", driver.Delete: "delete", driver.Check: "check"}
	var texts []string
	for _, op := range ops {
		text := fmt.Sprintf("%s %.60q", verbs[op.Kind], op.Path)
		if op.Version != anyVersion {
			text += fmt.Sprintf(" at version %d", op.Version)
		}
		if op.Ephemeral {
			text += " ephemeral"
		}
		if op.Sequential {
			text += " sequential"
		}
		texts = append(texts, text)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// definite reports whether err promises that a commit will never be applied.
func definite(err error) bool {
	return slices.ContainsFunc([]error{
		driver.ErrNotFound, driver.ErrExists, driver.ErrConflict, driver.ErrNotEmpty, driver.ErrEphemeralParent,
		driver.ErrUnavailable, driver.ErrExpired, driver.ErrDenied, driver.ErrTooLarge, driver.ErrRejected, driver.ErrConfig,
	}, func(target error) bool { return errors.Is(err, target) })
}
