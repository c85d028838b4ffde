package etcd

import "sync"

const (
	// wornAfter listings of one parent show that a watch would repay its opening.
	wornAfter = 64
	// maxParents bounds the counts that a session keeps.
	maxParents = 4096
)

// wear counts the creates that listed each parent. Until a compaction, the
// server's index keeps every name that was used there, and a listing walks them all.
type wear struct {
	mu       sync.Mutex
	listings map[string]int
}

// note counts a listing, and reports whether it is time to advise a watch.
func (w *wear) note(parent string) (worn bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.listings == nil {
		w.listings = map[string]int{}
	}
	w.listings[parent]++
	if worn = w.listings[parent] == wornAfter; worn {
		delete(w.listings, parent)
	}
	// Every count pays for the room, so that names used once go and busy ones stay.
	if len(w.listings) > maxParents {
		for other := range w.listings {
			if w.listings[other]--; w.listings[other] == 0 {
				delete(w.listings, other)
			}
		}
	}
	return worn
}
