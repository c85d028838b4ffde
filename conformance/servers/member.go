package servers

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

const (
	attemptTimeout = 3 * time.Second
	pollInterval   = 100 * time.Millisecond
	stopSeconds    = 30
)

// A Member is one process of a [Server]. It keeps its address and its data
// through every fault. Undoing a fault does not wait for the member to serve,
// as it may lack a quorum: call [Member.WaitReady] for that.
type Member struct {
	server      *Server
	id          int // counts from 1
	addr        string
	peerIP      netip.Addr // valid if the member has peers
	containerID string
}

// Addr returns the host:port that clients dial.
func (m *Member) Addr() string { return m.addr }

// String returns the kind and the address.
func (m *Member) String() string { return fmt.Sprintf("%s at %s", m.server.kind, m.addr) }

func (m *Member) name() string { return fmt.Sprintf("member%d", m.id) }

// Write tries for a few seconds to commit, through this member alone, a write
// that changes nothing. It succeeds only if the member reaches a quorum.
func (m *Member) Write(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	return m.failed("write to", m.server.product.write(ctx, m))
}

func (m *Member) status(ctx context.Context) (status, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	st, err := m.server.product.status(ctx, m)
	return st, m.failed("status of", err)
}

// WaitReady waits until [Member.Write] succeeds. If the process has exited or
// ctx ends first, the error holds the end of the member's log.
func (m *Member) WaitReady(ctx context.Context) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	e := m.server.engine
	err := poll(ctx, func() error {
		err := m.Write(ctx)
		if err != nil && e != nil && e.exited(ctx, m) {
			giveUp(errors.New("the process has exited"))
		}
		return err
	})
	if err != nil && e != nil {
		return fmt.Errorf("%w\n%s", err, e.logTail(ctx, m))
	}
	return err
}

// Kill ends the process at once, like a crash.
func (m *Member) Kill(ctx context.Context) error {
	return m.control("kill", func(e *engine) error {
		if _, err := e.ContainerKill(ctx, m.containerID, client.ContainerKillOptions{}); err != nil {
			return err
		}
		wait := e.ContainerWait(ctx, m.containerID, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
		select {
		case <-wait.Result:
			return nil
		case err := <-wait.Error:
			return err
		}
	})
}

// Stop ends the process gracefully. A Consul client agent leaves its cluster.
func (m *Member) Stop(ctx context.Context) error {
	return m.control("stop", func(e *engine) error {
		return errorOf(e.ContainerStop(ctx, m.containerID, client.ContainerStopOptions{Timeout: new(stopSeconds)}))
	})
}

// Start undoes [Member.Kill] or [Member.Stop].
func (m *Member) Start(ctx context.Context) error {
	return m.control("start", func(e *engine) error {
		return errorOf(e.ContainerStart(ctx, m.containerID, client.ContainerStartOptions{}))
	})
}

// Restart is [Member.Stop] and then [Member.Start].
func (m *Member) Restart(ctx context.Context) error {
	if err := m.Stop(ctx); err != nil {
		return err
	}
	return m.Start(ctx)
}

// Pause freezes the process. Its connections stay open.
func (m *Member) Pause(ctx context.Context) error {
	return m.control("pause", func(e *engine) error {
		return errorOf(e.ContainerPause(ctx, m.containerID, client.ContainerPauseOptions{}))
	})
}

// Unpause undoes [Member.Pause].
func (m *Member) Unpause(ctx context.Context) error {
	return m.control("unpause", func(e *engine) error {
		return errorOf(e.ContainerUnpause(ctx, m.containerID, client.ContainerUnpauseOptions{}))
	})
}

// Isolate cuts the member off from its peers. Clients still reach it.
func (m *Member) Isolate(ctx context.Context) error {
	return m.control("isolate", func(e *engine) error { return e.disconnect(ctx, m) })
}

// Rejoin undoes [Member.Isolate].
func (m *Member) Rejoin(ctx context.Context) error {
	return m.control("rejoin", func(e *engine) error {
		if err := e.connect(ctx, m); err != nil {
			return err
		}
		m.server.product.rejoined(m)
		return nil
	})
}

func (m *Member) control(verb string, act func(*engine) error) error {
	if m.server.engine == nil {
		return m.failed(verb, fmt.Errorf("it is shared through %s; start one of your own with WithMembers", m.server.kind.variable("URL")))
	}
	return m.failed(verb, act(m.server.engine))
}

func (m *Member) failed(verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", verb, m, err)
}

// poll repeats attempt until it succeeds or ctx ends.
func poll(ctx context.Context, attempt func() error) error {
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return fmt.Errorf("%w; last attempt: %w", context.Cause(ctx), err)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }
