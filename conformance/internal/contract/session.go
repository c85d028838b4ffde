package contract

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord/driver"
)

// A session takes and returns paths within the case's namespace, and reads a
// driver's answers as coord does.
type session struct {
	e   *kit.Env
	raw driver.Session
	net kit.Network
}

func open(e *kit.Env) session { return session{e: e, raw: e.Session()} }

func openFaulty(e *kit.Env) session {
	s := e.FaultySession()
	return session{e, s, s.Net}
}

func (s session) abs(path string) string { return strings.TrimSuffix(s.e.Namespace()+path, "/") }

func (s session) rel(path string) string {
	if path == s.e.Namespace() {
		return "/"
	}
	return strings.TrimPrefix(path, s.e.Namespace())
}

func (s session) try(ctx context.Context, ops ...driver.Op) ([]driver.Result, error) {
	ops = slices.Clone(ops)
	for i := range ops {
		ops[i].Path = s.abs(ops[i].Path)
	}
	results, err := s.raw.Commit(ctx, ops)
	if err != nil {
		return nil, err
	}
	kit.Equal(s.e, len(results), len(ops), "a commit returns one result for each operation")
	for i := range results {
		results[i].Path = s.rel(results[i].Path)
	}
	return results, nil
}

// commit returns the results of a commit that must succeed.
func (s session) commit(ops ...driver.Op) []driver.Result {
	results, err := s.try(s.e.Context(), ops...)
	s.e.Require(err == nil, "a commit whose conditions hold succeeds: %s: got error: %v", describe(ops), err)
	return results
}

func (s session) do(op driver.Op) driver.Result { return s.commit(op)[0] }

// refuse sends a commit whose operation at index must fail with want.
func (s session) refuse(rule string, index int, want error, ops ...driver.Op) {
	_, err := s.try(s.e.Context(), ops...)
	failed, ok := errors.AsType[*driver.OpError](err)
	s.e.Require(ok && failed.Index == index && errors.Is(err, want),
		"%s: %s: got error %v, want an OpError for operation %d with %q", rule, describe(ops), err, index, want)
}

func (s session) read(path string, scope driver.Scope) view {
	return s.query(driver.Query{Path: path, Scope: scope})
}

func (s session) query(q driver.Query) view {
	q.Path = s.abs(q.Path)
	return s.view(q, kit.Must(s.raw.Read(s.e.Context(), q)))
}

// get returns a node that must exist.
func (s session) get(path string) driver.Node {
	n, ok := s.read(path, driver.Self).written()[path]
	s.e.Require(ok, "a read returns a node that was written and not deleted: %q is missing, or a directory", path)
	return n
}

func (s session) has(path string) bool { return len(s.read(path, driver.Self).written()) > 0 }

// A view is the nodes that a query selects, by path.
type view map[string]driver.Node

// view infers directories and drops what q did not ask for.
func (s session) view(q driver.Query, nodes []driver.Node) view {
	v := view{}
	for _, n := range nodes {
		s.e.Require(n.Path == q.Path || driver.Beneath(n.Path, q.Path),
			"a query selects only nodes at or under its path: %q came for %q", n.Path, q.Path)
		if strings.Contains(n.Path+"/", "/"+driver.Private+"/") {
			continue
		}
		if n.Dir {
			n = driver.Node{Path: n.Path, Dir: true}
		}
		if selects(q, n.Path) {
			selected := n
			selected.Path = s.rel(n.Path)
			v[selected.Path] = selected
		}
		for dir := range driver.Ancestors(n.Path, driver.Parent(q.Path)) {
			if _, known := v[s.rel(dir)]; !known && selects(q, dir) {
				v[s.rel(dir)] = driver.Node{Path: s.rel(dir), Dir: true}
			}
		}
	}
	return v
}

func selects(q driver.Query, path string) bool {
	switch q.Scope {
	case driver.Self:
		return path == q.Path
	case driver.Subtree:
		return path == q.Path || driver.Beneath(path, q.Path)
	}
	return path != q.Path && driver.Parent(path) == q.Path
}

// written leaves out directories, as nobody may rely on when those go.
func (v view) written() view {
	written := maps.Clone(v)
	maps.DeleteFunc(written, func(_ string, n driver.Node) bool { return n.Dir })
	return written
}

// paths lists the paths in order, with spaces between.
func (v view) paths() string { return strings.Join(slices.Sorted(maps.Keys(v)), " ") }

// String lists the written nodes in order, as "path=data".
func (v view) String() string {
	var pairs []string
	for _, path := range slices.Sorted(maps.Keys(v.written())) {
		pairs = append(pairs, fmt.Sprintf("%s=%s", path, v[path].Data))
	}
	return strings.Join(pairs, " ")
}
