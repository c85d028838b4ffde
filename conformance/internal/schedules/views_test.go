package schedules

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/cache"
	"github.com/quorate-go/quorate/recipes/config"
	"github.com/quorate-go/quorate/recipes/discovery"
	"github.com/quorate-go/quorate/recipes/group"
)

func same(view string, stale bool, got, want []string) error {
	slices.Sort(got)
	slices.Sort(want)
	if stale || !slices.Equal(got, want) {
		return fmt.Errorf("%s has %q (stale: %v), want %q", view, got, stale, want)
	}
	return nil
}

// nodes writes a small tree, which every process caches and some watch.
func nodes(*world) workload {
	var log post
	add := func(ctx context.Context, a *actor) {
		log.send(ctx, a, func(id int64) error {
			_, err := a.client.Create(ctx, "/nodes/log/n-", strconv.AppendInt(nil, id, 10), coord.Sequential)
			return err
		})
	}
	churn := func(ctx context.Context, a *actor) {
		path := pick(a.dice, "/nodes/a", "/nodes/a/b", "/nodes/c")
		if a.oneIn(3) {
			a.ok(ctx, "deletes", a.client.Delete(ctx, path, coord.AnyVersion), coord.ErrNotFound, coord.ErrNotEmpty)
			return
		}
		_, err := a.client.Put(ctx, path, nil)
		a.ok(ctx, "puts", err, coord.ErrNotFound, coord.ErrExists)
	}
	return workload{
		reside: cacheNodes,
		act:    func(ctx context.Context, a *actor) { pick(a.dice, add, add, churn, churn, watchNodes)(ctx, a) },
		audit: func(_ context.Context, a *actor) {
			found := map[int64]int{}
			for _, n := range a.stored("/nodes/log") {
				found[number(n.Data)]++
			}
			log.check(a, func(id int64) (int, int) { return found[id], found[id] })
		},
	}
}

// watchNodes checks that a watch starts current, and never goes back in time.
func watchNodes(ctx context.Context, a *actor) {
	ctx, cancel := a.bounded(ctx)
	defer cancel()
	before, latest := a.stored("/nodes/log"), map[string]coord.Version{}
	for update, err := range a.client.Watch(ctx, "/nodes", coord.Subtree) {
		if !a.ok(ctx, "watches", err) {
			return
		}
		for _, change := range update.Changes {
			if n := change.New; n != nil && !n.Dir {
				a.require(n.Version > latest[n.Path], "a watch never goes back: %s did", n.Path)
				latest[n.Path] = n.Version
			}
		}
		for _, n := range before {
			a.require(latest[n.Path] != 0, "a watch starts current: %s is missing", n.Path)
		}
	}
}

func cacheNodes(a *actor) (converged func() error, leave func()) {
	c, err := cache.Open(a.ctx, a.client, "/nodes", coord.Subtree)
	if !a.ok(a.ctx, "opens a cache", err) {
		return nil, nil
	}
	return func() error {
		var got, want []string
		for n := range c.All() {
			if !n.Dir {
				got = append(got, fmt.Sprint(n.Path, "@", int64(n.Version)))
			}
		}
		for _, n := range a.stored("/nodes") {
			want = append(want, fmt.Sprint(n.Path, "@", n.Version))
		}
		return same(a.name+"'s cache", c.Stale(), got, want)
	}, func() { c.Close() }
}

// A roll says what each process has last announced of itself.
type roll struct{ payloads sync.Map }

// announce raises the process's payload a few times, until it knows the outcome.
func (r *roll) announce(a *actor, update func(ctx context.Context, payload int) error) {
	r.payloads.Store(a.process, 0)
	doubt := false
	for payload, last := 1, a.below(3); (payload <= last || doubt) && !a.closed.Load() && a.ctx.Err() == nil; payload++ {
		a.pause(a.stormy, 40*a.latency)
		ctx, cancel := a.bounded(a.ctx)
		err := update(ctx, payload)
		if a.ok(ctx, fmt.Sprint("announces ", payload), err, losses...) {
			r.payloads.Store(a.process, payload)
		}
		doubt = err != nil && (doubt || unknown(err))
		cancel()
	}
}

func (r *roll) present() (members []string) {
	r.payloads.Range(func(key, payload any) bool {
		if p := key.(*process); !p.closed.Load() {
			members = append(members, fmt.Sprint(p.name, "=", payload))
		}
		return true
	})
	return members
}

func groups(*world) workload {
	var r roll
	return workload{reside: func(a *actor) (func() error, func()) {
		g := group.New[int](a.client, "/group")
		view, err := g.View(a.ctx)
		if !a.ok(a.ctx, "views the group", err) {
			return nil, nil
		}
		m, err := g.Join(a.ctx, a.name, 0)
		if !a.ok(a.ctx, "joins the group", err) {
			view.Close()
			return nil, nil
		}
		r.announce(a, m.Update)
		return func() error {
			var got []string
			for _, member := range view.Members() {
				got = append(got, fmt.Sprint(member.ID, "=", member.Payload))
			}
			return same(a.name+"'s group", view.Stale(), got, r.present())
		}, func() { view.Close(); m.Close() }
	}}
}

func services(*world) workload {
	var r roll
	return workload{reside: func(a *actor) (func() error, func()) {
		registry := discovery.New[int](a.client, "/services")
		provider, err := registry.Provider(a.ctx, "api")
		if !a.ok(a.ctx, "opens a provider", err) {
			return nil, nil
		}
		instance := discovery.Instance[int]{Name: "api", ID: a.name, Address: "127.0.0.1", Port: 1}
		registration, err := registry.Register(a.ctx, instance)
		if !a.ok(a.ctx, "registers", err) {
			provider.Close()
			return nil, nil
		}
		r.announce(a, func(ctx context.Context, payload int) error {
			instance.Payload = payload
			return registration.Update(ctx, instance)
		})
		return func() error {
			var got []string
			for _, i := range provider.Instances() {
				got = append(got, fmt.Sprint(i.ID, "=", i.Payload))
			}
			return same(a.name+"'s provider", provider.Stale(), got, r.present())
		}, func() { provider.Close(); registration.Close() }
	}}
}

func configs(*world) workload {
	sum := &tally{name: "/config"}
	return workload{
		reside: func(a *actor) (func() error, func()) {
			v, err := config.Open[int64](a.ctx, a.client, sum.name, config.WithDefault(int64(0)))
			if !a.ok(a.ctx, "opens the configuration", err) {
				return nil, nil
			}
			for range a.below(4) {
				a.pause(a.stormy, 40*a.latency)
				ctx, cancel := a.bounded(a.ctx)
				n, err := v.Update(ctx, func(n int64) (int64, error) { return n + 1, nil })
				a.ok(ctx, "updates the configuration", err)
				sum.count(a, n, err)
				cancel()
			}
			return func() error {
				return same(a.name+"'s configuration", v.State().Stale, []string{fmt.Sprint(v.Load())}, []string{fmt.Sprint(sum.stored(a))})
			}, func() { v.Close() }
		},
		audit: sum.audit,
	}
}
