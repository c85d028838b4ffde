//go:build unix

package main

import (
	"context"
	"crypto/rand"
	"os/exec"
	"strings"
	"testing"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/queue"
)

// testCopiedQueue copies a queue twice as it grows, and then uses the copy.
func testCopiedQueue(t *testing.T, from, to *servers.Server) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	open := func(s *servers.Server) (string, *queue.Queue[int]) {
		url := s.URL() + "/coordctl-" + rand.Text()
		c, err := coord.Open(ctx, url)
		check(t, err)
		t.Cleanup(func() {
			c.Close()
			check(t, wipe(url))
		})
		return url, queue.New[int](c, "/jobs")
	}
	srcURL, src := open(from)
	dstURL, dst := open(to)
	put := func(q *queue.Queue[int], first, last int) {
		for i := first; i <= last; i++ {
			check(t, q.Put(ctx, i))
		}
	}
	take := func(q *queue.Queue[int], first, last int) {
		consumer, err := q.Consume(ctx)
		check(t, err)
		defer consumer.Close()
		for i := first; i <= last; i++ {
			item, err := consumer.Take(ctx)
			if check(t, err); item.Value != i {
				t.Fatalf("took item %d, want %d", item.Value, i)
			}
			check(t, item.Ack(ctx))
		}
	}
	copies := func(want string) {
		out, err := exec.CommandContext(ctx, "coordctl", "copy", srcURL, dstURL).CombinedOutput()
		if err != nil || !strings.HasPrefix(string(out), want) {
			t.Fatalf("got %q, %v; want %q", out, err, want)
		}
	}

	put(src, 1, 9)
	take(src, 1, 3)
	copies("created 6 and overwrote 0; 0 already equal")
	take(src, 4, 4)
	put(src, 10, 11)
	copies("created 2 and overwrote 0; 5 already equal")
	put(dst, 12, 13)
	take(dst, 4, 13)
}

func TestOnlyCoordsOwnNamesAreNumbered(t *testing.T) {
	t.Parallel()
	const first, second = "/q/ZZZZZZZZZZZZZZZ2-", "/q/AAAAAAAAAAAAAAA2-"
	want := map[string]string{
		first:                             first + "0000000000",
		second:                            second + "0000000001",
		second + "/child":                 second + "0000000001/child",
		"/users/5551234567":               "/users/5551234567",
		"/x/NOTIFICATIONQUEUE-0000000007": "/x/NOTIFICATIONQUEUE-0000000007",
		"/x/NOTIFICATIONQUEUE-0000000008": "/x/NOTIFICATIONQUEUE-0000000008",
	}
	var nodes []coord.Node
	for path := range want {
		nodes = append(nodes, coord.Node{Path: path, Seq: map[string]int64{first: 40, second: 41}[path]})
	}
	sortForCopy(nodes)
	p := newPlacer(nodes, nil, true)
	for _, n := range nodes {
		if got := p.place(n); got != want[n.Path] {
			t.Errorf("%s goes to %s, want %s", n.Path, got, want[n.Path])
		}
	}
	if p.unplaced != "/users/5551234567" {
		t.Errorf("the warning is about %q", p.unplaced)
	}
}
