//go:build unix

package job

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// launcherName starts a launcher's command line. The number of its gate, the
// command's path and the command's arguments follow.
const launcherName = "quorate-launcher"

// startLauncher starts a copy of this program that becomes cmd once a byte is
// written to gate, and exits if that closes first. So the watchdog can be told
// of the group before the command runs.
func startLauncher(cmd *exec.Cmd) (gate *os.File, err error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	// Not ExtraFiles, which would replace a descriptor 3 that the command is to inherit.
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	defer syscall.Close(ends[0])
	syscall.CloseOnExec(ends[1])
	gate = os.NewFile(uintptr(ends[1]), "gate")

	cmd.Path, cmd.Args = self, append([]string{launcherName, strconv.Itoa(ends[0]), cmd.Path}, cmd.Args...)
	if err := cmd.Start(); err != nil {
		gate.Close()
		return nil, err
	}
	return gate, nil
}

// launch returns only if the command cannot be run.
func launch(gateNumber, path string, argv []string) error {
	fd, err := strconv.Atoi(gateNumber)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrStart, err)
	}
	gate := os.NewFile(uintptr(fd), "gate")
	if _, err := gate.Read(make([]byte, 1)); err != nil {
		return fmt.Errorf("%w: its supervisor has gone", ErrStart)
	}
	gate.Close()
	return fmt.Errorf("%w: %s: %w", ErrStart, path, syscall.Exec(path, argv, os.Environ()))
}
