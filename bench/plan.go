package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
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
	flags.IntVar(&p.rounds, "rounds", 0, "how often to repeat each run (default 3, or 1 with -wide)")
	flags.DurationVar(&p.window, "duration", time.Second, "how long to time each run")
	flags.IntVar(&p.members, "members", 1, "servers in each cluster")
	flags.DurationVar(&p.delay, "delay", 0, "time to add to each round trip of a client")
	flags.StringVar(&p.chart, "svg", "", "draw the ratios in this `file`")
	flags.StringVar(&p.profile, "cpuprofile", "", "write a CPU profile to this `file`; pprof's -tagfocus takes backend, workload and contender")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}

	var errs [3]error
	p.backends, errs[0] = pick(backends, *backendList)
	p.contenders, errs[1] = pick(contenders, *contenderList)
	if *wide {
		p.rounds = cmp.Or(p.rounds, 1)
		p.features, errs[2] = pick(features, *workloadList)
	} else {
		p.rounds = cmp.Or(p.rounds, 3)
		p.workloads, errs[2] = pick(workloads, *workloadList)
	}
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case *wide && p.chart != "":
		return nil, errors.New("-wide has no ratios for -svg to draw")
	case p.rounds < 1 || p.members < 1 || p.window <= 0 || p.scale <= 0 || p.delay < 0:
		return nil, errors.New("-rounds, -members, -duration and -scale must be positive, and -delay not negative")
	}
	return &p, errors.Join(errs[:]...)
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
