package consul

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/coord/driver"
)

const (
	// catalogNode owns every client's sessions. One that an agent owned would
	// end the moment that the agent left, long before its holder was told.
	catalogNode = "quorate"
	maxTTL      = 24 * time.Hour
)

// minTTLPattern finds the server's minimum in its refusal of a shorter TTL.
var minTTLPattern = regexp.MustCompile(`must be between \[([^=]+)=`)

// A lease is the session as Consul knows it. It is created by the first write
// that needs it, so a client that only reads needs no right to write.
type lease struct {
	turn chan struct{} // held while creating

	mu sync.Mutex
	leaseState
}

type leaseState struct {
	id        string
	ttl       time.Duration
	requested time.Time // when the creation in progress began, if there is one
}

func (l *lease) state() leaseState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.leaseState
}

func (l *lease) set(state leaseState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leaseState = state
}

// Renew extends the lease. Without one it only checks on the leader, as a lease
// created later outlives the grant.
//
// Consul promises one TTL, though it waits for two, and a new leader starts
// the count again.
func (s *session) Renew(ctx context.Context) (driver.Grant, error) {
	if err := context.Cause(s.life); err != nil {
		return driver.Grant{}, err
	}
	if err := s.agents.credentials.reload(); err != nil {
		s.logger.Debug("keeping the Consul token in use", "error", err)
	}
	ctx, cancel := s.bind(ctx)
	defer cancel()

	lease := s.lease.state()
	grant := driver.Grant{TTL: lease.ttl}
	if !lease.requested.IsZero() {
		grant.Lag = time.Since(lease.requested) // its clock may be running already
	}
	gone := false
	err := s.agents.insist(ctx, func(client *api.Client) error {
		if lease.id == "" {
			return s.probe(ctx, client)
		}
		entry, _, err := client.Session().Renew(lease.id, s.agents.writing(ctx))
		gone = entry == nil
		return err
	})
	switch {
	case err != nil:
		return driver.Grant{}, s.explain(err)
	case gone:
		return driver.Grant{}, s.expire()
	}
	return grant, nil
}

// leaseID returns the ID to lock keys with.
func (s *session) leaseID(ctx context.Context) (string, error) {
	if id := s.lease.state().id; id != "" {
		return id, nil
	}
	select {
	case s.lease.turn <- struct{}{}:
		defer func() { <-s.lease.turn }()
	case <-ctx.Done():
		return "", harmless(ctx.Err())
	}
	before := s.lease.state()
	if before.id != "" {
		return before.id, nil
	}
	s.lease.set(leaseState{ttl: before.ttl, requested: time.Now()})
	created, err := s.createLease(ctx, before.ttl)
	if err != nil {
		s.lease.set(before) // a lease whose reply was lost holds nothing, and expires
		return "", harmless(err)
	}
	s.lease.set(created)
	return created.id, nil
}

func (s *session) createLease(ctx context.Context, ttl time.Duration) (leaseState, error) {
	id, err := s.requestLease(ctx, ttl)
	if minimum := minimumTTL(err); minimum > ttl {
		s.logger.Debug("using Consul's minimum session TTL", "asked", ttl, "minimum", minimum)
		ttl = minimum
		id, err = s.requestLease(ctx, ttl)
	}
	if err != nil && !s.agentSessions && strings.Contains(err.Error(), "Missing node registration") {
		if err = s.registerNode(ctx); err == nil {
			id, err = s.requestLease(ctx, ttl)
		}
	}
	if errors.Is(err, driver.ErrDenied) {
		advice := fmt.Sprintf("session:write and node:write on %q, or session:write on its agent and the URL option sessions=agent", catalogNode)
		if s.agentSessions {
			advice = "session:write on its agent"
		}
		err = fmt.Errorf("create a Consul session: %w (a token that writes needs %s)", err, advice)
	}
	return leaseState{id: id, ttl: ttl}, err
}

// requestLease writes its own request, because the client's would turn no lock
// delay into 15 seconds and no checks into the agent's health check.
func (s *session) requestLease(ctx context.Context, ttl time.Duration) (string, error) {
	request := map[string]any{
		"Name": "quorate", "TTL": ttl.String(), "Behavior": api.SessionBehaviorDelete,
		"LockDelay": "0s", "Checks": []string{}, "NodeChecks": []string{},
	}
	if !s.agentSessions {
		request["Node"] = catalogNode
	}
	var reply struct{ ID string }
	err := s.send(ctx, func(ctx context.Context, client *api.Client) error {
		_, err := client.Raw().Write("/v1/session/create", request, &reply, s.agents.writing(ctx))
		return err
	})
	return reply.ID, err
}

func minimumTTL(err error) time.Duration {
	status, _ := errors.AsType[api.StatusError](err)
	match := minTTLPattern.FindStringSubmatch(status.Body)
	if match == nil {
		return 0
	}
	minimum, _ := time.ParseDuration(match[1])
	return minimum
}

func (s *session) registerNode(ctx context.Context) error {
	node := &api.CatalogRegistration{Node: catalogNode, Address: "127.0.0.1", SkipNodeUpdate: true}
	return s.send(ctx, func(ctx context.Context, client *api.Client) error {
		_, err := client.Catalog().Register(node, s.agents.writing(ctx))
		return err
	})
}

func (s *session) destroyLease(ctx context.Context) error {
	lease := s.lease.state()
	if lease.id == "" {
		return nil
	}
	err := s.agents.insist(ctx, func(client *api.Client) error {
		_, err := client.Session().Destroy(lease.id, s.agents.writing(ctx))
		return err
	})
	if err == nil {
		s.lease.set(leaseState{ttl: lease.ttl})
	}
	return err
}
