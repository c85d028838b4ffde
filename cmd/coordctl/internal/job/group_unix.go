//go:build unix

package job

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// A group is the process group of a command.
type group struct {
	events   chan os.Signal
	note     func(format string, args ...any)
	watchdog *watchdog
	terminal terminal

	id            int      // that of the command too; zero between runs
	status        *Status  // nil while the command runs
	needsTerminal bool     // the group is stopped until it gets the terminal
	gate          *os.File // holds the command back until the first allow
}

func newGroup(note func(string, ...any)) (*group, error) {
	if err := adoptOrphans(); err != nil {
		return nil, err
	}
	dog, err := startWatchdog()
	if err != nil {
		return nil, err
	}
	return &group{events: make(chan os.Signal, 16), note: note, watchdog: dog, terminal: openTerminal()}, nil
}

func (g *group) close() {
	g.watchdog.dismiss()
	g.terminal.close()
}

func (g *group) start(cmd *exec.Cmd) error {
	Notify(g.events, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2,
		syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGPIPE)
	// Taking the terminal back needs SIGTTOU ignored, which the command must not
	// inherit. So it is caught until the command has started.
	signal.Notify(g.events, syscall.SIGCHLD, syscall.SIGTTOU)
	defer signal.Ignore(syscall.SIGTTOU)

	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
	if g.terminal.unshared() {
		cmd.SysProcAttr.Foreground, cmd.SysProcAttr.Ctty = true, g.terminal.fd
	}
	gate, err := startLauncher(cmd)
	if err != nil {
		if cmd.SysProcAttr.Foreground {
			signal.Ignore(syscall.SIGTTOU)
			g.terminal.give(syscall.Getpgrp())
		}
		return err
	}
	g.id, g.status, g.needsTerminal, g.gate = cmd.Process.Pid, nil, false, gate
	_ = cmd.Process.Release() // poll reaps it
	return nil
}

// finish follows every start, once the group is empty.
func (g *group) finish() {
	signal.Stop(g.events)
	g.id = 0
	g.closeGate()
	_ = g.watchdog.guard(0, time.Time{}) // a dead one kills nobody
}

// allow lets the group run until limit, or without one if that is zero.
func (g *group) allow(limit time.Time) error {
	if g.needsTerminal && g.terminal.heldBy(syscall.Getpgrp()) {
		g.needsTerminal = false
		g.terminal.give(g.id)
		g.signal(syscall.SIGCONT)
	}
	if err := g.watchdog.guard(g.id, limit); err != nil {
		return err
	}
	if g.gate != nil {
		_, _ = g.gate.Write([]byte{1}) // poll tells of a launcher that has died
		g.closeGate()
	}
	return nil
}

func (g *group) closeGate() {
	if g.gate != nil {
		g.gate.Close()
		g.gate = nil
	}
}

// poll returns the command's status once it has one, and whether anything is
// left of the group. It reaps every child, as a zombie counts as a member.
func (g *group) poll() (status *Status, alive bool) {
	for {
		var ws syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &ws, syscall.WNOHANG|syscall.WUNTRACED, nil)
		switch {
		case pid <= 0:
			return g.status, g.status == nil || !errors.Is(syscall.Kill(-g.id, 0), syscall.ESRCH)
		case pid == g.id && ws.Stopped():
			g.stopped(ws.StopSignal())
		case pid == g.id:
			g.exited(ws)
		case pid == g.watchdog.pid && !ws.Stopped():
			g.watchdog.pid = 0
		}
	}
}

func (g *group) exited(ws syscall.WaitStatus) {
	g.status = &Status{Code: ws.ExitStatus()}
	if ws.Signaled() {
		g.status = &Status{Code: 128 + int(ws.Signal()), Interrupted: ws.Signal() == syscall.SIGINT}
	}
	if g.terminal.heldBy(g.id) {
		g.terminal.give(syscall.Getpgrp())
	}
}

func (g *group) stopped(by syscall.Signal) {
	switch by {
	case syscall.SIGTSTP:
		g.handle(by)
	case syscall.SIGTTIN, syscall.SIGTTOU:
		g.needsTerminal = true
		g.terminal.request()
	}
}

// handle acts on a signal that this process has received.
func (g *group) handle(sig os.Signal) {
	switch sig {
	case syscall.SIGCHLD, syscall.SIGPIPE, syscall.SIGTTOU:
	case syscall.SIGTSTP:
		g.note("not suspending: the session would expire meanwhile")
		g.signal(syscall.SIGCONT)
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP:
		g.signal(sig.(syscall.Signal))
		g.signal(syscall.SIGCONT) // a stopped process would not see it
	default:
		g.signal(sig.(syscall.Signal))
	}
}

func (g *group) terminate() { g.handle(syscall.SIGTERM) }

func (g *group) kill() { g.signal(syscall.SIGKILL) }

// signal fails only if nobody is left whom this user may signal.
func (g *group) signal(sig syscall.Signal) { _ = syscall.Kill(-g.id, sig) }
