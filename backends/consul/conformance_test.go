package consul

import (
	"testing"

	"github.com/quorate-go/quorate/conformance"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Harness{URL: runServer(t).URL()})
}
