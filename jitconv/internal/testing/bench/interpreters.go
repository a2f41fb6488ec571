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
	const rounds = "3000000"
	python := cmp.Or(os.Getenv("JITCONV_PYTHON"), "python3")
	program := []string{python, filepath.Join(filepath.Dir(b.churn), "calls.py"), rounds}
	profilers := []job{
		b.own("jitconv record", "record -q --force -o out --"),
		b.own("jitconv record -F 999", "record -q -F 999 --force -o out --"),
		command("py-spy, at its 100 Hz", "py-spy record -o spy.svg --"),
		command("py-spy, at 499 Hz", "py-spy record -r 499 -o spy.svg --"),
	}
	return nil, b.printSlowdowns("calls.py", program, profilers)
}

// rubyRows does the same for Ruby.
func rubyRows(b bench) ([]row, error) {
	const rounds = "3000000"
	program := []string{"ruby", filepath.Join(filepath.Dir(b.churn), "calls.rb"), rounds}
	return nil, b.printSlowdowns("calls.rb", program, []job{b.own("jitconv record", "record -q --force -o out --")})
}

func (b bench) printSlowdowns(name string, program []string, profilers []job) error {
	commands := [][]string{program}
	for _, profiler := range profilers {
		commands = append(commands, profiler.with(program...).commands[0])
	}
	// Other work on the machine only ever adds time, and far more than a profiler does. So the fastest runs count.
	times := make([][]float64, len(commands))
	for range b.runs {
		for i, args := range commands {
			seconds, err := b.secondsPrintedBy(args)
			if err != nil {
				return err
			}
			times[i] = append(times[i], seconds)
		}
	}
	fmt.Printf("%-34s %s\n", name+" under", "its time, to that alone")
	for i, profiler := range profilers {
		fmt.Printf("%-34s %.2f\n", profiler.label, slices.Min(times[i+1])/slices.Min(times[0]))
	}
	return nil
}

// phpRows prints the same as pythonRows, for PHP.
func phpRows(b bench) ([]row, error) {
	const rounds = "5000000"
	program := []string{"php", filepath.Join(filepath.Dir(b.churn), "calls.php"), rounds}
	return nil, b.printSlowdowns("calls.php", program, []job{b.own("jitconv record", "record -q --force -o out --")})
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
