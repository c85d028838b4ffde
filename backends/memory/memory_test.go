package memory

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"testing"

	"github.com/quorate-go/quorate/coord/driver"
)

func open(t *testing.T, d driver.Driver, url string) driver.Session {
	t.Helper()
	cfg, err := driver.ParseURL(url + "?ttl=1h")
	if err != nil {
		t.Fatal(err)
	}
	s, err := d(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close(t.Context()) })
	return s
}

func ephemeral(path string) driver.Op {
	return driver.Op{Kind: driver.Create, Path: path, Ephemeral: true}
}

func commit(t *testing.T, s driver.Session, ops ...driver.Op) {
	t.Helper()
	if _, err := s.Commit(t.Context(), ops); err != nil {
		t.Fatal(err)
	}
}

func TestClientsOfOneNameShareAStore(t *testing.T) {
	commit(t, open(t, Open, "mem://one"), ephemeral("/a"))
	for url, want := range map[string]int{"mem://one": 1, "mem://other": 0, "mem://": 0} {
		if nodes, err := open(t, Open, url).Read(t.Context(), driver.Query{Path: "/a"}); len(nodes) != want || err != nil {
			t.Errorf("%s: got %v and error %v, want %d nodes", url, nodes, err, want)
		}
	}
}

func TestOpenRefusesAnAddress(t *testing.T) {
	for _, hosts := range [][]driver.Host{{{Name: "a", Port: 1}}, {{Name: "a"}, {Name: "b"}}} {
		if _, err := Open(t.Context(), driver.Config{Hosts: hosts}); !errors.Is(err, driver.ErrConfig) {
			t.Errorf("%v: got %v, want ErrConfig", hosts, err)
		}
	}
}

func TestCommitsOutsideTheRulesAreRefused(t *testing.T) {
	var many, deep []driver.Op
	for i := range driver.MaxPaths + 1 {
		many, deep = append(many, ephemeral(fmt.Sprint("/ns/", i))), append(deep, ephemeral(fmt.Sprintf("/ns/%d/a", i)))
	}
	sequential := func(path string) driver.Op { return driver.Op{Kind: driver.Create, Path: path, Sequential: true} }
	for name, test := range map[string]struct {
		ops  []driver.Op
		want error
	}{
		"operations":          {many, driver.ErrTooLarge},
		"ancestors":           {deep[:driver.MaxPaths/2+1], driver.ErrTooLarge},
		"bytes":               {[]driver.Op{{Kind: driver.Create, Path: "/ns/a", Data: make([]byte, driver.MaxBytes-4)}}, driver.ErrTooLarge},
		"written twice":       {[]driver.Op{many[0], many[0]}, driver.ErrRejected},
		"ancestor":            {[]driver.Op{many[0], deep[0]}, driver.ErrRejected},
		"sequential siblings": {[]driver.Op{sequential("/ns/a"), sequential("/ns/b")}, driver.ErrRejected},
		"outside":             {[]driver.Op{ephemeral("/nsa")}, driver.ErrRejected},
		"no kind":             {[]driver.Op{{Path: "/ns/a"}}, driver.ErrRejected},
	} {
		c := NewCluster()
		if _, err := open(t, c.Open, "mem:///ns").Commit(t.Context(), test.ops); !errors.Is(err, test.want) || len(c.nodes) > 0 {
			t.Errorf("%s: got error %v and %d nodes, want %v and none", name, err, len(c.nodes), test.want)
		}
	}
}

func TestSlowWatcherGetsASnapshotAndNothingIsLeft(t *testing.T) {
	c := NewCluster()
	s := open(t, c.Open, "mem://")
	next, stop := iter.Pull2(s.Watch(t.Context(), driver.Query{Path: "/p", Scope: driver.Children}))
	defer stop()
	if _, err, _ := next(); err != nil {
		t.Fatal(err)
	}

	ops := make([]driver.Op, maxDirty+1)
	for i := range ops {
		ops[i] = ephemeral(fmt.Sprint("/p/", i))
	}
	for batch := range slices.Chunk(ops, driver.MaxPaths-1) {
		commit(t, s, batch...)
	}
	if update, err, _ := next(); !update.Snapshot || len(update.Nodes) != len(ops) || err != nil {
		t.Errorf("got snapshot %v, %d nodes and error %v; want a snapshot of %d", update.Snapshot, len(update.Nodes), err, len(ops))
	}

	stop()
	s.Close(t.Context())
	if len(c.nodes) > 0 || len(c.watchers) > 0 {
		t.Errorf("%d nodes and %d watched paths are left", len(c.nodes), len(c.watchers))
	}
}
