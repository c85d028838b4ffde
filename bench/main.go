// Command bench times Quorate beside each backend's own client and Curator,
// interleaved in one run, and prints Markdown:
//
//	scripts/with-servers go run ./bench -svg chart.svg
//	scripts/with-servers go run ./bench -backends etcd -workloads hot -rounds 1
//	scripts/with-servers go run ./bench -wide
//
// README.md describes the workloads and how each peer is used.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"strings"
	"syscall"
)

func main() {
	log.SetFlags(0)
	p, err := parse(flag.CommandLine, os.Args[1:])
	if err != nil {
		log.Fatalln("bench:", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = p.run(ctx, os.Stdout)
	stop()
	if err != nil {
		log.Fatalln("bench:", err)
	}
}

// run goes on after a failure, so that one does not cost the other figures.
func (p *plan) run(ctx context.Context, out io.Writer) error {
	if p.profile != "" {
		file, err := os.Create(p.profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	fmt.Fprintf(out, "%s on %s/%s, %d CPUs. Cluster size %d, added round trip %v, rounds %d.\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), p.members, p.delay, p.rounds)
	var tables []table
	var errs []error
	for _, b := range p.backends {
		errs = append(errs, p.onSite(ctx, b, func(s *site) error {
			fmt.Fprintf(out, "\n### %s\n\n", s.title)
			if p.features != nil {
				return p.survey(ctx, s, out)
			}
			t, err := p.compare(ctx, s)
			t.write(out)
			tables = append(tables, t)
			return err
		}))
	}
	if p.chart != "" {
		errs = append(errs, writeChart(p.chart, tables))
	}
	return errors.Join(errs...)
}

func (p *plan) onSite(ctx context.Context, b backend, use func(*site) error) error {
	log.Printf("starting %s", b.name)
	s := &site{backend: b}
	err := s.start(ctx, p.members, p.delay)
	if err == nil {
		err = use(s)
	}
	if err = errors.Join(err, s.close()); err != nil {
		return fmt.Errorf("%s: %w", b.name, err)
	}
	return nil
}

func writeRow(out io.Writer, cells ...string) {
	fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
}

func writeHeader(out io.Writer, cells ...string) {
	writeRow(out, cells...)
	fmt.Fprintln(out, "|"+strings.Repeat("---|", len(cells)))
}
