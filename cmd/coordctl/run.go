package main

import (
	"context"
	"strconv"
	"syscall"

	"github.com/quorate-go/quorate/cmd/coordctl/internal/job"
	"github.com/quorate-go/quorate/coord"
)

// A right is a hold on a lock, or a term as leader.
type right interface {
	Context() context.Context
	Err() error
	Session() *coord.Session
	Token() int64
}

// withRunner prepares a command for the length of do.
func withRunner(argv []string, do func(*job.Runner) error) error {
	runner, err := job.New(argv, note)
	if err != nil {
		return err
	}
	defer runner.Close()
	return do(runner)
}

// await waits for a right. A closed terminal ends that wait, so that it does not
// hold up the line; once the command runs, SIGHUP is the command's business.
func await[R right](ctx context.Context, wait func(context.Context) (R, error)) (r R, err error) {
	err = interruptible(ctx, func(ctx context.Context) (err error) {
		if r, err = wait(ctx); err == nil {
			err = ctx.Err()
		}
		return err
	}, syscall.SIGHUP)
	return r, err
}

// runUnder runs the command for as long as r lasts.
func runUnder(runner *job.Runner, r right) error {
	lease := &job.Lease{Context: r.Context(), Err: r.Err, Deadline: r.Session().Deadline, Margin: r.Session().Margin()}
	return outcome(runner.Run(lease, "COORD_TOKEN="+strconv.FormatInt(r.Token(), 10)))
}

func outcome(status job.Status, err error) error {
	if err == nil && status.Code != 0 {
		return exitStatus(status)
	}
	return err
}
