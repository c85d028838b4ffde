//go:build unix

package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/quorate-go/quorate/coord"
)

const (
	nodesPath = "/nodes"
	// keys are the names of the nodes in a group.
	keys = "abc"
	// The workers move on to a new group this often. That keeps the calls of
	// unknown outcome in each few enough for porcupine.
	groupLife = 3 * time.Second
)

// A step is one operation of a transaction. No value is written twice, so a
// value stands for the version that it was written with.
type step struct {
	Verb  string // create, set, delete or check
	Path  string
	Value string `json:",omitzero"`
	If    string `json:",omitzero"` // empty for any version
}

type sighting struct {
	value   string
	version coord.Version
}

// A nodeWorkload reads and writes the nodes that all workers fight over.
type nodeWorkload struct {
	*worker
	seen   map[string]sighting
	writes int
}

func (w *nodeWorkload) act(ctx context.Context, random *rand.Rand) (err error) {
	group := fmt.Sprintf("%s/%d", nodesPath, now()/groupLife)
	for range 3 {
		switch random.IntN(8) {
		case 0:
			err = w.children(ctx, group)
		case 1, 2, 3:
			err = w.get(ctx, keyPath(group, random.IntN(len(keys))))
		default:
			err = w.commit(ctx, random, group)
		}
	}
	return err
}

func keyPath(group string, key int) string { return coord.Join(group, keys[key:key+1]) }

func (w *nodeWorkload) children(ctx context.Context, group string) error {
	return w.call(record{Kind: kindChildren, Path: group}, func(r *record) error {
		names, err := w.client.Children(ctx, group)
		r.Text = strings.Join(names, "")
		return err
	})
}

func (w *nodeWorkload) get(ctx context.Context, path string) error {
	return w.call(record{Kind: kindGet, Path: path}, func(r *record) error {
		node, err := w.client.Get(ctx, path)
		if r.Text = string(node.Data); err == nil {
			w.seen[path] = sighting{r.Text, node.Version}
		}
		return err
	})
}

func (w *nodeWorkload) commit(ctx context.Context, random *rand.Rand, group string) error {
	var steps []step
	var ops []coord.Op
	for _, key := range random.Perm(len(keys))[:max(1, random.IntN(len(keys)+1))] {
		s, op := w.draw(random, keyPath(group, key))
		steps, ops = append(steps, s), append(ops, op)
	}
	return w.call(record{Kind: kindCommit, Path: group, Steps: steps}, func(*record) error {
		results, err := w.client.Commit(ctx, ops...)
		for i, result := range results {
			if steps[i].Value != "" {
				w.seen[steps[i].Path] = sighting{steps[i].Value, result.Version}
			}
		}
		return err
	})
}

// draw picks an operation, whose version may be of a node that has long been replaced.
func (w *nodeWorkload) draw(random *rand.Rand, path string) (step, coord.Op) {
	w.writes++
	value := fmt.Sprintf("%s#%d", w.Name, w.writes)
	last, seen := w.seen[path]
	if !seen || random.IntN(2) == 0 {
		last = sighting{version: coord.AnyVersion}
	}
	switch n := random.IntN(8); {
	case n == 0 || !seen && n < 5:
		return step{"create", path, value, ""}, coord.CreateOp(path, []byte(value))
	case n == 1:
		return step{"delete", path, "", last.value}, coord.DeleteOp(path, last.version)
	case n == 2:
		return step{"check", path, "", last.value}, coord.CheckOp(path, last.version)
	}
	return step{"set", path, value, last.value}, coord.SetOp(path, []byte(value), last.version)
}
