package onetcd

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/conformance/internal/promises"
	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord/driver"
)

// A rashSession takes a broken connection to mean that nothing was sent.
type rashSession struct{ driver.Session }

func (s rashSession) Commit(ctx context.Context, ops []driver.Op) ([]driver.Result, error) {
	results, err := s.Session.Commit(ctx, ops)
	if _, unmet := errors.AsType[*driver.OpError](err); err != nil && !unmet && !errors.Is(err, driver.ErrExpired) {
		err = driver.ErrUnavailable
	}
	return results, err
}

func openRash(ctx context.Context, cfg driver.Config) (driver.Session, error) {
	s, err := kit.Must(driver.Lookup(cfg.Scheme))(ctx, cfg)
	return rashSession{s}, err
}

type verdict struct{ strings.Builder }

func (v *verdict) Output() io.Writer { return v }

func (v *verdict) Fail() {}

func TestTheWireCatchesARashDriver(t *testing.T) {
	if testing.Short() {
		t.Skip("needs an etcd server")
	}
	sweep := promises.Cases[slices.IndexFunc(promises.Cases, func(c kit.Case) bool { return c.Name == "SweepNodes" })]
	var v verdict
	kit.Run(&v, kit.Backend{URL: servers.Run(t, servers.Etcd).URL(), Driver: openRash}, sweep)
	if !strings.Contains(v.String(), "on the wire") {
		t.Errorf("the sweep should fail on the wire, and said:\n%s", &v)
	}
}
