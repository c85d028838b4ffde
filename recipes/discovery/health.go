package discovery

import (
	"maps"
	"time"
)

// health counts the failures that callers report, by instance ID.
type health struct {
	limit   int
	period  time.Duration
	records map[string]record
	now     time.Time // as of the last advance
	swept   time.Time
}

type record struct {
	failures int
	expires  time.Time
}

// advance reads the clock, unless nothing depends on it, and now and then
// forgets old failures, so that instances that have gone cost nothing.
func (h *health) advance() {
	if len(h.records) == 0 {
		return
	}
	if h.now = time.Now(); h.now.Sub(h.swept) >= h.period {
		maps.DeleteFunc(h.records, func(_ string, r record) bool { return !h.now.Before(r.expires) })
		h.swept = h.now
	}
}

func (h *health) fail(id string) {
	h.advance()
	now, r := time.Now(), h.records[id]
	if !now.Before(r.expires) {
		r = record{}
	}
	// The first failure opens the window, and the one at the limit starts the time out.
	if r.failures++; r.failures == 1 || r.failures == h.limit {
		r.expires = now.Add(h.period)
	}
	h.records[id] = r
}

func (h *health) setAside(id string) bool {
	r := h.records[id]
	return r.failures >= h.limit && h.now.Before(r.expires)
}
