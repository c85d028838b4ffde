package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
)

func (a *app) setCommand() *cobra.Command {
	var only condition
	cmd := &cobra.Command{
		Use:   "set PATH VALUE",
		Short: "Create a node or replace its value",
		Long:  `Create a node or replace its value. A VALUE of "-" reads standard input, byte for byte.`,
		Example: `  coordctl set /config/colour blue
  coordctl set /config/app - < app.json
  coordctl set /config/colour red --if-version 42`,
		Args:              takes(2, 2),
		ValidArgsFunction: a.completePath,
		RunE: onPath(func(cmd *cobra.Command, path string, rest []string) error {
			value, err := readValue(rest)
			if err != nil {
				return err
			}
			return a.once(cmd, func(ctx context.Context, c *coord.Client) error {
				if only.version != nil {
					return a.printWritten(c.Set(ctx, path, value, *only.version))
				}
				return a.printWritten(c.Put(ctx, path, value))
			})
		}),
	}
	cmd.Flags().Var(&only, "if-version", `write only if the node has this version, from "get --json"`)
	return cmd
}

func (a *app) createCommand() *cobra.Command {
	var sequential bool
	cmd := &cobra.Command{
		Use:   "create PATH [VALUE]",
		Short: "Create a node, unless it exists",
		Long:  `Create a node, unless it exists. A VALUE of "-" reads standard input, byte for byte.`,
		Example: `  coordctl create /config/colour blue
  coordctl create --sequential /jobs/job- 'resize 17'`,
		Args:              takes(1, 2),
		ValidArgsFunction: a.completePath,
		RunE: onPath(func(cmd *cobra.Command, path string, rest []string) error {
			value, err := readValue(rest)
			if err != nil {
				return err
			}
			return a.once(cmd, func(ctx context.Context, c *coord.Client) error {
				if !sequential {
					return a.printWritten(c.Create(ctx, path, value))
				}
				if strings.HasSuffix(cmd.Flags().Arg(0), "/") { // a child, and not a sibling
					path = coord.Join(path, "*-")
				}
				result, err := c.Create(ctx, path, value, coord.Sequential)
				if err == nil && !a.json {
					_, err = fmt.Println(escape(result.Path))
				}
				return a.printWritten(result, err)
			})
		}),
	}
	cmd.Flags().BoolVar(&sequential, "sequential", false, "add a unique suffix to the name, and print the path")
	return cmd
}

// readValue returns the optional VALUE argument, or standard input for "-".
func readValue(args []string) ([]byte, error) {
	switch {
	case len(args) == 0:
		return nil, nil
	case args[0] != "-":
		return []byte(args[0]), nil
	}
	value, err := io.ReadAll(io.LimitReader(os.Stdin, driver.MaxBytes+1))
	if len(value) > driver.MaxBytes {
		err = fmt.Errorf("standard input: %w: the limit is %d KiB", coord.ErrTooLarge, driver.MaxBytes>>10)
	}
	return value, err
}

func (a *app) printWritten(result coord.Result, err error) error {
	if err != nil || !a.json {
		return err
	}
	return printJSON(record{Path: result.Path, Version: result.Version})
}

func (a *app) rmCommand() *cobra.Command {
	var recursive, force bool
	var only condition
	cmd := &cobra.Command{
		Use:   "rm PATH",
		Short: "Remove a node, or with -r a subtree",
		Long: `Remove a node, or with -r a subtree.

With -r, a PATH that ends in a slash is refused: that is what "/users/$name" becomes
when the variable is empty.`,
		Example: `  coordctl rm /config/colour
  coordctl rm -r /config`,
		Args:              takes(1, 1),
		ValidArgsFunction: a.completePath,
		PreRunE: func(_ *cobra.Command, args []string) error {
			if recursive && strings.HasSuffix(args[0], "/") {
				return advise(usagef("rm -r refuses %q: it ends in a slash, as if a shell variable were empty", args[0]),
					"Leave the slash out. To remove a whole namespace, take it off the URL and give it as PATH.")
			}
			return nil
		},
		RunE: onPath(func(cmd *cobra.Command, path string, _ []string) error {
			return a.once(cmd, func(ctx context.Context, c *coord.Client) error {
				err := remove(ctx, c, path, recursive, only)
				if force && errors.Is(err, coord.ErrNotFound) {
					return nil
				}
				return err
			})
		}),
	}
	cmd.Flags().BoolVarP(&recursive, "recursive", "r", false, "also remove everything beneath it, held locks included")
	cmd.Flags().BoolVarP(&force, "force", "f", false, "succeed if nothing is there")
	cmd.Flags().Var(&only, "if-version", `remove only if the node has this version, from "get --json"`)
	cmd.MarkFlagsMutuallyExclusive("recursive", "if-version")
	return cmd
}

func remove(ctx context.Context, c *coord.Client, path string, recursive bool, only condition) error {
	if recursive {
		if _, err := c.Get(ctx, path); err != nil {
			return err
		}
		err := c.DeleteAll(ctx, path)
		if errors.Is(err, coord.ErrNotEmpty) {
			return advise(err, "It has keys that are not valid paths, or new ones keep coming. Remove those with the server's own tool.")
		}
		return err
	}
	version := coord.AnyVersion
	if only.version != nil {
		version = *only.version
	}
	err := c.Delete(ctx, path, version)
	if errors.Is(err, coord.ErrNotFound) { // to a write, a directory is absent
		if names, _ := c.Children(ctx, path); len(names) > 0 {
			return &coord.Error{Op: "delete", Path: path, Err: coord.ErrNotEmpty}
		}
	}
	return err
}
