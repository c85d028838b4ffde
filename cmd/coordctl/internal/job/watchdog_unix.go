//go:build unix

package job

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// watchdogName is the watchdog's whole command line. It leaves out the program's
// name, so that killing the program by name spares it.
const watchdogName = "quorate-watchdog"

// A watchdog is a second copy of this program that reads orders from a pipe. It
// kills the group when the pipe closes, because we have died, or when the limit
// passes, because we are frozen.
type watchdog struct {
	pid    int // zero once reaped
	orders *os.File
	group  int
	limit  time.Time
}

// An order replaces the one before it.
type order struct {
	Group int64 // zero for none
	Limit int64 // on the system's monotonic clock; zero for none
}

func startWatchdog() (*watchdog, error) {
	self, err := executable()
	if err != nil {
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	defer r.Close()
	// A session of its own keeps it clear of signals to our process group.
	cmd := &exec.Cmd{Path: self, Args: []string{watchdogName}, Stdin: r, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if err := cmd.Start(); err != nil {
		w.Close()
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	dog := &watchdog{pid: cmd.Process.Pid, orders: w}
	return dog, cmd.Process.Release()
}

// guard sends an order, unless it is the standing one.
func (w *watchdog) guard(group int, limit time.Time) error {
	if w.pid != 0 && group == w.group && limit.Equal(w.limit) {
		return nil
	}
	w.group, w.limit = group, limit
	o := order{Group: int64(group)}
	if !limit.IsZero() {
		now := monotonic() // read first, so that a pause here shortens the limit
		o.Limit = now + int64(time.Until(limit))
	}
	if err := binary.Write(w.orders, binary.NativeEndian, o); err != nil {
		return fmt.Errorf("stopped the command, as its watchdog has died: %w", err)
	}
	return nil
}

func (w *watchdog) dismiss() {
	if w.pid != 0 {
		_ = syscall.Kill(w.pid, syscall.SIGKILL)
		_, _ = syscall.Wait4(w.pid, nil, 0, nil)
	}
	w.orders.Close()
}

// Init plays the part of a watchdog or launcher, if this process was started as
// one. It then returns only with an error, which matches [ErrStart].
func Init() error {
	switch args := os.Args; {
	case args[0] == launcherName && len(args) > 3:
		return launch(args[1], args[2], args[3:])
	case args[0] == watchdogName:
		// A service manager sends these to every process of the service.
		signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
		keepWatch(readOrders(os.Stdin))
		os.Exit(0)
	}
	return nil
}

func readOrders(r io.Reader) <-chan order {
	orders := make(chan order)
	go func() {
		defer close(orders)
		for o := (order{}); binary.Read(r, binary.NativeEndian, &o) == nil; {
			orders <- o
		}
	}()
	return orders
}

func keepWatch(orders <-chan order) {
	var standing order
	strike := func() {
		if standing.Group > 0 {
			_ = syscall.Kill(-int(standing.Group), syscall.SIGKILL)
		}
		standing = order{}
	}
	defer strike()
	for {
		var overdue <-chan time.Time
		if standing.Limit != 0 {
			overdue = time.After(time.Duration(standing.Limit - monotonic()))
		}
		select {
		case next, open := <-orders:
			if !open {
				return
			}
			standing = next
		case <-overdue:
			strike()
		}
	}
}

// monotonic reads a clock that, unlike package time's, two processes share.
func monotonic() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // fails only for an unknown clock
	return now.Nano()
}
