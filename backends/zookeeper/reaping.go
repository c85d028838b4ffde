package zookeeper

import (
	"context"
	"slices"
	"sync"
)

// formerDirs has the directories that a session has lately set out to remove.
// The server lists empty containers and then reaps them by path, so it may yet
// take a node that is created in the place of one, unless that is pinned.
type formerDirs struct {
	mu    sync.Mutex
	paths recent[struct{}]
}

func (f *formerDirs) add(removals ...request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range removals {
		f.paths.put(r.path, struct{}{})
	}
}

func (f *formerDirs) has(path string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, ok := f.paths.get(path)
	return ok
}

// prune removes a directory with nothing but directories beneath it, as the server
// reaps only containers. A directory may go at any time, or stay, so this has no outcome.
func (s *session) prune(ctx context.Context, l *link, root string) {
	c, err := l.explore(ctx, root)
	if err != nil || c.occupied {
		return
	}
	// A pin may be that of a node that has been created over its directory since.
	dirs := slices.DeleteFunc(c.leftovers, func(r request) bool { return private(r.path) })
	slices.Reverse(dirs)
	last := remove(root, 0)
	s.formerDirs.add(append(dirs, last)...)
	if (&plan{leftovers: dirs}).sweep(ctx, l) == nil {
		_, _ = l.send(last).wait(ctx)
	}
}
