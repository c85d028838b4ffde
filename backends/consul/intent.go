package consul

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/coord/driver"
)

// An intent keeps paths empty, which no operation of Consul's can assert:
//
//  1. A commit writes one ticket and, beneath each path, a marker that names the
//     ticket. Then it lists the paths.
//  2. No create succeeds while one of its ancestors has a marker. It may remove
//     the marker, but only together with the ticket.
//  3. The commit applies only if its ticket is still there, so nothing has been
//     created since the listing.
//
// Nobody waits for a stalled commit, and the keys go with its session.
type intent struct {
	ticket  string
	markers []string // those that may be in the store
}

const (
	// markersPerTxn leaves room for a ticket, at four operations a marker.
	markersPerTxn = (maxTxnOps - 1) / 4
	tidyInterval  = time.Second
)

func markerOf(path string) string { return prefixOf(path) + driver.Private }

// needsEmpty reports whether op must fail if its node has children, and may have some.
func needsEmpty(op driver.Op) bool {
	return !op.Unique && (op.Kind == driver.Delete || op.Kind == driver.Create && op.Ephemeral && !op.Sequential)
}

func (s *session) attemptWithIntent(ctx context.Context, ops []driver.Op, p *plan, lease string) ([]driver.Result, error) {
	in := &intent{}
	defer s.withdraw(ctx, in)
	if err := s.declare(ctx, in, ops, lease); err != nil {
		return nil, err
	}
	p.check(0, onIntent, api.KVTxnOp{Verb: api.KVCheckSession, Key: in.ticket, Session: lease})
	p.record(api.KVTxnOp{Verb: api.KVDelete, Key: in.ticket})
	// While the ticket stands, the markers are ours to delete.
	room := min(max(maxTxnOps-p.size(), 0), len(in.markers))
	for _, marker := range in.markers[:room] {
		p.record(api.KVTxnOp{Verb: api.KVDelete, Key: marker})
	}
	results, err := s.apply(ctx, ops, p)
	if err == nil {
		in.markers = in.markers[room:]
	}
	return results, err
}

// declare marks the paths that ops need empty, and fails unless they are.
func (s *session) declare(ctx context.Context, in *intent, ops []driver.Op, lease string) error {
	var indexes []int
	for i, op := range ops {
		if needsEmpty(op) {
			indexes = append(indexes, i)
		}
	}
	for chunk := range slices.Chunk(indexes, markersPerTxn) {
		p, placed := &plan{}, len(in.markers)
		if placed == 0 {
			in.ticket = markerOf(ops[chunk[0]].Path) + "/" + rand.Text()
			p.record(api.KVTxnOp{Verb: api.KVLock, Key: in.ticket, Session: lease})
		}
		for _, i := range chunk {
			marker := markerOf(ops[i].Path)
			in.markers = append(in.markers, marker)
			p.require(i, ops[i])
			p.requireUnmarked(i, ops[i].Path)
			p.record(api.KVTxnOp{Verb: api.KVLock, Key: marker, Value: []byte(in.ticket), Session: lease})
			p.list(ops[i].Path)
		}
		_, listed, err := s.run(ctx, ops, p)
		if rolledBack(err) {
			in.markers = in.markers[:placed]
			return err
		}
		if err != nil {
			return harmless(err)
		}
		for _, i := range chunk {
			if len(listed.nodes(namesIn(ops[i].Path))) > 0 {
				return &driver.OpError{Index: i, Err: driver.ErrNotEmpty}
			}
		}
	}
	return nil
}

func rolledBack(err error) bool {
	_, back := errors.AsType[*setback](err)
	_, failed := errors.AsType[*driver.OpError](err)
	return back || failed
}

// withdraw removes what is left of an intent, in the background if it must.
func (s *session) withdraw(ctx context.Context, in *intent) {
	if len(in.markers) == 0 || !agentAtFault(s.remove(ctx, in)) {
		return
	}
	s.spawn(func() {
		for done := false; !done && sleep(s.life, tidyInterval) == nil; {
			ctx, cancel := context.WithTimeout(s.life, readTimeout)
			done = !agentAtFault(s.remove(ctx, in))
			cancel()
		}
	})
}

func (s *session) remove(ctx context.Context, in *intent) error {
	for {
		markers, err := s.getAll(ctx, in.markers)
		if err != nil {
			return err
		}
		markers = slices.DeleteFunc(markers, func(m *api.KVPair) bool { return string(m.Value) != in.ticket })
		if done, err := s.evict(ctx, markers); done || err != nil {
			return err
		}
	}
}

// overrule gives the intents behind keys a moment to finish, then ends them.
func (s *session) overrule(ctx context.Context, keys []string, grace time.Duration) error {
	markers, err := s.getAll(ctx, keys)
	if err != nil {
		return err
	}
	if err := sleep(ctx, grace); err != nil {
		return err
	}
	_, err = s.evict(ctx, markers)
	return err
}

// evict deletes markers with their tickets, unless one has since been replaced.
func (s *session) evict(ctx context.Context, markers api.KVPairs) (done bool, err error) {
	if len(markers) == 0 {
		return true, nil
	}
	var ops []api.KVTxnOp
	for _, marker := range markers {
		ops = append(ops, api.KVTxnOp{Verb: api.KVDeleteCAS, Key: marker.Key, Index: marker.ModifyIndex})
		// Whatever a marker says, it must not make us delete somebody's data.
		if ticket := string(marker.Value); strings.HasSuffix(driver.Parent(pathOf(ticket)), "/"+driver.Private) {
			ops = append(ops, api.KVTxnOp{Verb: api.KVDelete, Key: ticket})
		}
	}
	out, err := s.transact(ctx, ops)
	return err == nil && len(out.failures) == 0, err
}
