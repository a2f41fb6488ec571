// Command opjitconv is "jitconv oprofile" under the name that OProfile runs.
package main

import (
	"os"
	"slices"

	"github.com/jitconv/jitconv/jitconv/cli"
)

func main() { os.Exit(cli.Run(slices.Insert(os.Args, 1, "oprofile"))) }
