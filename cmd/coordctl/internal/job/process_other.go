//go:build unix && !linux

package job

import (
	"os"
	"syscall"
)

func executable() (string, error) { return os.Executable() }

func adoptOrphans() error { return nil }

func dieWithParent(*syscall.SysProcAttr) {}
