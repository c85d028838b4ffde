package queue

import (
	"time"

	"github.com/tidwall/btree"
)

// settleTime is how long to leave an item whose claim has gone. Most likely it
// has been acknowledged, and the news of that is on its way.
const settleTime = 50 * time.Millisecond

// A card is a consumer's note of one item.
type card struct {
	entry
	wake int64 // in Unix milliseconds
	// returned says that this consumer has just let go of it, so news of a claim
	// is probably of its own.
	returned bool
}

// A board is what a consumer believes to be in the queue. It only picks what to
// try, and the server decides who gets it.
type board struct {
	cards   map[string]*card
	ready   *btree.BTreeG[*card] // free and due, in the order that they go out
	later   *btree.BTreeG[*card] // free, by when they wake
	claimed map[string]bool
	taken   map[string]bool // being tried or held by this consumer
	// live says that a watch reports items as they come and go.
	live bool
}

func newBoard() board {
	unlocked := btree.Options{NoLocks: true}
	return board{
		cards: map[string]*card{}, claimed: map[string]bool{}, taken: map[string]bool{},
		ready: btree.NewBTreeGOptions(func(a, b *card) bool { return a.before(b.entry) }, unlocked),
		later: btree.NewBTreeGOptions(func(a, b *card) bool { return a.wake < b.wake || a.wake == b.wake && a.name < b.name }, unlocked),
	}
}

// reset forgets the items, for a new watch to report them all.
func (b *board) reset() {
	clear(b.cards)
	b.ready.Clear()
	b.later.Clear()
	b.live = true
}

func (b *board) add(e entry) {
	b.remove(e.name)
	c := &card{entry: e, wake: e.due}
	b.cards[e.name] = c
	b.offer(c)
}

func (b *board) remove(name string) {
	b.withhold(name)
	delete(b.cards, name)
}

func (b *board) offer(c *card) {
	switch {
	case b.taken[c.name] || b.claimed[c.name] && !c.returned:
	case c.wake > time.Now().UnixMilli():
		b.later.Set(c)
	default:
		b.ready.Set(c)
	}
}

func (b *board) withhold(name string) {
	if c := b.cards[name]; c != nil {
		b.ready.Delete(c)
		b.later.Delete(c)
	}
}

// noteClaim takes in that an item's claim has come or gone.
func (b *board) noteClaim(name string, claimed bool) {
	if b.claimed[name] = claimed; !claimed {
		delete(b.claimed, name)
	}
	switch c := b.cards[name]; {
	case c == nil || c.returned || b.taken[name]:
	case claimed:
		b.withhold(name)
	default:
		b.doubt(name)
	}
}

// doubt puts off an item that may be gone, until a watch has had time to tell.
func (b *board) doubt(name string) {
	c := b.cards[name]
	if c == nil || !b.live {
		b.remove(name)
		return
	}
	b.withhold(name)
	c.wake = max(c.due, time.Now().Add(settleTime).UnixMilli())
	b.offer(c)
}

// restore offers an item again at once, in its old place.
func (b *board) restore(name string) {
	if c := b.cards[name]; c != nil {
		c.returned = true
		b.offer(c)
	}
}

// advance readies what has woken, and returns when the next item does, or the zero time.
func (b *board) advance() time.Time {
	for c, ok := b.later.Min(); ok; c, ok = b.later.Min() {
		if c.wake > time.Now().UnixMilli() {
			return time.UnixMilli(c.wake)
		}
		b.later.Delete(c)
		b.ready.Set(c)
	}
	return time.Time{}
}

// pick takes the ready item at rank, counting round, unless the first is more urgent.
func (b *board) pick(rank int) (entry, bool) {
	first, ok := b.ready.Min()
	if !ok {
		return entry{}, false
	}
	c, _ := b.ready.GetAt(rank % b.ready.Len())
	if c.priority != first.priority {
		c = first
	}
	b.ready.Delete(c)
	b.taken[c.name], c.returned = true, false
	return c.entry, true
}
