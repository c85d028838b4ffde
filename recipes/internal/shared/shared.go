// Package shared lets the handles of a recipe that have no Close share what they
// know, so that making a handle for each call costs no extra round trips.
package shared

import (
	"runtime"
	"sync"
	"weak"

	"github.com/quorate-go/quorate/coord"
)

// A Table has one T for each client and path, for as long as that is reachable.
// The zero Table is ready to use.
type Table[T any] struct {
	mu   sync.Mutex
	live map[key]weak.Pointer[T]
}

type key struct{ client, namespace, path string }

// At returns the T for path, which it calls build for if there is none.
func (t *Table[T]) At(c *coord.Client, path string, build func() *T) *T {
	k := key{c.ID(), c.Namespace(), path}
	t.mu.Lock()
	defer t.mu.Unlock()
	if found := t.live[k].Value(); found != nil {
		return found
	}
	if t.live == nil {
		t.live = map[key]weak.Pointer[T]{}
	}
	made := build()
	t.live[k] = weak.Make(made)
	runtime.AddCleanup(made, t.forget, k)
	return made
}

func (t *Table[T]) forget(k key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.live[k].Value() == nil {
		delete(t.live, k)
	}
}
