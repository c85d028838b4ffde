package conformance

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord/driver"
)

// A defect replaces some of a session's methods, given the sound session.
type defect struct {
	read   func(ctx context.Context, s driver.Session, q driver.Query) ([]driver.Node, error)
	commit func(ctx context.Context, s driver.Session, ops []driver.Op) ([]driver.Result, error)
	update func(u *driver.Update)
	renew  func(ctx context.Context, s driver.Session) (driver.Grant, error)
	close  func(ctx context.Context, s driver.Session) error
}

type brokenSession struct {
	driver.Session
	defect
}

func (s brokenSession) Read(ctx context.Context, q driver.Query) ([]driver.Node, error) {
	if s.read != nil {
		return s.read(ctx, s.Session, q)
	}
	return s.Session.Read(ctx, q)
}

func (s brokenSession) Commit(ctx context.Context, ops []driver.Op) ([]driver.Result, error) {
	if s.commit != nil {
		return s.commit(ctx, s.Session, ops)
	}
	return s.Session.Commit(ctx, ops)
}

func (s brokenSession) Watch(ctx context.Context, q driver.Query) iter.Seq2[driver.Update, error] {
	return func(yield func(driver.Update, error) bool) {
		for u, err := range s.Session.Watch(ctx, q) {
			if s.update != nil {
				s.update(&u)
			}
			if !yield(u, err) {
				return
			}
		}
	}
}

func (s brokenSession) Renew(ctx context.Context) (driver.Grant, error) {
	if s.renew != nil {
		return s.renew(ctx, s.Session)
	}
	return s.Session.Renew(ctx)
}

func (s brokenSession) Close(ctx context.Context) error {
	if s.close != nil {
		return s.close(ctx, s.Session)
	}
	return s.Session.Close(ctx)
}

func (d defect) driver() driver.Driver {
	cluster := memory.NewCluster()
	return func(ctx context.Context, cfg driver.Config) (driver.Session, error) {
		s, err := cluster.Open(ctx, cfg)
		return brokenSession{s, d}, err
	}
}

// eachOp is the defect of a driver that mistranslates operations.
func eachOp(change func(*driver.Op)) defect {
	return defect{commit: func(ctx context.Context, s driver.Session, ops []driver.Op) ([]driver.Result, error) {
		ops = slices.Clone(ops)
		for i := range ops {
			change(&ops[i])
		}
		return s.Commit(ctx, ops)
	}}
}

// eachResult is the defect of a driver that misreports results.
func eachResult(change func(*driver.Result)) defect {
	return defect{commit: func(ctx context.Context, s driver.Session, ops []driver.Op) ([]driver.Result, error) {
		results, err := s.Commit(ctx, ops)
		for i := range results {
			change(&results[i])
		}
		return results, err
	}}
}

func cachedReads() defect {
	var cache sync.Map
	return defect{read: func(ctx context.Context, s driver.Session, q driver.Query) ([]driver.Node, error) {
		nodes, err := s.Read(ctx, q)
		cached, _ := cache.LoadOrStore(q, nodes)
		return slices.Clone(cached.([]driver.Node)), err
	}}
}

func commitOneByOne(ctx context.Context, s driver.Session, ops []driver.Op) ([]driver.Result, error) {
	results, err := s.Commit(ctx, ops)
	if failed, ok := errors.AsType[*driver.OpError](err); ok {
		_, _ = s.Commit(ctx, ops[:failed.Index])
	}
	return results, err
}

func blameTheFirst(ctx context.Context, s driver.Session, ops []driver.Op) ([]driver.Result, error) {
	results, err := s.Commit(ctx, ops)
	if failed, ok := errors.AsType[*driver.OpError](err); ok {
		failed.Index = 0
	}
	return results, err
}

func leakAGoroutine(ctx context.Context, s driver.Session) error {
	go time.Sleep(time.Hour)
	return s.Close(ctx)
}

func onlyItself(r *driver.Result) {
	r.Siblings = slices.DeleteFunc(r.Siblings, func(n driver.Node) bool { return n.Path != r.Path })
}

