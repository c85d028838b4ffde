package zookeeper

import (
	"errors"
	"math"
	"testing"

	"github.com/quorate-go/quorate/coord/driver"
)

func TestSequence(t *testing.T) {
	for path, want := range map[string]int64{
		"/l/x-lock-0000000042":   42,
		"/l/70000000042":         42,
		"/l/x-lock-2147483647":   driver.NoSeq,
		"/l/x-lock--2147483648":  driver.NoSeq,
		"/l/__READ__-2147483640": driver.NoSeq,
		"/l/x-42":                0,
		"/42":                    0,
	} {
		if got := named(path).Seq; got != want {
			t.Errorf("%s has Seq %d, want %d", path, got, want)
		}
	}
}

func TestVersionComesFullCircle(t *testing.T) {
	planFrom := func(version int32) (*plan, error) {
		v := &survey{znodes: map[string]znode{}}
		v.assume("/n", stamp{revision: 7, version: version})
		return new(session).plan([]driver.Op{{Kind: driver.Set, Path: "/n", Version: 7, Unique: true}}, v)
	}
	for from, want := range map[int32]int32{math.MaxInt32: math.MinInt32, -3: -2, -2: 1} {
		writes := must(planFrom(from)).writes
		if got := from + int32(len(writes)); got != want || writes[0].arg != from {
			t.Errorf("a set that expects version %d goes from %d to %d, want %d", writes[0].arg, from, got, want)
		}
	}
	if _, err := planFrom(anyVersion); !errors.Is(err, driver.ErrRejected) {
		t.Errorf("at the version that matches any, got %v", err)
	}
}

func TestTruncatedReply(t *testing.T) {
	whole := appendStepHeader(appendText(appendStepHeader(nil, opCreate, 0), "/path"), opError, 1)
	for n := range len(whole) + 1 {
		d := decoder{rest: whole[:n]}
		if d.outcomes(); (d.err == nil) != (n == len(whole)) {
			t.Errorf("with %d of %d bytes, the error is %v", n, len(whole), d.err)
		}
	}
}
