//go:build unix

package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
)

// A process is a worker, as the test sees it.
type process struct {
	name   string
	cmd    *exec.Cmd
	stdin  io.Writer
	killed atomic.Bool
	exited chan struct{}
}

// spawn starts a worker, whose records go to h. It fails the test if it ends by itself.
func spawn(t *testing.T, h *history, j job) (*process, error) {
	encoded, _ := json.Marshal(j) // strings and numbers always encode
	p := &process{name: j.Name, cmd: exec.Command(os.Args[0]), exited: make(chan struct{})}
	p.cmd.Env = append(os.Environ(), jobVariable+"="+string(encoded), "GORACE=halt_on_error=1")
	var stderr bytes.Buffer
	p.cmd.Stderr = &stderr
	stdin, errIn := p.cmd.StdinPipe()
	stdout, errOut := p.cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut, p.cmd.Start()); err != nil {
		return nil, err
	}
	p.stdin = stdin
	go func() {
		defer close(p.exited)
		for lines := json.NewDecoder(stdout); ; {
			var r record
			if lines.Decode(&r) != nil {
				break
			}
			h.add(r)
		}
		if err := p.cmd.Wait(); !p.killed.Load() {
			t.Errorf("worker %s ended: %v\n%s", p.name, err, &stderr)
		}
	}()
	t.Cleanup(p.kill)
	return p, nil
}

// These fail only on a process that has ended, which spawn reports.

func (p *process) pause()  { _ = p.cmd.Process.Signal(syscall.SIGSTOP) }
func (p *process) resume() { _ = p.cmd.Process.Signal(syscall.SIGCONT) }
func (p *process) cue()    { fmt.Fprintln(p.stdin) }

func (p *process) kill() {
	p.killed.Store(true)
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// latest returns the process's last record of a kind.
func (p *process) latest(h *history, k kind) (record, error) {
	found, err := record{}, fmt.Errorf("worker %s has no %s record", p.name, k)
	for _, r := range h.of(k) {
		if r.Process == p.name {
			found, err = r, nil
		}
	}
	return found, err
}