// eachRead is the defect of a driver that misreports the nodes that it reads.
func eachRead(change func(*driver.Node)) defect {
	return defect{read: func(ctx context.Context, s driver.Session, q driver.Query) ([]driver.Node, error) {
		nodes, err := s.Read(ctx, q)
		for i := range nodes {
			change(&nodes[i])
		}
		return nodes, err
	}}
}

// lossCalledDefinite loses every other reply, and says that nothing was sent.
func lossCalledDefinite() defect {
	var commits atomic.Int64
	return defect{commit: func(ctx context.Context, s driver.Session, ops []driver.Op) ([]driver.Result, error) {
		results, err := s.Commit(ctx, ops)
		if err == nil && commits.Add(1)%2 == 0 {
			return nil, driver.ErrUnavailable
		}
		return results, err
	}}
}

// sendAgain is a native client whose own retries were left on.
func sendAgain(ctx context.Context, s driver.Session, ops []driver.Op) ([]driver.Result, error) {
	_, _ = s.Commit(ctx, ops)
	return s.Commit(ctx, ops)
}

func readByPrefix(ctx context.Context, s driver.Session, q driver.Query) ([]driver.Node, error) {
	if q.Scope != driver.Subtree {
		return s.Read(ctx, q)
	}
	nodes, err := s.Read(ctx, driver.Query{Path: driver.Parent(q.Path), Scope: driver.Subtree})
	return slices.DeleteFunc(nodes, func(n driver.Node) bool { return !strings.HasPrefix(n.Path, q.Path) }), err
}

func deleteTheTree(ctx context.Context, s driver.Session, ops []driver.Op) ([]driver.Result, error) {
	if len(ops) == 1 && ops[0].Kind == driver.Delete {
		children, _ := s.Read(ctx, driver.Query{Path: ops[0].Path, Scope: driver.Names})
		for _, child := range children {
			_, _ = deleteTheTree(ctx, s, []driver.Op{{Kind: driver.Delete, Path: child.Path}})
		}
	}
	return s.Commit(ctx, ops)
}

// putWithoutOwner is a set that forgets the node's session, as a plain put does on etcd.
func putWithoutOwner(ctx context.Context, s driver.Session, ops []driver.Op) ([]driver.Result, error) {
	results, err := s.Commit(ctx, ops)
	for _, op := range ops {
		if err == nil && op.Kind == driver.Set {
			_, _ = s.Commit(ctx, []driver.Op{{Kind: driver.Delete, Path: op.Path}})
			_, _ = s.Commit(ctx, []driver.Op{{Kind: driver.Create, Path: op.Path, Data: op.Data}})
		}
	}
	return results, err
}

func skipChecks(op *driver.Op) {
	if op.Kind == driver.Check {
		op.Version = 0
	}
}

func missWrites(u *driver.Update) {
	if !u.Snapshot {
		u.Nodes = slices.DeleteFunc(u.Nodes, func(n driver.Node) bool { return n.Version != n.Created })
	}
}

// replayOldEvents follows each change with the first state that the node ever had.
func replayOldEvents() defect {
	var first sync.Map
	return defect{update: func(u *driver.Update) {
		for _, n := range u.Nodes {
			if old, seen := first.LoadOrStore(n.Path, n); seen && !u.Snapshot {
				u.Nodes = append(u.Nodes, old.(driver.Node))
			}
		}
	}}
}

func renewLocally(context.Context, driver.Session) (driver.Grant, error) {
	return driver.Grant{TTL: kit.ShortTTL}, nil
}

func hideExpiry(ctx context.Context, s driver.Session) (driver.Grant, error) {
	g, err := s.Renew(ctx)
	if errors.Is(err, driver.ErrExpired) {
		return renewLocally(ctx, s)
	}
	return g, err
}

func doubleTheGrant(ctx context.Context, s driver.Session) (driver.Grant, error) {
	g, err := s.Renew(ctx)
	g.TTL *= 2
	return g, err
}
