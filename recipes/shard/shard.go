// Package shard spreads named shards evenly over the processes that are alive.
//
// Each process calls [Set.Run] with the shards that it can serve. That makes it a
// member of a group, from which every member works out the same plan. The plan
// only says who should ask for a shard: a lock decides who has it. So members
// whose views lag, or whose lists differ, never own a shard together.
//
// As with any lock, an owner is told of a loss before the next can start, unless
// it is paused or someone deletes its entry. For those cases, and for a function
// that is slow to stop, its [lock.Hold] has a token and a guard.
package shard

import (
	"context"
	"errors"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/group"
	"github.com/quorate-go/quorate/recipes/lock"
)

// ErrMoved is the cause with which the context of [Work] ends when the plan no
// longer gives the shard to this member.
var ErrMoved = errors.New("shard moved")

// Work serves one shard until ctx ends. The hold lasts until it has returned,
// unless it is lost first.
type Work func(ctx context.Context, shard string, h *lock.Hold) error

// A Set is the shards at one path. It is safe for concurrent use, and each call
// of Run is a member of its own.
type Set struct {
	client  *coord.Client
	path    string
	members *group.Group[offer]
	settings
}

// An offer is what a member tells the others.
type offer struct {
	Shards []string `json:"shards"`
}

// An Option configures a [Set].
type Option func(*settings)

type settings struct{ id string }

// WithID names this process's member. The name must be unique in the set and
// pass [coord.CheckName], and can be an address. A process that restarts under
// its old name gets its old shards back. The default is "host:pid:random".
func WithID(id string) Option {
	return func(s *settings) { s.id = id }
}

// New returns the set at path, which should hold nothing else.
func New(c *coord.Client, path string, options ...Option) *Set {
	s := &Set{client: c, path: path, members: group.New[offer](c, coord.Join(path, "members"))}
	for _, option := range options {
		option(&s.settings)
	}
	return s
}

func (s *Set) locksPath() string { return coord.Join(s.path, "locks") }

func (s *Set) lockPath(shard string) string { return coord.Join(s.locksPath(), shard) }
