package schedules

import (
	"math"
	"math/rand/v2"
	"sync"
	"time"
)

// dice are a seeded source of choices. Each party has its own, so that its plan
// does not depend on when the others run.
type dice struct {
	mu     sync.Mutex
	source *rand.Rand
}

func newDice(seed uint64) *dice { return &dice{source: rand.New(rand.NewPCG(seed, 0))} }

func (d *dice) fork() *dice { return newDice(uint64(d.below(math.MaxInt32))) }

func (d *dice) below(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.source.IntN(n)
}

// oneIn is never true for zero.
func (d *dice) oneIn(n int) bool { return n > 0 && d.below(n) == 0 }

// between makes each order of magnitude as likely as any other.
func (d *dice) between(least, most time.Duration) time.Duration {
	const steps = 1 << 20
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), float64(d.below(steps))/steps))
}

func pick[T any](d *dice, choices ...T) T { return choices[d.below(len(choices))] }
