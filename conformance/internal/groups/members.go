package groups

import (
	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/group"
)

func membersComeAndGo(e *kit.Env) {
	ctx, a, b := e.Context(), e.Client(), e.Client()
	first := kit.Must(workers(a).Join(ctx, "a", "1"))
	view := kit.Must(workers(a).View(ctx))
	kit.Equal(e, roll(view.Members()), "a=1", "a new view has every member")

	second := kit.Must(workers(b).Join(ctx, "b", "1"))
	awaitRoll(e, view, "a=1 b=1", "a view shows a new member")
	e.NoError(second.Update(ctx, "2"), "a member updates its payload")
	awaitRoll(e, view, "a=1 b=2", "a view shows a new payload")
	member, found := view.Get("b")
	e.Require(found && member.Payload == "2" && view.Len() == 2, "a view finds a member by its ID: got %+v", member)
	kit.Equal(e, roll(kit.Must(workers(b).Members(ctx))), "a=1 b=2", "Members reads the group")

	e.NoError(b.Close(), "a client closes")
	awaitRoll(e, view, "a=1", "a member goes with its client")
	e.NoError(first.Leave(ctx), "a member leaves")
	awaitRoll(e, view, "", "a view shows that a member has left")
	e.NoError(view.Close(), "a view closes")
	e.WantClean()
}

func strangersAreSkipped(e *kit.Env) {
	ctx, c := e.Context(), e.Client()
	kit.Must(c.Create(ctx, groupPath+"/persistent", []byte(`"1"`)))
	kit.Must(c.Create(ctx, groupPath+"/dir/deep", nil))
	kit.Must(c.Create(ctx, groupPath+"/java", []byte("10.0.0.7"), coord.Ephemeral))
	kit.Must(workers(c).Join(ctx, "a", "1"))
	kit.Equal(e, roll(kit.Must(workers(c).Members(ctx))), "a=1", "what is not a member is skipped")
	raw := group.New[string](c.Client, groupPath, group.WithCodec(codec.Raw()))
	kit.Equal(e, roll(kit.Must(raw.Members(ctx))), `a="1" java=10.0.0.7`, "the raw codec reads Curator's members")

	_, err := workers(c).Join(ctx, "persistent", "2")
	e.WantError(err, coord.ErrExists, "a persistent node is not taken over")
	_, err = workers(c).Join(ctx, "x/y", "2")
	e.WantError(err, coord.ErrInvalidPath, "an ID is one name")
}

func calls(e *kit.Env) {
	ctx, c := e.Context(), e.Client()
	kit.Must(c.Create(ctx, "/warm", nil))
	before := c.Link.Calls(faults.Commit, faults.Read)
	me := kit.Must(workers(c).Join(ctx, "a", "1"))
	e.Eventually("a member watches its node", func() bool { return c.Link.Calls(faults.Update) > 0 })
	e.NoError(me.Update(ctx, "2"), "a member updates its payload")
	e.NoError(me.Leave(ctx), "a member leaves")
	kit.Equal(e, c.Link.Calls(faults.Commit, faults.Read)-before, 3, "joining, updating and leaving are one commit each")
	kit.Equal(e, c.Link.Calls(faults.Watch), 1, "a member has one watch")
}

func sweepMembership(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		me, err := workers(t.Victim).Join(t.Ctx, "a", "1")
		if !t.Succeeded(err, "joining outlasts a fault") {
			return
		}
		if t.Succeeded(me.Update(t.Ctx, "2"), "an update outlasts a fault") {
			view := kit.Must(workers(t.Client()).View(t.Context()))
			defer view.Close()
			awaitRoll(t.Env, view, "a=2", "a member has its latest payload despite a fault")
		}
		t.Succeeded(me.Leave(t.Ctx), "leaving outlasts a fault")
	})
}
