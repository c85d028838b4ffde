package lock

import (
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// A Mutex has one holder at a time, first come first served. Goroutines exclude
// each other just as processes do, whether or not they share the Mutex. It is
// not re-entrant.
type Mutex struct{ locker }

// NewMutex returns the mutex at path, which should hold nothing else.
func NewMutex(c *coord.Client, path string, options ...Option) *Mutex {
	return &Mutex{locker{newSingle(c, path, line.Lock, options)}}
}
