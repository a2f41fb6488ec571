package jitconv_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jitconv/jitconv/jitconv"
)

// A later entry cuts an earlier one in two.
func ExampleConvert() {
	in := jitconv.Input{Reader: strings.NewReader("1000 30 outer\n1010 10 inner\n")}
	options := jitconv.ConvertOptions{Format: jitconv.FormatPerfMap}
	conversion, err := jitconv.Convert(context.Background(), in, jitconv.Output{Writer: os.Stdout}, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(conversion.Stats.OverwrittenBytes, "bytes were overwritten")
	// Output:
	// 1000 10 outer#0
	// 1010 10 inner
	// 1020 10 outer#1
	// 16 bytes were overwritten
}

func ExampleTable_Lookup() {
	ctx := context.Background()
	dump, err := jitconv.Open(ctx, jitconv.Input{Reader: strings.NewReader("7f001000 40 parse\n7f001040 80 render\n")})
	if err != nil {
		log.Fatal(err)
	}
	defer dump.Close()
	table, err := dump.Resolve(ctx, jitconv.TableOptions{})
	if err != nil {
		log.Fatal(err)
	}
	location, err := table.Lookup(0x7f001048)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s+%d\n", location.Symbol.Name, location.Offset)
	// Output: render+8
}

// PostgreSQL puts the code of each query where that of the last one was.
func ExampleDump_At() {
	dump, err := jitconv.Open(context.Background(), jitconv.Input{Path: "../fixtures/postgres/jit-18057.dump"})
	if err != nil {
		log.Fatal(err)
	}
	defer dump.Close()
	for _, elapsed := range []time.Duration{100 * time.Millisecond, 400 * time.Millisecond} {
		snapshot, err := dump.At(jitconv.AfterFirstRecord(elapsed))
		if err != nil {
			log.Fatal(err)
		}
		location, err := snapshot.Lookup(0x7ffb03626000)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(elapsed, location.Symbol.Name)
	}
	// Output:
	// 100ms evalexpr_0_0
	// 400ms evalexpr_1_0
}

func ExampleInject() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	in, out := jitconv.Input{Path: "../fixtures/postgres/perf.data"}, jitconv.Output{Path: filepath.Join(dir, "perf.jit.data")}
	report, err := jitconv.Inject(context.Background(), in, out, jitconv.InjectOptions{NoBuildIDCache: true})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range report.Processes {
		fmt.Println(p.Comm, "has", p.Unnamed, "unnamed samples, and its code is in", filepath.Base(p.Written[0]))
	}
	// Output: postgres has 0 unnamed samples, and its code is in jitted-postgres.so
}

func ExampleProfile() {
	in := jitconv.Input{Path: "../fixtures/php-fork/perf.data"}
	report, err := jitconv.Profile(context.Background(), in, jitconv.Output{Writer: io.Discard}, jitconv.ProfileOptions{MergeVersions: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Samples, "samples in", len(report.Processes), "processes")
	// Output: 450 samples in 2 processes
}
