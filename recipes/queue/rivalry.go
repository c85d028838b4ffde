package queue

import (
	"math/rand/v2"
	"time"
)

const (
	// maxRank bounds how far from the front a worker picks.
	maxRank = 32
	// winsPerRank is how slowly it moves up again.
	winsPerRank = 4
	maxPause    = 32 * time.Millisecond
	// truce without a lost race says that the rivals are gone.
	truce = 250 * time.Millisecond
)

// A rivalry keeps a worker out of the way of others. The winner of a race stays
// where it is. The loser falls back to a random rank, and drifts to the front at
// the same pace as everyone else, so that they seldom meet on the way.
type rivalry struct {
	lag      int // in wins
	pause    time.Duration
	lastLost time.Time
}

// rank returns how many ready items to pass over.
func (r *rivalry) rank() int {
	if time.Since(r.lastLost) > truce {
		r.lag, r.pause = 0, 0
	}
	return r.lag / winsPerRank
}

func (r *rivalry) won() { r.lag, r.pause = max(r.lag-1, 0), max(r.pause-time.Millisecond, 0) }

// lost returns how long to stand back if there is too little to share out.
func (r *rivalry) lost() time.Duration {
	r.lag, r.lastLost = rand.N(maxRank*winsPerRank), time.Now()
	r.pause = min(2*r.pause+2*time.Millisecond, maxPause)
	return rand.N(r.pause)
}
