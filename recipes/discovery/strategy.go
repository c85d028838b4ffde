package discovery

import (
	"math/rand/v2"

	"github.com/quorate-go/quorate/recipes/internal/mirror"
)

// A Strategy says how a provider picks.
type Strategy int

const (
	// RoundRobin takes the instances in turn, from a random start.
	RoundRobin Strategy = iota
	// Random takes any instance.
	Random
	// Sticky takes a random instance, and then the same one until it leaves the
	// list or is set aside.
	Sticky
)

// randomStart keeps processes that start together from all calling one instance.
func randomStart() int { return rand.IntN(1 << 30) }

// choose returns a place in a list that is not empty.
func (p *Provider[P]) choose(list *mirror.Snapshot[Instance[P]]) int {
	if p.strategy == RoundRobin {
		return p.firstHealthy(list, p.cursor+1)
	}
	if p.strategy == Sticky && p.stuck != "" && !p.health.setAside(p.stuck) {
		if place, listed := p.find(list, p.stuck); listed {
			return place
		}
	}
	// Drawing again shares the load of an instance that is set aside among all
	// the others, where a search alone would give it to the next one.
	const draws = 16
	for range draws {
		if place := rand.IntN(list.Len()); !p.health.setAside(list.At(place).ID) {
			return place
		}
	}
	return p.firstHealthy(list, randomStart())
}

// find looks for an ID, starting at the last pick, which is where it was.
func (p *Provider[P]) find(list *mirror.Snapshot[Instance[P]], id string) (place int, found bool) {
	return search(list, p.cursor, func(i *Instance[P]) bool { return i.ID == id })
}

func (p *Provider[P]) firstHealthy(list *mirror.Snapshot[Instance[P]], start int) int {
	place, _ := search(list, start, func(i *Instance[P]) bool { return !p.health.setAside(i.ID) })
	return place
}

// search goes once round the list. If nothing matches, it ends where it began.
func search[V any](list *mirror.Snapshot[V], start int, matches func(*V) bool) (place int, found bool) {
	for step := range list.Len() {
		if place := (start + step) % list.Len(); matches(list.At(place)) {
			return place, true
		}
	}
	return start % list.Len(), false
}
