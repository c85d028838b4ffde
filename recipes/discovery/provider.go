package discovery

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/mirror"
)

// ErrNoInstances says that a provider has nothing to pick.
var ErrNoInstances = errors.New("no instances")

// A Provider keeps a live list of a service's enabled instances, and picks among
// them without the network. It is safe for concurrent use.
type Provider[P any] struct {
	path     string
	mirror   *mirror.Mirror[Instance[P]]
	strategy Strategy
	errEmpty error // made once, so that a failed pick allocates nothing either

	mu     sync.Mutex
	health health
	cursor int    // the place of the last pick
	stuck  string // the ID of the last pick
}

// Provider returns a provider for the named service once it has the list, which
// may be empty. The context bounds that wait alone.
func (r *Registry[P]) Provider(ctx context.Context, name string, options ...ProviderOption[P]) (*Provider[P], error) {
	p, err := r.provider(ctx, name, options)
	return p, fault.Name("open provider", coord.Join(r.path, name), err)
}

func (r *Registry[P]) provider(ctx context.Context, name string, options []ProviderOption[P]) (*Provider[P], error) {
	s := providerSettings{failures: 2, period: 30 * time.Second}
	for _, option := range options {
		option(&s)
	}
	switch {
	case s.strategy < RoundRobin || s.strategy > Sticky:
		return nil, fmt.Errorf("%w: there is no strategy %d", coord.ErrConfig, s.strategy)
	case s.failures < 1 || s.period <= 0:
		return nil, fmt.Errorf("%w: WithSetAside takes a positive count and period", coord.ErrConfig)
	}
	records, err := r.records(name)
	if err != nil {
		return nil, err
	}
	if records.Keep, err = eligibility[P](s.filters); err != nil {
		return nil, err
	}
	m, err := records.Open(ctx)
	if err != nil {
		return nil, err
	}
	return &Provider[P]{
		path: records.Path, mirror: m, strategy: s.strategy, cursor: randomStart(),
		errEmpty: fault.Name("pick", records.Path, ErrNoInstances),
		health:   health{limit: s.failures, period: s.period, records: map[string]record{}},
	}, nil
}

// eligibility returns the test that an instance must pass to be on the list.
func eligibility[P any](filters []any) (func(Instance[P]) bool, error) {
	tests := []func(Instance[P]) bool{func(i Instance[P]) bool { return !i.Disabled }}
	for _, filter := range filters {
		test, _ := filter.(func(Instance[P]) bool)
		if test == nil {
			return nil, fmt.Errorf("%w: a filter is nil", coord.ErrConfig)
		}
		tests = append(tests, test)
	}
	return func(i Instance[P]) bool {
		return !slices.ContainsFunc(tests, func(passes func(Instance[P]) bool) bool { return !passes(i) })
	}, nil
}

// Pick returns an instance to call, or [ErrNoInstances] if the list is empty. It
// allocates nothing. It passes over instances that are set aside, unless all of
// them are: to try one is then better than to fail for certain.
func (p *Provider[P]) Pick() (Instance[P], error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	list := p.mirror.Snapshot()
	switch {
	case p.mirror.Err() != nil:
		return Instance[P]{}, fault.Name("pick", p.path, p.mirror.Err())
	case list.Len() == 0:
		return Instance[P]{}, p.errEmpty
	}
	p.health.advance()
	p.cursor = p.choose(list)
	picked := list.At(p.cursor)
	p.stuck = picked.ID
	return *picked, nil
}

// ReportFailure says that a call to the instance has failed. After enough of
// those it is set aside, by this provider alone; see [WithSetAside].
func (p *Provider[P]) ReportFailure(instance Instance[P]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.health.fail(instance.ID)
}

// Instances returns the list, sorted by ID, in a new slice. It has the enabled
// instances that pass the filters, whether or not they are set aside.
func (p *Provider[P]) Instances() []Instance[P] { return p.mirror.Snapshot().List() }

// Watch yields the list, and again whenever it changes. It ends with an error
// when ctx ends or the provider or its client is closed.
func (p *Provider[P]) Watch(ctx context.Context) iter.Seq2[[]Instance[P], error] {
	return p.mirror.Lists(ctx)
}

// Stale reports whether the provider is out of touch with the server, or closed.
// Until it or its client is closed, it goes on picking from its last list.
func (p *Provider[P]) Stale() bool { return p.mirror.Stale() }

// Close stops following the service. It may be called again.
func (p *Provider[P]) Close() error {
	p.mirror.Close()
	return nil
}
