package main

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quorate-go/quorate/coord"
)

func (a *app) getCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "get PATH",
		Short: "Print a node's value",
		Long:  "Print a node's value: the exact bytes, or on a terminal with control characters escaped.",
		Example: `  coordctl get /config/colour
  coordctl get /config/colour --json     # with its version`,
		Args:              takes(1, 1),
		ValidArgsFunction: a.completePath,
		RunE: onPath(func(cmd *cobra.Command, path string, _ []string) error {
			return a.once(cmd, func(ctx context.Context, c *coord.Client) error {
				n, err := c.Get(ctx, path)
				if err != nil {
					return err
				}
				return a.printValue(n)
			})
		}),
	}
}

func (a *app) printValue(n coord.Node) (err error) {
	switch {
	case a.json:
		err = printJSON(newRecord(n))
	case !isTerminal(os.Stdout):
		_, err = os.Stdout.Write(n.Data)
	case n.Dir:
		note(`%s is a directory and has no value; "coordctl ls" lists it`, n.Path)
	default:
		_, err = fmt.Println(strings.TrimSuffix(escapeText(string(n.Data)), "\n"))
	}
	return err
}

func (a *app) lsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ls [PATH]",
		Short: "List a node's children",
		Example: `  coordctl ls /config
  coordctl ls /config --json     # with their values`,
		Args:              takes(0, 1),
		ValidArgsFunction: a.completePath,
		RunE: onPath(func(cmd *cobra.Command, path string, _ []string) error {
			return a.once(cmd, func(ctx context.Context, c *coord.Client) error {
				scope := coord.Names
				if a.json {
					scope = coord.Children
				}
				nodes, err := listExisting(ctx, c, path, scope)
				switch {
				case err != nil:
					return err
				case a.json:
					return printRecords(nodes)
				}
				return printLines(a, nodes, func(n coord.Node) string { return escape(n.Name()) })
			})
		}),
	}
}

func (a *app) treeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "tree [PATH]",
		Short: "Show a subtree with its values",
		Example: `  coordctl tree
  coordctl tree /config --json`,
		Args:              takes(0, 1),
		ValidArgsFunction: a.completePath,
		RunE: onPath(func(cmd *cobra.Command, path string, _ []string) error {
			return a.once(cmd, func(ctx context.Context, c *coord.Client) error {
				nodes, err := listExisting(ctx, c, path, coord.Subtree)
				switch {
				case err != nil:
					return err
				case a.json:
					return printRecords(nodes)
				}
				_, err = fmt.Print(drawTree(path, nodes))
				return err
			})
		}),
	}
}

// listExisting is List, except that a mistyped path is an error.
func listExisting(ctx context.Context, c *coord.Client, path string, scope coord.Scope) ([]coord.Node, error) {
	nodes, err := c.List(ctx, path, scope)
	if err == nil && len(nodes) == 0 && path != "/" {
		_, err = c.Get(ctx, path)
	}
	return nodes, err
}

func drawTree(root string, nodes []coord.Node) string {
	top := coord.Node{Dir: true}
	children := map[string][]coord.Node{}
	for _, n := range nodes {
		if n.Path == root {
			top = n
		} else {
			children[path.Dir(n.Path)] = append(children[path.Dir(n.Path)], n)
		}
	}
	var out strings.Builder
	var draw func(parent, indent string)
	draw = func(parent, indent string) {
		for i, n := range children[parent] {
			branch, below := "├── ", "│   "
			if i == len(children[parent])-1 {
				branch, below = "└── ", "    "
			}
			fmt.Fprintln(&out, indent+branch+describe(n.Name(), n))
			draw(n.Path, indent+below)
		}
	}
	fmt.Fprintln(&out, describe(root, top))
	draw(root, "")
	return out.String()
}

// describe gives a node's line in a tree, with a long value cut short.
func describe(name string, n coord.Node) string {
	const longest = 100
	line := escape(name)
	if n.Ephemeral {
		line += " (ephemeral)"
	}
	if n.Dir {
		return line
	}
	shown := fmt.Sprintf("%.*s", longest, n.Data)
	if len(shown) < len(n.Data) {
		return fmt.Sprintf("%s = %s... (%d bytes)", line, escape(shown), len(n.Data))
	}
	return line + " = " + escape(shown)
}
