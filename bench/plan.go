package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A plan is what the command line asks for.
type plan struct {
	backends   []backend
	workloads  []workload
	contenders []contender
	// features is set in wide mode, in place of workloads.
	features []feature
	scale    float64

	rounds, members int
	window, delay   time.Duration
	chart, profile  string
}

func parse(flags *flag.FlagSet, args []string) (*plan, error) {
	var p plan
	backendList := flags.String("backends", "zookeeper,etcd,consul", "comma-separated `names` among "+names(backends))
	workloadList := flags.String("workloads", "", "comma-separated `names` among "+names(workloads)+";\nwith -wide, among "+names(features))
	contenderList := flags.String("contenders", "", "comma-separated `names` among "+names(contenders))
	wide := flags.Bool("wide", false, "time each of Quorate's features at a usual size and at ten times that")
	flags.Float64Var(&p.scale, "scale", 1, "with -wide, multiply the sizes by this")
	flags.IntVar(&p.rounds, "rounds", 3, "how often to repeat each run; with -wide, once unless given")
	flags.DurationVar(&p.window, "duration", time.Second, "how long to time each run")
	flags.IntVar(&p.members, "members", 1, "servers in each cluster")
	flags.DurationVar(&p.delay, "delay", 0, "time to add to each round trip of a client")
	flags.StringVar(&p.chart, "svg", "", "draw the ratios in this `file`")
	flags.StringVar(&p.profile, "cpuprofile", "", "write a CPU profile to this `file`; pprof's -tagfocus takes backend, workload and contender")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}

	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })

	var errs [3]error
	p.backends, errs[0] = pick(backends, *backendList)
	p.contenders, errs[1] = pick(contenders, *contenderList)
	if *wide {
		p.features, errs[2] = pick(features, *workloadList)
	} else if p.workloads, errs[2] = pick(workloads, *workloadList); errs[2] != nil {
		errs[2] = fmt.Errorf("%w; -wide has others", errs[2])
	}
	if *wide && !given["rounds"] {
		p.rounds = 1
	}
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case *wide && (given["svg"] || given["contenders"] || given["duration"]):
		return nil, errors.New("-svg, -contenders and -duration do not go with -wide")
	case !*wide && given["scale"]:
		return nil, errors.New("-scale needs -wide")
	}
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return &p, p.check()
}

func (p *plan) check() error {
	if p.rounds < 1 || p.members < 1 || p.window <= 0 || p.scale <= 0 || p.delay < 0 {
		return errors.New("-rounds, -members, -duration and -scale must be positive, and -delay not negative")
	}
	for _, b := range p.backends {
		if b.name == memory && (p.members > 1 || p.delay > 0) {
			return errors.New("-members and -delay need real servers, and not memory")
		}
		if !slices.ContainsFunc(p.contenders, func(c contender) bool { return c.worksOn(b.name) }) {
			return fmt.Errorf("none of the -contenders works on %s; leave it out of -backends", b.name)
		}
	}
	if p.chart != "" {
		if _, err := os.Stat(filepath.Dir(p.chart)); err != nil {
			return fmt.Errorf("-svg: %w", err)
		}
	}
	return nil
}

// pick returns the entries of a table that list names, or all if it is empty.
func pick[T fmt.Stringer](all []T, list string) (picked []T, err error) {
	if list == "" {
		return all, nil
	}
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(all, func(entry T) bool { return entry.String() == name })
		if i < 0 {
			return nil, fmt.Errorf("%q is not one of %s", name, names(all))
		}
		picked = append(picked, all[i])
	}
	return picked, nil
}

func names[T fmt.Stringer](all []T) string {
	var list []string
	for _, entry := range all {
		list = append(list, entry.String())
	}
	return strings.Join(list, ", ")
}
