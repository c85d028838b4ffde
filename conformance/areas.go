package conformance

import (
	"github.com/quorate-go/quorate/conformance/internal/contract"
	"github.com/quorate-go/quorate/conformance/internal/kit"
)

// areas lists every package of cases. Package kit says how to add one.
var areas = []struct {
	name  string
	cases []kit.Case
}{
	{"driver", contract.Cases},
}
