package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/quorate-go/quorate/coord"
)

func (a *app) watchCommand() *cobra.Command {
	var recursive bool
	cmd := &cobra.Command{
		Use:   "watch PATH",
		Short: "Print a node, or with -r a subtree, and then each change",
		Long: `Print a line for each node and then for each change, until interrupted: "added",
"updated" or "removed", the path, and the value, with tabs between them.

PATH need not exist. The watch outlasts outages. Changes in quick succession may be merged.`,
		Example: `  coordctl watch /config/colour
  coordctl watch -r /config --json`,
		Args:              takes(1, 1),
		ValidArgsFunction: a.completePath,
		RunE: onPath(func(cmd *cobra.Command, path string, _ []string) error {
			scope := coord.Self
			if recursive {
				scope = coord.Subtree
			}
			return a.lasting(cmd, func(ctx context.Context, c *coord.Client) error {
				for update, err := range c.Watch(ctx, path, scope) {
					if err == nil {
						err = printLines(a, events(update), event.String)
					}
					if err != nil {
						return err
					}
				}
				return nil
			})
		}),
	}
	cmd.Flags().BoolVarP(&recursive, "recursive", "r", false, "also watch everything beneath it")
	return cmd
}

type event struct {
	Event string `json:"event"`
	record
}

func (e event) String() string {
	line := e.Event + "\t" + escape(e.Path)
	switch {
	case e.Value != nil:
		return line + "\t" + escape(*e.Value)
	case e.Binary != nil:
		return line + "\t" + escape(string(e.Binary))
	}
	return line
}

// events leaves out directories, which come and go at the server's whim.
func events(update coord.Update) (list []event) {
	written := func(n *coord.Node) bool { return n != nil && !n.Dir }
	for _, change := range update.Changes {
		switch was, is := written(change.Old), written(change.New); {
		case was && is:
			list = append(list, event{"updated", newRecord(*change.New)})
		case is:
			list = append(list, event{"added", newRecord(*change.New)})
		case was:
			list = append(list, event{"removed", record{Path: change.Path()}})
		}
	}
	return list
}
