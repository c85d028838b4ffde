package etcd

import (
	"fmt"
	"testing"

	"github.com/quorate-go/quorate/coord/driver"
)

func TestAWatchIsAdvisedOnlyWhereListingsRepeat(t *testing.T) {
	f := newFixture(t)
	s := f.open()
	join := func(line string, n int) driver.Op {
		return driver.Op{Kind: driver.Create, Path: fmt.Sprint(f.ns, line, "/", n), Sequential: true, List: true}
	}
	for n := 1; n <= wornAfter; n++ {
		results := f.commit(s, join("/busy", n), join(fmt.Sprint("/once", n), n))
		if results[0].PreferWatch != (n == wornAfter) || results[1].PreferWatch {
			t.Fatalf("listing %d: the advice is %v for the busy line and %v for a new one", n, results[0].PreferWatch, results[1].PreferWatch)
		}
	}
}

func TestWearForgetsNamesUsedOnceAndNotBusyOnes(t *testing.T) {
	var w wear
	advised := 0
	for n := range 100 * maxParents {
		w.note(fmt.Sprint("/once/", n))
		if n%100 == 0 && w.note("/busy") {
			advised++
		}
		if len(w.listings) > maxParents {
			t.Fatalf("%d parents are counted", len(w.listings))
		}
	}
	if advised == 0 {
		t.Error("the busy parent was forgotten")
	}
}
