//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// A shell is an interactive bash on a terminal.
type shell struct {
	t      *testing.T
	tty    *os.File
	unread string
}

func newShell(t *testing.T) *shell {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "--norc", "--noediting", "-i", "-b")
	cmd.Env = append(os.Environ(), "COORD_URL=mem://test?ttl=1m", "PS1=prompt> ", "HISTFILE=", "LC_ALL=C",
		`ASK=echo asking; read line; echo "got $line"`, "WORK=echo working; exec sleep 100")
	tty, err := pty.Start(cmd)
	check(t, err)
	giveUp := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		giveUp.Stop()
		tty.Close()
		_ = cmd.Wait() // it is killed
	})
	s := &shell{t: t, tty: tty}
	s.send("", "prompt>")
	return s
}

// send types keys, and reads up to each of the texts in turn.
func (s *shell) send(keys string, texts ...string) {
	s.t.Helper()
	fmt.Fprint(s.tty, keys)
	buffer := make([]byte, 4096)
	for _, text := range texts {
		for !strings.Contains(s.unread, text) {
			n, err := s.tty.Read(buffer)
			if s.unread += string(buffer[:n]); err != nil {
				s.t.Fatalf("read %q, %v; want %q", s.unread, err, text)
			}
		}
		_, s.unread, _ = strings.Cut(s.unread, text)
	}
}

const ctrlC, ctrlZ = "\x03", "\x1a"

func TestTerminal(t *testing.T) {
	t.Parallel()
	for name, line := range map[string]string{
		"alone":         `coordctl lock /l -- sh -c "$%s"`,
		"in a pipeline": `set -o pipefail; coordctl lock /l -- sh -c "$%s" | cat`,
		"in a script":   `bash -c 'coordctl lock /l -- sh -c "$%s"; exit $?'`,
		"nested":        `coordctl lock /a -- coordctl lock /b -- sh -c "$%s"`,
		"nested script": `bash -c 'coordctl lock /a -- coordctl lock /b -- sh -c "$%s"; exit $?'`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			s.send(fmt.Sprintf(line, "ASK")+"\n", "asking")
			s.send("hello\n", "got hello", "prompt>")
			s.send(fmt.Sprintf(line, "WORK")+"\n", "working")
			s.send(ctrlC, "prompt>")
			s.send("echo status $?\n", "status 130")
		})
	}
}

func TestTerminalReturnsToTheScript(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.send(`bash -c 'coordctl lock /l -- sh -c "$ASK"; eval "$ASK"'`+"\n", "asking")
	s.send("one\n", "got one", "asking")
	s.send("two\n", "got two")
}

func TestCtrlCEndsALoop(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.send(`bash -c 'while :; do coordctl lock /l -- sh -c "$WORK"; done'`+"\n", "working")
	s.send(ctrlC, "prompt>")
}

func TestCtrlZIsRefused(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.send(`coordctl lock /l -- sh -c "$ASK"`+"\n", "asking")
	s.send(ctrlZ, "not suspending")
	s.send("hello\n", "got hello", "prompt>")
}

func TestBackgroundJobWaitsForTheTerminal(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.send(`coordctl lock /l -- sh -c "$ASK" &`+"\n", "asking", "Stopped")
	s.send("fg\nhello\n", "got hello")
}

func TestEscapeText(t *testing.T) {
	t.Parallel()
	got := escapeText("caf\u00e9 \"a\"\tb\n\x1b[2J\r\xff\u009b\u202e")
	if want := "caf\u00e9 \"a\"\tb\n" + `\x1b[2J\r\xff\u009b\u202e`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
