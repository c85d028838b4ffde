package conformance

import (
	"github.com/quorate-go/quorate/conformance/internal/contract"
	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/conformance/internal/mutex"
	"github.com/quorate-go/quorate/conformance/internal/promises"
)

// areas lists every package of cases. Package kit says how to add one.
var areas = []struct {
	name  string
	cases []kit.Case
}{
	{"driver", contract.Cases},
	{"coord", promises.Cases},
	{"mutex", mutex.Cases},
}
