package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"time"
)

// A feature is something that Quorate does, timed at two sizes.
type feature struct {
	name string
	// size is a usual number of what it counts.
	size   int
	counts string
	// unit is what the cost is of. It should not grow with the size.
	unit string
	run  func(*lab)
}

func (f feature) String() string { return f.name }

var features = slices.Concat(nodeFeatures, lockFeatures, recipeFeatures)

// survey prints the cost of each feature at its size and at ten times that.
func (p *plan) survey(ctx context.Context, s *site, out io.Writer) error {
	var rows [][]string
	var errs []error
	for i, f := range p.features {
		if ctx.Err() != nil {
			break
		}
		log.Printf("%s: %s (%d of %d)", s.name, f.name, i+1, len(p.features))
		n := max(2, int(float64(f.size)*p.scale))
		usual, errUsual := p.cost(ctx, s, f, n)
		large, errLarge := p.cost(ctx, s, f, 10*n)
		figures := []string{brief(usual), brief(large), fmt.Sprintf("%.1f", float64(large)/float64(usual))}
		if err := errors.Join(errUsual, errLarge); err != nil {
			log.Print("  ", err)
			errs, figures = append(errs, err), []string{"failed", "", ""}
		}
		rows = append(rows, append([]string{f.name, fmt.Sprintf("%d %s", n, f.counts), f.unit}, figures...))
	}
	writeHeader(out, "Feature", "Size", "Unit", "Cost of a unit", "At ten times the size", "Growth")
	for _, cells := range rows {
		writeRow(out, cells...)
	}
	return errors.Join(append(errs, ctx.Err())...)
}

// cost returns the median time of one unit.
func (p *plan) cost(ctx context.Context, s *site, f feature, n int) (time.Duration, error) {
	var costs []time.Duration
	for range p.rounds {
		err := s.isolate(ctx, 3*patience, f.name, ours, func(ctx context.Context, path string) error {
			l := &lab{site: s, path: path, n: n}
			err := l.run(ctx, f.run)
			costs = append(costs, l.cost)
			return err
		})
		if err != nil {
			return 0, fmt.Errorf("%s with %d %s: %w", f.name, n, f.counts, err)
		}
	}
	log.Printf("  %6d %s: %s per %s", n, f.counts, brief(median(costs)), f.unit)
	return median(costs), nil
}
