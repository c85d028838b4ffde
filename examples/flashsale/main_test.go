package main

import (
	"crypto/rand"
	"strings"
	"testing"
	"testing/synctest"
)

func TestNoMoreTicketsAreSoldThanThereAre(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		if err := run(t.Context(), "mem://"+rand.Text(), &out); err != nil {
			t.Fatal(err)
		}
		for phrase, want := range map[string]int{"buys a ticket": 5, "sold out": 2, "ann gets a refund": 1, "\n0 tickets are left": 1} {
			if got := strings.Count(out.String(), phrase); got != want {
				t.Errorf("%q appears %d times, want %d:\n%s", phrase, got, want, &out)
			}
		}
	})
}
