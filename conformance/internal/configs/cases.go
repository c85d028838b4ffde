// Package configs checks package config.
package configs

import (
	"errors"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/recipes/config"
)

// Cases lists this package's cases, those that take longest first.
var Cases = []kit.Case{
	{Name: "Sweep", Run: sweep},
	{Name: "OutageIsReported", Run: outageIsReported},
	{Name: "UpdatesLoseNothing", Run: updatesLoseNothing},
	{Name: "BadUpdatesKeepTheLastGoodValue", Run: badUpdatesKeepTheLastGoodValue},
	{Name: "OpenNeedsAGoodValue", Run: openNeedsAGoodValue},
	{Name: "CompareAndSet", Run: compareAndSet},
	{Name: "WritesSpareForeignData", Run: writesSpareForeignData},
	{Name: "Calls", Run: calls},
}

const path = "/config/rate"

var errNegative = errors.New("it is negative")

var notNegative = config.WithValidator(func(rate int) error {
	if rate < 0 {
		return errNegative
	}
	return nil
})

func increment(rate int) (int, error) { return rate + 1, nil }

// open returns a value whose default is 1.
func open(e *kit.Env, c *kit.Client) *config.Value[int] {
	v, err := config.Open[int](e.Context(), c.Client, path, notNegative, config.WithDefault(1))
	e.NoError(err, "a value opens")
	e.Cleanup(func() { v.Close() })
	return v
}

func put(e *kit.Env, c *kit.Client, data string) { kit.Must(c.Put(e.Context(), path, []byte(data))) }

func stored(e *kit.Env, c *kit.Client) string { return string(kit.Must(c.Get(e.Context(), path)).Data) }

func await(e *kit.Env, v *config.Value[int], rule string, wanted func(config.State[int]) bool) config.State[int] {
	for state, err := range v.Watch(e.Timeout(kit.Patience)) {
		e.Require(err == nil, "%s: got %+v: %v", rule, v.State(), err)
		if wanted(state) {
			return state
		}
	}
	panic("a watch ends with an error")
}

func awaitRate(e *kit.Env, v *config.Value[int], rate int, rule string) {
	await(e, v, rule, func(s config.State[int]) bool { return s.Value == rate && s.Err == nil && !s.Stale })
}
