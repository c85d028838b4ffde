// Package effort reads the variables that say how hard the suite tries.
package effort

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
)

// SeedVariable names the variable that repeats a run's random choices.
const SeedVariable = "QUORATE_TEST_SEED"

// Long reports whether to run everything, however long it takes.
func Long() bool { return os.Getenv("QUORATE_TEST_LONG") != "" }

// Seed returns the seed that was asked for, or else a new one, which a failure of t prints.
func Seed(t *testing.T) uint64 {
	t.Helper()
	seed, given := GivenSeed(t)
	if !given {
		seed = uint64(rand.Uint32())
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("to make the same choices again, set %s=%d", SeedVariable, seed)
		}
	})
	return seed
}

// GivenSeed returns the seed that was asked for, if any.
func GivenSeed(t *testing.T) (seed uint64, given bool) {
	t.Helper()
	text := os.Getenv(SeedVariable)
	if text == "" {
		return 0, false
	}
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s: %v", SeedVariable, err)
	}
	return seed, true
}
