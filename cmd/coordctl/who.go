package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

func (a *app) whoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "who PATH",
		Short: "Show who holds and who waits for a lock, semaphore or election",
		Example: `  coordctl who /locks/backup
  coordctl who /locks/backup --json`,
		Args:              takes(1, 1),
		ValidArgsFunction: a.completePath,
		RunE: onPath(func(cmd *cobra.Command, path string, _ []string) error {
			return a.once(cmd, func(ctx context.Context, c *coord.Client) error {
				found, err := lock.Contenders(ctx, c, path)
				if err != nil {
					return err
				}
				if len(found) == 0 && isTerminal(os.Stdout) {
					note("nobody holds or waits for %s", path)
				}
				contenders := make([]contender, len(found))
				for i, f := range found {
					contenders[i] = newContender(f)
				}
				return printTable(a, contenders, []string{"STATE", "TOKEN", "KIND", "HOST", "PID", "AGE", "LABEL"}, contender.row)
			})
		}),
	}
}

type contender struct {
	State   string    `json:"state"`
	Token   int64     `json:"token"`
	Kind    lock.Kind `json:"kind"`
	Permits int       `json:"permits,omitempty"`
	Limit   int       `json:"limit,omitempty"`
	Host    string    `json:"host,omitempty"`
	PID     int       `json:"pid,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	Label   string    `json:"label,omitempty"`
	Path    string    `json:"path"`
}

func newContender(c lock.Contender) contender {
	shown := contender{
		State: "waits", Token: c.Token, Kind: c.Kind, Limit: c.Limit,
		Host: c.Host, PID: c.PID, Since: c.Since, Label: c.Label, Path: c.Path,
	}
	if c.Holds {
		shown.State = "holds"
	}
	if c.Kind == lock.Counted {
		shown.Permits = c.Permits
	}
	return shown
}

func (c contender) row() []string {
	kind, pid := string(c.Kind), ""
	if c.Limit > 0 {
		kind = fmt.Sprintf("%d/%d", c.Permits, c.Limit)
	}
	if c.PID != 0 {
		pid = strconv.Itoa(c.PID)
	}
	return []string{c.State, strconv.FormatInt(c.Token, 10), kind, c.Host, pid, age(c.Since), c.Label}
}

// age is empty for an unknown time, and never negative for a clock that is ahead.
func age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return max(time.Since(since), 0).Round(time.Second).String()
}

func (a *app) evictCommand() *cobra.Command {
	var token int64
	cmd := &cobra.Command{
		Use:   "evict PATH --token N",
		Short: "Remove one holder of a lock, semaphore or election",
		Long: `Remove the contender that has the token, and never one that has taken its place.

The next waiter starts at once, perhaps before the evicted holder has stopped.`,
		Example: `  coordctl who /locks/backup
  coordctl evict /locks/backup --token 1042`,
		Args:              takes(1, 1),
		ValidArgsFunction: a.completePath,
		RunE: onPath(func(cmd *cobra.Command, path string, _ []string) error {
			if !cmd.Flags().Changed("token") {
				return advise(usagef("--token is required"), `"coordctl who" shows the tokens.`)
			}
			return a.once(cmd, func(ctx context.Context, c *coord.Client) error {
				err := lock.Evict(ctx, c, path, token)
				if errors.Is(err, coord.ErrNotFound) {
					return advise(err, `It may have left already. "coordctl who" shows the tokens.`)
				}
				return err
			})
		}),
	}
	cmd.Flags().Int64Var(&token, "token", 0, "the holder's token `N`, from \"coordctl who\"")
	return cmd
}
