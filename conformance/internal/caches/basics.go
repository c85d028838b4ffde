package caches

import (
	"strconv"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/cache"
)

func scopes(e *kit.Env) {
	c := e.Client()
	for _, path := range []string{"/t", "/t/a", "/t/a/x", "/t/a-b", "/t/dir/y", "/t2"} {
		put(e, c, path, "1")
	}
	for scope, want := range map[coord.Scope]string{
		coord.Self:     "/t=1",
		coord.Children: "/t/a=1 /t/a-b=1 /t/dir=",
		coord.Names:    "/t/a= /t/a-b= /t/dir=",
		coord.Depth(1): "/t=1 /t/a=1 /t/a-b=1 /t/dir=",
		coord.Subtree:  "/t=1 /t/a=1 /t/a-b=1 /t/dir= /t/a/x=1 /t/dir/y=1",
	} {
		kit.Equal(e, contents(open(e, c, "/t", scope).All()), want, "a cache that has opened holds all of its scope")
	}
	tree := open(e, c, "/", coord.Subtree)
	kit.Equal(e, contents(tree.Children("/")), "/t=1 /t2=1", "Children yields one level")
	kit.Equal(e, contents(tree.Children("/t/a")), "/t/a/x=1", "Children yields one level")
	node, found := tree.Get("/t/a/x")
	e.Require(found && node.Version == kit.Must(c.Get(e.Context(), "/t/a/x")).Version, "a cached node has the server's version: got %+v", node)
}

func events(e *kit.Env) {
	reader, writer := e.Client(), e.Client()
	put(e, writer, "/t/a", "1")
	next := listen(e, open(e, reader, "/t", coord.Children))
	expect(e, next, "a stream starts with what is there", "added /t/a >1", "synced")
	put(e, writer, "/t/b", "1")
	expect(e, next, "a create is an event", "added /t/b >1")
	put(e, writer, "/t/a", "2")
	expect(e, next, "an update has the old and the new value", "updated /t/a 1>2")
	remove(e, writer, "/t/a")
	expect(e, next, "a removal has the old value", "removed /t/a 2>")
}

func missesNothingAtTheStart(e *kit.Env) {
	reader, writer := e.Client(), e.Client()
	reader.Link.On(faults.Is(faults.Update), faults.Before(func() { _, _ = writer.Put(e.Context(), "/t/late", []byte("1")) }))
	awaitContents(e, open(e, reader, "/t", coord.Children), "/t/late=1", "a write during the first load is seen")
}

func calls(e *kit.Env) {
	reader, writer := e.Client(), e.Client()
	e.Parallel(50, func(i int) { put(e, writer, "/t/"+strconv.Itoa(i), "1") })
	c := open(e, reader, "/t", coord.Children)
	kit.Equal(e, c.Len(), 50, "a cache that has opened holds all of its scope")
	put(e, writer, "/t/7", "2")
	e.Eventually("a change reaches the cache", func() bool {
		node, _ := c.Get("/t/7")
		return string(node.Data) == "2"
	})
	kit.Equal(e, reader.Link.Calls(faults.Watch, faults.Read, faults.Commit), 1, "a cache costs one watch, and its reads nothing")
}

func closing(e *kit.Env) {
	client := e.Client()
	put(e, client, "/t", "1")
	for _, closeIt := range []func(*cache.Cache) error{(*cache.Cache).Close, func(*cache.Cache) error { return client.Close() }} {
		c := open(e, client, "/t", coord.Self)
		var last error
		for event, err := range c.Events(e.Timeout(kit.Patience)) {
			if last = err; event.Kind == cache.Synced {
				e.Parallel(2, func(int) { e.NoError(closeIt(c), "Close may be called twice at once") })
			}
		}
		e.WantError(last, coord.ErrClosed, "Close ends the events")
		e.Require(c.Stale() && c.Len() == 1, "a closed cache is stale and keeps its nodes")
		e.WantClean()
	}
	_, err := cache.Open(e.Context(), client.Client, "/t", coord.Self)
	e.WantError(err, coord.ErrClosed, "a closed client opens no cache")
}
