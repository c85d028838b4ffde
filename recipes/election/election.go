// Package election chooses one leader among processes, first come first served.
//
// [Election.Run] leads while a function runs, and [Election.Join] until its
// [Latch] is closed. Both campaign again when leadership is lost. A leader is
// told before the server can choose another, unless the process is paused or
// someone deletes its entry; for those cases each [Term] has a token and a guard.
//
// Anyone can read and follow the leader without being a candidate.
package election

import (
	"cmp"
	"fmt"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// An Election is the contest at one path. It is safe for concurrent use, and
// each call of Run or Join is a candidate of its own.
type Election struct {
	client *coord.Client
	path   string
	settings
}

// An Option configures an [Election].
type Option func(*settings)

type settings struct {
	id     string
	marker line.Marker // set only if the path is shared with Curator
}

// WithID sets the name under which others see this process's candidates. It
// need not be unique, and can be an address. The default is "host:pid".
func WithID(id string) Option {
	return func(s *settings) { s.id = id }
}

// WithCuratorLatch shares the path with Curator's LeaderLatch. Entries are named
// as it expects and hold only the ID, so they show no host, PID or age.
func WithCuratorLatch() Option {
	return func(s *settings) { s.marker = line.Latch }
}

// WithCuratorSelector is like [WithCuratorLatch], for Curator's LeaderSelector.
func WithCuratorSelector() Option {
	return func(s *settings) { s.marker = line.Lock }
}

// New returns the election at path, which should hold nothing else.
func New(c *coord.Client, path string, options ...Option) *Election {
	self := line.Self("")
	e := &Election{client: c, path: path, settings: settings{id: fmt.Sprintf("%s:%d", self.Host, self.PID)}}
	for _, option := range options {
		option(&e.settings)
	}
	return e
}

func (e *Election) ticket(marker line.Marker) line.Ticket {
	return line.Ticket{Client: e.client, Path: e.path, Marker: cmp.Or(e.marker, marker), Recipe: "election"}
}

// describe returns the data of an entry that is made now.
func (e *Election) describe() []byte {
	if e.marker != "" {
		return []byte(e.id) // Curator takes all of the data for the ID
	}
	owner := line.Self(e.id)
	owner.Candidate = true
	return owner.Data()
}
