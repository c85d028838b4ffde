package main

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheLeaderFollowsTheSpecAcrossATakeover(t *testing.T) {
	const want = `the operator writes {"replicas": 2}
    blue leads, and runs 2 replicas
the operator writes {"replicas": 5}
    blue leads, and runs 5 replicas
the operator stops blue
    green leads, and runs 5 replicas
the operator writes {"replicas": 300}
    green refuses that, and keeps 5 replicas
the operator writes {"replicas": 3}
    green leads, and runs 3 replicas
`
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var out strings.Builder
		if err := run(ctx, "mem://"+rand.Text(), &out); err != nil || out.String() != want {
			t.Errorf("got error %v and the output:\n%s", err, &out)
		}
	})
}
