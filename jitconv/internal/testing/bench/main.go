// Command bench times jitconv beside its peers on generated workloads, and
// prints the ratios and the peak memory. "make bench" runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
)

// A bench is a directory in which workloads are made and timed.
type bench struct {
	ctx            context.Context
	dir            string
	jitconv, churn string
	// released is the last release's command, which is a second peer wherever a row runs jitconv.
	released string
	runs     int
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() error {
	jitconv := flag.String("jitconv", "bin/jitconv", "the `program` to time")
	released := flag.String("released", "bin/released/jitconv", "the last release's `program`")
	churn := flag.String("churn", "fixtures/workloads/churn.js", "the Node `workload`")
	only := flag.String("only", "", "run only the groups that match `pattern`")
	keep := flag.String("keep", "", "make the workloads in `dir`, and leave them there for profiling")
	runs := flag.Int("runs", 7, "take the median of `n` runs")
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	b := bench{ctx: ctx, jitconv: *jitconv, released: *released, churn: *churn, runs: max(*runs, 1)}
	for _, path := range []*string{&b.jitconv, &b.released, &b.churn} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	fmt.Printf(rowFormat, "WORK", "TIME", "PEER", "ITS TIME", "RATIO", "CPU RATIO", "TO RELEASE", "RESIDENT", "HEAP")
	for _, g := range groups() {
		if wanted.MatchString(g.name) {
			if err := b.runGroup(g, *keep); err != nil {
				return fmt.Errorf("%s: %w", g.name, err)
			}
		}
	}
	return nil
}

func (b bench) runGroup(g group, keep string) (err error) {
	if keep == "" {
		if b.dir, err = os.MkdirTemp("", "jitconv-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	} else if b.dir, err = filepath.Abs(filepath.Join(keep, g.name)); err != nil {
		return err
	}
	if err := os.MkdirAll(b.dir, 0o777); err != nil {
		return err
	}
	rows, err := g.prepare(b)
	for i := 0; err == nil && i < len(rows); i++ {
		err = b.compare(rows[i])
	}
	return err
}
