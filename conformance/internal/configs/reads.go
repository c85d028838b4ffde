package configs

import (
	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/config"
)

var bad = map[string]error{"": codec.ErrMalformed, "null\n": codec.ErrMalformed, "{": codec.ErrMalformed, "-5": errNegative}

func badUpdatesKeepTheLastGoodValue(e *kit.Env) {
	writer, v := e.Client(), open(e, e.Client())
	spoil := func(want error, update func()) {
		put(e, writer, "7")
		awaitRate(e, v, 7, "a good update is taken, and clears the error")
		update()
		state := await(e, v, "a bad update is reported", func(s config.State[int]) bool { return s.Err != nil })
		e.WantError(state.Err, want, "the report says what is wrong")
		e.Require(state.Value == 7 && v.Load() == 7, "a bad update keeps the last good value: got %d", v.Load())
	}
	for data, want := range bad {
		spoil(want, func() { put(e, writer, data) })
	}
	spoil(coord.ErrNotFound, func() { e.NoError(writer.Delete(e.Context(), path, coord.AnyVersion), "a node can be deleted") })
}

func openNeedsAGoodValue(e *kit.Env) {
	c := e.Client()
	_, err := config.Open[int](e.Context(), c.Client, path)
	e.WantError(err, coord.ErrNotFound, "a missing node needs a default")
	for data, want := range bad {
		put(e, c, data)
		_, err := config.Open[int](e.Context(), c.Client, path, notNegative, config.WithDefault(1))
		e.WantError(err, want, "a default does not hide bad data")
	}
	e.WantClean()
}

func outageIsReported(e *kit.Env) {
	reader, writer := e.Client(kit.ShortLived()), e.Client()
	put(e, writer, "7")
	v := open(e, reader)
	reader.Net.Cut()
	await(e, v, "a silent cut is reported", func(s config.State[int]) bool { return s.Stale })
	put(e, writer, "8")
	e.Require(v.State().Stale && v.Load() == 7, "a stale value says so, and stays: got %+v", v.State())
	reader.Net.Heal()
	awaitRate(e, v, 8, "a value catches up after an outage")
}

func calls(e *kit.Env) {
	c := e.Client()
	put(e, c, "7")
	before := c.Link.Calls(faults.Read, faults.Commit)
	v := open(e, c)
	e.NoError(v.CompareAndSet(e.Context(), v.State().Version, v.Load()+1), "the current version can be replaced")
	kit.Equal(e, c.Link.Calls(faults.Read, faults.Commit)-before, 1, "compare-and-set is one commit, and loads cost nothing")
	e.NoError(v.Set(e.Context(), 9), "a value can be set")
	kit.Equal(e, c.Link.Calls(faults.Read, faults.Commit)-before, 3, "Set is a read and a commit")
	kit.Equal(e, c.Link.Calls(faults.Watch), 1, "a value has one watch")

	e.NoError(v.Close(), "a value closes")
	e.WantError(v.Set(e.Context(), 10), coord.ErrClosed, "a closed value is not written")
	kit.Equal(e, v.Load(), 9, "a closed value keeps what it had")
	e.WantClean()
}
