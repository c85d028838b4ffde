package otelcoord

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/quorate-go/quorate/coord"
)

const sessionActivity = "session"

// buckets reach from a call on loopback to a hold of an hour, in seconds.
var buckets = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 3600}

// metrics makes the instruments of each activity when it first occurs, so that
// recipes can add activities of their own.
type metrics struct {
	meter metric.Meter

	mu         sync.Mutex
	byActivity map[string]*instruments
}

type instruments struct {
	attributes []attribute.KeyValue
	active     metric.Int64UpDownCounter
	duration   metric.Float64Histogram
	losses     metric.Int64Counter // of sessions only
}

func newMetrics(meter metric.Meter) *metrics {
	return &metrics{meter: meter, byActivity: map[string]*instruments{}}
}

func (m *metrics) of(activity string) *instruments {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byActivity[activity] == nil {
		m.byActivity[activity] = m.create(activity)
	}
	return m.byActivity[activity]
}

func (m *metrics) create(activity string) *instruments {
	in := &instruments{}
	name := "quorate." + activity
	var activeErr, durationErr, lossesErr error
	switch {
	case activity == sessionActivity:
		in.losses, lossesErr = m.meter.Int64Counter(name+".losses", metric.WithDescription("Sessions lost."))
		in.losses.Add(context.Background(), 0) // so that the first loss is an increase
	case !strings.Contains(activity, "."): // the client's calls share their instruments
		name, in.attributes = "quorate.operation", []attribute.KeyValue{attribute.String("quorate.operation", activity)}
	}
	in.active, activeErr = m.meter.Int64UpDownCounter(name+".active", metric.WithDescription("How many are under way."))
	in.duration, durationErr = m.meter.Float64Histogram(name+".duration", metric.WithDescription("How long each took."),
		metric.WithUnit("s"), metric.WithExplicitBucketBoundaries(buckets...))
	if err := errors.Join(activeErr, durationErr, lossesErr); err != nil {
		otel.Handle(err)
	}
	return in
}

func (in *instruments) begin(ctx context.Context) {
	in.active.Add(ctx, 1, metric.WithAttributes(in.attributes...))
}

func (in *instruments) end(ctx context.Context, took time.Duration, o outcome) {
	in.active.Add(ctx, -1, metric.WithAttributes(in.attributes...))
	in.duration.Record(ctx, took.Seconds(), metric.WithAttributes(append(o.attributes(), in.attributes...)...))
	if in.losses != nil && errors.Is(o.err, coord.ErrSessionLost) {
		in.losses.Add(ctx, 1)
	}
}
