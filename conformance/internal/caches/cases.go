// Package caches checks package cache.
package caches

import (
	"fmt"
	"iter"
	"strings"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/cache"
)

// Cases lists this package's cases, those that take longest first.
var Cases = []kit.Case{
	{Name: "Sweep", Run: sweep},
	{Name: "CatchesUpAfterAnOutage", Run: catchesUpAfterAnOutage},
	{Name: "Scopes", Run: scopes},
	{Name: "Events", Run: events},
	{Name: "MissesNothingAtTheStart", Run: missesNothingAtTheStart},
	{Name: "BlockedListenerHoldsUpNobody", Run: blockedListenerHoldsUpNobody},
	{Name: "Calls", Run: calls},
	{Name: "Close", Run: closing},
}

func open(e *kit.Env, c *kit.Client, path string, scope coord.Scope) *cache.Cache {
	opened, err := cache.Open(e.Context(), c.Client, path, scope)
	e.NoError(err, "a cache opens")
	e.Cleanup(func() { opened.Close() })
	return opened
}

func put(e *kit.Env, c *kit.Client, path, data string) {
	kit.Must(c.Put(e.Context(), path, []byte(data)))
}

func remove(e *kit.Env, c *kit.Client, path string) {
	e.NoError(c.Delete(e.Context(), path, coord.AnyVersion), "a node can be deleted")
}

func contents(nodes iter.Seq[coord.Node]) string {
	var lines []string
	for node := range nodes {
		lines = append(lines, node.Path+"="+string(node.Data))
	}
	return strings.Join(lines, " ")
}

func awaitContents(e *kit.Env, c *cache.Cache, want, rule string) {
	for _, err := range c.Events(e.Timeout(kit.Patience)) {
		got := contents(c.All())
		e.Require(err == nil, "%s: got %q, want %q: %v", rule, got, want, err)
		if got == want {
			return
		}
	}
}

// listen returns a function that takes the next event, as text.
func listen(e *kit.Env, c *cache.Cache) func() string {
	lines := make(chan string)
	e.Go(func() {
		for event, err := range c.Events(e.Context()) {
			if err != nil {
				return
			}
			line := event.Kind.String()
			if event.Path != "" {
				line += fmt.Sprintf(" %s %s>%s", event.Path, event.Old.Data, event.New.Data)
			}
			select {
			case lines <- line:
			case <-e.Context().Done():
			}
		}
	})
	return func() string { return kit.Await(e, lines, "a change reaches a listener") }
}

func expect(e *kit.Env, next func() string, rule string, want ...string) {
	for _, line := range want {
		kit.Equal(e, next(), line, rule)
	}
}
