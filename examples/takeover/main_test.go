package main

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
)

func TestTheHolderIsToldBeforeTheNextTakesOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		if err := run(t.Context(), "mem://takeover-test?ttl=2s", &out); err != nil {
			t.Fatal(err)
		}
		story := regexp.MustCompile(`^.* token (\d+)\n.* is cut off .*\n.* is told to stop: session lost.*\n.* token (\d+)\n`)
		match := story.FindStringSubmatch(out.String())
		if match == nil {
			t.Fatalf("the output is out of order:\n%s", &out)
		}
		first, _ := strconv.Atoi(match[1])
		if second, _ := strconv.Atoi(match[2]); second <= first {
			t.Errorf("token %d came after token %d", second, first)
		}
	})
}
