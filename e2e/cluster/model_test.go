//go:build unix

package cluster

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/quorate-go/quorate/coord"
)

// A group is the model's state: each key's value, or "" if it has no node.
type group [len(keys)]string

func keyOf(nodePath string) int { return strings.Index(keys, path.Base(nodePath)) }

var model = porcupine.Model{
	Init: func() any { return group{} },
	Step: func(state, input, _ any) (bool, any) { return state.(group).step(input.(record)) },

	DescribeOperation: func(input, _ any) string { return fmt.Sprintf("%+v", input) },
}

// step reports whether r can happen in this state, and returns the next.
func (g group) step(r record) (bool, group) {
	switch r.Kind {
	case kindGet:
		return g[keyOf(r.Path)] == r.Text, g
	case kindChildren:
		return g.names() == r.Text, g
	}
	if r.Outcome != succeeded && r.Outcome != unknown {
		return slices.ContainsFunc(r.Steps, func(s step) bool { return s.Path == r.Culprit && g.judge(s) == r.Outcome }), g
	}
	next := g
	for _, s := range r.Steps {
		if g.judge(s) != succeeded {
			return r.Outcome == unknown, g
		}
		if s.Verb != "check" {
			next[keyOf(s.Path)] = s.Value
		}
	}
	return true, next
}

func (g group) judge(s step) outcome {
	switch value := g[keyOf(s.Path)]; {
	case s.Verb == "create" && value != "":
		return exists
	case s.Verb != "create" && value == "":
		return notFound
	case s.If != "" && s.If != value:
		return conflict
	}
	return succeeded
}

func (g group) names() (names string) {
	for key, value := range g {
		if value != "" {
			names += keys[key : key+1]
		}
	}
	return names
}

// operations sorts the calls by group. A write that failed is left out, so any
// trace of it is a violation. One of unknown outcome never returns: it may take
// effect at any later time, such as after all the others.
func operations(records []record) map[string][]porcupine.Operation {
	groups := map[string][]porcupine.Operation{}
	for _, r := range records {
		if r.Outcome == failed || r.Outcome == unknown && r.Kind != kindCommit {
			continue
		}
		op := porcupine.Operation{Input: r, Call: int64(r.Start), Return: int64(r.End)}
		if r.Outcome == unknown {
			op.Return = math.MaxInt64
		}
		name := r.Path
		if r.Kind == kindGet {
			name = path.Dir(r.Path)
		}
		groups[name] = append(groups[name], op)
	}
	return groups
}

// checkNodes reads every node once more, and checks that the history is linearizable.
func checkNodes(t *testing.T, c *coord.Client, h *history) {
	for name := range operations(h.of(kindCommit)) {
		for key := range len(keys) {
			r := record{Kind: kindGet, Path: keyPath(name, key), Start: now()}
			node, err := c.Get(patient(t), r.Path)
			r.Text = string(node.Data)
			if r.finish(err); r.Outcome == failed {
				t.Fatal(err)
			}
			h.note(r)
		}
	}
	for name, ops := range operations(h.of(kindGet, kindChildren, kindCommit)) {
		if result, info := porcupine.CheckOperationsVerbose(model, ops, patience); result != porcupine.Ok {
			file := keptFile(t, "porcupine-*.html")
			t.Errorf("porcupine's verdict on %s is %s; see %s", name, result, file.Name())
			must(t, porcupine.Visualize(model, info, file))
			must(t, file.Close())
		}
	}
}

func TestModelTellsRightFromWrong(t *testing.T) {
	write := func(o outcome, steps ...step) record {
		return record{Kind: kindCommit, Path: "/g", Steps: steps, Outcome: o, Culprit: steps[0].Path}
	}
	read := func(path, value string) record {
		return record{Kind: kindGet, Path: path, Text: value, Outcome: succeeded}
	}
	create, set := step{"create", "/g/a", "1", ""}, step{"set", "/g/a", "2", "1"}
	for name, test := range map[string]struct {
		legal bool
		then  []record
	}{
		"unknown and applied late": {true, []record{write(unknown, set), read("/g/a", "1"), read("/g/a", "2")}},
		"unknown and not applied":  {true, []record{write(unknown, set), read("/g/a", "1")}},
		"stale read":               {false, []record{write(succeeded, set), read("/g/a", "1")}},
		"stale listing":            {false, []record{{Kind: kindChildren, Path: "/g", Outcome: succeeded}}},
		"failed but applied":       {false, []record{write(failed, set), read("/g/a", "2")}},
		"false conflict":           {false, []record{write(conflict, set)}},
		"old version matches":      {false, []record{write(succeeded, set), write(succeeded, step{"delete", "/g/a", "", "1"})}},
		"half applied":             {false, []record{write(unknown, set, step{"create", "/g/b", "3", ""}), read("/g/a", "2"), read("/g/b", "")}},
	} {
		records := append([]record{write(succeeded, create)}, test.then...)
		for i := range records {
			records[i].Start, records[i].End = time.Duration(2*i), time.Duration(2*i+1)
		}
		if got := porcupine.CheckOperations(model, operations(records)["/g"]); got != test.legal {
			t.Errorf("%s: linearizable is %v", name, got)
		}
	}
}
