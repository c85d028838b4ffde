package etcd

import (
	"context"
	"errors"
	"fmt"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/quorate-go/quorate/internal/wake"
)

// maxBacklog bounds the changed keys that wait for a slow reader.
const maxBacklog = 1 << 18

var (
	errWatchRefused = errors.New("the server refused the watch")
	errBacklog      = errors.New("the watch fell too far behind")
)

// A watchStream carries many watches on one gRPC stream. Unlike clientv3's
// watcher it stays open between watches, starts them without waiting for each
// other, bounds what it buffers, and never resumes: when it breaks, they fail.
type watchStream struct {
	life context.Context
	end  context.CancelCauseFunc
	wake chan struct{} // the outbox has requests

	mu       sync.Mutex
	outbox   []*pb.WatchRequest
	starting []*subscription // one for each create request, which are answered in order
	watching map[int64]*subscription
	users    int
	retired  bool
}

// A subscription gathers the events of one or more watches on the server. Its
// stream's lock guards it.
type subscription struct {
	stream *watchStream
	wake   chan struct{}

	ids     []int64
	start   int64
	backlog map[string]*mvccpb.Event // the latest for each key
	err     error
}

func newWatchStream(ctx context.Context) *watchStream {
	life, end := context.WithCancelCause(ctx)
	return &watchStream{life: life, end: end, wake: make(chan struct{}, 1), watching: map[int64]*subscription{}}
}

func (w *watchStream) run(client pb.WatchClient) {
	stream, err := client.Watch(w.life)
	if err != nil {
		w.end(err)
		return
	}
	var sender sync.WaitGroup
	defer sender.Wait()
	sender.Go(func() { w.send(stream) })
	for {
		resp, err := stream.Recv()
		if err != nil {
			w.end(err)
			return
		}
		w.dispatch(resp)
	}
}

func (w *watchStream) send(stream pb.Watch_WatchClient) {
	for {
		select {
		case <-w.wake:
		case <-w.life.Done():
			return
		}
		w.mu.Lock()
		requests := w.outbox
		w.outbox = nil
		w.mu.Unlock()
		for _, request := range requests {
			if stream.Send(request) != nil {
				return // Recv reports why
			}
		}
	}
}

func (w *watchStream) dispatch(resp *pb.WatchResponse) {
	w.mu.Lock()
	defer w.mu.Unlock()
	sub := w.watching[resp.WatchId]
	switch {
	case resp.Created && len(w.starting) > 0:
		sub, w.starting[0], w.starting = w.starting[0], nil, w.starting[1:]
		sub.started(resp)
	case sub == nil: // stopped, and the server has yet to hear
		return
	case resp.CompactRevision != 0:
		sub.fail(fmt.Errorf("the watch was overtaken by a compaction to revision %d", resp.CompactRevision))
	case resp.Canceled:
		sub.fail(fmt.Errorf("the server ended the watch: %s", resp.CancelReason))
	default:
		sub.gather(resp.Events)
	}
	wake.Up(sub.wake)
}

// post queues a request. The caller holds the lock.
func (w *watchStream) post(request *pb.WatchRequest) {
	w.outbox = append(w.outbox, request)
	wake.Up(w.wake)
}

// cancel ends a watch on the server. The caller holds the lock.
func (w *watchStream) cancel(id int64) {
	delete(w.watching, id)
	w.post(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CancelRequest{CancelRequest: &pb.WatchCancelRequest{WatchId: id}}})
}

// open reports whether the stream takes new watches.
func (w *watchStream) open() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.retired && w.life.Err() == nil
}

// retire makes the stream end with its last subscription.
func (w *watchStream) retire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.retired = true
	w.endIfIdle()
}

func (w *watchStream) endIfIdle() {
	if w.retired && w.users == 0 {
		w.end(errWatchRefused) // whoever subscribes too late tries another stream
	}
}

// subscribe watches spans from now on, and returns once the server does.
func (w *watchStream) subscribe(ctx context.Context, spans []span) (sub *subscription, start int64, err error) {
	sub = &subscription{stream: w, wake: make(chan struct{}, 1)}
	w.mu.Lock()
	w.users++
	for _, keys := range spans {
		create := &pb.WatchCreateRequest{Key: []byte(keys.start), RangeEnd: []byte(keys.end)}
		w.post(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: create}})
		w.starting = append(w.starting, sub)
	}
	w.mu.Unlock()
	err = sub.await(ctx, func() bool {
		start = sub.start
		return len(sub.ids) == len(spans)
	})
	if err != nil {
		sub.stop()
		return nil, 0, err
	}
	return sub, start, nil
}

func (s *subscription) started(resp *pb.WatchResponse) {
	switch {
	case resp.Canceled:
		s.fail(errWatchRefused)
	case s.err != nil:
		s.stream.cancel(resp.WatchId)
	default:
		s.stream.watching[resp.WatchId] = s
		s.ids = append(s.ids, resp.WatchId)
		s.start = max(s.start, resp.Header.Revision)
	}
}

// gather merges events into the backlog. The server sends whole revisions, so
// the backlog always leads to a state that the server had.
func (s *subscription) gather(events []*mvccpb.Event) {
	if len(s.backlog) > maxBacklog {
		s.fail(errBacklog)
		return
	}
	if s.backlog == nil {
		s.backlog = make(map[string]*mvccpb.Event, len(events))
	}
	for _, event := range events {
		s.backlog[string(event.Kv.Key)] = event
	}
}

func (s *subscription) fail(err error) {
	for _, id := range s.ids {
		s.stream.cancel(id)
	}
	s.ids, s.backlog, s.err = nil, nil, err
}

// take waits for events and empties the backlog.
func (s *subscription) take(ctx context.Context) (events map[string]*mvccpb.Event, err error) {
	err = s.await(ctx, func() bool {
		events, s.backlog = s.backlog, nil
		return len(events) > 0
	})
	return events, err
}

// await returns once ready, which runs under the lock, reports true.
func (s *subscription) await(ctx context.Context, ready func() bool) error {
	for ctx.Err() == nil {
		s.stream.mu.Lock()
		err, done := s.err, ready()
		s.stream.mu.Unlock()
		if err != nil || done {
			return err
		}
		select {
		case <-s.wake:
		case <-ctx.Done():
		case <-s.stream.life.Done():
			return context.Cause(s.stream.life)
		}
	}
	return ctx.Err()
}

func (s *subscription) stop() {
	s.stream.mu.Lock()
	defer s.stream.mu.Unlock()
	s.fail(context.Canceled)
	s.stream.users--
	s.stream.endIfIdle()
}
