package configs

import (
	"errors"
	"strconv"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/config"
)

func compareAndSet(e *kit.Env) {
	ctx, c := e.Context(), e.Client()
	v := open(e, c)
	missing := v.State()
	e.NoError(v.CompareAndSet(ctx, missing.Version, 2), "the zero version creates the node")
	e.WantError(v.CompareAndSet(ctx, missing.Version, 3), coord.ErrConflict, "the zero version replaces nothing")

	first := v.State()
	kit.Equal(e, first.Value, 2, "a writer loads what it wrote")
	e.NoError(v.CompareAndSet(ctx, first.Version, 4), "the current version can be replaced")
	e.WantError(v.CompareAndSet(ctx, first.Version, 5), coord.ErrConflict, "an old version cannot be replaced")
	e.WantError(v.CompareAndSet(ctx, v.State().Version, -1), config.ErrInvalid, "an invalid value is not written")
	kit.Equal(e, stored(e, c), "4", "a refused write changes nothing")

	e.NoError(c.Delete(ctx, path, coord.AnyVersion), "a node can be deleted")
	e.WantError(v.CompareAndSet(ctx, first.Version, 6), coord.ErrConflict, "a deletion is a conflict")
	kit.Equal(e, kit.Must(v.Update(ctx, increment)), 5, "an update of a deleted node starts from the last good value")
}

func updatesLoseNothing(e *kit.Env) {
	const writers, each = 3, 5
	e.Parallel(writers, func(int) {
		v := open(e, e.Client())
		for range each {
			written := kit.Must(v.Update(e.Context(), increment))
			e.Require(v.Load() >= written, "a writer loads what it wrote, or something later: got %d after %d", v.Load(), written)
		}
	})
	kit.Equal(e, open(e, e.Client()).Load(), 1+writers*each, "each update is applied once")
}

func writesSpareForeignData(e *kit.Env) {
	c := e.Client()
	v := open(e, c)
	put(e, c, "not a number")
	e.WantError(v.Set(e.Context(), 2), codec.ErrMalformed, "Set does not overwrite what it cannot decode")
	_, err := v.Update(e.Context(), increment)
	e.WantError(err, codec.ErrMalformed, "Update does not overwrite what it cannot decode")
	state := await(e, v, "a bad update is reported", func(s config.State[int]) bool { return s.Err != nil })
	e.WantError(v.CompareAndSet(e.Context(), state.Version, 2), coord.ErrConflict, "CompareAndSet does not overwrite a bad update")
	kit.Equal(e, stored(e, c), "not a number", "foreign data is kept")

	for _, mendable := range []string{"", "-5"} {
		put(e, c, mendable)
		e.NoError(v.Set(e.Context(), 2), "Set mends an empty or invalid value")
	}
}

func sweep(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		other := t.Client()
		put(t.Env, other, "7")
		v, err := config.Open[int](t.Ctx, t.Victim.Client, path)
		if !t.Succeeded(err, "opening a value outlasts a fault") {
			return
		}
		defer v.Close()
		_, err = v.Update(t.Ctx, increment)
		applied := t.Succeeded(err, "an update outlasts a fault")
		t.Settle()
		got, unknown := stored(t.Env, other), errors.Is(err, coord.ErrOutcomeUnknown)
		t.Require(got == "8" && (applied || unknown) || got == "7" && !applied, "an update happens once: got %s after error %v", got, err)
		awaitRate(t.Env, v, kit.Must(strconv.Atoi(got)), "a value converges despite a fault")
	})
}
