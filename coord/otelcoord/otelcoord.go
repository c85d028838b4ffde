// Package otelcoord reports what a client and its recipes do to OpenTelemetry.
// It is a package of its own so that other programs do not link OpenTelemetry.
//
// Paths appear in spans, and never in the attributes of metrics.
package otelcoord

import (
	"context"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/quorate-go/quorate/coord"
)

const scope = "github.com/quorate-go/quorate/coord/otelcoord"

// An Option configures [NewObserver].
type Option func(*settings)

type settings struct {
	meters  metric.MeterProvider
	tracers trace.TracerProvider
}

// WithMeterProvider replaces the global meter provider.
func WithMeterProvider(p metric.MeterProvider) Option {
	return func(s *settings) { s.meters = p }
}

// WithTracerProvider replaces the global tracer provider.
func WithTracerProvider(p trace.TracerProvider) Option {
	return func(s *settings) { s.tracers = p }
}

// NewObserver returns an observer for [coord.WithObserver].
func NewObserver(options ...Option) coord.Observer {
	s := settings{meters: otel.GetMeterProvider(), tracers: otel.GetTracerProvider()}
	for _, option := range options {
		option(&s)
	}
	o := &observer{tracer: s.tracers.Tracer(scope), metrics: newMetrics(s.meters.Meter(scope))}
	return o.begin
}

type observer struct {
	tracer  trace.Tracer
	metrics *metrics
}

func (o *observer) begin(ctx context.Context, activity, path string) (context.Context, func(error)) {
	var span trace.Span
	if activity != sessionActivity { // which lasts as long as the program
		ctx, span = o.tracer.Start(ctx, "quorate."+activity, trace.WithAttributes(attribute.String("quorate.path", path)))
	}
	instruments := o.metrics.of(activity)
	instruments.begin(ctx)
	start := time.Now()
	return ctx, func(err error) {
		outcome := classify(err)
		instruments.end(ctx, time.Since(start), outcome)
		if span == nil {
			return
		}
		span.SetAttributes(outcome.attributes()...)
		if outcome.fault {
			span.SetStatus(codes.Error, err.Error())
		}
		span.End()
	}
}
