package main

import (
	"fmt"
	"sync"
)

// A stock stands in for a database that knows nothing of the lock. It only
// remembers the highest token that it has seen, and refuses lower ones:
//
//	UPDATE stock SET token = $1 WHERE token <= $1 RETURNING remaining
//	UPDATE stock SET token = $1, remaining = $2 WHERE token <= $1
type stock struct {
	mu      sync.Mutex
	left    int
	highest int64
}

// read is fenced too. Otherwise a late write could land between the next
// holder's read and its write, and the two would sell the same ticket.
func (s *stock) read(token int64) (left int, err error) {
	err = s.fenced(token, func() { left = s.left })
	return left, err
}

func (s *stock) write(token int64, left int) error {
	return s.fenced(token, func() { s.left = left })
}

func (s *stock) fenced(token int64, access func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if token < s.highest {
		return staleToken{token, s.highest}
	}
	s.highest = token
	access()
	return nil
}

type staleToken struct{ token, highest int64 }

func (e staleToken) Error() string {
	return fmt.Sprintf("the stock refuses token %d, having seen %d", e.token, e.highest)
}
