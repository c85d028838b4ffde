package contract

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord/driver"
)

// openBrief opens a session with a short TTL, which the case must renew itself.
func openBrief(e *kit.Env, ttl time.Duration) session {
	open, net := e.Driver()
	cfg := e.Config()
	cfg.TTL = ttl
	return session{e, e.OpenSession(open, cfg), net}
}

// awaitRenewal waits for the session to be usable again after a fault.
func (s session) awaitRenewal() {
	s.e.Eventually("a session outlives a short outage", func() bool {
		_, err := s.raw.Renew(s.e.Timeout(2 * time.Second))
		s.e.Require(!errors.Is(err, driver.ErrExpired), "a session outlives a short outage: got error: %v", err)
		return err == nil
	})
	s.e.Eventually("reads work again after a short outage", func() bool {
		_, err := s.raw.Read(s.e.Timeout(2*time.Second), driver.Query{Path: s.abs("/")})
		return err == nil
	})
}

func expiryIsFinalAndNeverEarly(e *kit.Env) {
	other := open(e)
	other.do(create("/p/lasting", ""))
	w := other.watch("/p", driver.Names)
	s := openBrief(e, kit.ShortTTL)
	s.do(ephemeral("/p/brief", ""))
	sent := time.Now()
	grant := kit.Must(s.raw.Renew(e.Context()))
	s.net.Cut()
	e.Require(grant.Lag >= 0 && grant.TTL > grant.Lag, "a grant leaves some time: got %+v", grant)

	w.until("a watch sees an ephemeral node come", "/p/brief /p/lasting")
	w.until("an ephemeral node goes when its session expires", "/p/lasting")
	lived := time.Since(sent)
	e.Require(lived >= grant.TTL-grant.Lag, "a session lives as long as its grant says: %+v, but it ended after %v", grant, lived)

	s.net.Heal()
	e.Eventually("renewing an expired session fails with ErrExpired", func() bool {
		_, err := s.raw.Renew(e.Timeout(2 * time.Second))
		e.Require(err != nil, "an expired session cannot be renewed")
		return errors.Is(err, driver.ErrExpired)
	})
	_, err := s.try(e.Context(), ephemeral("/p/revived", ""))
	e.WantError(err, driver.ErrExpired, "an expired session creates no ephemeral node")
	_, err = s.raw.Renew(e.Context())
	e.WantError(err, driver.ErrExpired, "an expired session stays expired")
	kit.Equal(e, other.read("/p", driver.Names).paths(), "/p/lasting", "an expired session leaves no node")
	other.do(ephemeral("/p/brief", "")) // the name is free at once
}

func renewalsKeepASession(e *kit.Env) {
	s := openBrief(e, kit.ShortTTL)
	s.do(ephemeral("/a", ""))
	// Long enough for a server that waits two TTLs.
	for end := time.Now().Add(5 * kit.ShortTTL / 2); time.Now().Before(end); e.Sleep(kit.ShortTTL / 10) {
		_, err := s.raw.Renew(e.Context())
		if err == nil {
			_, err = s.try(e.Context(), check("/a", anyVersion))
		}
		e.NoError(err, "a session that is renewed does not expire")
	}
	e.Require(s.has("/a"), "an ephemeral node lasts while its session is renewed")
}

func callsEndWithTheirContext(e *kit.Env) {
	s := openFaulty(e)
	s.do(create("/a", ""))
	s.read("/a", driver.Self)
	s.net.Cut()
	q := driver.Query{Path: s.abs("/a")}
	calls := map[string]func(context.Context) error{
		"Read":   func(ctx context.Context) error { _, err := s.raw.Read(ctx, q); return err },
		"Commit": func(ctx context.Context) error { _, err := s.try(ctx, set("/a", "x", anyVersion)); return err },
		"Renew":  func(ctx context.Context) error { _, err := s.raw.Renew(ctx); return err },
		"Watch": func(ctx context.Context) error {
			for _, err := range s.raw.Watch(ctx, q) {
				return err
			}
			return ctx.Err()
		},
	}
	for name, call := range calls {
		err := promptly(e, name, call)
		e.Require(err != nil, "%s needs an answer from the server, but succeeded while cut off", name)
		e.Require(!errors.Is(err, driver.ErrExpired), "only the server says that a session has expired: %s: %v", name, err)
	}
	_ = promptly(e, "Close", s.raw.Close) // it may fail, but must stop its goroutines
}

// promptly gives a call a short deadline, and checks that it is heeded long
// before any timeout that follows from the TTL.
func promptly(e *kit.Env, name string, call func(context.Context) error) error {
	const limit = 5 * time.Second
	start := time.Now()
	rule := name + " returns promptly when its context ends"
	err := kit.Start(e, func() (struct{}, error) { return struct{}{}, call(e.Timeout(kit.Moment)) }).Err(rule)
	e.Require(time.Since(start) < limit, "%s: it took %v", rule, time.Since(start))
	return err
}

