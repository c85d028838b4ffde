package main

import (
	"context"
	"encoding/json"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/quorate-go/quorate/cmd/coordctl/internal/job"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/discovery"
)

type (
	registry = discovery.Registry[json.RawMessage]
	instance = discovery.Instance[json.RawMessage]
)

// A registryPath is the flag --path.
type registryPath string

func addRegistryFlag(cmd *cobra.Command, path *registryPath) {
	*path = "/services"
	cmd.Flags().Var(path, "path", "where the registry is")
}

func (p *registryPath) Set(typed string) error {
	path, err := parsePath(typed)
	*p = registryPath(path)
	return err
}

func (p *registryPath) String() string { return string(*p) }

func (*registryPath) Type() string { return "PATH" }

func (p *registryPath) open(c *coord.Client) *registry {
	return discovery.New[json.RawMessage](c, string(*p))
}

func (a *app) servicesCommand() *cobra.Command {
	var path registryPath
	cmd := &cobra.Command{
		Use:   "services [NAME]",
		Short: "List the registered instances of all services, or of one",
		Example: `  coordctl services
  coordctl services web --json`,
		Args:              takes(0, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.once(cmd, func(ctx context.Context, c *coord.Client) error {
				instances, err := listInstances(ctx, path.open(c), names)
				if err != nil {
					return err
				}
				return printTable(a, instances, []string{"SERVICE", "ADDRESS", "ID", "STATE", "AGE"}, instanceRow)
			})
		},
	}
	addRegistryFlag(cmd, &path)
	return cmd
}

func listInstances(ctx context.Context, r *registry, names []string) (all []instance, err error) {
	if len(names) == 0 {
		if names, err = r.Services(ctx); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		instances, err := r.Instances(ctx, name)
		if err != nil {
			return nil, err
		}
		all = append(all, instances...)
	}
	return all, nil
}

func instanceRow(i instance) []string {
	state := "enabled"
	if i.Disabled {
		state = "disabled"
	}
	return []string{i.Name, i.HostPort(), i.ID, state, age(i.Registered)}
}

func (a *app) registerCommand() *cobra.Command {
	var path registryPath
	var id, payload string
	cmd := &cobra.Command{
		Use:   "register NAME HOST:PORT [flags] -- COMMAND...",
		Short: "Register an instance of a service while a command runs",
		Long: `Register an instance of a service, and run COMMAND as "coordctl lock" does.

The instance goes when COMMAND ends, or as soon as coordctl gets INT or TERM. An outage
does not stop COMMAND, and the instance comes back afterwards.`,
		Example: `  coordctl register web 10.0.0.7:8080 -- ./web --port 8080
  coordctl register web 10.0.0.7:8080 --payload '{"zone":"a"}' -- ./web`,
		Args: takesCommand(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			inst, err := parseInstance(args[0], args[1], id, payload)
			if err != nil {
				return err
			}
			return withRunner(args[2:], func(runner *job.Runner) error {
				return a.lasting(cmd, func(ctx context.Context, c *coord.Client) error {
					registration, err := path.open(c).Register(ctx, inst)
					if err != nil {
						return err
					}
					defer registration.Close()
					// Callers should turn elsewhere while the command drains.
					defer context.AfterFunc(ctx, func() { registration.Close() })()
					return outcome(runner.Run(nil))
				})
			})
		},
	}
	addRegistryFlag(cmd, &path)
	cmd.Flags().StringVar(&id, "id", "", "the instance's `ID` (default random)")
	cmd.Flags().StringVar(&payload, "payload", "", "`JSON` to store with the instance")
	return cmd
}

func parseInstance(name, address, id, payload string) (instance, error) {
	host, portText, _ := net.SplitHostPort(address) // a failure leaves both empty
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 || host == "" || net.ParseIP(host).IsUnspecified() {
		return instance{}, usagef("the address must be a host and a port that callers can reach, as in 10.0.0.7:8080, and not %q", address)
	}
	inst := instance{Name: name, ID: id, Address: host, Port: int(port)}
	if payload != "" {
		if err := json.Unmarshal([]byte(payload), &inst.Payload); err != nil {
			return instance{}, usagef("--payload is not JSON: %w", err)
		}
	}
	return inst, nil
}
