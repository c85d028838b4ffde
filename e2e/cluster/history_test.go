//go:build unix

package cluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/quorate-go/quorate/coord"
)

// now reads the monotonic clock that all processes share.
func now() time.Duration {
	var ts unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts); err != nil {
		panic(err)
	}
	return time.Duration(ts.Nano())
}

// A kind says what a record is about.
type kind string

const (
	kindGet      kind = "get"
	kindChildren kind = "children"
	kindCommit   kind = "commit"
	kindInsert   kind = "insert" // into a shared set
	kindAdd      kind = "add"    // to the counter
	kindCache    kind = "cache"  // what an idle worker's cache holds
	kindStalled  kind = "stalled"
	kindFault    kind = "fault"
	kindLog      kind = "log"
)

// An outcome is what a caller was told.
type outcome string

const (
	succeeded outcome = "succeeded"
	unknown   outcome = "unknown"
	notFound  outcome = "not found"
	exists    outcome = "exists"
	conflict  outcome = "conflict"
	fenced    outcome = "fenced"
	failed    outcome = "failed" // with no effect, for any other reason
)

var outcomes = map[outcome]error{
	succeeded: nil, notFound: coord.ErrNotFound, exists: coord.ErrExists, conflict: coord.ErrConflict, fenced: coord.ErrFenced,
}

func outcomeOf(err error) outcome {
	if errors.Is(err, coord.ErrOutcomeUnknown) {
		return unknown
	}
	for o, target := range outcomes {
		if errors.Is(err, target) {
			return o
		}
	}
	return failed
}

// A record is one line of a history. A worker reports a call as unknown before
// making it, and again afterwards, so a killed worker's last calls stay unknown.
type record struct {
	Process    string
	ID         int64
	Kind       kind
	Start, End time.Duration
	Path       string  `json:",omitzero"`
	Steps      []step  `json:",omitzero"`
	Outcome    outcome `json:",omitzero"`
	Culprit    string  `json:",omitzero"` // the path that the error names
	Error      string  `json:",omitzero"`
	Text       string  `json:",omitzero"`
	Number     int64   `json:",omitzero"`
}

func (r *record) finish(err error) {
	r.End, r.Outcome = now(), outcomeOf(err)
	if named, ok := errors.AsType[*coord.Error](err); ok {
		r.Culprit, r.Error = named.Path, named.Err.Error()
	}
}

type recordKey struct {
	process string
	id      int64
}

// A history holds the latest form of each record.
type history struct {
	mu      sync.Mutex
	records map[recordKey]record
}

// newHistory returns a history that is saved if the test fails.
func newHistory(t *testing.T) *history {
	h := &history{records: map[recordKey]record{}}
	t.Cleanup(func() {
		if t.Failed() {
			h.save(t)
		}
	})
	return h
}

func (h *history) add(r record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.records[recordKey{r.Process, r.ID}] = r
}

// note adds a record of the test's own.
func (h *history) note(r record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r.Process, r.ID = "test", int64(len(h.records))
	h.records[recordKey{r.Process, r.ID}] = r
}

// of returns the records of the given kinds, or else all, by their start.
func (h *history) of(kinds ...kind) []record {
	h.mu.Lock()
	records := slices.Collect(maps.Values(h.records))
	h.mu.Unlock()
	records = slices.DeleteFunc(records, func(r record) bool { return kinds != nil && !slices.Contains(kinds, r.Kind) })
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.Start, b.Start) })
	return records
}

func (h *history) save(t *testing.T) {
	file := keptFile(t, "history-*.jsonl")
	defer file.Close()
	lines := json.NewEncoder(file)
	for _, r := range h.of() {
		must(t, lines.Encode(r))
	}
	t.Logf("-seed=%d repeats the schedule; the history is in %s", *seed, file.Name())
}

// keptFile creates a file that outlasts the test.
func keptFile(t *testing.T, pattern string) *os.File {
	dir := filepath.Join(os.TempDir(), "quorate-faults")
	must(t, os.MkdirAll(dir, 0o700))
	file, err := os.CreateTemp(dir, pattern)
	must(t, err)
	return file
}
