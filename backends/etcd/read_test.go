package etcd

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord/driver"
)

func numbered(format string, n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = fmt.Sprintf(format, i)
	}
	return keys
}

func TestChildrenSkipLargeSubtrees(t *testing.T) {
	f := newFixture(t)
	const size = 5 * firstPage
	children := []string{"/a", "/big-1", "/big0", "/z"} // two sort right beside "/big/"
	f.put("data", slices.Concat(children, numbered("/big/%05d", size))...)
	s := f.open()

	for _, scope := range []driver.Scope{driver.Names, driver.Children} {
		nodes := f.read(s, "", scope)
		if len(nodes) > firstPage+len(children) || !has(nodes, f.ns+"/big/00000") {
			t.Errorf("scope %d: read %d keys, want one page of the subtree at most, and some", scope, len(nodes))
		}
		for _, child := range children {
			if !has(nodes, f.ns+child) {
				t.Errorf("scope %d: %s is missing", scope, child)
			}
		}
		if snapshot, _ := f.watch(s, "", scope); len(snapshot) != size+len(children) {
			t.Errorf("scope %d: a watch starts with %d keys, want all %d", scope, len(snapshot), size+len(children))
		}
	}
}

func TestForeignKeysDoNotHideADirectory(t *testing.T) {
	f := newFixture(t)
	f.put("", append(numbered("/dir//%05d", firstPage+1), "/dir/real")...)
	s := f.open()
	if !has(f.read(s, "", driver.Names), f.ns+"/dir/real") || !has(f.read(s, "/dir", driver.Self), f.ns+"/dir/real") {
		t.Error("the only valid descendant is missing")
	}
}

func TestReadIsNotBoundByGRPCMessageSize(t *testing.T) {
	f := newFixture(t)
	for _, key := range numbered("/%d", 5) {
		f.put(strings.Repeat("x", 1<<20), key)
	}
	if nodes := f.read(f.open(), "", driver.Subtree); len(nodes) != 5 || len(nodes[4].Data) != 1<<20 {
		t.Errorf("read %d nodes, want 5 of 1 MiB", len(nodes))
	}
}

func TestPagesShareOneRevision(t *testing.T) {
	f := newFixture(t, servers.WithMembers(1))
	f.put("", numbered("/%05d", firstPage+1)...)
	var betweenPages func()
	s := f.tapped(func(_, reply any) error {
		if page, ok := reply.(*pb.RangeResponse); ok && page.More && betweenPages != nil {
			betweenPages()
			betweenPages = nil
		}
		return nil
	})

	betweenPages = func() { f.put("", "/!first", "/~last") }
	if got := len(f.read(s, "", driver.Names)); got != firstPage+1 {
		t.Errorf("with a write between pages: read %d keys, want the %d from before", got, firstPage+1)
	}
	betweenPages = func() {
		f.put("", "/!second", "/~other")
		must(f.native.Compact(f.ctx, must(f.native.Get(f.ctx, "/")).Header.Revision))
	}
	if got := len(f.read(s, "", driver.Names)); got != firstPage+5 {
		t.Errorf("with a compaction between pages: read %d keys, want the %d from after", got, firstPage+5)
	}
}

func TestRelaxedReadOnALaggingMemberAsksTheLeader(t *testing.T) {
	f := newFixture(t)
	var serializable []bool
	lag := false
	s := f.tapped(func(request, reply any) error {
		if r, ok := request.(*pb.RangeRequest); ok {
			serializable = append(serializable, r.Serializable)
			if lag && r.Serializable {
				reply.(*pb.RangeResponse).Header.Revision = 1
			}
		}
		return nil
	})
	f.commit(s, driver.Op{Kind: driver.Create, Path: f.ns + "/a"})
	for _, c := range []struct {
		relaxed, lag bool
		want         []bool
	}{{false, false, []bool{false}}, {true, false, []bool{true}}, {true, true, []bool{true, false}}} {
		serializable, lag = nil, c.lag
		must(s.Read(f.ctx, driver.Query{Path: f.ns + "/a", Relaxed: c.relaxed}))
		if !slices.Equal(serializable, c.want) {
			t.Errorf("%+v: requests were serializable: %v", c, serializable)
		}
	}
}
