package consul

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/coord/driver"
)

// A setback is a transaction that failed for reasons of our own making. It had
// no effect, and the commit is planned again.
type setback struct {
	markers []string // other commits' intents that are in the way
}

func (*setback) Error() string { return "transaction must be planned again" }

// Commit applies ops in one transaction.
func (s *session) Commit(ctx context.Context, ops []driver.Op) ([]driver.Result, error) {
	for attempt := 0; ; attempt++ {
		results, err := s.attempt(ctx, ops)
		back, ok := errors.AsType[*setback](err)
		if !ok {
			return results, err
		}
		if attempt == 0 && len(back.markers) == 0 {
			continue
		}
		grace := rand.N(time.Millisecond << min(attempt+1, 7))
		if err := s.overrule(ctx, back.markers, grace); err != nil {
			return nil, harmless(err)
		}
	}
}

func (s *session) attempt(ctx context.Context, ops []driver.Op) (_ []driver.Result, err error) {
	var lease string
	if slices.ContainsFunc(ops, func(op driver.Op) bool { return op.Ephemeral || needsEmpty(op) }) {
		if lease, err = s.leaseID(ctx); err != nil {
			return nil, err
		}
	}
	p := s.plan(ops, lease)
	if slices.ContainsFunc(ops, needsEmpty) {
		return s.attemptWithIntent(ctx, ops, p, lease)
	}
	return s.apply(ctx, ops, p)
}

func (s *session) plan(ops []driver.Op, lease string) *plan {
	p := &plan{}
	receipts := driver.Prefix(s.namespace) + driver.Receipts
	seen := map[string]bool{receipts: true} // which is never a node
	for i, op := range ops {
		p.add(i, op, lease)
		if op.Kind != driver.Create {
			continue
		}
		for ancestor := range driver.Ancestors(op.Path, s.namespace) {
			if !seen[ancestor] {
				seen[ancestor] = true
				p.requireParent(i, ancestor, s.stored.Contains(ancestor))
			}
		}
	}
	return p
}

func (s *session) apply(ctx context.Context, ops []driver.Op, p *plan) ([]driver.Result, error) {
	revision, listed, err := s.run(ctx, ops, p)
	if err != nil {
		return nil, err
	}
	results := make([]driver.Result, len(ops))
	for i, op := range ops {
		if op.Kind != driver.Create && op.Kind != driver.Set {
			continue
		}
		results[i] = driver.Result{Path: op.Path, Revision: revision}
		if op.Sequential {
			results[i].Seq = revision
		}
		if op.List {
			results[i].Siblings = s.siblings(ctx, driver.Parent(op.Path), listed)
		}
	}
	return results, nil
}

func (s *session) siblings(ctx context.Context, parent string, listed forest) []driver.Node {
	if parent == "/" {
		v, _ := s.look(ctx, namesIn(parent)) // a failed listing does not fail the commit
		return v.nodes
	}
	nodes := listed.nodes(namesIn(parent))
	s.noteShape(parent, nodes)
	return nodes
}

// run sends p, and returns the revision at which it wrote and what it listed.
func (s *session) run(ctx context.Context, ops []driver.Op, p *plan) (revision int64, _ forest, _ error) {
	steps := p.steps()
	txn := make([]api.KVTxnOp, len(steps))
	for i, step := range steps {
		txn[i] = step.KVTxnOp
	}
	out, err := s.transact(ctx, txn)
	if err != nil {
		return 0, nil, err
	}
	if len(out.failures) > 0 {
		return 0, nil, s.blame(ops, steps, out.failures)
	}
	for _, pair := range out.pairs {
		revision = max(revision, int64(pair.ModifyIndex))
	}
	return revision, out.listed(txn), nil
}

// blame returns the error of an Op whose condition failed, or else a setback.
func (s *session) blame(ops []driver.Op, steps []step, failures []failure) error {
	back := &setback{}
	for _, f := range failures {
		switch step := steps[f.index]; {
		case step.role == onNode:
			return &driver.OpError{Index: step.op, Err: conditionError(ops[step.op], f)}
		case step.role == onMarker:
			back.markers = append(back.markers, step.Key)
		case step.role == onIntent: // overruled
		case step.Verb == api.KVCheckNotExists:
			s.stored.Add(pathOf(step.Key), nil)
		case f.missing:
			s.stored.Remove(pathOf(step.Key))
		default:
			return &driver.OpError{Index: step.op, Err: driver.ErrEphemeralParent}
		}
	}
	return back
}

func conditionError(op driver.Op, f failure) error {
	switch {
	case op.Kind == driver.Create:
		return driver.ErrExists
	case f.missing:
		return driver.ErrNotFound
	}
	return driver.ErrConflict
}