func openNeedsTheServer(e *kit.Env) {
	open, net := e.Driver()
	net.Cut()
	err := promptly(e, "Open", func(ctx context.Context) error {
		s, err := open(ctx, e.Config())
		if err == nil {
			s.Close(ctx)
		}
		return err
	})
	e.Require(err != nil, "a driver returns a session only once a server has accepted it")
	e.Require(!errors.Is(err, driver.ErrConfig) && !errors.Is(err, driver.ErrDenied), "a silent server is worth another try: got error: %v", err)
}

func openRefusesUnknownOptions(e *kit.Env) {
	cfg := e.Config()
	cfg.Params = maps.Clone(cfg.Params)
	cfg.Params["no_such_option"] = "1"
	s, err := e.BareDriver()(e.Context(), cfg)
	if err == nil {
		s.Close(e.Context())
	}
	e.WantError(err, driver.ErrConfig, "a driver refuses a URL option that it does not know")
	e.Require(strings.Contains(err.Error(), "no_such_option"), "the error names the unknown option: got %v", err)
}

func closeEndsTheSession(e *kit.Env) {
	s, other := open(e), open(e)
	s.commit(ephemeral("/brief", ""), entry("/line/e-"), create("/lasting", ""))
	w := s.watch("/lasting", driver.Self)
	e.NoError(s.raw.Close(e.Context()), "a session closes")
	kit.Equal(e, other.read("/", driver.Subtree).String(), "/lasting=", "Close deletes the session's ephemeral nodes")
	for step := (watchStep{}); step.err == nil; {
		step = kit.Await(e, w.steps, "Close fails the session's watches")
	}
	e.Parallel(2, func(int) { _ = promptly(e, "A second Close", s.raw.Close) })

	_, err := s.try(e.Context(), create("/late", ""))
	e.Require(err != nil && !other.has("/late"), "Commit fails after Close")
	_, err = s.raw.Read(e.Context(), driver.Query{Path: s.abs("/lasting")})
	e.Require(err != nil, "Read fails after Close")
	_, err = s.raw.Renew(e.Context())
	e.Require(err != nil, "Renew fails after Close")
	e.Require(e.Context().Err() == nil, "calls after Close fail at once")
}

func sessionSurvivesAReset(e *kit.Env) {
	s, other := openFaulty(e), open(e)
	s.do(ephemeral("/before", ""))
	s.net.Reset()
	s.awaitRenewal()
	e.Eventually("commits work again after a reset", func() bool {
		_, err := s.try(e.Context(), ephemeral("/after", ""))
		return err == nil || errors.Is(err, driver.ErrExists)
	})
	kit.Equal(e, other.read("/", driver.Names).paths(), "/after /before", "a session outlives its connection")
	e.NoError(s.raw.Close(e.Context()), "a session closes after a reset")
	kit.Equal(e, other.read("/", driver.Names).paths(), "", "the session is the same after a reset")
}

func lostReplyIsNotDefinite(e *kit.Env) {
	s, other := openFaulty(e), open(e)
	held := s.do(unique(ephemeral("/a", "old"))).Path
	s.net.DropReplies()
	commit := kit.Start(e, func() ([]driver.Result, error) {
		return s.try(e.Timeout(5*time.Second), unique(set(held, "new", anyVersion)))
	})
	// A driver that must read first never gets as far as the write.
	var applied int64
	e.Eventually("a commit ends with its context", func() bool {
		select {
		case <-commit.Done:
			return true
		default:
		}
		if n := other.get(held); string(n.Data) == "new" {
			applied = n.Version
		}
		return applied != 0
	})
	s.net.Heal()
	err := commit.Err("a commit returns when its connection breaks")
	s.awaitRenewal()
	n := other.get(held)
	e.Require(applied == 0 || n.Version == applied, "a driver does not send a commit again after a lost reply")
	e.Require(string(n.Data) == "old" || !definite(err), "a commit that was applied has no definite error: got %v", err)
}

func lateRequestIsNotDefinite(e *kit.Env) {
	s, other := openFaulty(e), open(e)
	held := s.do(unique(ephemeral("/a", "old"))).Path
	s.net.HoldRequests()
	_, err := s.try(e.Timeout(2*kit.Moment), unique(set(held, "new", anyVersion)))
	e.Require(err != nil, "a commit succeeds only on the server's word")
	s.net.Heal()
	s.awaitRenewal()
	e.Sleep(kit.Moment)
	e.Require(string(other.get(held).Data) == "old" || !definite(err), "a commit with a definite error is never applied later: got %v", err)
}
