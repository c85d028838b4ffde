package conformance

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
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
	grant  func(g *driver.Grant)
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
	g, err := s.Session.Renew(ctx)
	if s.grant != nil {
		s.grant(&g)
	}
	return g, err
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

// A verdict is a Reporter that keeps what it hears.
type verdict struct {
	mu   sync.Mutex
	text strings.Builder
}

func (v *verdict) Output() io.Writer { return v }

func (v *verdict) Fail() {}

func (v *verdict) Write(p []byte) (int, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.text.Write(p)
}

func TestBrokenDriversAreCaught(t *testing.T) {
	for name, test := range map[string]struct {
		defect     defect
		name, rule string
	}{
		"stale reads":               {cachedReads(), "driver/ReadsAreCurrent", "reflects every write"},
		"half a commit":             {defect{commit: commitOneByOne}, "driver/CommitIsAtomic", "operation"},
		"wrong index":               {defect{commit: blameTheFirst}, "driver/AgreesWithAModel", "fails only for a condition"},
		"no versions":               {eachOp(func(op *driver.Op) { op.Version = 0 }), "driver/Conditions", "another version conflicts"},
		"no versions, under faults": {eachOp(func(op *driver.Op) { op.Version = 0 }), "coord/SweepNodes", "lost reply at call"},
		"lasting ephemerals":        {eachOp(func(op *driver.Op) { op.Ephemeral, op.Unique = false, false }), "driver/ExpiryIsFinalAndNeverEarly", "goes when its session expires"},
		"short values":              {eachOp(func(op *driver.Op) { op.Data = op.Data[:min(len(op.Data), 1<<16)] }), "driver/MostBytes", "read back as written"},
		"unescaped names":           {eachOp(func(op *driver.Op) { op.Path = strings.ReplaceAll(op.Path, "+", " ") }), "driver/OddNames", "reads back"},
		"no Seq":                    {eachResult(func(r *driver.Result) { r.Seq = 0 }), "driver/SequentialNodes", "Seq is above"},
		"lone siblings":             {eachResult(onlyItself), "mutex/TryAcquire", "does not take a held lock"},
		"missed deletes":            {defect{update: func(u *driver.Update) { u.Deleted = nil }}, "driver/WatchFollowsANode", "sees a delete"},
		"no snapshot":               {defect{update: func(u *driver.Update) { u.Snapshot = false }}, "driver/WatchFollowsChildren", "first update is a snapshot"},
		"boastful grant":            {defect{grant: func(g *driver.Grant) { g.TTL *= 2 }}, "driver/ExpiryIsFinalAndNeverEarly", "as long as its grant says"},
		"boastful grant, in a lock": {defect{grant: func(g *driver.Grant) { g.TTL *= 2 }}, "mutex/CutOffHolderIsToldFirst", "told before its rival"},
		"idle Close":                {defect{close: func(context.Context, driver.Session) error { return nil }}, "driver/CloseEndsTheSession", "Close deletes"},
		"goroutine leak":            {defect{close: leakAGoroutine}, "driver/Scopes", "no goroutine outlives Close"},
	} {
		t.Run(name, func(t *testing.T) {
			var v verdict
			runInBubble(t, &v, test.defect.driver(), caseNamed(t, test.name))
			if !strings.Contains(v.text.String(), test.rule) {
				t.Errorf("%s should fail with %q, and said:\n%s", test.name, test.rule, &v.text)
			}
		})
	}
}

func onlyItself(r *driver.Result) {
	r.Siblings = slices.DeleteFunc(r.Siblings, func(n driver.Node) bool { return n.Path != r.Path })
}

func caseNamed(t *testing.T, name string) kit.Case {
	t.Helper()
	for _, area := range areas {
		for _, c := range area.cases {
			if area.name+"/"+c.Name == name {
				return c
			}
		}
	}
	t.Fatalf("no case is named %s", name)
	return kit.Case{}
}
