package caches

import (
	"iter"
	"strings"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/cache"
)

func catchesUpAfterAnOutage(e *kit.Env) {
	reader, writer := e.Client(kit.ShortLived()), e.Client()
	for _, name := range []string{"changed", "deleted", "kept", "replaced"} {
		put(e, writer, "/t/"+name, "1")
	}
	c := open(e, reader, "/t", coord.Children)
	next := listen(e, c)
	for next() != "synced" {
		continue
	}

	reader.Net.Cut()
	expect(e, next, "a silent cut is reported", "stale")
	e.Require(c.Stale() && c.Len() == 4, "a stale cache says so, and serves what it had")
	put(e, writer, "/t/added", "1")
	put(e, writer, "/t/changed", "2")
	remove(e, writer, "/t/deleted")
	remove(e, writer, "/t/replaced")
	put(e, writer, "/t/replaced", "1")
	reader.Link.Reset() // so that nothing that was on its way arrives
	reader.Net.Heal()

	var got []string
	for len(got) < 4 {
		if line := next(); line != "stale" && line != "synced" {
			got = append(got, line)
		}
	}
	kit.Equal(e, strings.Join(got, ", "), "added /t/added >1, updated /t/changed 1>2, removed /t/deleted 1>, updated /t/replaced 1>1",
		"after an outage a cache reports the differences, a replacement among them")
	e.Eventually("a cache that has caught up is not stale", func() bool { return !c.Stale() })
}

func blockedListenerHoldsUpNobody(e *kit.Env) {
	reader, writer := e.Client(), e.Client()
	put(e, writer, "/t/a", "0")
	c := open(e, reader, "/t", coord.Children)
	next, stop := iter.Pull2(c.Events(e.Timeout(kit.Patience)))
	defer stop()
	_, err, _ := next()
	e.NoError(err, "a stream starts with what is there")

	reader.Link.Expire()
	for _, data := range []string{"1", "2", "3"} {
		put(e, writer, "/t/a", data)
		awaitContents(e, c, "/t/a="+data, "a cache and its other listeners go on while one is blocked")
	}
	for {
		event, err, _ := next()
		e.NoError(err, "a blocked listener can go on")
		if event.Kind == cache.Updated {
			kit.Equal(e, string(event.Old.Data)+">"+string(event.New.Data), "0>3", "what a listener missed is merged")
			return
		}
	}
}

func sweep(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		writer := t.Client()
		put(t.Env, writer, "/t/a", "1")
		c, err := cache.Open(t.Ctx, t.Victim.Client, "/t", coord.Children)
		if !t.Succeeded(err, "opening a cache outlasts a fault") {
			return
		}
		defer c.Close()
		kit.Equal(t.Env, contents(c.All()), "/t/a=1", "no fault lets a cache open half loaded")
		put(t.Env, writer, "/t/b", "2")
		awaitContents(t.Env, c, "/t/a=1 /t/b=2", "a cache converges despite a fault")
		remove(t.Env, writer, "/t/a")
		awaitContents(t.Env, c, "/t/b=2", "a cache converges despite a fault")
		t.Settle()
	})
}
