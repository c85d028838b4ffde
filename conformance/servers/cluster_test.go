package servers

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"
)

func TestClusterSurvivesFaultsOfItsLeader(t *testing.T) {
	type action func(*Member, context.Context) error
	faults := []struct {
		name     string
		do, undo action
	}{
		{"Isolate", (*Member).Isolate, (*Member).Rejoin},
		{"Kill", (*Member).Kill, (*Member).Start},
		{"Pause", (*Member).Pause, (*Member).Unpause},
		{"Stop", (*Member).Stop, (*Member).Restart},
	}
	eachKind(t, func(t *testing.T, kind Kind) {
		ctx := needsDocker(t)
		s := Run(t, kind, WithMembers(3))
		if hosts := strings.Split(s.URL(), ","); len(hosts) != 3 {
			t.Errorf("URL is %s, want three hosts", s.URL())
		}
		for _, fault := range faults {
			t.Run(fault.name, func(t *testing.T) {
				victim, err := s.Leader(ctx)
				check(t, err)
				check(t, fault.do(victim, ctx))

				successor, err := s.Leader(ctx)
				check(t, err)
				if successor == victim {
					t.Fatalf("%s still leads", victim)
				}
				if victim.Write(ctx) == nil {
					t.Fatalf("%s still takes writes", victim)
				}
				if fault.name == "Isolate" {
					stillAnswersClients(ctx, t, victim)
				}

				check(t, fault.undo(victim, ctx))
				check(t, s.WaitReady(ctx))
			})
		}
	})
}

// stillAnswersClients shows that an isolated member's write fails for want of
// peers, and not because the test cannot reach it.
func stillAnswersClients(ctx context.Context, t *testing.T, m *Member) {
	t.Helper()
	if _, err := m.status(ctx); err != nil && !strings.Contains(err.Error(), "not currently serving") {
		t.Error(err)
	}
}

func TestWaitReadyReportsAnExitWithTheLog(t *testing.T) {
	ctx := needsDocker(t)
	s := Run(t, Consul, WithMembers(1))
	check(t, s.members[0].Kill(ctx))
	err := s.WaitReady(ctx)
	wantError(t, err, "the process has exited")
	wantError(t, err, "agent.server")
}

func TestConsulClientAgentLeavesGracefully(t *testing.T) {
	ctx := needsDocker(t)
	s := Run(t, Consul, WithClientAgent(), WithAuth(), WithMutualTLS())
	if want := "consul+tls://" + s.Agent().Addr(); s.URL() != want {
		t.Errorf("URL is %s, want %s", s.URL(), want)
	}

	check(t, s.Agent().Stop(ctx))
	check(t, poll(ctx, func() error {
		return consul{}.asAdmin(s.members[0], func(c *api.Client) error {
			const left = 3 // an agent that crashed would be "failed"
			known, err := c.Agent().Members(false)
			for _, m := range known {
				if m.Name == s.Agent().name() && m.Status == left {
					return nil
				}
			}
			return errors.Join(errors.New("the agent has not left"), err)
		})
	}))

	check(t, s.Agent().Start(ctx))
	check(t, s.WaitReady(ctx))
}
