package config

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// echoTimeout bounds the wait for a write to show in the watch, which it never
// does if the node is created and deleted in quick succession.
const echoTimeout = 5 * time.Second

var errOutrun = fmt.Errorf("%w: someone else wrote first", coord.ErrConflict)

// Set validates a value and writes it, creating the node if need be. It replaces
// a value that is invalid, but fails with codec.ErrMalformed rather than
// overwrite data that it cannot decode, which may be someone else's.
//
// Like the other writes, it returns once Load has the value or a later one,
// unless the watch is stale or seconds behind. And like them it takes guards,
// such as that of a lock's hold or a leader's term, and fails with
// [coord.ErrFenced] if one has ended.
func (v *Value[T]) Set(ctx context.Context, value T, guards ...coord.Op) error {
	_, err := v.update(ctx, guards, func(*T) (T, error) { return value, nil })
	return fault.Name("set config", v.path, err)
}

// Update writes what change makes of the value on the server, and returns it. If
// someone else writes first, it calls change again. Change gets a copy of its
// own: of what Load returns, if the node is missing or empty.
func (v *Value[T]) Update(ctx context.Context, change func(T) (T, error), guards ...coord.Op) (T, error) {
	value, err := v.update(ctx, guards, func(stored *T) (T, error) {
		if stored != nil {
			return change(*stored)
		}
		last, err := v.format.clone(v.Load())
		if err != nil {
			return last, err
		}
		return change(last)
	})
	return value, fault.Name("update config", v.path, err)
}

// CompareAndSet writes a value if the node has the version of a [State], where
// zero means that it is missing. Otherwise it fails with [coord.ErrConflict],
// as it will for as long as the node holds a bad update.
func (v *Value[T]) CompareAndSet(ctx context.Context, version coord.Version, value T, guards ...coord.Op) error {
	if version == coord.AnyVersion {
		return v.Set(ctx, value, guards...)
	}
	return fault.Name("set config", v.path, v.write(ctx, version, value, guards))
}

// update gives change the stored value, or nil if there is none.
func (v *Value[T]) update(ctx context.Context, guards []coord.Op, change func(stored *T) (T, error)) (zero T, _ error) {
	for {
		stored, version, err := v.fetch(ctx)
		if err != nil {
			return zero, err
		}
		value, err := change(stored)
		if err != nil {
			return zero, err
		}
		switch err := v.write(ctx, version, value, guards); {
		case err == nil:
			return value, nil
		case !errors.Is(err, errOutrun):
			return zero, err
		}
	}
}

func (v *Value[T]) fetch(ctx context.Context) (*T, coord.Version, error) {
	node, err := v.client.Get(ctx, v.path)
	switch {
	case errors.Is(err, coord.ErrNotFound) || node.Dir:
		return nil, 0, nil
	case err != nil:
		return nil, 0, err
	}
	value, err := v.format.decode(node.Data)
	if errors.Is(err, errBlank) {
		return nil, node.Version, nil // there is nothing in it to lose
	}
	return &value, node.Version, err
}

func (v *Value[T]) write(ctx context.Context, version coord.Version, value T, guards []coord.Op) error {
	if err := v.mirror.Err(); err != nil {
		return err
	}
	data, err := v.format.encode(value)
	if err != nil {
		return err
	}
	op := coord.SetOp(v.path, data, version)
	if version == 0 {
		op = coord.CreateOp(v.path, data)
	}
	results, err := v.client.Commit(ctx, append([]coord.Op{op}, guards...)...)
	switch {
	case v.outrun(err):
		return errOutrun
	case err == nil:
		v.awaitEcho(ctx, results[0].Version)
	}
	return err
}

// outrun tells someone else's write to the node from the failure of a caller's
// own condition, which no second try would cure.
func (v *Value[T]) outrun(err error) bool {
	failed, ok := errors.AsType[*coord.Error](err)
	return ok && failed.Path == v.path && failed.Op != "check" &&
		(errors.Is(err, coord.ErrConflict) || errors.Is(err, coord.ErrExists) || errors.Is(err, coord.ErrNotFound))
}

func (v *Value[T]) awaitEcho(ctx context.Context, written coord.Version) {
	ctx, cancel := context.WithTimeout(ctx, echoTimeout)
	defer cancel()
	for step, err := range v.mirror.Steps(ctx) {
		if err != nil || step.Stale || v.in(step.Snapshot).latest >= written {
			return
		}
	}
}
