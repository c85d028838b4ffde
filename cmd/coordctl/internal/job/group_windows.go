package job

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Init does nothing on Windows, where a job object takes the watchdog's place.
func Init() error { return nil }

// Interrupt does nothing on Windows.
func Interrupt() {}

// A group is a job object. Windows ends its processes when the last handle to it
// closes, as happens however this process dies.
type group struct {
	events chan os.Signal // there are none
	job    windows.Handle
	exit   chan Status
	status *Status // nil while the command runs
}

func newGroup(func(string, ...any)) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("create a job object: %w", err)
	}
	g := &group{job: job, exit: make(chan Status, 1)}
	limits := &windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{}
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits))); err != nil {
		g.close()
		return nil, fmt.Errorf("set up the job object: %w", err)
	}
	return g, nil
}

func (g *group) close() { _ = windows.CloseHandle(g.job) }

// start holds the command suspended until it is in the job, so that none of its
// children is born outside.
func (g *group) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := g.admit(uint32(cmd.Process.Pid)); err != nil {
		return errors.Join(err, cmd.Process.Kill())
	}
	g.status = nil
	go func() {
		_ = cmd.Wait() // the state has it all
		g.exit <- Status{Code: cmd.ProcessState.ExitCode()}
	}()
	return nil
}

func (g *group) admit(pid uint32) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, pid)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process)
	if err := windows.AssignProcessToJobObject(g.job, process); err != nil {
		return err
	}
	return resume(pid)
}

// resume starts the only thread of a process that was created suspended.
func resume(pid uint32) error {
	threads, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(threads)
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	err = windows.Thread32First(threads, &entry)
	for err == nil && entry.OwnerProcessID != pid {
		err = windows.Thread32Next(threads, &entry)
	}
	if err != nil {
		return err
	}
	thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(thread)
	_, err = windows.ResumeThread(thread)
	return err
}

// accounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type accounting struct {
	_               [4]int64
	_               [2]uint32
	activeProcesses uint32
	_               uint32
}

func (g *group) poll() (status *Status, alive bool) {
	select {
	case exit := <-g.exit:
		g.status = &exit
	default:
	}
	info := &accounting{}
	err := windows.QueryInformationJobObject(g.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(info)), uint32(unsafe.Sizeof(*info)), nil)
	return g.status, g.status == nil || err != nil || info.activeProcesses > 0
}

func (g *group) finish() {}

func (g *group) allow(time.Time) error { return nil }

// handle has nothing to pass on: the console tells the command itself.
func (g *group) handle(os.Signal) {}

// terminate cannot ask, as Windows has no TERM.
func (g *group) terminate() { g.kill() }

func (g *group) kill() { _ = windows.TerminateJobObject(g.job, 1) }
