package zookeeper

import (
	"sync"

	"github.com/quorate-go/quorate/coord/driver"
)

// hints is what a session remembers of its own commits, so that the next one
// need not read first. The server checks whatever is built on them: a stale or
// forgotten hint costs a round trip, and nothing else.
type hints struct {
	mu      sync.Mutex
	written recent[stamp]
	// parents has the paths that we created beneath. The value says that the
	// last child that was new to us had to be made, as lock names used once are.
	parents recent[bool]
}

// A stamp pairs a node's revision with the version that the server compares.
type stamp struct {
	revision int64
	version  int32
}

// stamp returns that of our last write to path, or zero.
func (h *hints) stamp(path string) stamp {
	h.mu.Lock()
	defer h.mu.Unlock()
	last, _ := h.written.get(path)
	return last
}

func (h *hints) wrote(path string, s stamp) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.written.put(path, s)
}

func (h *hints) deleted(path string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.written.forget(path)
}

// likelyMissing guesses that a parent does not exist yet.
func (h *hints) likelyMissing(parent string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, known := h.parents.get(parent)
	_, written := h.written.get(parent)
	siblingWasMissing, _ := h.parents.get(driver.Parent(parent))
	return siblingWasMissing && !known && !written
}

// createdBeneath notes that parent exists, and whether it had to be made.
func (h *hints) createdBeneath(parent string, made bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	flag, known := h.parents.get(parent)
	h.parents.put(parent, flag)
	if !known {
		h.parents.put(driver.Parent(parent), made)
	}
}

const generation = 2048

// recent is a map that keeps one or two generations of its latest entries.
type recent[V any] struct{ young, old map[string]V }

func (r *recent[V]) get(path string) (V, bool) {
	v, ok := r.young[path]
	if !ok {
		v, ok = r.old[path]
	}
	return v, ok
}

func (r *recent[V]) put(path string, v V) {
	if r.young == nil || len(r.young) == generation {
		r.young, r.old = map[string]V{}, r.young
	}
	r.young[path] = v
}

func (r *recent[V]) forget(path string) {
	delete(r.young, path)
	delete(r.old, path)
}
