// Command jitconv names JIT-compiled code in perf, pprof and OProfile.
package main

import (
	"os"

	"github.com/jitconv/jitconv/jitconv/cli"
)

func main() { os.Exit(cli.Run(os.Args)) }
