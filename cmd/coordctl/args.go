package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
)

// takes accepts from least to most arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments; usage: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("too many arguments; usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// takesCommand accepts n arguments, "--" and a command. Without the dashes, the
// command's flags could be taken for ours.
func takesCommand(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if cmd.ArgsLenAtDash() < 0 || cmd.ArgsLenAtDash() == len(args) {
			return fmt.Errorf(`give a command after "--"; usage: %s`, cmd.UseLine())
		}
		return takes(n, n)(cmd, args[:cmd.ArgsLenAtDash()])
	}
}

// onPath adapts a command whose first argument is a path, or "/" if it has none.
func onPath(run func(cmd *cobra.Command, path string, rest []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return run(cmd, "/", nil)
		}
		path, err := parsePath(args[0])
		if err != nil {
			return err
		}
		return run(cmd, path, args[1:])
	}
}

// parsePath supplies the leading slash and drops one at the end.
func parsePath(typed string) (string, error) {
	switch {
	case typed == "":
		return "", usagef("the path is empty")
	case strings.Contains(typed, "://"):
		return "", usagef("a URL goes in --url or COORD_URL, and not in place of a path")
	}
	path := "/" + strings.TrimPrefix(typed, "/")
	if !strings.HasSuffix(path, "//") && path != "/" {
		path = strings.TrimSuffix(path, "/")
	}
	if err := driver.CheckPath(path); err != nil {
		return "", fmt.Errorf("%q: %w", typed, err)
	}
	return path, nil
}

var negativeNumber = regexp.MustCompile(`^-[0-9]`)

// shieldNegativeNumber keeps the -1 of "counter add /stock -1" from being read as
// a flag. It moves only a number that follows a path, so no arguments change places.
func shieldNegativeNumber(root *cobra.Command, args []string) []string {
	i := slices.IndexFunc(args, negativeNumber.MatchString)
	if i < 0 || slices.Contains(args, "--") {
		return args
	}
	cmd, before, err := root.Find(args[:i])
	if err != nil || cmd.ParseFlags(before) != nil || cmd.Flags().NArg() != 1 {
		return args
	}
	return slices.Concat(args[:i], args[i+1:], []string{"--", args[i]})
}

// A duration is a flag that also takes plain seconds, as flock's -w does.
type duration time.Duration

func (d *duration) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return errors.New("it must be a time such as 500ms, 30s or 5m")
	}
	*d = duration(parsed)
	return nil
}

func (d *duration) String() string {
	if *d == 0 {
		return "0" // help then shows no default
	}
	return time.Duration(*d).String()
}

func (*duration) Type() string { return "duration" }

// A condition is the flag --if-version. Unset, it matches any version.
type condition struct{ version *coord.Version }

func (c *condition) Set(text string) error {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return errors.New(`it must be a version from "coordctl get --json"`)
	}
	c.version = new(coord.Version(n))
	return nil
}

func (*condition) String() string { return "" }

func (*condition) Type() string { return "version" }

// plainName matches what means nothing to a shell. Bash inserts the start that
// several offers share without quoting it.
var plainName = regexp.MustCompile(`^[\pL\pM\pN_.,:@%+=-]+$`)

// completePath offers the server's nodes for a command's first argument.
func (a *app) completePath(cmd *cobra.Command, args []string, typed string) (paths []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(cmd.Context(), patience)
	defer cancel()
	cmd.SetContext(ctx)

	dir := typed[:strings.LastIndex(typed, "/")+1]
	if typed == "" {
		dir = "/"
	}
	// A failure leaves nothing to offer, and a prompt is no place for its message.
	_ = a.once(cmd, func(ctx context.Context, c *coord.Client) error {
		names, err := c.Children(ctx, "/"+strings.Trim(dir, "/"))
		for _, name := range names {
			if strings.HasPrefix(dir+name, typed) && plainName.MatchString(name) {
				paths = append(paths, dir+name)
			}
		}
		return err
	})
	return paths, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
