package kit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/coord/driver"
)

// A Case checks one rule, or a few that share a scenario.
type Case struct {
	Name string
	Run  func(*Env)
}

// A Backend is what the cases run against.
type Backend struct {
	URL       string
	Driver    driver.Driver // if nil, the one registered for the URL's scheme
	InProcess bool          // there is no TCP connection to put a proxy on

	// Sample, unless zero, is how many messages a sweep breaks in each way on the
	// wire, and Seed picks them.
	Sample int
	Seed   uint64
}

// A Reporter hears of failures. A *testing.T is one.
type Reporter interface {
	Output() io.Writer
	Fail()
}

// caseTimeout ends a case that hangs. Each [Env.Sub] starts it again.
const caseTimeout = 2 * time.Minute

// An Env is one case's world: a namespace, and all that the case opens in it.
// Its methods may be called from the case's goroutine and from those that it
// starts with [Env.Go], [Env.Parallel] or [Start].
type Env struct {
	reporter Reporter
	backend  Backend
	name     string
	config   driver.Config
	parent   *Env
	direct   bool   // clients get no proxies, to save time and ports
	label    string // says which part of a case failed

	ctx      context.Context
	cancel   context.CancelCauseFunc
	timeout  *time.Timer
	running  sync.WaitGroup
	failed   atomic.Bool
	aborted  atomic.Bool
	observer *Session // reads and cleans up, out of reach of faults

	mu       sync.Mutex
	cleanups []func()
	conns    []*Conn
}

// Run runs c in a new namespace, closes what it opened, deletes what it wrote,
// and fails it if a watch or goroutine is left.
func Run(r Reporter, b Backend, c Case) {
	e := &Env{reporter: r, backend: b, name: c.Name}
	id := "conformance-" + rand.Text()[:12]
	withLabel(id, func() {
		e.run(func(e *Env) {
			e.config = Must(driver.ParseURL(b.URL))
			e.config.Namespace = driver.Prefix(e.config.Namespace) + id
			if b.Driver == nil {
				e.backend.Driver = Must(driver.Lookup(e.config.Scheme))
			}
			e.observer = e.Session()
			e.Cleanup(e.wipe)
			c.Run(e)
		})
	})
	e.wantNoGoroutines(id)
}

// Sub runs f in a namespace of its own beneath e's, closes what it opened, and
// reports whether it passed. A failure is marked with label, and fails e too.
func (e *Env) Sub(label string, f func(*Env)) bool {
	sub := &Env{reporter: e.reporter, backend: e.backend, config: e.config, parent: e, observer: e.observer}
	sub.label = e.label + label + ": "
	sub.config.Namespace += "/" + rand.Text()[:8]
	e.timeout.Reset(caseTimeout)
	sub.run(f)
	return !sub.failed.Load()
}

func (e *Env) run(f func(*Env)) {
	e.ctx, e.cancel = context.WithCancelCause(context.Background())
	e.timeout = time.AfterFunc(caseTimeout, func() { e.cancel(errors.New("the case timed out")) })
	defer e.timeout.Stop()
	<-e.Go(func() { f(e) })
	e.cancel(errors.New("the case is over"))
	e.running.Wait()
	for _, cleanup := range slices.Backward(e.cleanups) {
		<-e.Go(cleanup)
	}
}

// Context ends when the case ends, fails fatally or runs out of time.
func (e *Env) Context() context.Context { return e.ctx }

// Timeout returns a context that ends with the case, or after d.
func (e *Env) Timeout(d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(e.ctx, d)
	e.Cleanup(cancel)
	return ctx
}

// Namespace returns the absolute path under which the case lives.
func (e *Env) Namespace() string { return e.config.Namespace }

// Cleanup runs f after the case and its goroutines have ended, last in first out.
func (e *Env) Cleanup(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.cleanups = append(e.cleanups, f)
}

// Go runs f in a goroutine that may fail the case, and returns a channel that is
// closed when f has ended. f must end soon after [Env.Context] does.
func (e *Env) Go(f func()) <-chan struct{} {
	done := make(chan struct{})
	e.running.Go(func() {
		defer close(done)
		defer func() {
			if r := recover(); r != nil {
				e.abort(fmt.Sprint(r))
			}
		}()
		f()
	})
	return done
}

// Parallel runs f(0) to f(n-1) at once and waits for them all.
func (e *Env) Parallel(n int, f func(i int)) {
	start := make(chan struct{})
	done := make([]<-chan struct{}, n)
	for i := range n {
		done[i] = e.Go(func() {
			<-start
			f(i)
		})
	}
	close(start)
	for _, d := range done {
		<-d
	}
	e.stopIfAborted()
}
