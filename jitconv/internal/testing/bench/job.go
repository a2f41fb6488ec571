package main

import "slices"

// A job is commands that run one after another, and the files that they leave.
type job struct {
	label    string
	commands [][]string
	// outputs are patterns, which are removed before each run.
	outputs []string
	// startsAtOutput leaves out the time until the command first prints. The program
	// that it records prints only as it ends.
	startsAtOutput bool
	// isNew is set if the last release cannot do the job.
	isNew bool
}

// with adds arguments, which may hold spaces, to a job of one command.
func (j job) with(args ...string) job {
	j.commands = [][]string{slices.Concat(j.commands[0], args)}
	return j
}

func (j job) then(next job) job {
	j.label += ", " + next.label
	j.commands = slices.Concat(j.commands, next.commands)
	j.outputs = slices.Concat(j.outputs, next.outputs)
	return j
}

// isOwn reports whether a job runs jitconv, and the last release can do the job too.
func (b bench) isOwn(j job) bool { return j.commands[0][0] == b.jitconv && !j.isNew }

// by gives a job's first command to another build of jitconv.
func (j job) by(program string) job {
	j.commands = slices.Clone(j.commands)
	j.commands[0] = slices.Concat([]string{program}, j.commands[0][1:])
	return j
}
