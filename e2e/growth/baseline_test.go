package growth

import (
	"fmt"
	"runtime"
	"strings"

	"go.uber.org/goleak"
)

const (
	receiptsPerSession = 16
	zooKeeperEpochs    = 256
	// heapSlack covers buffers and idle connections. At the smallest size, it
	// is 50 bytes for each name.
	heapSlack = 512 << 10
)

// A baseline is what the server and this process hold while clients are idle.
type baseline struct {
	sessions   int
	nodes      int
	heap       int
	goroutines goleak.Option
}

// baseline is taken after a warm-up, which fills the clients' bounded caches.
func (f *fixture) baseline(sessions, nodes int) baseline {
	f.Helper()
	b := baseline{sessions: sessions, nodes: nodes}
	f.eventually(func() error { return f.checkNodes(b) })
	b.heap, b.goroutines = heap(), goleak.IgnoreCurrent()
	return b
}

// returnsTo waits, with the clients still open, until nothing has grown.
func (f *fixture) returnsTo(b baseline) {
	f.Helper()
	f.eventually(func() error { return f.checkNodes(b) })
	f.eventually(f.checkNoWatches)
	f.eventually(func() error {
		// Idle HTTP connections come and go, within the bounds of their pool.
		return goleak.Find(b.goroutines,
			goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
			goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
	})
	var growth int
	f.eventually(func() error {
		if growth = heap() - b.heap; growth > heapSlack {
			return fmt.Errorf("the heap has grown by %d KiB", growth>>10)
		}
		return nil
	})
	f.Logf("the heap changed by %+d KiB", growth>>10)
}

func (f *fixture) checkNoWatches() error {
	if n := f.watches(f); n > 0 {
		return fmt.Errorf("the server still has %d watches", n)
	}
	return nil
}

func (f *fixture) checkNodes(b baseline) error {
	var receipts, epochs int
	var others []string
	for _, path := range f.nodes(f, f.namespace) {
		switch path = strings.TrimPrefix(path, f.namespace); {
		case path == "/.quorate", path == "/~quorate":
		case strings.HasPrefix(path, "/.quorate/"):
			receipts++
		case strings.HasPrefix(path, "/~quorate/"):
			epochs++
		default:
			others = append(others, path)
		}
	}
	if receipts > b.sessions*receiptsPerSession || epochs > zooKeeperEpochs || len(others) > b.nodes {
		return fmt.Errorf("the server has %d receipts, %d epochs and %d other nodes, such as %q",
			receipts, epochs, len(others), others[:min(len(others), 5)])
	}
	return nil
}

func heap() int {
	runtime.GC()
	runtime.GC() // the second one empties sync.Pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}
