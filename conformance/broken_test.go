package conformance

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord/driver"
)

// A verdict is a Reporter that keeps what it hears.
type verdict struct {
	mu   sync.Mutex
	text strings.Builder
}

func (v *verdict) Output() io.Writer { return v }

func (v *verdict) Fail() {}

func (v *verdict) Write(p []byte) (int, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.text.Write(p)
}

func TestBrokenDriversAreCaught(t *testing.T) {
	for name, test := range map[string]struct {
		defect     defect
		name, rule string
	}{
		"stale reads":                  {cachedReads(), "driver/ReadsAreCurrent", "reflects every write"},
		"half a commit":                {defect{commit: commitOneByOne}, "driver/CommitIsAtomic", "operation"},
		"wrong index":                  {defect{commit: blameTheFirst}, "driver/AgreesWithAModel", "fails only for a condition"},
		"no versions":                  {eachOp(func(op *driver.Op) { op.Version = 0 }), "driver/Conditions", "another version conflicts"},
		"no versions, under faults":    {eachOp(func(op *driver.Op) { op.Version = 0 }), "coord/SweepNodes", "lost reply at call"},
		"lasting ephemerals":           {eachOp(func(op *driver.Op) { op.Ephemeral, op.Unique = false, false }), "driver/ExpiryIsFinalAndNeverEarly", "goes when its session expires"},
		"short values":                 {eachOp(func(op *driver.Op) { op.Data = op.Data[:min(len(op.Data), 1<<16)] }), "driver/MostBytes", "read back as written"},
		"unescaped names":              {eachOp(func(op *driver.Op) { op.Path = strings.ReplaceAll(op.Path, "+", " ") }), "driver/OddNames", "reads back"},
		"no Seq":                       {eachResult(func(r *driver.Result) { r.Seq = 0 }), "driver/SequentialNodes", "Seq is above"},
		"lone siblings":                {eachResult(onlyItself), "mutex/TryAcquire", "does not take a held lock"},
		"missed deletes":               {defect{update: func(u *driver.Update) { u.Deleted = nil }}, "driver/WatchFollowsANode", "sees a delete"},
		"no snapshot":                  {defect{update: func(u *driver.Update) { u.Snapshot = false }}, "driver/WatchFollowsChildren", "first update is a snapshot"},
		"boastful grant":               {defect{renew: doubleTheGrant}, "driver/ExpiryIsFinalAndNeverEarly", "as long as its grant says"},
		"boastful grant, in a lock":    {defect{renew: doubleTheGrant}, "mutex/CutOffHolderIsToldFirst", "told before its rival"},
		"idle Close":                   {defect{close: func(context.Context, driver.Session) error { return nil }}, "driver/CloseEndsTheSession", "Close deletes"},
		"a lost reply called definite": {lossCalledDefinite(), "driver/AgreesWithAModel", "fails only for a condition"},
		"commits sent twice":           {defect{commit: sendAgain}, "driver/CreateSetDelete", "conditions hold succeeds"},
		"reads by prefix":              {defect{read: readByPrefix}, "driver/Scopes", "selects only nodes at or under"},
		"deletes of a tree":            {defect{commit: deleteTheTree}, "driver/DeleteSparesChildren", "cannot be deleted"},
		"sets that drop the owner":     {defect{commit: putWithoutOwner}, "driver/SetKeepsTheOwner", "leaves a node ephemeral"},
		"unchecked checks":             {eachOp(skipChecks), "driver/Conditions", "another version conflicts: [check"},
		"versions that restart":        {eachRead(func(n *driver.Node) { n.Version -= n.Created - 1 }), "driver/RecreatedNodeHasANewVersion", "has a new version"},
		"missed writes":                {defect{update: missWrites}, "driver/WatchFollowsANode", "sees a set"},
		"replayed events":              {replayOldEvents(), "driver/WatchNeverGoesBack", "back in time"},
		"unconfirmed renewals":         {defect{renew: renewLocally}, "driver/RenewalsKeepASession", "renewed does not expire"},
		"hidden expiry":                {defect{renew: hideExpiry}, "driver/ExpiryIsFinalAndNeverEarly", "cannot be renewed"},
		"goroutine leak":               {defect{close: leakAGoroutine}, "driver/Scopes", "no goroutine outlives Close"},
	} {
		t.Run(name, func(t *testing.T) {
			var v verdict
			runInBubble(t, &v, test.defect.driver(), caseNamed(t, test.name))
			if !strings.Contains(v.text.String(), test.rule) {
				t.Errorf("%s should fail with %q, and said:\n%s", test.name, test.rule, &v.text)
			}
		})
	}
}

func caseNamed(t *testing.T, name string) kit.Case {
	t.Helper()
	for _, area := range areas {
		for _, c := range area.cases {
			if area.name+"/"+c.Name == name {
				return c
			}
		}
	}
	t.Fatalf("no case is named %s", name)
	return kit.Case{}
}
