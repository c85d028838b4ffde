package coord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quorate-go/quorate/coord/driver"
)

// submitGuarded makes one attempt at a transaction. A guard that fails only
// because someone wrote its node is brought up to date, and judged again.
// For unattended, see txn.
func (s *Session) submitGuarded(ctx context.Context, ops []Op, compiled []driver.Op, failures int, unattended func([]driver.Result, error)) ([]driver.Result, error) {
	for {
		// The versions in compiled were read before this check, as GuardWhile needs.
		for _, op := range ops {
			if cause := op.lapsed(); cause != nil {
				return nil, op.fail(fmt.Errorf("%w: %w", ErrFenced, cause))
			}
		}
		results, err := s.pipeline.submit(ctx, &txn{ops: compiled, failures: failures, unattended: unattended})
		if err == nil {
			endReleased(ops)
			return results, nil
		}
		culprit, ok := errors.AsType[*driver.OpError](err)
		if ok && ops[culprit.Index].claim == nil && unmet(err) {
			return nil, cmp.Or(brokenGuard(ctx, ops, failures), blame(ops, err))
		}
		if !ok || ops[culprit.Index].claim == nil || !errors.Is(err, ErrConflict) {
			return nil, blame(ops, err)
		}
		guard := ops[culprit.Index]
		if err := guard.claim.refresh(ctx, failures); errors.Is(err, ErrEvicted) {
			return nil, guard.fail(ErrFenced)
		} else if err != nil {
			return nil, err
		}
		compiled = slices.Clone(compiled)
		compiled[culprit.Index].Version = guard.claim.version.Load()
	}
}

// endReleased ends the claims whose nodes a transaction has deleted.
func endReleased(ops []Op) {
	for _, op := range ops {
		if op.claim != nil && op.kind == driver.Delete {
			op.claim.deleted()
		}
	}
}

// brokenGuard looks for a guard that has failed. A backend names any one of the
// conditions that failed, and a caller that is fenced must hear that above all.
func brokenGuard(ctx context.Context, ops []Op, failures int) error {
	for _, op := range ops {
		if op.claim == nil {
			continue
		}
		if err := op.claim.refresh(ctx, failures); errors.Is(err, ErrEvicted) {
			return op.fail(ErrFenced)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// lapsed returns why a guard is known to fail, or nil.
func (op Op) lapsed() error {
	if op.claim == nil {
		return nil
	}
	if err := op.claim.Err(); err != nil || op.while == nil {
		return err
	}
	return op.while()
}
