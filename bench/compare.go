package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/quorate-go/quorate/conformance/servers"
)

// results holds the sample of each round, by contender.
type results map[string][]sample

// compare runs the plan's workloads on one site.
func (p *plan) compare(ctx context.Context, s *site) (table, error) {
	all := map[string]results{}
	errs := []error{p.warmUp(ctx, s)}
	for i, w := range p.workloads {
		log.Printf("%s: %s (%d of %d)", s.name, w.name, i+1, len(p.workloads))
		r, err := p.interleave(ctx, s, w)
		if err != nil {
			log.Print("  ", err)
			errs = append(errs, err)
		}
		all[w.name] = r
		if ctx.Err() != nil {
			break
		}
	}
	return tabulate(s.backend, p.workloads, all), errors.Join(errs...)
}

// warmUp discards some runs, or whoever went first would pay for compiling
// ZooKeeper's code.
func (p *plan) warmUp(ctx context.Context, s *site) error {
	if s.name != servers.ZooKeeper {
		return nil
	}
	log.Printf("%s: warming up", s.name)
	i := slices.IndexFunc(workloads, func(w workload) bool { return w.name == "spread" })
	_, err := p.interleave(ctx, s, workloads[i])
	return err
}

// interleave lets the contenders take turns, and another go first in each round.
func (p *plan) interleave(ctx context.Context, s *site, w workload) (results, error) {
	field := slices.DeleteFunc(slices.Clone(p.contenders), func(c contender) bool { return !c.worksOn(s.name) })
	r := results{}
	for round := range p.rounds {
		for i := range field {
			c := field[(i+round)%len(field)]
			got, err := p.try(ctx, s, w, c)
			if errors.Is(err, errors.ErrUnsupported) {
				continue
			} else if err != nil {
				return nil, fmt.Errorf("%s by %s: %w", w.name, c.name, err)
			}
			log.Printf("  round %d  %-8s %8.0f/s  p50 %-8s p99 %s", round+1, c.name, got.Rate, brief(got.P50), brief(got.P99))
			r[c.name] = append(r[c.name], got)
		}
	}
	return r, nil
}

func (p *plan) try(ctx context.Context, s *site, w workload, c contender) (got sample, err error) {
	err = s.isolate(ctx, patience+10*p.window, w.name, c.name, func(ctx context.Context, path string) (err error) {
		got, err = c.run(ctx, &trial{workload: w, site: s, path: path, window: p.window})
		return err
	})
	return got, err
}
