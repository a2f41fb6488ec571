package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst rewrites a command's arguments into the only form that urfave/cli
// reads: all flags first, one to a word. Users also put flags last, join short
// ones (-jf), and attach values to them (-iperf.data).
func flagsFirst(command *cli.Command, args []string) ([]string, error) {
	lookUp := func(name string) (known, takesValue bool) {
		for _, flag := range append(slices.Clip(command.Flags), cli.HelpFlag) {
			if slices.Contains(flag.Names(), name) {
				_, isToggle := flag.(*cli.BoolFlag)
				return true, !isToggle
			}
		}
		return false, false
	}

	var flags, operands []string
	for args = slices.Clone(args); len(args) > 0; {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			operands, args = append(operands, args...), nil
			continue
		}
		if !strings.HasPrefix(arg, "-") && command.Name == "record" { // the options after a program are its own
			operands, args = append([]string{arg}, args...), nil
			continue
		}
		if arg == "-" || !strings.HasPrefix(arg, "-") {
			operands = append(operands, arg)
			continue
		}
		name, _, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
		known, takesValue := lookUp(name)
		if !known {
			if known, takesValue = lookUp(arg[1:2]); !known {
				return nil, usagef("unknown option %s", arg)
			}
			rest := arg[2:]
			if !takesValue {
				rest = "-" + rest
			}
			arg, hasValue, args = arg[:2], false, slices.Insert(args, 0, rest)
		}
		flags = append(flags, arg)
		if name == "help" || arg == "-h" {
			return []string{arg}, nil
		}
		if takesValue && !hasValue {
			if len(args) == 0 {
				return nil, usagef("option %s needs a value", arg)
			}
			flags, args = append(flags, args[0]), args[1:]
		}
	}
	return slices.Concat(flags, []string{"--"}, operands), nil
}
