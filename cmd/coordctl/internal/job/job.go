// Package job runs a command, and all that it starts, for no longer than a lock
// is held, even if this process is killed or frozen meanwhile.
//
// It takes over signals and the reaping of children, so a program has one
// [Runner] and starts no other process. Its main must call [Init] first.
package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

var (
	// ErrLost says that the command was stopped, or may have run, without its lease.
	ErrLost = errors.New("lost")
	// ErrStart says that the command could not be started.
	ErrStart = errors.New("cannot run the command")

	errFrozen = errors.New("this process was frozen past its session's deadline")
)

const (
	// pollInterval paces the look at what no signal reports: a renewed lease,
	// and the exit of a process that is not our child.
	pollInterval = 25 * time.Millisecond
	// defaultGrace is the time from TERM to KILL when there is no lease.
	defaultGrace = 5 * time.Second
	// lingerNotice is how long processes may outlast the command unremarked.
	lingerNotice = time.Second
)

// A Lease is the right to run.
type Lease struct {
	// Context ends when the right does.
	Context context.Context
	// Err says why it has ended, by the clock.
	Err func() error
	// Deadline is when it ends unless it is renewed.
	Deadline func() time.Time
	// Margin is the time from the deadline until a rival can start.
	Margin time.Duration
}

// A Status says how a command ended.
type Status struct {
	// Code is its exit status, or 128 plus the signal that ended it.
	Code int
	// Interrupted says that SIGINT ended it.
	Interrupted bool
}

// A Runner runs one command, any number of times in turn.
type Runner struct {
	argv    []string
	note    func(format string, args ...any)
	signals chan os.Signal
	group   *group
}

// New prepares to run argv, so that a mistyped command fails before any wait
// for a lock. Remarks for the user go to note.
func New(argv []string, note func(format string, args ...any)) (*Runner, error) {
	if _, err := exec.LookPath(argv[0]); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrStart, err)
	}
	g, err := newGroup(note)
	if err != nil {
		return nil, err
	}
	r := &Runner{argv: argv, note: note, signals: make(chan os.Signal, 16), group: g}
	// From now on, so that none falls between the wait for a lock and the start.
	Notify(r.signals, os.Interrupt, syscall.SIGTERM)
	return r, nil
}

// Close frees what the runner holds.
func (r *Runner) Close() {
	signal.Stop(r.signals)
	r.group.close()
}

// Notify is [signal.Notify], but leaves ignored what was ignored when the program
// started, as under nohup. The command then inherits that.
func Notify(c chan<- os.Signal, signals ...os.Signal) {
	for _, s := range signals {
		if !signal.Ignored(s) {
			signal.Notify(c, s)
		}
	}
}

// Run runs the command with env added to its environment, and returns once it
// and all of its process group have ended. If the lease ends first they get TERM,
// and KILL half way through the margin. A nil lease never ends.
func (r *Runner) Run(lease *Lease, env ...string) (Status, error) {
	cmd := exec.Command(r.argv[0], r.argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), env...)

	s := &supervisor{Runner: r, lease: lease, grace: defaultGrace}
	if lease != nil {
		s.grace, s.leaseEnded = lease.Margin/2, lease.Context.Done()
	}
	if s.checkLease(); s.failure != nil {
		return Status{}, s.failure
	}
	defer r.group.finish()
	if err := r.group.start(cmd); err != nil {
		return Status{}, fmt.Errorf("%w: %w", ErrStart, err)
	}
	return s.supervise()
}

// A supervisor is the state of one run.
type supervisor struct {
	*Runner
	lease      *Lease
	leaseEnded <-chan struct{}
	grace      time.Duration

	limit    time.Time // when the group dies unless the lease is renewed
	killAt   time.Time // set once the group has been told to stop
	exitedAt time.Time // of the command itself
	remarked bool
	failure  error
}

func (s *supervisor) supervise() (Status, error) {
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	for {
		status, alive := s.group.poll()
		s.checkLease() // after the poll, so that a lease held now was held throughout
		if !alive {
			return *status, s.failure
		}
		if status != nil {
			s.linger()
		}
		s.enforce()

		select {
		case sig := <-s.signals:
			s.relay(sig)
		case sig := <-s.group.events:
			s.group.handle(sig)
		case <-s.leaseEnded:
			s.leaseEnded = nil
		case <-tick.C:
		}
	}
}

// checkLease moves the limit on, or records that the lease has ended.
func (s *supervisor) checkLease() {
	if s.lease == nil || s.failure != nil {
		return
	}
	err := s.lease.Err()
	if !s.limit.IsZero() && time.Now().After(s.limit) {
		err = cmp.Or(err, errFrozen) // the watchdog has struck, whatever was renewed since
	}
	if err != nil {
		s.failure = fmt.Errorf("%w: %w", ErrLost, err)
	} else if limit := s.lease.Deadline().Add(s.grace); limit.After(s.limit) {
		s.limit = limit
	}
}

func (s *supervisor) enforce() {
	if s.failure == nil {
		s.failure = s.group.allow(s.limit)
	}
	if s.failure != nil {
		s.stop()
	}
	if !s.killAt.IsZero() && !time.Now().Before(s.killAt) {
		s.group.kill()
	}
}

// stop sends TERM once, unless it is time for KILL already.
func (s *supervisor) stop() {
	if !s.killAt.IsZero() {
		return
	}
	s.killAt = time.Now().Add(s.grace)
	if !s.limit.IsZero() && s.limit.Before(s.killAt) {
		s.killAt = s.limit
	}
	if time.Now().Before(s.killAt) {
		s.group.terminate()
	}
}

// relay passes on a request to end. With the command gone, nobody is left to
// heed one: shells make their background processes ignore Ctrl-C.
func (s *supervisor) relay(sig os.Signal) {
	if s.exitedAt.IsZero() {
		s.group.handle(sig)
	} else {
		s.stop()
	}
}

// linger explains the wait for processes that outlast the command.
func (s *supervisor) linger() {
	if s.exitedAt.IsZero() {
		s.exitedAt = time.Now()
	}
	if !s.remarked && s.killAt.IsZero() && time.Since(s.exitedAt) > lingerNotice {
		s.remarked = true
		s.note("the command has ended; waiting for the processes that it left running (Ctrl-C or TERM stops them)")
	}
}
