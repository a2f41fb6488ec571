package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// pythonRows prints how long a program of very short calls takes under each profiler, by its own clock.
func pythonRows(b bench) ([]row, error) {
	python := cmp.Or(os.Getenv("JITCONV_PYTHON"), "python3")
	return nil, b.printSlowdowns(python, "calls.py 2000000",
		b.own("jitconv record -F 999", "record -q -F 999 --force -o out --"),
		command("py-spy, at its 100 Hz", "py-spy record -o spy.svg --"),
		command("py-spy, at 249 Hz", "py-spy record -r 249 -o spy.svg --"))
}

// rubyRows does the same for Ruby, and for rdoc, whose stacks are deep.
func rubyRows(b bench) ([]row, error) {
	ruby := cmp.Or(os.Getenv("JITCONV_RUBY"), "ruby")
	return nil, errors.Join(b.printSlowdowns(ruby, "calls.rb 2000000"), b.printSlowdowns(ruby, "rdoc.rb"))
}

// phpRows does the same for PHP, and for Twig.
func phpRows(b bench) ([]row, error) {
	php := cmp.Or(os.Getenv("JITCONV_PHP"), "php")
	return nil, errors.Join(b.printSlowdowns(php, "calls.php 4000000"), b.printSlowdowns(php, "twig.php 1500"))
}

// printSlowdowns runs a workload, which may have arguments, under jitconv and under any further profilers.
// A machine's speed drifts by far more than a profiler costs, so each run is compared with the plain ones around it.
func (b bench) printSlowdowns(interpreter, workload string, others ...job) error {
	const runsForEachAsked = 3
	args := strings.Fields(workload)
	program := append([]string{interpreter, filepath.Join(filepath.Dir(b.churn), args[0])}, args[1:]...)
	fmt.Printf("%-34s %s\n", args[0]+" under", "its time, to that alone (quartiles)")
	for _, profiler := range append([]job{b.own("jitconv record", "record -q --force -o out --")}, others...) {
		var ratios []float64
		before, err := b.secondsPrintedBy(program)
		for err == nil && len(ratios) < runsForEachAsked*b.runs {
			profiled, profiledErr := b.secondsPrintedBy(profiler.with(program...).commands[0])
			after, afterErr := b.secondsPrintedBy(program)
			ratios, before, err = append(ratios, 2*profiled/(before+after)), after, errors.Join(profiledErr, afterErr)
		}
		if err != nil {
			return err
		}
		fmt.Printf("%-34s %s\n", profiler.label, withQuartiles(ratios))
	}
	return nil
}

// withQuartiles returns the median of some ratios, and their quartiles.
func withQuartiles(ratios []float64) string {
	sorted, quarter := slices.Sorted(slices.Values(ratios)), len(ratios)/4
	return fmt.Sprintf("%.3f (%.2f to %.2f)", sorted[len(sorted)/2], sorted[quarter], sorted[len(sorted)-1-quarter])
}

// secondsPrintedBy runs a command, and returns the first line of its output that is a number.
func (b bench) secondsPrintedBy(args []string) (float64, error) {
	cmd := exec.CommandContext(b.ctx, args[0], args[1:]...)
	cmd.Dir = b.dir
	output, err := cmd.Output() // py-spy may fail to wait for a program that has ended
	for line := range strings.Lines(string(output)) {
		if seconds, err := strconv.ParseFloat(strings.TrimSpace(line), 64); err == nil {
			return seconds, nil
		}
	}
	return 0, errors.Join(fmt.Errorf("%s has printed no time", cmd), err)
}
