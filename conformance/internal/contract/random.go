package contract

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord/driver"
)

func agreesWithAModel(e *kit.Env) {
	for seed := range uint64(3) {
		e.Sub(fmt.Sprint("seed ", seed), func(e *kit.Env) { randomWalk(e, seed) })
	}
}

func randomWalk(e *kit.Env, seed uint64) {
	m := &model{nodes: view{}, wereDirs: map[string]bool{"/": true}, ordered: map[string]bool{}}
	g := generator{rand.New(rand.NewPCG(seed, seed)), m}
	sessions := []session{open(e), open(e)}
	w := sessions[0].watch("/", driver.Subtree)
	for range 150 {
		step(sessions[g.IntN(2)], m, g.commit())
		q := driver.Query{Path: g.path(), Scope: driver.Scope(g.IntN(4))}
		m.compare(e, q, sessions[g.IntN(2)].query(q))
	}
	all := driver.Query{Path: "/", Scope: driver.Subtree}
	m.compare(e, all, sessions[1].query(all))
	w.until("a watch ends up with what was committed", m.nodes.String())
}

// step sends a commit and checks its fate against the model.
func step(s session, m *model, ops []driver.Op) {
	m.attempt(ops)
	results, err := s.try(s.e.Context(), ops...)
	if err != nil {
		failed, ok := errors.AsType[*driver.OpError](err)
		ok = ok && failed.Index >= 0 && failed.Index < len(ops) &&
			slices.ContainsFunc(m.objections(ops[failed.Index]), func(want error) bool { return errors.Is(err, want) })
		s.e.Require(ok, "a commit fails only for a condition that does not hold: %s on {%s}: got error: %v", describe(ops), m.nodes, err)
		return
	}
	for i, op := range ops {
		errs := m.objections(op)
		s.e.Require(errs == nil, "a commit fails if a condition does not hold: %s on {%s} passed; want %v for operation %d", describe(ops), m.nodes, errs, i)
	}
	m.apply(s.e, ops, results)
}

// A generator makes commits that coord might send, on a tree small enough that
// they often collide.
type generator struct {
	*rand.Rand
	model *model
}

func (g generator) path() (path string) {
	for range 1 + g.IntN(3) {
		path += []string{"/a", "/ab", "/b"}[g.IntN(3)]
	}
	return path
}

func (g generator) commit() (ops []driver.Op) {
	for range 1 + g.IntN(4) {
		op := g.op()
		if !slices.ContainsFunc(ops, func(other driver.Op) bool { return clash(op, other) }) {
			ops = append(ops, op)
		}
	}
	return ops
}

func clash(a, b driver.Op) bool {
	return a.Path == b.Path && a.Kind != driver.Check && b.Kind != driver.Check ||
		driver.Beneath(a.Path, b.Path) || driver.Beneath(b.Path, a.Path) ||
		a.Sequential && b.Sequential && driver.Parent(a.Path) == driver.Parent(b.Path)
}

func (g generator) op() driver.Op {
	path, data := g.path(), []string{"", "x", "y"}[g.IntN(3)]
	if g.IntN(5) < 2 {
		op := create(path, data)
		op.Ephemeral = g.IntN(4) == 0
		if op.Sequential = g.IntN(8) == 0; op.Sequential {
			op.Path += fmt.Sprintf("-%x-", g.Uint64())
		}
		return op
	}
	if live := slices.Sorted(maps.Keys(g.model.nodes)); len(live) > 0 && g.IntN(8) > 0 {
		path = live[g.IntN(len(live))]
	}
	n := g.model.nodes[path]
	version := []int64{anyVersion, anyVersion, n.Version, n.Version, n.Version, n.Created, g.model.revision}[g.IntN(7)]
	return []driver.Op{set(path, data, version), remove(path, version), remove(path, version), check(path, version)}[g.IntN(4)]
}
