package main

import (
	"slices"
	"strconv"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/cache"
)

// reads is how often to do what takes nanoseconds.
const reads = 10_000

var nodeFeatures = []feature{
	{"open-close", 10, "clients", "client", func(l *lab) {
		clients := make([]*coord.Client, l.n)
		l.time(l.n, func() {
			for i := range clients {
				clients[i] = must(l.site.open(l.ctx))(l)
				l.add(clients[i])
			}
			for _, c := range clients {
				l.check(c.Close())
			}
		})
	}},
	{"create", 1000, "siblings", "node", func(l *lab) {
		l.timeMany(func(i int) { must(l.client(0).Create(l.ctx, child(l.subject(), i), payload))(l) })
	}},
	{"create-sequential", 100, "siblings", "node", func(l *lab) {
		l.timeMany(func(int) { must(l.client(0).Create(l.ctx, l.subject()+"/n", payload, coord.Sequential))(l) })
	}},
	{"claim", 100, "siblings", "claim and release", func(l *lab) {
		claims := make([]*coord.Claim, l.n)
		l.time(l.n, func() {
			l.many(func(i int) {
				claim, _, err := l.client(0).Claim(l.ctx, child(l.subject(), i), payload)
				l.check(err)
				claims[i] = claim
			})
			l.many(func(i int) { l.check(claims[i].Release(l.ctx)) })
		})
	}},
	{"get", 1000, "siblings", "node", onEachNode(func(l *lab, path string) { must(l.client(0).Get(l.ctx, path))(l) })},
	{"exists", 1000, "siblings", "node", onEachNode(func(l *lab, path string) { must(l.client(0).Exists(l.ctx, path))(l) })},
	{"put", 1000, "siblings", "node", onEachNode(func(l *lab, path string) { must(l.client(0).Put(l.ctx, path, payload))(l) })},
	{"compare-and-set", 1000, "siblings", "get and set", onEachNode(func(l *lab, path string) {
		must(l.client(0).Set(l.ctx, path, payload, must(l.client(0).Get(l.ctx, path))(l).Version))(l)
	})},
	{"delete", 1000, "siblings", "node", func(l *lab) {
		l.fill()
		l.timeMany(func(i int) { l.check(l.client(0).Delete(l.ctx, child(l.subject(), i), coord.AnyVersion)) })
	}},
	{"transaction", 2, "operations", "operation", func(l *lab) {
		l.n = min(l.n, 30) // the limit of a transaction
		l.fill()
		var ops []coord.Op
		for i := range l.n {
			ops = append(ops, coord.SetOp(child(l.subject(), i), payload, coord.AnyVersion))
		}
		l.timeRepeats(l.n, func(int) { must(l.client(0).Commit(l.ctx, ops...))(l) })
	}},
	{"children", 1000, "children", "child", onAllNodes(func(l *lab) int { return len(must(l.client(0).Children(l.ctx, l.subject()))(l)) })},
	{"list", 1000, "nodes", "node", onAllNodes(func(l *lab) int {
		return len(must(l.client(0).List(l.ctx, l.subject(), coord.Subtree))(l)) - 1
	})},
	{"delete-all", 1000, "nodes", "node", func(l *lab) {
		l.fill()
		l.time(l.n, func() { l.check(l.client(0).DeleteAll(l.ctx, l.subject())) })
	}},
	{"watch-latency", 100, "watched nodes", "change", func(l *lab) { watchChanges(l, func(i int) int { return i }) }},
	{"watch-fan-out", 100, "watchers of a node", "change at a watcher", func(l *lab) {
		watchChanges(l, func(int) int { return 0 })
		l.cost /= time.Duration(l.n)
	}},
	{"cache-load", 10_000, "nodes", "node", onAllNodes(func(l *lab) int { return openCache(l).Len() })},
	{"cache-change", 10_000, "nodes", "change", func(l *lab) {
		l.borrow()
		next := follow(l, openCache(l).Events(l.ctx))
		next(func(e cache.Event) bool { return e.Kind == cache.Synced })
		const changes = 4 // on Consul each is a listing
		l.time(changes, func() {
			for i := range changes {
				must(l.client(1).Put(l.ctx, child(l.subject(), 0), []byte(strconv.Itoa(i))))(l)
				next(func(e cache.Event) bool { return e.Kind == cache.Updated })
			}
		})
	}},
	{"cache-get", 10_000, "nodes", "read", func(l *lab) {
		l.borrow()
		nodes, path := openCache(l), child(l.subject(), l.n/2)
		l.timeRepeats(reads, func(int) {
			for range reads {
				_, found := nodes.Get(path)
				l.check(expect("found", found, true))
			}
		})
	}},
}

func onEachNode(do func(l *lab, path string)) func(*lab) {
	return func(l *lab) {
		l.borrow()
		l.timeMany(func(i int) { do(l, child(l.subject(), i)) })
	}
}

func onAllNodes(count func(*lab) int) func(*lab) {
	return func(l *lab) {
		l.borrow()
		l.time(l.n, func() { l.check(expect("the number of nodes", count(l), l.n)) })
	}
}

func openCache(l *lab) *cache.Cache {
	nodes := must(cache.Open(l.ctx, l.client(0), l.subject(), coord.Children))(l)
	l.add(nodes)
	return nodes
}

// watchChanges starts watchers, each on the node that nodeOf says, and times a
// change of node 0 until all who watch it have heard.
func watchChanges(l *lab, nodeOf func(watcher int) int) {
	l.fill()
	audience := make([]func(func(coord.Update) bool), l.n)
	l.many(func(i int) {
		next := follow(l, l.client(0).Watch(l.ctx, child(l.subject(), nodeOf(i)), coord.Self))
		next(anything)
		if nodeOf(i) == 0 {
			audience[i] = next
		}
	})
	audience = slices.DeleteFunc(audience, func(next func(func(coord.Update) bool)) bool { return next == nil })
	l.timeRepeats(1, func(i int) {
		must(l.client(1).Put(l.ctx, child(l.subject(), 0), []byte(strconv.Itoa(i))))(l)
		for _, next := range audience {
			next(func(u coord.Update) bool { return len(u.Changes) > 0 })
		}
	})
}
