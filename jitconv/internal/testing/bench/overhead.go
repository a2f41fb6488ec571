package main

import (
	"errors"
	"fmt"
)

// overheadRows prints how much longer two compilers take under each profiler. Both keep two cores busy,
// so a profiler's own work slows them too.
func overheadRows(b bench) ([]row, error) {
	if err := errors.Join(b.runOnce(installTypeScript), b.writeClasses()); err != nil {
		return nil, err
	}
	const check = typescript + "tsc.js --noEmit --strict --lib esnext,dom " + typescript + "typescript.d.ts"
	alone, record := command("", "sh -c"), b.own("", "record -q -o out -- sh -c")
	fmt.Printf("%-28s %26s %26s\n", "program", "its time, to that alone", "recorder, % of a core")
	for _, c := range []struct {
		label         string
		profiler      job
		plain, script string
	}{
		{"tsc, jitconv record", record, "node " + check, "node " + check},
		{"tsc, node --cpu-prof", alone, "node " + check, "node --cpu-prof --cpu-prof-dir out " + check},
		{"javac, jitconv record", record, compileClasses, compileClasses},
	} {
		var ratios []float64
		var total samplingCost
		for range b.runs {
			plain, _, plainErr := b.recordOnce(alone.with("echo; " + c.plain + " > /dev/null; echo"))
			cost, _, err := b.recordOnce(c.profiler.with("echo; " + c.script + " > /dev/null; echo"))
			if err := errors.Join(plainErr, err); err != nil {
				return nil, err
			}
			ratios = append(ratios, cost.elapsed.Seconds()/plain.elapsed.Seconds())
			total.elapsed, total.recorder = total.elapsed+cost.elapsed, total.recorder+cost.recorder
		}
		fmt.Printf("%-28s %26s %26s\n", c.label, withQuartiles(ratios), total.percent())
	}
	return nil, nil
}
