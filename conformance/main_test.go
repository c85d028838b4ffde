package conformance

import (
	"runtime"
	"testing"
)

// In Go 1.26 the timers of a synctest bubble share one context of the race
// detector, which can crash when two threads fire them at once. The backends'
// own runs of the suite use every core.
func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(1)
	m.Run()
}
