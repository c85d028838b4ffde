package conformance

import (
	"github.com/quorate-go/quorate/conformance/internal/barriers"
	"github.com/quorate-go/quorate/conformance/internal/caches"
	"github.com/quorate-go/quorate/conformance/internal/configs"
	"github.com/quorate-go/quorate/conformance/internal/contract"
	"github.com/quorate-go/quorate/conformance/internal/counters"
	"github.com/quorate-go/quorate/conformance/internal/elections"
	"github.com/quorate-go/quorate/conformance/internal/groups"
	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/conformance/internal/locks"
	"github.com/quorate-go/quorate/conformance/internal/mutex"
	"github.com/quorate-go/quorate/conformance/internal/onces"
	"github.com/quorate-go/quorate/conformance/internal/promises"
	"github.com/quorate-go/quorate/conformance/internal/queues"
	"github.com/quorate-go/quorate/conformance/internal/services"
	"github.com/quorate-go/quorate/conformance/internal/shards"
)

// areas lists every package of cases. Package kit says how to add one.
var areas = []struct {
	name  string
	cases []kit.Case
}{
	{"driver", contract.Cases},
	{"coord", promises.Cases},
	{"mutex", mutex.Cases},
	{"locks", locks.Cases},
	{"election", elections.Cases},
	{"cache", caches.Cases},
	{"group", groups.Cases},
	{"shard", shards.Cases},
	{"discovery", services.Cases},
	{"config", configs.Cases},
	{"counter", counters.Cases},
	{"barrier", barriers.Cases},
	{"queue", queues.Cases},
	{"once", onces.Cases},
}
