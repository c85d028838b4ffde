package otelcoord_test

import (
	"context"
	"slices"
	"testing"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/health"
	"github.com/quorate-go/quorate/coord/otelcoord"
	"github.com/quorate-go/quorate/internal/testbed"
	"github.com/quorate-go/quorate/recipes/cache"
	"github.com/quorate-go/quorate/recipes/election"
	"github.com/quorate-go/quorate/recipes/lock"
)

func TestBackends(t *testing.T) {
	testbed.Run(t, map[string]testbed.Case{"metrics, spans and readiness follow an outage": outage})
}

// outage covers package health too, as one lost session shows both.
func outage(ctx context.Context, t *testing.T, store testbed.Store) {
	reader, spans := sdkmetric.NewManualReader(), tracetest.NewSpanRecorder()
	c, cut, heal := store.OpenFlaky(t, coord.WithObserver(otelcoord.NewObserver(
		otelcoord.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))),
		otelcoord.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))))))
	_, err := lock.NewMutex(c, "/lock").Acquire(ctx)
	check(t, err)
	latch, err := election.New(c, "/leader").Join(ctx)
	check(t, err)
	defer latch.Close()
	copied, err := cache.Open(ctx, c, "/config", coord.Subtree)
	check(t, err)
	defer copied.Close()

	// await polls, as a probe and a collector do.
	type readings struct {
		ready                               bool
		sessions, locks, terms, staleCaches float64
	}
	await := func(want readings) {
		t.Helper()
		for ; ; time.Sleep(20 * time.Millisecond) {
			m := sums(t, reader)
			got := readings{
				health.Check(c, copied) == nil, m["quorate.session.active{}"],
				m["quorate.lock.hold.active{}"], m["quorate.election.hold.active{}"], m["quorate.cache.stale.active{}"],
			}
			if got == want {
				return
			}
			if ctx.Err() != nil {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
	}
	await(readings{ready: true, sessions: 1, locks: 1, terms: 1})
	cut()
	await(readings{staleCaches: 1})
	heal()
	await(readings{ready: true, sessions: 1, terms: 1})

	if m := sums(t, reader); m["quorate.session.losses{}"] < 1 || m["quorate.lock.hold.duration{error.type=session_lost}"] <= 0 {
		t.Errorf("the loss is missing from %v", m)
	}
	if !slices.ContainsFunc(spans.Ended(), func(s sdktrace.ReadOnlySpan) bool {
		return s.Name() == "quorate.lock.hold" && s.Status().Description != ""
	}) {
		t.Error("no span says that the hold failed")
	}
}
