package contract

import (
	"bytes"
	"maps"
	"slices"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord/driver"
)

// A model is the contract's store, written for plainness.
type model struct {
	nodes    view            // the written ones
	wereDirs map[string]bool // where a directory may linger
	ordered  map[string]bool // the sequential nodes
	revision int64
}

func (m *model) hasDescendant(path string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(m.nodes)), func(p string) bool { return driver.Beneath(p, path) })
}

// objections returns every error with which op may fail.
func (m *model) objections(op driver.Op) (errs []error) {
	add := func(applies bool, err error) {
		if applies {
			errs = append(errs, err)
		}
	}
	n, exists := m.nodes[op.Path]
	if op.Kind == driver.Create {
		add(exists, driver.ErrExists)
		add(op.Ephemeral && m.hasDescendant(op.Path), driver.ErrNotEmpty)
		for path := range driver.Ancestors(op.Path, "/") {
			add(m.nodes[path].Ephemeral, driver.ErrEphemeralParent)
		}
		return errs
	}
	add(!exists, driver.ErrNotFound)
	add(exists && op.Version != anyVersion && op.Version != n.Version, driver.ErrConflict)
	add(exists && op.Kind == driver.Delete && m.hasDescendant(op.Path), driver.ErrNotEmpty)
	return errs
}

// attempt notes the directories that ops may make, even if they fail.
func (m *model) attempt(ops []driver.Op) {
	for _, op := range ops {
		if op.Kind == driver.Create {
			for path := range driver.Ancestors(op.Path, "/") {
				m.wereDirs[path] = true
			}
		}
	}
}

func (m *model) apply(e *kit.Env, ops []driver.Op, results []driver.Result) {
	before := m.revision
	for i, op := range ops {
		result := results[i]
		switch op.Kind {
		case driver.Check:
			continue
		case driver.Delete:
			delete(m.nodes, op.Path)
			continue
		case driver.Create:
			m.nodes[result.Path] = driver.Node{Path: result.Path, Created: result.Revision, Seq: result.Seq, Ephemeral: op.Ephemeral}
			m.ordered[result.Path] = op.Sequential
		}
		e.Require(result.Revision > before && (m.revision == before || m.revision == result.Revision),
			"a commit has one revision, above all before it: %s gave %+v after %d", describe(ops), results, before)
		n := m.nodes[result.Path]
		n.Data, n.Version, m.revision = op.Data, result.Revision, result.Revision
		m.nodes[result.Path] = n
	}
}

// compare checks the answer to a query.
func (m *model) compare(e *kit.Env, q driver.Query, got view) {
	for path, want := range m.nodes {
		if n, ok := got[path]; selects(q, path) {
			e.Require(ok && m.agrees(q.Scope, n, want), "a read returns what was committed: %+v gave %+v, want %+v", q, n, want)
		}
		for dir := range driver.Ancestors(path, "/") {
			_, ok := got[dir]
			e.Require(ok || !selects(q, dir), "a read reports the directories above a node: %+v lacks %q", q, dir)
		}
	}
	for path, n := range got {
		_, written := m.nodes[path]
		e.Require(written || m.wereDirs[path] && (n.Dir || q.Scope == driver.Names),
			"a read returns only what was committed: %+v gave %+v", q, n)
	}
}

func (m *model) agrees(scope driver.Scope, got, want driver.Node) bool {
	if m.ordered[want.Path] && got.Seq != want.Seq {
		return false
	}
	created := got.Created == want.Created || m.wereDirs[want.Path] && got.Created < want.Created
	return scope == driver.Names ||
		!got.Dir && created && got.Version == want.Version && got.Ephemeral == want.Ephemeral && bytes.Equal(got.Data, want.Data)
}
