package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/quorate-go/quorate/cmd/coordctl/internal/job"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

// waitNotice is how long a user at a terminal waits before being told why.
const waitNotice = time.Second

// A lockRequest is the arguments of "lock".
type lockRequest struct {
	*app
	path     string
	label    string
	shared   bool
	permits  int
	limited  bool // the wait is at most patience
	patience duration
	busyCode uint8
}

func (a *app) lockCommand() *cobra.Command {
	r := &lockRequest{app: a}
	cmd := &cobra.Command{
		Use:   "lock PATH [flags] -- COMMAND...",
		Short: "Run a command under a lock, like flock for a cluster",
		Long: `Wait for the lock at PATH, run COMMAND without a shell, and release the lock once
COMMAND and all of its process group have ended. Standard input, signals and the exit
status pass through. COORD_TOKEN holds the fencing token.

If the lock is lost, the group gets TERM and then KILL, and the exit code is 75.`,
		Example: `  coordctl lock /locks/backup -- ./backup.sh
  coordctl lock -n /locks/cron -- sh -c 'report | mail ops'
  coordctl lock -w 30s --permits 3 /locks/deploy -- ./deploy.sh`,
		Args:              takesCommand(1),
		ValidArgsFunction: a.completePath,
		RunE: onPath(func(cmd *cobra.Command, path string, argv []string) error {
			if cmd.Flags().Changed("permits") && r.permits < 1 {
				return usagef("--permits must be at least 1")
			}
			r.path, r.limited = path, r.limited || cmd.Flags().Changed("wait")
			return withRunner(argv, func(runner *job.Runner) error {
				return a.lasting(cmd, func(ctx context.Context, c *coord.Client) error { return r.run(ctx, c, runner) })
			})
		}),
	}
	flags := cmd.Flags()
	flags.BoolVarP(&r.limited, "nonblock", "n", false, "fail rather than wait")
	flags.VarP(&r.patience, "wait", "w", "fail after waiting this long")
	flags.Uint8VarP(&r.busyCode, "conflict-exit-code", "E", exitBusy, "the exit `code` when -n or -w fails")
	flags.BoolVarP(&r.shared, "shared", "s", false, "share the lock with others who pass -s")
	flags.IntVar(&r.permits, "permits", 0, "use a semaphore, which lets `N` commands run at once")
	flags.StringVar(&r.label, "label", "", "some `text` for \"coordctl who\" to show")
	cmd.MarkFlagsMutuallyExclusive("nonblock", "wait")
	cmd.MarkFlagsMutuallyExclusive("shared", "permits")
	return cmd
}

func (r *lockRequest) run(ctx context.Context, c *coord.Client, runner *job.Runner) error {
	hold, err := await(ctx, func(ctx context.Context) (*lock.Hold, error) { return r.acquire(ctx, c) })
	if errors.Is(err, lock.ErrBusy) {
		return r.busy()
	}
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := r.bounded(context.WithoutCancel(ctx))
		defer cancel()
		if err := hold.Release(ctx); err != nil {
			note("the lock will be free once the session expires: %v", err)
		}
	}()
	err = runUnder(runner, hold)
	if errors.Is(err, job.ErrLost) {
		return fmt.Errorf("lock %q: %w", r.path, err)
	}
	return err
}

func (r *lockRequest) locker(c *coord.Client) lock.Locker {
	label := lock.WithLabel(r.label)
	switch {
	case r.shared:
		return lock.NewRWMutex(c, r.path, label).Reader()
	case r.permits > 0:
		return lock.NewSemaphore(c, r.path, r.permits, label)
	}
	return lock.NewMutex(c, r.path, label)
}

func (r *lockRequest) acquire(ctx context.Context, c *coord.Client) (*lock.Hold, error) {
	if isTerminal(os.Stderr) {
		defer time.AfterFunc(waitNotice, func() { note(`waiting for %s; "coordctl who" shows who has it`, r.path) }).Stop()
	}
	locker := r.locker(c)
	if !r.limited {
		return locker.Acquire(ctx)
	}
	// A free lock is taken however short the patience, and a server that does
	// not answer is not mistaken for a rival.
	deadline := time.Now().Add(time.Duration(r.patience))
	trying, cancel := r.bounded(ctx)
	defer cancel()
	hold, err := locker.TryAcquire(trying)
	if !errors.Is(err, lock.ErrBusy) || time.Now().After(deadline) {
		return hold, err
	}
	waiting, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	hold, err = locker.Acquire(waiting)
	if errors.Is(err, context.DeadlineExceeded) && c.State() == coord.Connected {
		err = lock.ErrBusy
	}
	return hold, err
}

// busy keeps quiet when a script has said that it expects this.
func (r *lockRequest) busy() error {
	if r.busyCode != exitBusy {
		return exitStatus{Code: int(r.busyCode)}
	}
	return failure{fmt.Errorf("lock %q is busy", r.path), exitBusy, `"coordctl who" shows who has it.`}
}
