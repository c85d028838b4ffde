package otelcoord_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/coord/otelcoord"
	"github.com/quorate-go/quorate/recipes/cache"
	"github.com/quorate-go/quorate/recipes/election"
	"github.com/quorate-go/quorate/recipes/lock"
)

// sums names each metric as NAME{ATTRIBUTES}.
func sums(t *testing.T, reader sdkmetric.Reader) map[string]float64 {
	t.Helper()
	var data metricdata.ResourceMetrics
	check(t, reader.Collect(t.Context(), &data))
	got := map[string]float64{}
	for _, m := range data.ScopeMetrics[0].Metrics {
		note := func(set attribute.Set, value float64) {
			got[fmt.Sprintf("%s{%s}", m.Name, set.Encoded(attribute.DefaultEncoder()))] = value
		}
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, point := range data.DataPoints {
				note(point.Attributes, float64(point.Value))
			}
		case metricdata.Histogram[float64]:
			for _, point := range data.DataPoints {
				note(point.Attributes, point.Sum)
			}
		}
	}
	return got
}

func expect(t *testing.T, reader sdkmetric.Reader, want map[string]float64) {
	t.Helper()
	synctest.Wait()
	got := sums(t, reader)
	for name, value := range want {
		if have, ok := got[name]; !ok || have != value {
			t.Errorf("%s is %v (present: %t), want %v", name, have, ok, value)
		}
	}
	for name := range got {
		if strings.Contains(name, "/") {
			t.Errorf("%s has a path in it", name)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMetricsFollowAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, reader, cluster := t.Context(), sdkmetric.NewManualReader(), coordtest.New(t)
		c := cluster.Client(coord.WithObserver(otelcoord.NewObserver(
			otelcoord.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))))))

		rival, err := lock.NewMutex(cluster.Client(), "/lock").Acquire(ctx)
		check(t, err)
		time.AfterFunc(2*time.Second, func() { _ = rival.Release(ctx) })
		check(t, lock.NewMutex(c, "/lock").Do(ctx, func(context.Context, *lock.Hold) error {
			time.Sleep(3 * time.Second)
			return nil
		}))
		_, _ = c.Get(ctx, "/missing")
		latch, err := election.New(c, "/leader").Join(ctx)
		check(t, err)
		defer latch.Close()
		term, err := latch.Await(ctx)
		check(t, err)
		copied, err := cache.Open(ctx, c, "/config", coord.Subtree)
		check(t, err)
		defer copied.Close()
		expect(t, reader, map[string]float64{
			"quorate.lock.wait.duration{}":   2,
			"quorate.lock.hold.duration{}":   3,
			"quorate.lock.hold.active{}":     0,
			"quorate.election.hold.active{}": 1,
			"quorate.session.active{}":       1,
			"quorate.session.losses{}":       0,
			"quorate.operation.duration{error.type=not_found,quorate.operation=get}": 0,
		})

		cluster.Cut(c)
		<-term.Context().Done()
		expect(t, reader, map[string]float64{
			"quorate.election.hold.active{}": 0,
			"quorate.session.active{}":       0,
			"quorate.session.losses{}":       1,
			"quorate.cache.stale.active{}":   1,
		})

		cluster.Heal(c)
		time.Sleep(time.Minute)
		expect(t, reader, map[string]float64{"quorate.session.active{}": 1, "quorate.cache.stale.active{}": 0})
	})
}

func TestSpansJoinTheCallersTrace(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
	c := coordtest.New(t).Client(coord.WithObserver(otelcoord.NewObserver(otelcoord.WithTracerProvider(provider))))

	ctx, request := provider.Tracer("test").Start(t.Context(), "request")
	check(t, lock.NewMutex(c, "/lock").Do(ctx, func(ctx context.Context, _ *lock.Hold) error {
		_, _ = c.Get(ctx, "/missing")
		_, _ = c.Put(ctx, "bad", nil)
		return nil
	}))

	var got []string
	for _, span := range recorder.Ended() {
		if span.SpanContext().TraceID() == request.SpanContext().TraceID() {
			got = append(got, fmt.Sprint(span.Name(), " ", span.Status().Code == codes.Error))
		}
	}
	want := []string{"quorate.claim false", "quorate.lock.wait false", "quorate.get false", "quorate.set true", "quorate.lock.hold false"}
	if !slices.Equal(got, want) {
		t.Errorf("got spans %q, want %q", got, want)
	}
}
