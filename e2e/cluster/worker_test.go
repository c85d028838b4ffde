//go:build unix

package cluster

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/counter"
)

const (
	jobVariable = "QUORATE_CLUSTER_JOB"
	counterPath = "/counter"

	// All workers act on the same beat, so that few calls make many races.
	beat = 250 * time.Millisecond
)

// A job tells a worker process what to do.
type job struct {
	Name, URL string
	Seed      uint64
	// Stall makes it do one insert alone, and wait for its cue between the read and the write.
	Stall     bool
	Unguarded bool
}

// A worker is a client process, from within.
type worker struct {
	job
	client *coord.Client
	cued   chan struct{}
	lastID atomic.Int64
}

func work(encoded string) error {
	w := &worker{cued: make(chan struct{})}
	if err := json.Unmarshal([]byte(encoded), &w.job); err != nil {
		return err
	}
	go w.listen()
	for w.client == nil {
		var err error
		w.client, err = coord.Open(context.Background(), w.URL, coord.WithLogger(slog.New(slog.NewTextHandler(w, nil))))
		if err != nil {
			fmt.Fprint(w, err)
		}
	}
	if w.Stall {
		w.stall()
		select {}
	}
	return w.runWorkloads()
}

// listen waits for the cue, and ends the process once the test has gone.
func (w *worker) listen() {
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		close(w.cued)
	}
	os.Exit(1)
}

// runWorkloads works until the cue, and from then on reports what its cache holds.
func (w *worker) runWorkloads() error {
	mirror, err := w.openCache()
	if err != nil {
		return err
	}
	nodes := &nodeWorkload{worker: w, seen: map[string]sighting{}}
	var loops sync.WaitGroup
	for i, workload := range []workload{nodes.act, w.insertAtRandom, w.add, w.changeCached} {
		loops.Go(func() { w.repeat(workload, rand.New(rand.NewPCG(w.Seed, uint64(i)))) })
	}
	loops.Wait()
	for ; ; time.Sleep(beat) {
		w.report(&record{Kind: kindCache, Text: describe(mirror.All())})
	}
}

type workload func(context.Context, *rand.Rand) error

// repeat ends with the first success after the cue, which shows that the client has recovered.
func (w *worker) repeat(act workload, random *rand.Rand) {
	for {
		time.Sleep(beat - now()%beat)
		last := false
		select {
		case <-w.cued:
			last = true
		default:
		}
		// Some calls give up within a fault, and some outlast it.
		ctx, cancel := context.WithTimeout(context.Background(), between(random, beat, 10*time.Second))
		err := act(ctx, random)
		cancel()
		if last && err == nil {
			return
		}
	}
}

func (w *worker) add(ctx context.Context, _ *rand.Rand) error {
	return w.call(record{Kind: kindAdd}, func(r *record) (err error) {
		r.Number, err = counter.New(w.client, counterPath).Add(ctx, 1)
		return err
	})
}

// call records do, which fills in what it has read.
func (w *worker) call(r record, do func(*record) error) error {
	r.Outcome = unknown
	w.report(&r)
	err := do(&r)
	r.finish(err)
	w.report(&r)
	return err
}

// report sends r to the test in one write, which a kill cannot tear.
func (w *worker) report(r *record) {
	if r.ID == 0 {
		r.Process, r.ID, r.Start = w.Name, w.lastID.Add(1), now()
	}
	if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
		log.Fatal(err)
	}
}

// Write puts the client's log in the history.
func (w *worker) Write(line []byte) (int, error) {
	w.report(&record{Kind: kindLog, Text: string(line)})
	return len(line), nil
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}
