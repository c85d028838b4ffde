package schedules

import (
	"fmt"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"time"
)

// A journal is what happened in a schedule, up to its first failure.
type journal struct {
	mu       sync.Mutex
	events   []event
	failures []string
}

// An event is formatted only if the schedule fails.
type event struct {
	at     time.Time
	format string
	args   []any
}

func (j *journal) notef(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.failures) == 0 {
		j.events = append(j.events, event{time.Now(), format, args})
	}
}

// require fails the schedule unless ok. The rule is worded as what must hold.
func (j *journal) require(ok bool, rule string, args ...any) {
	if ok {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failures = append(j.failures, fmt.Sprintf(rule, args...))
}

func (j *journal) String() string {
	const most = 2000
	var text strings.Builder
	for _, e := range j.events[max(0, len(j.events)-most):] {
		fmt.Fprintf(&text, "%10.6f %s\n", e.at.Sub(j.events[0].at).Seconds(), fmt.Sprintf(e.format, e.args...))
	}
	return text.String() + "BROKEN: " + j.failures[0]
}

// stacksOf returns the goroutines of a schedule.
func stacksOf(seed uint64) string {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a Builder does not fail
	label := fmt.Sprintf(`"seed":"%d"`, seed)
	stacks := strings.Split(profile.String(), "\n\n")
	return strings.Join(slices.DeleteFunc(stacks, func(s string) bool { return !strings.Contains(s, label) }), "\n\n")
}
