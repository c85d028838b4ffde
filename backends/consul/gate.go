package consul

import (
	"context"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/quorate-go/quorate/internal/ctxs"
)

// An agent accepts 200 connections from one address, idle ones included.
const (
	maxSessionCalls = 24
	maxProcessCalls = 48
	// From crowded on, a new connection first closes the idle ones.
	crowded = 168
)

// A gate is what all sessions of the process share at one agent. It keeps their
// calls and idle connections from taking the room that renewals need.
type gate struct {
	calls *semaphore.Weighted
	conns atomic.Int32
	// users has each session's pools that serve no renewal. It is guarded by gates.
	users map[*agents][]*http.Client
}

var gates = struct {
	sync.Mutex
	byAgent map[any]*gate
}{byAgent: map[any]*gate{}}

// joinGate returns the gate of an address, or of the program's own client.
func (a *agents) joinGate(agent any) *gate {
	gates.Lock()
	defer gates.Unlock()
	g := gates.byAgent[agent]
	if g == nil {
		g = &gate{calls: semaphore.NewWeighted(maxProcessCalls), users: map[*agents][]*http.Client{}}
		gates.byAgent[agent] = g
	}
	if _, joined := g.users[a]; !joined {
		g.users[a] = nil
	}
	return g
}

func (g *gate) addSpare(a *agents, pools ...*http.Client) {
	gates.Lock()
	defer gates.Unlock()
	g.users[a] = append(g.users[a], pools...)
}

func (a *agents) leaveGates() {
	gates.Lock()
	defer gates.Unlock()
	for agent, g := range gates.byAgent {
		if delete(g.users, a); len(g.users) == 0 {
			delete(gates.byAgent, agent)
		}
	}
}

// admit waits for a call's turn at the agent in use. It queues in its session
// first, so that one session's backlog does not hold up the others.
func (a *agents) admit(ctx context.Context) (_ *visit, done func(), _ error) {
	for ctx.Err() == nil {
		if v := a.visiting(); v.takeTurn(ctx) {
			return v, func() { v.gate.calls.Release(1); v.calling.Release(1) }, nil
		}
	}
	return nil, nil, ctx.Err()
}

func (v *visit) takeTurn(ctx context.Context) bool {
	ctx, cancel := ctxs.Either(ctx, v.ctx)
	defer cancel()
	if v.calling.Acquire(ctx, 1) != nil {
		return false
	}
	if v.gate.calls.Acquire(ctx, 1) != nil {
		v.calling.Release(1)
		return false
	}
	return true
}

// dial counts the connection that connect makes, for as long as it is open.
func (g *gate) dial(connect func() (net.Conn, error)) (net.Conn, error) {
	if g.conns.Add(1) > crowded {
		g.closeSpare()
	}
	forget := sync.OnceFunc(func() { g.conns.Add(-1) })
	conn, err := connect()
	if err != nil {
		forget()
		return nil, err
	}
	return countedConn{conn, forget}, nil
}

// closeSpare closes the idle connections of all sessions, but for renewals'.
func (g *gate) closeSpare() {
	gates.Lock()
	users := slices.Collect(maps.Values(g.users))
	gates.Unlock()
	for _, pool := range slices.Concat(users...) {
		pool.CloseIdleConnections()
	}
}

type countedConn struct {
	net.Conn
	forget func()
}

func (c countedConn) Close() error {
	defer c.forget()
	return c.Conn.Close()
}
