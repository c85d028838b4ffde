//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A holder is "coordctl lock" on a shell script. Supervision is the same on
// every backend, so it needs no server.
type holder struct {
	t      *testing.T
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
}

// hold returns once the script has printed "ready".
func hold(t *testing.T, ttl, script string) *holder {
	t.Helper()
	return start(t, exec.CommandContext(t.Context(), "coordctl", "--url", "mem://test?ttl="+ttl, "lock", "/l", "--", "sh", "-c", script))
}

func start(t *testing.T, cmd *exec.Cmd) *holder {
	t.Helper()
	r, w, err := os.Pipe()
	check(t, err)
	defer w.Close()
	t.Cleanup(func() { r.Close() })
	check(t, r.SetReadDeadline(time.Now().Add(patience)))
	input, err := cmd.StdinPipe()
	check(t, err)
	cmd.Stdout, cmd.Stderr = w, w
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	check(t, cmd.Start())
	h := &holder{t, cmd, input, bufio.NewReader(r)}
	h.expect("ready")
	return h
}

func (h *holder) expect(want string) {
	h.t.Helper()
	if line, err := h.output.ReadString('\n'); !strings.Contains(line, want) {
		h.t.Fatalf("read %q, %v; want %q", line, err, want)
	}
}

func (h *holder) signal(sig os.Signal) { check(h.t, h.cmd.Process.Signal(sig)) }

// ends checks the exit code, and that no process has the output open any more.
func (h *holder) ends(code int) {
	h.t.Helper()
	rest, err := io.ReadAll(h.output)
	if err != nil {
		h.t.Fatalf("a process is left: %v; output %q", err, rest)
	}
	if err := h.cmd.Wait(); h.cmd.ProcessState.ExitCode() != code {
		h.t.Fatalf("got %v, want exit status %d; output %q", err, code, rest)
	}
}

func TestSignalsPassThrough(t *testing.T) {
	t.Parallel()
	h := hold(t, "1m", `for s in HUP INT QUIT USR1 USR2 TERM; do trap "echo $s" $s; done
		ulimit -c 0; exec 2>/dev/null; trap "exit 3" WINCH; echo ready; while :; do sleep 0.05; done`)
	for name, sig := range map[string]syscall.Signal{
		"HUP": syscall.SIGHUP, "INT": syscall.SIGINT, "QUIT": syscall.SIGQUIT,
		"USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2, "TERM": syscall.SIGTERM,
	} {
		h.signal(sig)
		h.expect(name)
	}
	h.signal(syscall.SIGWINCH)
	h.ends(3)
}

func TestTermReachesTheWholeGroup(t *testing.T) {
	t.Parallel()
	h := hold(t, "1m", "sleep 100 & echo ready; wait")
	h.signal(syscall.SIGTERM)
	h.ends(128 + int(syscall.SIGTERM))
}

func TestNohupIsInherited(t *testing.T) {
	t.Parallel()
	start(t, exec.CommandContext(t.Context(), "nohup", "coordctl", "--url", "mem://test", "lock", "/l", "--",
		"sh", "-c", "kill -HUP $$ $PPID; echo ready")).ends(0)
}

func TestLockOutlastsTheCommandWhileItsGroupLives(t *testing.T) {
	t.Parallel()
	h := hold(t, "1m", "exec 3<&0; (read line <&3; echo finished) & echo ready; exit 4")
	h.expect("waiting for the processes that it left running")
	fmt.Fprintln(h.input)
	h.expect("finished")
	h.ends(4)
}

func TestInterruptStopsWhatIsLeftOfTheGroup(t *testing.T) {
	t.Parallel()
	h := hold(t, "1m", "sleep 100 & echo ready")
	h.expect("waiting for the processes")
	h.signal(syscall.SIGINT)
	h.ends(0)
}

// holdGuarded returns a holder whose watchdog is known to have its orders, as
// the remark comes after them, and a pipe that only the group has open.
func holdGuarded(t *testing.T, ttl string) (*holder, *os.File) {
	t.Helper()
	fifo := filepath.Join(t.TempDir(), "alive")
	check(t, syscall.Mkfifo(fifo, 0o600))
	h := hold(t, ttl, "trap '' TERM HUP; sleep 100 > '"+fifo+"' & echo ready")
	alive, err := os.Open(fifo)
	check(t, err)
	t.Cleanup(func() { alive.Close() })
	h.expect("waiting for the processes")
	return h, alive
}

func awaitDeath(t *testing.T, alive *os.File) {
	t.Helper()
	defer time.AfterFunc(patience, func() { t.Error("the group lives on") }).Stop()
	_, err := io.ReadAll(alive)
	check(t, err)
}

func TestGroupDiesWithCoordctl(t *testing.T) {
	t.Parallel()
	h, alive := holdGuarded(t, "10m")
	check(t, syscall.Kill(-h.cmd.Process.Pid, syscall.SIGKILL))
	awaitDeath(t, alive)
	h.ends(-1)
}

func TestGroupDiesWhileCoordctlIsFrozen(t *testing.T) {
	t.Parallel()
	h, alive := holdGuarded(t, "3s")
	h.signal(syscall.SIGSTOP)
	awaitDeath(t, alive)
	h.signal(syscall.SIGCONT)
	h.ends(exitLost)
}

func TestGroupIsGuardedFromItsFirstMoment(t *testing.T) {
	t.Parallel()
	hold(t, "10m", "sleep 100 & echo ready; kill -KILL $PPID; wait").ends(-1)
}

func TestCommandWaitsUntilItIsGuarded(t *testing.T) {
	t.Parallel()
	launcher := exec.CommandContext(t.Context(), "coordctl")
	launcher.Args = []string{"quorate-launcher", "0", "/bin/sh", "sh", "-c", "echo ran"} // its gate is at its end already
	if out, _ := launcher.CombinedOutput(); !strings.Contains(string(out), "its supervisor has gone") {
		t.Errorf("got %q", out)
	}
}

func TestDescriptorsAreInherited(t *testing.T) {
	t.Parallel()
	start(t, exec.CommandContext(t.Context(), "sh", "-c", "exec coordctl --url mem://test lock /l -- sh -c 'echo ready >&3' 3>&1")).ends(0)
}
