package main

import (
	"context"
	"strconv"
	"time"

	"github.com/quorate-go/quorate/recipes/config"
	"github.com/quorate-go/quorate/recipes/counter"
	"github.com/quorate-go/quorate/recipes/discovery"
	"github.com/quorate-go/quorate/recipes/group"
	"github.com/quorate-go/quorate/recipes/once"
	"github.com/quorate-go/quorate/recipes/queue"
	"github.com/quorate-go/quorate/recipes/shard"
)

var recipeFeatures = []feature{
	{"counter", 100, "goroutines", "add", func(l *lab) {
		timeCrowd(l, repeats, func(i int) { must(counter.New(l.client(i), l.subject()).Add(l.ctx, 1))(l) })
		l.check(expect("the count", must(counter.New(l.client(0), l.subject()).Get(l.ctx))(l), int64(repeats*l.n)))
	}},
	{"value", 100, "goroutines", "update", func(l *lab) {
		value := func(i int) *counter.Value[int] { return counter.NewValue[int](l.client(i), l.subject()) }
		const turns = 2 // each is a commit of its own
		timeCrowd(l, turns, func(i int) { must(value(i).Update(l.ctx, func(n int) (int, error) { return n + 1, nil }))(l) })
		l.check(expect("the value", must(value(0).Get(l.ctx))(l), turns*l.n))
	}},
	{"ids", 10_000, "IDs", "ID", func(l *lab) {
		ids := counter.NewIDs(l.client(0), l.subject())
		l.timeMany(func(int) { must(ids.Next(l.ctx))(l) })
	}},
	{"discovery-register", 100, "instances", "instance", func(l *lab) { l.time(l.n, func() { register(l) }) }},
	{"discovery-list", 100, "instances", "instance", func(l *lab) {
		register(l)
		l.timeRepeats(l.n, func(int) {
			l.check(expect("the number of instances", len(must(registry(l, 0).Instances(l.ctx, service))(l)), l.n))
		})
	}},
	{"discovery-change", 100, "instances", "change", func(l *lab) {
		first := register(l)
		next := follow(l, provider(l).Watch(l.ctx))
		l.timeRepeats(1, func(i int) {
			l.check(first.Update(l.ctx, discovery.Instance[int]{Payload: i + 1}))
			next(func(all []discovery.Instance[int]) bool { return all[0].Payload == i+1 })
		})
	}},
	{"discovery-pick", 100, "instances", "pick", func(l *lab) {
		register(l)
		p := provider(l)
		l.timeRepeats(reads, func(int) {
			for range reads {
				_, err := p.Pick()
				l.check(err)
			}
		})
	}},
	{"group-join", 100, "members", "member", func(l *lab) { l.time(l.n, func() { join(l) }) }},
	{"group-change", 100, "members", "change", func(l *lab) {
		first := join(l)
		next := follow(l, group.New[int](l.client(1), l.subject()).Watch(l.ctx))
		next(anything)
		l.timeRepeats(1, func(i int) {
			l.check(first.Update(l.ctx, i+1))
			next(func(all []group.Member[int]) bool { return all[0].Payload == i+1 })
		})
	}},
	{"config", 100, "readers", "update at a reader", func(l *lab) {
		values := make([]*config.Value[int], l.n)
		audience := make([]func(func(config.State[int]) bool), l.n)
		for i := range values {
			values[i] = must(config.Open[int](l.ctx, l.client(i), l.subject(), config.WithDefault(0)))(l)
			l.add(values[i])
			audience[i] = follow(l, values[i].Watch(l.ctx))
		}
		l.timeRepeats(l.n, func(i int) {
			l.check(values[0].Set(l.ctx, i+1))
			for _, next := range audience {
				next(func(s config.State[int]) bool { return s.Value == i+1 })
			}
		})
	}},
	{"queue-put", 1000, "items", "item", func(l *lab) { l.time(l.n, func() { enqueue(l) }) }},
	{"queue-drain", 1000, "items", "item", func(l *lab) {
		q := enqueue(l)
		l.time(l.n, func() {
			consumer := must(q.Consume(l.ctx))(l)
			l.add(consumer)
			l.many(func(int) { l.check(must(consumer.Take(l.ctx))(l).Ack(l.ctx)) })
		})
		l.check(expect("the length", must(q.Len(l.ctx))(l), 0))
	}},
	{"shard-start", 100, "shards", "shard", func(l *lab) { l.time(l.n, func() { spreadShards(l) }) }},
	{"shard-leave", 100, "shards", "shard moved", func(l *lab) {
		leave := spreadShards(l)
		l.time(max(l.n/len(l.clients), 1), leave)
	}},
	{"shard-owners", 100, "shards", "shard listed", func(l *lab) {
		spreadShards(l)
		l.time(l.n, func() {
			l.check(expect("the number of shards", len(must(shard.New(l.client(0), l.subject()).Owners(l.ctx))(l)), l.n))
		})
	}},
	{"once", 100, "keys", "key", func(l *lab) {
		runner, due := once.New(l.client(0), l.subject(), once.AtLeastOnce), time.Now()
		l.timeMany(func(i int) {
			ran := must(runner.Do(l.ctx, strconv.Itoa(i), due, func(context.Context) error { return nil }))(l)
			l.check(expect("ran", ran, true))
		})
	}},
}

// timeCrowd has as many goroutines as the size call do for some turns each.
func timeCrowd(l *lab, turns int, do func(i int)) {
	l.time(turns*l.n, func() {
		l.crowd(l.n, func(i int) {
			for range turns {
				do(i)
			}
		})()
	})
}

const service = "billing"

func registry(l *lab, i int) *discovery.Registry[int] {
	return discovery.New[int](l.client(i), l.subject())
}

// register adds the instances, which go with their clients, and returns the first by ID.
func register(l *lab) *discovery.Registration[int] {
	all := make([]*discovery.Registration[int], l.n)
	l.many(func(i int) {
		all[i] = must(registry(l, i).Register(l.ctx, discovery.Instance[int]{Name: service, ID: strconv.Itoa(i)}))(l)
	})
	return all[0]
}

func provider(l *lab) *discovery.Provider[int] {
	p := must(registry(l, 1).Provider(l.ctx, service))(l)
	l.add(p)
	return p
}

// join is register for a group.
func join(l *lab) *group.Membership[int] {
	all := make([]*group.Membership[int], l.n)
	l.many(func(i int) {
		all[i] = must(group.New[int](l.client(i), l.subject()).Join(l.ctx, strconv.Itoa(i), 0))(l)
	})
	return all[0]
}

func enqueue(l *lab) *queue.Queue[int] {
	q := queue.New[int](l.client(0), l.subject())
	l.many(func(i int) { l.check(q.Put(l.ctx, i)) })
	return q
}
