package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/record/attach"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/record/readers"
)

// mapMark is the name on the first line of a map from convert -p. It shows that a later run may replace that map.
const mapMark = "[written by jitconv convert -p]"

// convertProcess is convert -p, which writes the code that a running process has now.
func convertProcess(c *cli.Context) error {
	options, err := processOptions(c)
	if err != nil {
		return err
	}
	con, pid, asMap := newConsole(c), proc.ProcessOf(c.Int("pid")), options.Format == jitconv.FormatPerfMap
	path, err := processOutput(pid, c.String("output"), asMap)
	if err != nil {
		return err
	}
	out, err := outputAt(c, path, !asMap)
	if err != nil {
		return err
	}
	dump, err := files.Scratch()
	if err != nil {
		return err
	}
	defer dump.Close()
	survey := readers.Survey{PID: pid, Warn: func(format string, args ...any) {
		con.warn([]jitconv.Warning{{Kind: jitconv.KindUnreadable, Message: fmt.Sprintf(format, args...), Count: 1}})
	}}
	if asMap {
		survey.Mark = mapMark
	}
	if err := survey.Write(dump); err != nil {
		return err
	}
	if _, err := dump.Seek(0, io.SeekStart); err != nil {
		return err
	}
	in := jitconv.Input{Path: fmt.Sprint("process ", pid), Reader: dump}
	return con.finish(convertOne(c.Context, con, in, out, options))
}

func processOptions(c *cli.Context) (options jitconv.ConvertOptions, err error) {
	for _, name := range []string{"keep", "start", "end", "during", "machine", "jobs"} {
		if c.IsSet(name) {
			return options, usagef("-p writes the code that a process has now, so --%s does not apply", name)
		}
	}
	switch {
	case c.Args().Present():
		return options, usagef("give either -p PID or files to convert")
	case c.Int("pid") < 1:
		return options, usagef("-p takes a number from 1 on")
	}
	options.PlainNames, options.Rebuild, options.DumpAlone = c.Bool("plain-names"), c.Bool("rebuild"), true
	options.Format, err = choice(c, "format", jitconv.FormatELF, jitconv.FormatPerfMap)
	return options, err
}

// processOutput returns the path to write. Only a file that the user has named in full may replace another's map.
func processOutput(pid int, given string, asMap bool) (string, error) {
	switch {
	case given != "" && !namesDirectory(given):
		return given, nil
	case !asMap:
		return filepath.Join(given, fmt.Sprintf("jit-%d.elf", pid)), nil
	}
	path := filepath.Join(cmp.Or(given, "/tmp"), fmt.Sprintf("perf-%d.map", pid))
	if exists(path) && !isOurMap(path) {
		return "", fmt.Errorf("%s exists, and jitconv has not written it; to replace it, name it with -o", path)
	}
	// perf looks in a container's /tmp first, and then in its own, under the pid that the process has outside.
	if inside := attach.TargetOf(pid); given == "" && inside.HasMap() && !isSameFile(inside.MapPath(), path) {
		const format = "perf would read %s in place of a new map; remove that file, or give -o FILE"
		return "", fmt.Errorf(format, inside.MapPath())
	}
	return path, nil
}

func isSameFile(a, b string) bool {
	first, _ := os.Stat(a) // a missing file is the same as no other
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

func isOurMap(path string) bool {
	f, err := files.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK)
	if err != nil {
		return false
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	return lines.Scan() && strings.HasSuffix(lines.Text(), " "+mapMark)
}
