// Package fault shapes the errors of recipes.
package fault

import "github.com/quorate-go/quorate/coord"

// Name names a recipe's operation and path in err, in place of those of the
// call to the client that failed. It returns nil for nil.
func Name(op, path string, err error) error {
	if err == nil {
		return nil
	}
	if named, ok := err.(*coord.Error); ok { //nolint:errorlint // only the outermost error is replaced
		err = named.Err
	}
	return &coord.Error{Op: op, Path: path, Err: err}
}

// ErrClosed matches [coord.ErrClosed], for something that was closed while its
// client may well be open.
var ErrClosed error = closedError{}

type closedError struct{}

func (closedError) Error() string { return "closed" }
func (closedError) Unwrap() error { return coord.ErrClosed }
