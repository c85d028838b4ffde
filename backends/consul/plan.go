package consul

import (
	"math/rand/v2"
	"slices"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/coord/driver"
)

// A plan is a transaction in the making. Consul runs operations in order, so
// the checks go first, to see the state before, and the listings last.
//
// A commit spends at most two operations on each of its paths, two on its
// receipt and two on its intent: 64 in all.
type plan struct {
	checks, writes, listings []step
}

// A step is one of Consul's operations, and what its failure means.
type step struct {
	api.KVTxnOp
	role role
	op   int // the index of the driver.Op that it serves
}

type role int

const (
	onNode     role = iota // the Op's own condition
	onAncestor             // an ancestor is not ephemeral
	onMarker               // nobody intends to need the path empty
	onIntent               // our own intent stands
)

func (p *plan) check(op int, r role, kv api.KVTxnOp) {
	p.checks = append(p.checks, step{kv, r, op})
}

func (p *plan) write(op int, kv api.KVTxnOp) {
	// Consul skips a write that changes nothing, which would keep the version.
	// The nonce fits a float, for the sake of other programs' JSON parsers.
	kv.Flags = rand.Uint64N(1 << 53)
	p.writes = append(p.writes, step{kv, onNode, op})
}

// record plans a write to a key of our own intent.
func (p *plan) record(kv api.KVTxnOp) {
	p.writes = append(p.writes, step{KVTxnOp: kv, role: onIntent})
}

func (p *plan) list(path string) {
	p.listings = append(p.listings, step{KVTxnOp: api.KVTxnOp{Verb: api.KVGetTree, Key: prefixOf(path)}})
}

func (p *plan) steps() []step { return slices.Concat(p.checks, p.writes, p.listings) }

func (p *plan) size() int { return len(p.checks) + len(p.writes) + len(p.listings) }

// add plans all of op but for its ancestors.
func (p *plan) add(i int, op driver.Op, lease string) {
	key := keyOf(op.Path)
	switch {
	case op.Kind == driver.Create && !op.Ephemeral:
		p.write(i, api.KVTxnOp{Verb: api.KVCAS, Key: key, Value: op.Data}) // at index 0: if absent
	case op.Kind == driver.Create:
		if !op.Sequential {
			p.require(i, op) // a lock would take over an existing key
		}
		p.write(i, api.KVTxnOp{Verb: api.KVLock, Key: key, Value: op.Data, Session: lease})
	case op.Kind == driver.Set:
		p.require(i, op)
		p.write(i, api.KVTxnOp{Verb: api.KVSet, Key: key, Value: op.Data})
	case op.Kind == driver.Delete:
		p.require(i, op) // even delete-cas succeeds on a missing key
		p.write(i, api.KVTxnOp{Verb: api.KVDelete, Key: key})
	default:
		p.require(i, op)
	}
	if parent := driver.Parent(op.Path); op.List && parent != "/" { // a transaction cannot list the root
		p.list(parent)
	}
}

// require plans the condition that op puts on its own node.
func (p *plan) require(i int, op driver.Op) {
	check := api.KVTxnOp{Verb: api.KVGet, Key: keyOf(op.Path)}
	if op.Kind == driver.Create {
		check.Verb = api.KVCheckNotExists
	} else if op.Version != 0 {
		check.Verb, check.Index = api.KVCheckIndex, uint64(op.Version)
	}
	p.check(i, onNode, check)
}

// requireParent plans the conditions under which path may gain a descendant.
// No verb says "absent or unlocked", so the caller guesses which it is.
func (p *plan) requireParent(i int, path string, stored bool) {
	verb := api.KVCheckNotExists
	if stored {
		verb = api.KVCheckSession // against no session
	}
	p.check(i, onAncestor, api.KVTxnOp{Verb: verb, Key: keyOf(path)})
	p.requireUnmarked(i, path)
}

func (p *plan) requireUnmarked(i int, path string) {
	p.check(i, onMarker, api.KVTxnOp{Verb: api.KVCheckNotExists, Key: markerOf(path)})
}
