package kit

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
)

// A wireMishap is one kind of fault on a TCP connection. The driver meets it as
// it would in production, and the client is safe only if the driver sorts the
// resulting error rightly. None is an excuse for an error.
type wireMishap struct {
	name  string
	way   way
	fault func(*Trial) wireFault
}

var wireMishaps = []wireMishap{
	{"loss", request, func(t *Trial) wireFault { return t.tap.lose }},
	{"loss", reply, func(t *Trial) wireFault { return t.tap.lose }},
	{"reset", request, func(t *Trial) wireFault { return t.tap.reset }},
	{"late arrival", request, func(t *Trial) wireFault { return t.tap.delay }},
	{"silent cut", request, func(t *Trial) wireFault { return t.cut }},
}

// cut holds a request until the calls that wait for it have run out of time.
func (t *Trial) cut(*pipe, []byte) bool {
	t.Victim.Link.TimeOut()
	return true
}

// sweepWire puts each wire mishap at each of the counted messages, or
// at a sample of them.
func sweepWire(e *Env, scenario func(*Trial), counted map[way]int) {
	name := fnv.New64()
	name.Write([]byte(e.name))
	random := rand.New(rand.NewPCG(e.backend.Seed, name.Sum64()))
	for _, m := range wireMishaps {
		messages := random.Perm(counted[m.way])
		e.Require(len(messages) > 0, "a driver talks to the URL's hosts, and no %s was seen", m.way)
		if sample := e.backend.Sample; sample > 0 {
			messages = messages[:min(sample, len(messages))]
		}
		for _, n := range messages {
			if !m.strike(e, scenario, n+1) {
				return
			}
		}
	}
}

func (m wireMishap) strike(e *Env, scenario func(*Trial), n int) (passed bool) {
	return e.Sub(fmt.Sprintf("%s of %s %d on the wire", m.name, m.way, n), func(e *Env) {
		runTrial(e, e.newTap(), scenario, func(t *Trial) { t.tap.arm(&wireTrap{m.way, n, m.fault(t)}) })
	})
}
