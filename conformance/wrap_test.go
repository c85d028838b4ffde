package conformance

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quorate-go/quorate/coord/driver"
)

// startingAt is no defect, but a sound backend whose revisions begin at first.
func startingAt(first int64) defect {
	raise := func(revision *int64) {
		if *revision != 0 {
			*revision += first
		}
	}
	raiseAll := func(nodes []driver.Node) {
		for i := range nodes {
			raise(&nodes[i].Version)
			raise(&nodes[i].Created)
		}
	}
	d := eachRead(func(n *driver.Node) { raise(&n.Version); raise(&n.Created) })
	d.update = func(u *driver.Update) { raiseAll(u.Nodes) }
	d.commit = func(ctx context.Context, s driver.Session, ops []driver.Op) ([]driver.Result, error) {
		ops = slices.Clone(ops)
		for i := range ops {
			if ops[i].Version != 0 {
				ops[i].Version -= first
			}
		}
		results, err := s.Commit(ctx, ops)
		for i := range results {
			raise(&results[i].Revision)
			raiseAll(results[i].Siblings)
		}
		return results, err
	}
	return d
}

// ZooKeeper's own 32-bit version is hidden by its driver, and tested there.
func TestVersionsAndTokensCrossThe32BitLimits(t *testing.T) {
	for _, limit := range []int64{1 << 31, 1 << 32} {
		for _, area := range areas {
			for _, c := range area.cases {
				if !slices.Contains([]string{"counter", "config", "mutex"}, area.name) || strings.Contains(strings.ToLower(c.Name), "sweep") {
					continue
				}
				t.Run(fmt.Sprint(limit, "/", area.name, "/", c.Name), func(t *testing.T) {
					runInBubble(t, t, startingAt(limit-4).driver(), c)
				})
			}
		}
	}
}
