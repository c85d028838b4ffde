package coord

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/quorate-go/quorate/coord/driver"
)

// A reader who applies a watch's changes, however they are merged, must end up
// with what a read of the same store returns.
func TestViewFollowsTheStore(t *testing.T) {
	paths := []string{"/n/a", "/n/a/b", "/n/a/b/c", "/n/a/b/d", "/n/a/e", "/n/a/e/f/g", "/n/a/bad /x", "/n/a/folder/", "/n/ab"}
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		q, err := (&Client{prefix: "/n"}).query("/a", []Scope{Children, Names, Depth(1), Subtree}[seed%4])
		if err != nil {
			t.Fatal(err)
		}
		view, box := newView(q), &inbox{ready: make(chan struct{}, 1)}
		store, reader := map[string]driver.Node{}, map[string]Node{}
		for revision := range int64(40) {
			path := paths[random.IntN(len(paths))]
			update := driver.Update{Deleted: []string{path}}
			delete(store, path)
			if random.IntN(2) == 0 {
				store[path] = driver.Node{Path: path, Version: revision + 1, Seq: revision + 1}
				update = driver.Update{Nodes: []driver.Node{store[path]}}
			}
			everything := slices.Collect(maps.Values(store))
			if random.IntN(5) == 0 {
				update = driver.Update{Snapshot: true, Nodes: everything}
			}
			box.post(view.apply(update), false)
			if random.IntN(3) > 0 {
				continue
			}
			taken, _, _ := box.take()
			applyChanges(t, reader, taken.Changes)
			late := map[string]Node{}
			applyChanges(t, late, view.all())
			want := map[string]Node{}
			for _, n := range q.arrange(everything) {
				want[n.Path] = n
			}
			if !reflect.DeepEqual(reader, want) || !reflect.DeepEqual(late, want) {
				t.Fatalf("seed %d: a reader has %v and a newcomer %v, but a read gives %v", seed, reader, late, want)
			}
		}
	}
}

func applyChanges(t *testing.T, nodes map[string]Node, changes []Change) {
	t.Helper()
	if !slices.IsSortedFunc(changes, byPath) {
		t.Fatalf("the changes are out of order: %v", changes)
	}
	for _, c := range changes {
		if had, ok := nodes[c.Path()]; ok != (c.Old != nil) || ok && !sameNode(&had, c.Old) {
			t.Fatalf("a change to %s is from %v, but the reader had %v", c.Path(), c.Old, had)
		}
		delete(nodes, c.Path())
		if c.New != nil {
			nodes[c.Path()] = *c.New
		}
	}
}

func TestArrangeInfersDirectoriesAndSkipsForeignKeys(t *testing.T) {
	q, _ := (&Client{}).query("/", Children)
	got := q.arrange([]driver.Node{{Path: "/z", Version: 1}, {Path: "/a/b/c"}, {Path: "/.quorate/r"}, {Path: "//x"}, {Path: "/folder/"}})
	want := []Node{{Path: "/a", Dir: true}, {Path: "/z", Version: 1}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
