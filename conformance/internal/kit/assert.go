package kit

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
)

// Errorf fails the case, which goes on. Word the message as the rule that was
// broken, and then what was seen.
func (e *Env) Errorf(format string, args ...any) {
	if e.aborted.Load() {
		return // only the first failure's echo
	}
	fmt.Fprintf(e.reporter.Output(), "%s%s%s\n", callers(), e.label, fmt.Sprintf(format, args...))
	e.reporter.Fail()
	for env := e; env != nil; env = env.parent {
		env.failed.Store(true)
	}
}

// Fatalf is [Env.Errorf], and ends the case.
func (e *Env) Fatalf(format string, args ...any) {
	e.abort(fmt.Sprintf(format, args...))
	runtime.Goexit()
}

func (e *Env) abort(message string) {
	e.Errorf("%s", message)
	e.aborted.Store(true)
	e.cancel(errors.New("the case has failed"))
}

func (e *Env) stopIfAborted() {
	if e.aborted.Load() {
		runtime.Goexit()
	}
}

// Require ends the case unless ok.
func (e *Env) Require(ok bool, rule string, args ...any) {
	if !ok {
		e.Fatalf(rule, args...)
	}
}

// NoError ends the case if err is not nil.
func (e *Env) NoError(err error, rule string) {
	e.Require(err == nil, "%s: got error: %v", rule, err)
}

// WantError ends the case unless err wraps target.
func (e *Env) WantError(err, target error, rule string) {
	e.Require(errors.Is(err, target), "%s: got error %v, want %q", rule, err, target)
}

// Equal ends the case unless got equals want.
func Equal[T comparable](e *Env, got, want T, rule string) {
	e.Require(got == want, "%s: got %v, want %v", rule, got, want)
}

// Must returns value, or ends the case if err is not nil. It is for steps that
// only set the scene.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("a valid call to a healthy backend must succeed: %w", err)) // Env.Go reports it
	}
	return value
}

// callers names the lines of the case that are running, innermost first.
func callers() string {
	pcs := make([]uintptr, 32)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(1, pcs)])
	var text strings.Builder
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.Contains(frame.Function, "/quorate/") && !strings.Contains(frame.Function, "/kit.") {
			fmt.Fprintf(&text, "%s:%d: ", path.Base(frame.File), frame.Line)
		}
	}
	return text.String()
}
