package kit

import "time"

// Patience is how long to wait for what must happen. It is generous, since only
// a failing case waits it out.
const Patience = 30 * time.Second

// Moment is how long to watch for what must not happen.
const Moment = 150 * time.Millisecond

// Await returns the next value from ch, or ends the case if none comes.
func Await[T any](e *Env, ch <-chan T, rule string) T {
	select {
	case value := <-ch:
		e.stopIfAborted()
		return value
	case <-time.After(Patience):
		e.Fatalf("%s: it had not happened after %v", rule, Patience)
	case <-e.ctx.Done():
		e.Fatalf("%s: it had not happened when the case ended", rule)
	}
	panic("unreachable")
}

// Quiet ends the case if ch yields a value, or is closed, within a [Moment].
func Quiet[T any](e *Env, ch <-chan T, rule string) {
	select {
	case <-ch:
		e.Fatalf("%s", rule)
	case <-time.After(Moment):
	}
}

// Eventually polls until ok, or ends the case. Prefer [Await] where there is an
// event to wait on.
func (e *Env) Eventually(rule string, ok func() bool) {
	e.Require(e.poll(ok), "%s: it had not happened after %v", rule, Patience)
}

func (e *Env) poll(ok func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !ok(); pause = min(2*pause, 100*time.Millisecond) {
		if e.aborted.Load() || time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Sleep lets d pass, for rules that are about time.
func (e *Env) Sleep(d time.Duration) {
	<-e.Timeout(d).Done()
	e.stopIfAborted()
}

// A Pending is a call that runs in the background.
type Pending[T any] struct {
	Done <-chan struct{} // closed when the call has returned

	env   *Env
	value T
	err   error
}

// Start runs f in the background.
func Start[T any](e *Env, f func() (T, error)) *Pending[T] {
	p := &Pending[T]{env: e}
	p.Done = e.Go(func() { p.value, p.err = f() })
	return p
}

// Result waits for the call to return.
func (p *Pending[T]) Result(rule string) (T, error) {
	Await(p.env, p.Done, rule)
	return p.value, p.err
}

// Value waits for the call to succeed.
func (p *Pending[T]) Value(rule string) T {
	value, err := p.Result(rule)
	p.env.NoError(err, rule)
	return value
}

// Err waits for the call to return, and returns its error.
func (p *Pending[T]) Err(rule string) error {
	_, err := p.Result(rule)
	return err
}
