//go:build unix

package e2e

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/quorate-go/quorate/backends/all"
	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

const (
	roleVariable = "QUORATE_E2E_ROLE"
	lockPath     = "/locks/job"
	rivals       = 3
	turns        = 20
)

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		if err := contend(role, os.Args[1], os.Args[2]); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

// contend is a child process. A victim takes the lock and keeps it; a rival takes turns.
func contend(role, url, ledger string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	c, err := coord.Open(ctx, url)
	if err != nil {
		return err
	}
	defer c.Close()
	for range turns {
		err := lock.NewMutex(c, lockPath).Do(ctx, func(ctx context.Context, h *lock.Hold) error {
			// The kernel is the witness: it refuses the file to a second process,
			// and takes it from a dead one.
			file, err := os.OpenFile(ledger, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
			if err != nil {
				return err
			}
			defer file.Close()
			if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
				return fmt.Errorf("two processes hold the lock: %w", err)
			}
			if _, err := fmt.Fprintln(file, h.Token()); err != nil {
				return err
			}
			if role == "victim" {
				fmt.Println("holding")
				<-ctx.Done()
			}
			// A round trip keeps the hold open long enough for an overlap to show.
			_, err = c.Commit(ctx, h.Guard())
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func TestProcessesNeverOverlapWhenTheHolderIsKilled(t *testing.T) {
	if testing.Short() {
		t.Skip("needs real servers")
	}
	for _, kind := range []servers.Kind{servers.ZooKeeper, servers.Etcd, servers.Consul} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			killTheHolder(t, servers.Run(t, kind).URL()+"/"+rand.Text())
		})
	}
}

func killTheHolder(t *testing.T, url string) {
	ledger := filepath.Join(t.TempDir(), "tokens")
	victim, output := start(t, "victim", url+"?ttl=4s", ledger)
	if !output.Scan() {
		t.Fatal("the victim never held the lock")
	}
	var others []*exec.Cmd
	for range rivals {
		rival, _ := start(t, "rival", url, ledger)
		others = append(others, rival)
	}
	awaitContenders(t, url, 1+rivals)
	if err := victim.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	for _, rival := range others {
		if err := rival.Wait(); err != nil {
			t.Errorf("a rival failed: %v", err)
		}
	}

	text, err := os.ReadFile(ledger)
	tokens := strings.Fields(string(text))
	if err != nil || len(tokens) != 1+rivals*turns {
		t.Fatalf("the lock was held %d times, want %d (%v)", len(tokens), 1+rivals*turns, err)
	}
	var last int64
	for _, field := range tokens {
		token, err := strconv.ParseInt(field, 10, 64)
		if err != nil || token <= last {
			t.Fatalf("the tokens do not rise: %v", tokens)
		}
		last = token
	}
}

func start(t *testing.T, role string, args ...string) (*exec.Cmd, *bufio.Scanner) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd, bufio.NewScanner(stdout)
}

func awaitContenders(t *testing.T, url string, want int) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c, err := coord.Open(ctx, url)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	for _, err := range c.Watch(ctx, lockPath, coord.Names) {
		contenders, _ := lock.Contenders(ctx, c, lockPath)
		if err != nil {
			t.Fatalf("waiting for %d contenders: %v", want, err)
		}
		if len(contenders) == want {
			return
		}
	}
}
