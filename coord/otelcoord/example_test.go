package otelcoord_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	_ "github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/otelcoord"
)

func ExampleNewObserver() {
	ctx := context.Background()
	spans := tracetest.NewSpanRecorder()
	// With no options, it reports to the global providers.
	observer := otelcoord.NewObserver(otelcoord.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))))

	c, err := coord.Open(ctx, "mem://example", coord.WithObserver(observer))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	_, _ = c.Get(ctx, "/")
	fmt.Println(spans.Ended()[0].Name())
	// Output: quorate.get
}
