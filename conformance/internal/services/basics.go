package services

import (
	"fmt"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/discovery"
)

func registerUpdateUnregister(e *kit.Env) {
	ctx, server, caller := e.Context(), e.Client(), e.Client()
	p := provider(e, caller)
	_, err := p.Pick()
	e.WantError(err, discovery.ErrNoInstances, "a service need not exist yet")

	for _, kind := range []discovery.Kind{discovery.Dynamic, discovery.Static} {
		reg := register(e, server, inZone("", "east", kind))
		mine := reg.Instance()
		awaitZones(e, p, mine.ID+"=east", "a provider finds a new instance")
		kit.Equal(e, kit.Must(p.Pick()), mine, "an instance is read as it was registered")
		kit.Equal(e, fmt.Sprint(kit.Must(registry(caller).Services(ctx))), "[billing]", "Services lists the names")

		mine.Payload.Zone = "west"
		e.NoError(reg.Update(ctx, mine), "an instance can be updated")
		awaitZones(e, p, mine.ID+"=west", "a provider follows an update")
		mine.Disabled = true
		e.NoError(reg.Update(ctx, mine), "an instance can be disabled")
		awaitZones(e, p, "", "a provider leaves out a disabled instance")
		kit.Equal(e, kit.Must(registry(caller).Instance(ctx, service, mine.ID)), mine, "a disabled instance is still registered")

		for range 2 {
			e.NoError(reg.Unregister(ctx), "Unregister may be called again")
		}
		e.Require(reg.Update(ctx, mine) != nil, "an update does not bring an unregistered instance back")
		_, err = registry(caller).Instance(ctx, service, mine.ID)
		e.WantError(err, coord.ErrNotFound, "an unregistered instance is gone")
	}
	e.NoError(p.Close(), "a provider closes")
	_, err = p.Pick()
	e.WantError(err, coord.ErrClosed, "a closed provider picks nothing")
	e.WantClean()
}

func staticOutlastsItsProcess(e *kit.Env) {
	first, second := e.Client(), e.Client()
	for _, i := range []instance{inZone("p", "east", discovery.Permanent), inZone("s", "east", discovery.Static)} {
		e.NoError(register(e, first, i).Close(), "a registration closes")
	}
	e.NoError(first.Close(), "a client closes")
	kit.Equal(e, stored(e, second), "p=east s=east", "closing leaves static and permanent instances")

	register(e, second, inZone("s", "west", discovery.Static))
	e.NoError(registry(second).Unregister(e.Context(), service, "p"), "anyone can unregister a permanent instance")
	kit.Equal(e, stored(e, second), "s=west", "a static instance replaces an earlier one")
	_, err := registry(second).Register(e.Context(), inZone("s", "north", discovery.Dynamic))
	e.WantError(err, coord.ErrExists, "a dynamic instance does not replace a static one")
}

func dynamicIsItsOwnersAlone(e *kit.Env) {
	owner, rival := e.Client(), e.Client()
	register(e, owner, inZone("a", "east", discovery.Dynamic))
	for _, kind := range []discovery.Kind{discovery.Dynamic, discovery.Static} {
		_, err := registry(rival).Register(e.Context(), inZone("a", "west", kind))
		e.WantError(err, coord.ErrExists, "the ID of a live instance cannot be registered")
	}
	e.WantError(registry(rival).Unregister(e.Context(), service, "a"), coord.ErrExists, "only its owner unregisters a dynamic instance")
	kit.Equal(e, stored(e, rival), "a=east", "another session's instance is left alone")
}

func damageIsSkippedAndKept(e *kit.Env) {
	ctx, c := e.Context(), e.Client()
	register(e, c, inZone("good", "east", discovery.Dynamic))
	for id, data := range map[string]string{"empty": "", "text": "hello", "null": "null", "other": `{"replicas":3}`} {
		path := base + "/" + service + "/" + id
		kit.Must(c.Create(ctx, path, []byte(data)))
		_, err := registry(c).Instance(ctx, service, id)
		e.WantError(err, codec.ErrMalformed, "what is not an instance cannot be read")
		_, err = registry(c).Register(ctx, inZone(id, "east", discovery.Static))
		e.WantError(err, codec.ErrMalformed, "what is not an instance is not replaced")
		e.WantError(registry(c).Unregister(ctx, service, id), codec.ErrMalformed, "what is not an instance is not deleted")
		kit.Equal(e, string(kit.Must(c.Get(ctx, path)).Data), data, "foreign data is kept")
	}
	kit.Equal(e, stored(e, c), "good=east", "a list skips what is not an instance")
	kit.Equal(e, zones(provider(e, c).Instances()), "good=east", "a provider skips what is not an instance")
}

func calls(e *kit.Env) {
	ctx, c := e.Context(), e.Client()
	kit.Must(c.Create(ctx, "/warm", nil))
	before := c.Link.Calls(faults.Commit, faults.Read)
	register(e, c, inZone("a", "east", discovery.Dynamic))
	register(e, c, inZone("b", "east", discovery.Static))
	kit.Equal(e, c.Link.Calls(faults.Commit, faults.Read)-before, 2, "registering is one commit")

	caller := e.Client()
	kit.Equal(e, stored(e, caller), "a=east b=east", "Instances lists a service")
	kit.Equal(e, caller.Link.Calls(faults.Read), 1, "listing is one read")
	p := provider(e, caller)
	first, second := kit.Must(p.Pick()), kit.Must(p.Pick())
	e.Require(first.ID != second.ID, "a provider takes instances in turn")
	kit.Equal(e, caller.Link.Calls(faults.Read, faults.Commit, faults.Watch), 2, "a provider costs one watch, and its picks nothing")
}
