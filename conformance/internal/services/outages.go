package services

import (
	"errors"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/discovery"
)

func reconnectionDoesNotFlicker(e *kit.Env) {
	server, caller := e.Client(), e.Client()
	reg := register(e, server, inZone("a", "east", discovery.Dynamic))
	path := base + "/" + service + "/a"
	before := kit.Must(caller.Get(e.Context(), path))
	commits := server.Link.Calls(faults.Commit)
	e.Eventually("an instance watches its node", func() bool { return server.Link.Calls(faults.Update) > 0 })

	updates := server.Link.Calls(faults.Update)
	server.Net.Reset()
	server.Link.Reset()
	e.Eventually("the watch resumes", func() bool { return server.Link.Calls(faults.Update) > updates })
	e.Sleep(kit.Moment)
	kit.Equal(e, server.Link.Calls(faults.Commit), commits, "a reconnection writes nothing")
	kit.Equal(e, kit.Must(caller.Get(e.Context(), path)).Version, before.Version, "a reconnection leaves an instance untouched")
	e.NoError(reg.Err(), "an instance stays registered through a reconnection")
}

func returnsAfterSessionLoss(e *kit.Env) {
	server, caller := e.Client(), e.Client()
	reg := register(e, server, inZone("a", "east", discovery.Dynamic))
	e.NoError(reg.Update(e.Context(), inZone("a", "west", discovery.Dynamic)), "an instance can be updated")
	p := provider(e, caller)

	server.Link.Cut()
	server.Link.Expire()
	awaitZones(e, p, "", "an instance goes with its session")
	caller.Link.Expire()
	server.Link.Heal()
	awaitZones(e, p, "a=west", "an instance returns by itself, as last updated, to a provider that lost its session too")
}

func sweepDynamic(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		reg, err := discovery.New[details](t.Victim.Client, base).Register(t.Ctx, inZone("a", "east", discovery.Dynamic))
		if !t.Succeeded(err, "registering outlasts a fault") {
			return
		}
		p := provider(t.Env, t.Client())
		defer p.Close()
		awaitZones(t.Env, p, "a=east", "an instance is found despite a fault")
		t.Succeeded(reg.Unregister(t.Ctx), "unregistering outlasts a fault")
		awaitZones(t.Env, p, "", "an unregistered instance goes despite a fault")
	})
}

func sweepStatic(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		onlooker := t.Client()
		register(t.Env, onlooker, inZone("a", "east", discovery.Static))
		_, err := registry(t.Victim).Register(t.Ctx, inZone("a", "west", discovery.Static))
		replaced := t.Succeeded(err, "registering outlasts a fault")
		t.Settle()
		got := stored(t.Env, onlooker)
		t.Require(got == "a=west" || got == "a=east" && !replaced, "a static instance is replaced and never lost: got %q", got)
		t.Require(got == "a=east" || replaced || errors.Is(err, coord.ErrOutcomeUnknown), "a definite error writes nothing: %v", err)
	})
}
