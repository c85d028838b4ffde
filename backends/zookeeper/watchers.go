package zookeeper

import (
	"sync"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/coord/driver"
)

// watchers routes the events of a link. The server keeps one persistent watch
// for a path and a connection, so all watchers of a path share it.
type watchers struct {
	mu     sync.Mutex
	byPath map[string]*serverWatch
}

type serverWatch struct {
	added    *call
	mode     int32
	watchers map[*watcher]struct{}
}

// subscribe starts to feed w. Requests sent afterwards reach the server behind
// the returned call, which says whether the server's watch is in place.
func (l *link) subscribe(w *watcher) *call {
	ws, path := &l.watchers, w.query.Path
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byPath == nil {
		ws.byPath = map[string]*serverWatch{}
	}
	shared := ws.byPath[path]
	if shared == nil {
		shared = &serverWatch{watchers: map[*watcher]struct{}{}}
		ws.byPath[path] = shared
	}
	// Only a recursive watch names the children that come and go. It also
	// serves for the node itself, so a watch is widened but never narrowed.
	mode := int32(watchSubtree)
	if w.query.Scope == driver.Self {
		mode = watchNode
	}
	if shared.added == nil || mode > shared.mode {
		shared.added, shared.mode = l.send(request{op: opAddWatch, path: path, arg: mode}), mode
	}
	shared.watchers[w] = struct{}{}
	return shared.added
}

func (l *link) unsubscribe(w *watcher) {
	ws, path := &l.watchers, w.query.Path
	ws.mu.Lock()
	defer ws.mu.Unlock()
	shared := ws.byPath[path]
	if delete(shared.watchers, w); len(shared.watchers) == 0 {
		delete(ws.byPath, path)
		l.send(request{op: opRemoveWatches, path: path, arg: watchAny})
	}
}

// dispatch offers an event to the watchers of its path and of every ancestor.
// The server sends it once, however many watches match.
func (ws *watchers) dispatch(kind zk.EventType, path string) {
	if kind < zk.EventNodeCreated || kind > zk.EventNodeDataChanged || path == "" || hidden(path) {
		return
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for at := path; ; at = driver.Parent(at) {
		if shared := ws.byPath[at]; shared != nil {
			for w := range shared.watchers {
				w.note(kind, path)
			}
		}
		if len(at) == 1 {
			return
		}
	}
}
