package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
)

const probeName = "coordctl-doctor-"

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor [PATH]",
		Short: "Check reachability, permissions, the session's TTL and latency",
		Long: `Check reachability, permissions, the session's TTL and latency.

It tries each right on one ephemeral node under PATH, and removes that node.`,
		Example: `  coordctl doctor
  coordctl doctor /locks --url 'consul://localhost/myapp?ttl=30s'`,
		Args:              takes(0, 1),
		ValidArgsFunction: a.completePath,
		RunE: onPath(func(cmd *cobra.Command, path string, _ []string) error {
			url, err := a.serverURL(cmd)
			if err != nil {
				return err
			}
			config, err := driver.ParseURL(url)
			if err != nil {
				return err
			}
			return interruptible(cmd.Context(), func(ctx context.Context) error {
				e := &exam{app: a, config: config, path: path}
				connected := e.check(ctx, "connect", func(ctx context.Context) (detail string, err error) {
					e.client, err = a.open(ctx, cmd, url)
					return fmt.Sprintf("%s, namespace %s", config.Address(), config.Namespace), err
				})
				if connected {
					defer e.client.Close()
					e.run(ctx)
				}
				return e.failure
			}, os.Interrupt, syscall.SIGTERM)
		}),
	}
}

// An exam is one run of the doctor.
type exam struct {
	*app
	config  driver.Config
	path    string
	client  *coord.Client
	lease   *coord.Session
	probe   *coord.Claim
	failure error // the first
}

type finding struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

func (f finding) String() string {
	verdict := "ok"
	if !f.OK {
		verdict = "FAIL"
	}
	return fmt.Sprintf("%-5s %-8s %s", verdict, f.Check, escape(f.Detail))
}

func (e *exam) run(ctx context.Context) {
	if !e.check(ctx, "session", e.session) {
		return
	}
	e.check(ctx, "read", e.read)
	if e.check(ctx, "create", e.create) {
		e.check(ctx, "write", e.write)
		e.check(ctx, "watch", e.watch)
		e.check(ctx, "delete", e.delete)
	}
}

// check prints the outcome of test at once, and reports whether it passed.
func (e *exam) check(ctx context.Context, name string, test func(context.Context) (string, error)) bool {
	ctx, cancel := e.bounded(ctx)
	defer cancel()
	detail, err := test(ctx)
	if err != nil {
		detail = err.Error()
		e.failure = cmp.Or(e.failure, failedCheck(name, err))
	}
	e.failure = cmp.Or(e.failure, printLines(e.app, []finding{{name, err == nil, detail}}, finding.String))
	return err == nil
}

func failedCheck(name string, err error) error {
	f := judge(err)
	f.error = fmt.Errorf("the %s check failed", name)
	return f
}

func (e *exam) session(ctx context.Context) (detail string, err error) {
	if e.lease, err = e.client.Session(ctx); err != nil {
		return "", err
	}
	return fmt.Sprintf("TTL %s granted (%s asked); a holder has %s to stop", e.lease.TTL(), e.config.TTL, e.lease.Margin()), nil
}

func (e *exam) read(ctx context.Context) (string, error) {
	return e.latency(func() error {
		_, err := e.client.Exists(ctx, coord.Join(e.path, probeName))
		return err
	})
}

func (e *exam) create(ctx context.Context) (_ string, err error) {
	e.probe, _, err = e.client.Claim(ctx, coord.Join(e.path, probeName), nil, coord.Sequential)
	return "an ephemeral node under " + e.path, err
}

func (e *exam) write(ctx context.Context) (string, error) {
	return e.latency(func() error { return e.probe.Set(ctx, []byte("written")) })
}

// watch changes the probe after the first snapshot, and waits to hear of it.
func (e *exam) watch(ctx context.Context) (string, error) {
	const news = "watched"
	var sent time.Time
	for update, err := range e.client.Watch(ctx, e.probe.Path(), coord.Self) {
		if err == nil && sent.IsZero() {
			sent = time.Now()
			err = e.probe.Set(ctx, []byte(news))
		}
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(update.Changes, func(c coord.Change) bool { return c.New != nil && string(c.New.Data) == news }) {
			break
		}
	}
	return "a change arrived in " + rounded(time.Since(sent)), nil
}

// delete does not use Release, which would keep trying after a refusal.
func (e *exam) delete(ctx context.Context) (string, error) {
	return "the node is gone", e.client.Delete(ctx, e.probe.Path(), coord.AnyVersion)
}

// latency times a request. It fails one that takes longer than the margin, as
// sessions will then be lost.
func (e *exam) latency(request func() error) (string, error) {
	var times [5]time.Duration
	for i := range times {
		start := time.Now()
		if err := request(); err != nil {
			return "", err
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times[:])
	median, slowest := times[len(times)/2], times[len(times)-1]
	if median > e.lease.Margin() {
		return "", advise(fmt.Errorf("median %s, too slow for a TTL of %s", rounded(median), e.lease.TTL()),
			"Raise ?ttl= in the URL, or use a nearer server.")
	}
	return fmt.Sprintf("median %s, slowest %s", rounded(median), rounded(slowest)), nil
}

func rounded(d time.Duration) string { return d.Round(10 * time.Microsecond).String() }
