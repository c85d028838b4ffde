package conformance

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord/driver"
)

// runInBubble runs c on a fake clock, where waiting out a failure takes no time.
func runInBubble(t *testing.T, r kit.Reporter, d driver.Driver, c kit.Case) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		kit.Run(r, kit.Backend{URL: "mem://", Driver: d, InProcess: true}, c)
		time.Sleep(24 * time.Hour) // for what a broken driver has left running
	})
}

func TestEveryCasePassesUnderSynctest(t *testing.T) {
	for _, area := range areas {
		for _, c := range area.cases {
			t.Run(area.name+"/"+c.Name, func(t *testing.T) {
				runInBubble(t, t, memory.NewCluster().Open, c)
			})
		}
	}
}
