// Coordctl reads, writes and watches nodes, and runs commands under locks, on
// ZooKeeper, etcd and Consul. Run "coordctl help", or see docs/coordctl.md.
package main

import (
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	_ "github.com/quorate-go/quorate/backends/all"
	"github.com/quorate-go/quorate/cmd/coordctl/internal/job"
)

func main() {
	err := job.Init()
	root := new(app).rootCommand()
	if err != nil {
		os.Exit(report(root, judge(err)))
	}
	root.SetArgs(shieldNegativeNumber(root, os.Args[1:]))
	os.Exit(report(root.ExecuteC()))
}

// An app holds the flags that every command takes.
type app struct {
	url     string
	json    bool
	verbose bool
	timeout duration
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "coordctl",
		Short: "Nodes, locks and elections on ZooKeeper, etcd and Consul",
		Long: "Nodes, locks and elections on ZooKeeper, etcd and Consul.\n\n" +
			"Name the server with --url or COORD_URL. The URL's path is put before every PATH.\n\n" + exitCodeHelp,
		Example: `  export COORD_URL=etcd://localhost/myapp     # or zk://, consul://
  coordctl doctor
  coordctl set /config/colour blue
  coordctl lock /locks/backup -- ./backup.sh`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	// COORD_URL is not the default here, because help would print its secrets.
	flags.StringVar(&a.url, "url", "", "the servers and namespace, as a `URL` (default $COORD_URL)")
	flags.BoolVar(&a.json, "json", false, "print JSON, one object a line")
	flags.BoolVar(&a.verbose, "verbose", false, "log what the client does to standard error")
	a.timeout = duration(10 * time.Second)
	flags.Var(&a.timeout, "timeout", "how long to wait for each answer from the server")

	addGroup(root, "Nodes:",
		a.getCommand(), a.setCommand(), a.createCommand(), a.rmCommand(), a.lsCommand(), a.treeCommand(), a.watchCommand())
	addGroup(root, "Recipes:",
		a.lockCommand(), a.electCommand(), a.whoCommand(), a.evictCommand(),
		a.counterCommand(), a.servicesCommand(), a.registerCommand())
	addGroup(root, "Operations:",
		a.doctorCommand(), a.copyCommand(), a.serveCommand())
	checkHelpTopics(root)
	return root
}

// checkHelpTopics makes an unknown topic an error like any other. Cobra would
// print it, secrets and all, and succeed.
func checkHelpTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		_, _, err := root.Find(topic)
		return err
	}
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		markFailures(cmd)
		root.AddCommand(cmd)
	}
}

// version is the module's: a tag, or for a clone the time and hash of its commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
