package driver

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Names that no user's path may contain. Nodes with these names are hidden.
const (
	// Receipts is the directory, directly under the namespace, where coord
	// keeps its own nodes. A driver reads and writes them like any others.
	Receipts = ".quorate"
	// Private is for a driver's own bookkeeping, anywhere in the tree. What a
	// driver keeps there must not make a node or directory seem to have children.
	Private = "~quorate"
)

// Limits on a path, namespace included.
const (
	MaxPathBytes = 1024
	MaxPathDepth = 24
)

// ErrInvalidPath says that a path is outside the grammar.
var ErrInvalidPath = errors.New("invalid path")

// CheckPath reports why path is outside the grammar that every backend can
// store: "/", or names that each follow one slash.
func CheckPath(path string) error {
	switch {
	case path == "/":
		return nil
	case len(path) > MaxPathBytes:
		return fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrInvalidPath, len(path), MaxPathBytes)
	case !strings.HasPrefix(path, "/"):
		return fmt.Errorf("%w: it must start with a slash", ErrInvalidPath)
	case strings.HasSuffix(path, "/"):
		return fmt.Errorf("%w: it must not end with a slash", ErrInvalidPath)
	case strings.Count(path, "/") > MaxPathDepth:
		return fmt.Errorf("%w: it is more than %d levels deep", ErrInvalidPath, MaxPathDepth)
	}
	for name := range strings.SplitSeq(path[1:], "/") {
		if err := CheckName(name); err != nil {
			return err
		}
	}
	return nil
}

// CheckName reports why name cannot be one level of a path.
func CheckName(name string) error {
	switch {
	case name == "":
		return fmt.Errorf("%w: a name is empty", ErrInvalidPath)
	case name == "." || name == ".." || name == Receipts || name == Private:
		return fmt.Errorf("%w: the name %q is reserved", ErrInvalidPath, name)
	case name[0] == ' ' || name[len(name)-1] == ' ':
		return fmt.Errorf("%w: a name starts or ends with a space", ErrInvalidPath)
	}
	for _, r := range name {
		if storable(r) {
			continue
		}
		if !utf8.ValidString(name) {
			return fmt.Errorf("%w: it is not UTF-8", ErrInvalidPath)
		}
		return fmt.Errorf("%w: a name cannot contain %+q", ErrInvalidPath, r)
	}
	return nil
}

// IsNode tells nodes, receipts among them, from foreign keys outside the grammar.
// Those are never shown or deleted, and make no directories.
func IsNode(path string) bool {
	return CheckPath(path) == nil || isReceipt(path)
}

func isReceipt(path string) bool {
	namespace, name, ok := strings.Cut(path, "/"+Receipts+"/")
	return ok && (namespace == "" || CheckPath(namespace) == nil) && CheckPath("/"+name) == nil
}

// storable follows ZooKeeper, the strictest server, which has no room for
// private-use characters or for those past the basic plane, such as emoji.
func storable(r rune) bool {
	if r < utf8.RuneSelf {
		return r >= ' ' && r != '/' && r != 0x7f
	}
	return !unicode.IsControl(r) && (r < 0xd800 || r > 0xf8ff && r < 0xfff0)
}

// Parent returns the path above path. The parent of "/" is "/".
func Parent(path string) string {
	return path[:max(strings.LastIndexByte(path, '/'), 1)]
}

// Prefix returns the text that starts every path beneath path.
func Prefix(path string) string {
	if path == "/" {
		return path
	}
	return path + "/"
}

// Beneath reports whether path is a descendant of ancestor.
func Beneath(path, ancestor string) bool {
	return len(path) > len(ancestor) && strings.HasPrefix(path, ancestor) &&
		(ancestor == "/" || path[len(ancestor)] == '/')
}

// Ancestors yields the paths between path and root, both excluded, nearest first.
func Ancestors(path, root string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for p := Parent(path); len(p) > len(root) && yield(p); {
			p = Parent(p)
		}
	}
}
