package curator

import (
	"slices"
	"strings"
	"time"

	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/config"
	"github.com/quorate-go/quorate/recipes/counter"
	"github.com/quorate-go/quorate/recipes/discovery"
	"github.com/quorate-go/quorate/recipes/group"
)

func dataCases() []testCase {
	return slices.Concat(
		bothWays("atomic long", counts),
		bothWays("SharedCount", shares[int32]("Count", config.SharedCount(), 7, -2_000_000_000, 258)),
		bothWays("SharedValue", shares("Value", codec.Raw(), "seed", "größer", "{not json")),
		bothWays("group", gathers),
		[]testCase{{"Go finds Java", goFinds}, {"Java finds Go", javaFinds}},
	)
}

func (s *scene) adder(in language) func(int64) (int64, error) {
	if in == inJava {
		p := s.peer()
		return func(delta int64) (sum int64, err error) {
			err = s.jvm.Call(s.ctx, p.name, &sum, "add", delta)
			return sum, err
		}
	}
	n := counter.New(s.client(), path)
	return func(delta int64) (int64, error) { return n.Add(s.ctx, delta) }
}

func counts(s *scene, first, second language) {
	const base, turns = -1 << 60, 50
	a, b := s.adder(first), s.adder(second)
	_, err := a(base)
	s.ok(err)

	var adding []pending
	for _, add := range []func(int64) (int64, error){a, b, s.adder(first), s.adder(second)} {
		adding = append(adding, repeat(turns, func() error { _, err := add(1); return err }))
	}
	s.finish(adding...)
	for _, add := range []func(int64) (int64, error){a, b} {
		sum, err := add(0)
		s.ok(err)
		equal(s, "the sum", sum, base+4*turns)
	}
}

func shares[T any](class string, format codec.Codec, seed, fromGo, fromJava T) func(*scene, language, language) {
	return func(s *scene, first, _ language) {
		var zero T
		p := s.peer()
		value, err := config.Open[T](s.ctx, s.client(), path, config.WithCodec(format), config.WithDefault(zero))
		s.ok(err)
		if first == inGo {
			s.ok(value.Set(s.ctx, seed))
			s.ok(p.call("startShared"+class, zero))
		} else {
			s.ok(p.call("startShared"+class, seed))
		}
		bothHave := func(want T) {
			becomes(s, "Go's value", value.Load, want)
			becomes(s, "Java's value", func() T { return ask[T](p, "get"+class) }, want)
		}
		bothHave(seed)
		s.ok(value.Set(s.ctx, fromGo))
		bothHave(fromGo)
		s.ok(p.call("set"+class, fromJava))
		bothHave(fromJava)
	}
}

func gathers(s *scene, first, _ language) {
	p, g := s.peer(), group.New[string](s.client(), path, group.WithCodec(codec.Raw()))
	if first == inJava {
		s.ok(p.call("joinGroup", "java", "a"))
		s.awaitChildren(1)
	}
	m, err := g.Join(s.ctx, "go", "b")
	s.ok(err)
	if first == inGo {
		s.ok(p.call("joinGroup", "java", "a"))
	}
	view, err := g.View(s.ctx)
	s.ok(err)
	goSees := func() string {
		var members []string
		for _, m := range view.Members() {
			members = append(members, m.ID+"="+m.Payload)
		}
		return "{" + strings.Join(members, ", ") + "}"
	}
	bothSee := func(want string) {
		becomes(s, "Go's view", goSees, want)
		becomes(s, "Java's view", func() string { return ask[string](p, "members") }, want)
	}

	bothSee("{go=b, java=a}")
	s.ok(m.Update(s.ctx, "c"))
	s.ok(p.call("setPayload", "d"))
	bothSee("{go=c, java=d}")
	s.ok(m.Leave(s.ctx))
	bothSee("{java=d}")
	s.ok(p.call("stop"))
	becomes(s, "Go's view", goSees, "{}")
}

const (
	service      = "billing"
	detailsClass = "Peer$Details"
	registeredAt = 1_700_000_000_123
)

type details struct {
	Zone string `json:"zone"`
}

func goFinds(s *scene) {
	p, registry := s.peer(), discovery.New[details](s.client(), path)
	provider, err := registry.Provider(s.ctx, service)
	s.ok(err)
	s.ok(p.call("startDiscovery", service))
	kinds := map[string]discovery.Kind{"DYNAMIC": discovery.Dynamic, "STATIC": discovery.Static, "PERMANENT": discovery.Permanent}
	for name, kind := range kinds {
		s.ok(p.call("register", service, "j1", name, "west"))
		becomes(s, "instances", func() int { return len(provider.Instances()) }, 1)
		got, err := provider.Pick()
		s.ok(err)
		equal(s, "the URI", got.URI(), "http://java.example:8080/v1")
		equal(s, "the time", got.Registered.UnixMilli(), registeredAt)
		equal(s, "the instance", got, discovery.Instance[details]{
			Name: service, ID: "j1", Address: "java.example", Port: 8080, URISpec: "{scheme}://{address}:{port}/v1",
			Payload: details{"west"}, PayloadClass: detailsClass, Kind: kind, Registered: got.Registered,
		})
		s.ok(p.call("unregister", service, "j1"))
		becomes(s, "instances", func() int { return len(provider.Instances()) }, 0)
	}
}

func javaFinds(s *scene) {
	p, registry := s.peer(), discovery.New[details](s.client(), path)
	s.ok(p.call("startDiscovery", service))
	provided := func() string { return strings.Join(ask[[]string](p, "provided"), "\n") }
	kinds := map[string]discovery.Kind{"DYNAMIC": discovery.Dynamic, "STATIC": discovery.Static, "PERMANENT": discovery.Permanent}
	for name, kind := range kinds {
		instance := discovery.Instance[details]{
			Name: service, ID: "g1", Address: "go.example", TLSPort: 8443, URISpec: "{scheme}://{address}:{ssl-port}/v2",
			Payload: details{"east"}, PayloadClass: detailsClass, Kind: kind, Registered: time.UnixMilli(registeredAt),
		}
		registration, err := registry.Register(s.ctx, instance)
		s.ok(err)
		want := "g1 " + name + " https://go.example:8443/v2 east 1700000000123"
		becomes(s, "Java's list", provided, want)

		for _, step := range []struct {
			disabled bool
			want     string
		}{{true, ""}, {false, want}} {
			instance.Disabled = step.disabled
			s.ok(registration.Update(s.ctx, instance))
			becomes(s, "Java's list", provided, step.want)
		}
		s.ok(registration.Unregister(s.ctx))
		becomes(s, "Java's list", provided, "")
	}
}
