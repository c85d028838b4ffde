package consul

import (
	"testing"

	"github.com/quorate-go/quorate/coord/driver"
)

func TestAFewNamesWithLargeValuesAreWatchedByKey(t *testing.T) {
	q := namesIn("/items")
	few := view{nodes: []driver.Node{{Path: "/items/a", Data: []byte("value")}}}
	if known := rollOf(q, few.ofNames(false)); known != nil {
		t.Errorf("a small listing has the roll %v", known)
	}
	if known := rollOf(q, few.ofNames(true)); len(known) != 1 || known["items/a"].Data != nil {
		t.Errorf("a bulky listing has the roll %v, want its name alone", known)
	}
}
