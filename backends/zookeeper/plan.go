package zookeeper

import (
	"fmt"
	"slices"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/coord/driver"
)

// A plan is a commit as one multi. If the survey that it rests on is out of
// date in any way that matters, the multi fails.
type plan struct {
	session *session
	survey  *survey

	// The multi is these three in order, so that checks see the state before.
	checks, preparations, writes []step

	epochs map[string]epochUse
	made   map[string]bool // directories

	// These go ahead of the multi.
	homes     []string  // to make, for the markers of leftovers
	leftovers []request // a multi for each, children first
}

// A step is a part of a multi, and the index of the op that it carries out.
type step struct {
	request
	index int
}

// noOp is the index of a step that only supports an op.
const noOp = -1

// plan translates ops. It fails if the survey shows that one of them must.
func (s *session) plan(ops []driver.Op, v *survey) (*plan, error) {
	p := &plan{session: s, survey: v, epochs: map[string]epochUse{}, made: map[string]bool{}}
	for i, op := range ops {
		add := p.addChange
		if op.Kind == driver.Create {
			add = p.addCreate
		}
		if err := add(i, op); err != nil {
			return nil, &driver.OpError{Index: i, Err: err}
		}
	}
	if err := p.addEpochs(); err != nil {
		return nil, fmt.Errorf("%w: the namespace is an ephemeral node, or lies beneath one", driver.ErrRejected)
	}
	p.absorbLeftovers()
	return p, nil
}

func (p *plan) steps() []step { return slices.Concat(p.checks, p.preparations, p.writes) }

func (p *plan) prepare(r request)          { p.preparations = append(p.preparations, step{r, noOp}) }
func (p *plan) write(index int, r request) { p.writes = append(p.writes, step{r, index}) }

func (p *plan) support(requests ...request) {
	for _, r := range requests {
		p.write(noOp, r)
	}
}

func (p *plan) addCreate(i int, op driver.Op) error {
	if err := p.addAncestors(op.Path); err != nil {
		return err
	}
	r := create(op.Path, op.Data, createFlags(op), p.session.acl)
	if !reusable(op) {
		r.null = len(op.Data) == 0 && !op.Ephemeral // see decodeZnode
		p.write(i, r)
		return nil
	}

	p.useEpoch(op.Path, epochUse{raise: true})
	switch z := p.survey.znodes[op.Path]; {
	case z.exists && !z.dir:
		return driver.ErrExists
	case z.dir && !op.Ephemeral:
		// Replacing even an empty container would not do: the server may have
		// listed the path for reaping, and then spares only what has children
		// or is ephemeral.
		p.addPin(op.Path)
		p.write(i, setData(op.Path, op.Data, 0))
		return nil
	case z.dir:
		if err := p.addRemoval(noOp, op.Path, 0); err != nil {
			return err
		}
	}
	// The data comes in a second step, which takes the node to version 1. Then
	// no condition that was meant for a directory can match it, nor the reverse.
	r.data = nil
	p.write(i, r)
	p.write(i, setData(op.Path, op.Data, 0))
	if !op.Ephemeral {
		p.pinIfMarked(op.Path)
	}
	return nil
}

func createFlags(op driver.Op) (flags int32) {
	if op.Ephemeral {
		flags |= zk.FlagEphemeral
	}
	if op.Sequential {
		flags |= zk.FlagSequence
	}
	return flags
}

// addAncestors makes the missing ones as containers, which the server removes
// once they are empty.
func (p *plan) addAncestors(path string) error {
	parent := driver.Parent(path)
	z, seen := p.survey.znodes[parent]
	switch {
	case z.ephemeral():
		return driver.ErrEphemeralParent
	case z.exists || !seen || parent == "/" || p.made[parent]:
		return nil
	}
	if err := p.addAncestors(parent); err != nil {
		return err
	}
	p.made[parent] = true
	p.prepare(createContainer(parent, p.session.acl))
	return nil
}

func (p *plan) addPin(path string) {
	if pin := privateOf(path); p.survey.znodes[pin].exists {
		p.support(check(pin, anyVersion))
	} else {
		p.support(create(pin, nil, 0, p.session.acl))
	}
}

// addChange adds a Set, Delete or Check.
func (p *plan) addChange(i int, op driver.Op) error {
	version, err := p.condition(op)
	if err != nil {
		return err
	}
	switch op.Kind {
	case driver.Check:
		p.checks = append(p.checks, step{check(op.Path, version), i})
	case driver.Set:
		p.write(i, setData(op.Path, op.Data, version))
		if version == anyVersion-1 {
			// The version has come full circle. Step over -1 and 0, which
			// stand for any version and for a directory.
			p.write(i, setData(op.Path, op.Data, anyVersion))
			p.write(i, setData(op.Path, op.Data, anyVersion))
		}
	default:
		if reusable(op) {
			p.useEpoch(op.Path, epochUse{raise: true})
		}
		return p.addRemoval(i, op.Path, version)
	}
	return nil
}

// condition returns the version that the server must find for op to go ahead,
// and has the epoch checked where that is not enough.
func (p *plan) condition(op driver.Op) (int32, error) {
	z := p.survey.znodes[op.Path]
	switch {
	case op.Unique && op.Version == 0:
		return anyVersion, nil
	case !z.exists || z.dir:
		return 0, driver.ErrNotFound
	case op.Version != 0 && op.Version != z.Mzxid:
		return 0, driver.ErrConflict
	case op.Version != 0 && z.Version == anyVersion:
		return 0, fmt.Errorf("%w: the node's 32-bit version has run out: set it without a version, or re-create it", driver.ErrRejected)
	case op.Unique:
		return z.Version, nil
	case op.Version == 0 && z.Version > 0 && !p.survey.thorough:
		return z.Version, nil // any node will do, and no directory has this version
	}
	p.useEpoch(op.Path, epochUse{check: true})
	if op.Version == 0 && !z.ephemeral() && p.survey.thorough {
		// Writers of a busy node need not race: only a delete ends it, and that
		// raises the epoch.
		return anyVersion, nil
	}
	return z.Version, nil
}

// addRemoval removes a znode with whatever lies beneath it that is not a node.
func (p *plan) addRemoval(index int, path string, version int32) error {
	c := p.survey.beneath[path]
	if c.occupied {
		return driver.ErrNotEmpty
	}
	p.addLeftovers(path, c.leftovers)
	if c.pin.exists {
		p.support(remove(privateOf(path), c.pin.Version))
	}
	p.write(index, remove(path, version))
	if p.survey.mayBeContainer(path) {
		p.support(p.marking(path)...)
	}
	return nil
}
