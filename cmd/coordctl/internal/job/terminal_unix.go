//go:build unix

package job

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// A terminal is the controlling terminal, which one process group at a time may
// read. Without one, fd is -1 and no group holds it.
type terminal struct{ fd int }

func openTerminal() terminal {
	fd, _ := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	return terminal{fd}
}

func (t terminal) close() { _ = unix.Close(t.fd) }

func (t terminal) heldBy(group int) bool {
	holder, err := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP)
	return err == nil && holder == group
}

// unshared reports whether the command can have the terminal from the start.
// In a script or a pipeline, others need it and Ctrl-C too, so there the command
// gets it only when it tries to use it.
func (t terminal) unshared() bool {
	return t.heldBy(os.Getpid()) && term.IsTerminal(syscall.Stdin) && term.IsTerminal(syscall.Stdout)
}

// give fails only if the terminal or the group is gone.
func (t terminal) give(group int) { _ = unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, group) }

// request stops a background job until it is brought to the foreground, as the
// kernel would if the command were part of it.
func (t terminal) request() {
	if t.fd >= 0 && !t.heldBy(syscall.Getpgrp()) {
		_ = syscall.Kill(0, syscall.SIGTTIN)
	}
}

// Interrupt ends this process by SIGINT if it is in a terminal's foreground. A
// shell abandons its loop or script after Ctrl-C only if the command died so.
func Interrupt() {
	t := openTerminal()
	defer t.close()
	if t.heldBy(syscall.Getpgrp()) {
		signal.Reset(syscall.SIGINT)
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		time.Sleep(time.Second) // another thread may get it
	}
}
