package zookeeper

import (
	"context"
	"errors"
	"fmt"

	"github.com/quorate-go/quorate/coord/driver"
)

// errOutdated says that a multi was refused because its survey was wrong.
var errOutdated = errors.New("the survey is out of date")

// Commit implements [driver.Session].
//
// It first tries a plan made from a quick survey, which for the commonest
// commits reads nothing. If the server refuses that, a thorough survey shows
// either why the commit must fail or how to make it succeed.
func (s *session) Commit(ctx context.Context, ops []driver.Op) (results []driver.Result, err error) {
	err = s.do(ctx, func(l *link) error {
		p, err := s.firstPlan(ctx, l, ops)
		for err == nil {
			if results, err = p.send(ctx, l, ops); !errors.Is(err, errOutdated) {
				break
			}
			// The refused multi was a barrier, so this survey is current.
			p, err = s.surveyAndPlan(ctx, l, ops, true)
		}
		return err
	})
	return results, err
}

func (s *session) firstPlan(ctx context.Context, l *link, ops []driver.Op) (*plan, error) {
	p, err := s.surveyAndPlan(ctx, l, ops, false)
	if _, failed := errors.AsType[*driver.OpError](err); failed {
		// A follower that lags must not decide that a condition fails.
		err = l.current(ctx, func() error {
			p, err = s.surveyAndPlan(ctx, l, ops, true)
			return err
		})
	}
	return p, err
}

func (s *session) surveyAndPlan(ctx context.Context, l *link, ops []driver.Op, thorough bool) (*plan, error) {
	v, err := s.survey(ctx, l, ops, thorough)
	if err != nil {
		return nil, err
	}
	p, err := s.plan(ops, v)
	if failed, ok := errors.AsType[*driver.OpError](err); ok && thorough {
		if op := ops[failed.Index]; op.Kind == driver.Delete && v.znodes[op.Path].dir {
			s.prune(ctx, l, op.Path)
		}
	}
	return p, err
}

// send carries out the plan. The listings that ops ask for follow the multi at
// once, and share its round trip.
func (p *plan) send(ctx context.Context, l *link, ops []driver.Op) ([]driver.Result, error) {
	if ctx.Err() != nil {
		return nil, errGaveUp(ctx)
	}
	if err := p.sendAhead(ctx, l); err != nil {
		return nil, err
	}
	steps := p.steps()
	requests := make([]request, len(steps))
	for i, s := range steps {
		requests[i] = s.request
	}
	sent := l.send(multi(requests...))
	addListings := l.sendListings(ops)

	outcomes, err := awaitMulti(ctx, sent, len(steps))
	if err != nil {
		return nil, err
	}
	if i := culprit(outcomes); i >= 0 {
		return nil, refusal(ops, steps[i], outcomes[i].code)
	}
	results := p.results(ops, steps, outcomes, sent.zxid)
	addListings(ctx, results)
	return results, nil
}

// awaitMulti is the one place where silence does not mean that nothing
// happened, so its errors for silence wrap none of the driver's.
func awaitMulti(ctx context.Context, sent *call, steps int) ([]outcome, error) {
	d, err := sent.wait(ctx)
	_, refused := errors.AsType[code](err)
	switch {
	case refused || sent.unsent != nil:
		return nil, err
	case err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("no reply to the commit: %w", ctx.Err())
	case err != nil:
		return nil, fmt.Errorf("no reply to the commit: the connection was lost: %s", context.Cause(sent.link.life).Error())
	}
	outcomes := d.outcomes()
	if d.err != nil || len(outcomes) != steps {
		return nil, errMalformed
	}
	return outcomes, nil
}

// refusal returns the error for a multi that failed at a step.
func refusal(ops []driver.Op, s step, c code) error {
	switch {
	case c.Unwrap() == nil:
		return fmt.Errorf("%q: %w: %w", s.path, driver.ErrRejected, c)
	case !c.isCondition():
		return fmt.Errorf("%q: %w", s.path, c)
	case s.index != noOp && conclusive(ops[s.index], c):
		return &driver.OpError{Index: s.index, Err: c.Unwrap()}
	}
	return errOutdated
}

// conclusive reports whether op has failed, whatever a new survey might show.
func conclusive(op driver.Op, c code) bool {
	if op.Kind == driver.Create {
		return c == codeNodeExists && !reusable(op)
	}
	return c == codeNoNode || op.Unique
}

// results reads the outcomes of a multi that succeeded, and keeps hints.
func (p *plan) results(ops []driver.Op, steps []step, outcomes []outcome, revision int64) []driver.Result {
	hints := &p.session.hints
	results := make([]driver.Result, len(ops))
	for i, s := range steps {
		if s.index == noOp || s.op == opCheck {
			continue
		}
		if s.op == opDelete {
			hints.deleted(s.path)
			continue
		}
		result := driver.Result{Path: s.path, Revision: revision}
		if s.op == opCreate {
			parent := driver.Parent(s.path)
			hints.createdBeneath(parent, p.made[parent])
			if ops[s.index].Sequential {
				result.Path = outcomes[i].path
				result.Seq, _ = sequence(result.Path)
			}
		}
		hints.wrote(result.Path, stamp{revision, outcomes[i].version})
		results[s.index] = result
	}
	return results
}

// sendListings asks for the siblings that ops want, all in one request. The
// returned function waits for them, and leaves out those that it cannot get.
func (l *link) sendListings(ops []driver.Op) func(context.Context, []driver.Result) {
	var parents []string
	var indexes []int
	for i, op := range ops {
		if op.List && op.Sequential {
			parents, indexes = append(parents, driver.Parent(op.Path)), append(indexes, i)
		}
	}
	b := l.sendBatch(parents, getChildren)
	return func(ctx context.Context, results []driver.Result) {
		_ = b.collect(ctx, func(r request, d *decoder) {
			result := &results[indexes[0]]
			indexes = indexes[1:]
			if d == nil {
				return
			}
			if names := d.names(); d.err == nil {
				result.Siblings = namedChildren(r.path, names)
			}
		})
	}
}
