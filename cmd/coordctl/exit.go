package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quorate-go/quorate/cmd/coordctl/internal/job"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/counter"
	"github.com/quorate-go/quorate/recipes/discovery"
	"github.com/quorate-go/quorate/recipes/lock"
)

// As with flock, the codes are from sysexits.h, which few commands use themselves.
const (
	exitBusy        = 1
	exitUsage       = 64
	exitConflict    = 65
	exitNotFound    = 66
	exitUnreachable = 69
	exitFailed      = 70
	exitUnknown     = 74
	exitLost        = 75
	exitDenied      = 77
	exitCannotRun   = 126
	exitNoCommand   = 127
)

const exitCodeHelp = `Exit codes (a COMMAND's own status passes through):
   1  the lock is busy           70  any other failure
  64  bad arguments or URL       74  a write may or may not have happened
  65  conflict with the data     75  the lock was lost
  66  not found                  77  permission denied
  69  server unreachable         126, 127  COMMAND cannot run, or is not found`

const unreachableAdvice = `Check the URL's scheme, host and port, and that the server is up and has a quorum. "coordctl doctor --verbose" shows more.`

// verdicts gives the exit code and the next step for an error. The first match counts.
var verdicts = []struct {
	err    error
	code   int
	advice string
}{
	{job.ErrLost, exitLost, "The command is no longer running, and may not have finished. Check its work before you run it again."},
	{job.ErrStart, exitCannotRun, "No shell is implied. For pipes or several commands, use: -- sh -c '...'"},
	{coord.ErrOutcomeUnknown, exitUnknown, "The write may have been applied. Read the node before you try again."},
	{coord.ErrConfig, exitUsage, "A URL looks like zk://h1:2181,h2/myapp, etcd://localhost/myapp or consul://localhost/myapp."},
	{coord.ErrInvalidPath, exitUsage, ""},
	{coord.ErrTooLarge, exitUsage, "Keep large data elsewhere, and store where it is."},
	{coord.ErrNotFound, exitNotFound, `"coordctl tree" shows what is there. Paths are relative to the path of the URL.`},
	{coord.ErrExists, exitConflict, `"coordctl set" replaces a value.`},
	{coord.ErrConflict, exitConflict, `The node has changed. "coordctl get --json" shows its value and version.`},
	{coord.ErrNotEmpty, exitConflict, `"coordctl rm -r" also removes what is beneath it.`},
	{coord.ErrEphemeralParent, exitConflict, ""},
	{codec.ErrMalformed, exitConflict, `"coordctl get" shows what is stored there.`},
	{counter.ErrOverflow, exitConflict, ""},
	{lock.ErrLimitMismatch, exitConflict, `Pass the same --permits as the others. "coordctl who" shows theirs.`},
	{discovery.ErrInvalidInstance, exitUsage, ""},
	{errDiffers, exitConflict, ""},
	{coord.ErrDenied, exitDenied, `Check the URL's user:password@ or ?token=, and their rights to the namespace. "coordctl doctor" tries each right.`},
	{coord.ErrUnavailable, exitUnreachable, unreachableAdvice},
	{context.DeadlineExceeded, exitUnreachable, unreachableAdvice},
}

// An exitStatus ends the program without a message.
type exitStatus job.Status

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(s.Code) }

// A failure is an error with its exit code, and what to do next.
type failure struct {
	error
	code   int
	advice string
}

func (f failure) Unwrap() error { return f.error }

func usagef(format string, args ...any) error {
	return failure{error: fmt.Errorf(format, args...), code: exitUsage}
}

// advise gives err better advice than the usual for its kind.
func advise(err error, advice string) error {
	f := judge(err)
	f.advice = advice
	return f
}

func judge(err error) failure {
	if f, ok := errors.AsType[failure](err); ok {
		return failure{err, f.code, f.advice}
	}
	for _, v := range verdicts {
		if !errors.Is(err, v.err) {
			continue
		}
		if v.code == exitCannotRun && (errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist)) {
			v.code = exitNoCommand
		}
		return failure{err, v.code, v.advice}
	}
	return failure{error: err, code: exitFailed}
}

// markFailures judges the errors of cmd and its subcommands. An error that is
// left unjudged thus comes from cobra, and is about usage.
func markFailures(cmd *cobra.Command) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if err := run(cmd, args); err != nil {
				return judge(err)
			}
			return nil
		}
	}
	for _, sub := range cmd.Commands() {
		markFailures(sub)
	}
}

// blameSignal replaces an error that only says that a signal ended ctx.
func blameSignal(ctx context.Context, err error) error {
	status, signalled := errors.AsType[exitStatus](context.Cause(ctx))
	switch {
	case signalled && errors.Is(err, coord.ErrOutcomeUnknown):
		return failure{errors.New("interrupted during a write"), exitUnknown, judge(err).advice}
	case signalled && errors.Is(err, context.Canceled):
		return status
	}
	return err
}

// report tells the user of err, and returns the exit code.
func report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		if status.Interrupted {
			job.Interrupt()
		}
		return status.Code
	}
	f, judged := errors.AsType[failure](err)
	if !judged {
		f.code = exitUsage
	}
	if f.code == exitUsage && f.advice == "" {
		f.advice = fmt.Sprintf("See %q.", cmd.CommandPath()+" --help")
	}
	note("%s", strings.TrimSpace(redact(err.Error(), os.Args[1:])))
	if f.advice != "" {
		fmt.Fprintln(os.Stderr, escapeText(f.advice))
	}
	return f.code
}

var secretPattern = regexp.MustCompile(`(?s):.*@|token=.+`)

// redact masks the secrets of a URL that was typed in the wrong place, where
// errors quote it like any other argument.
func redact(message string, args []string) string {
	for _, arg := range args {
		for _, secret := range secretPattern.FindAllString(arg, -1) {
			quoted := strconv.Quote(secret)
			message = strings.NewReplacer(secret, "[hidden]", quoted[1:len(quoted)-1], "[hidden]").Replace(message)
		}
	}
	return message
}
