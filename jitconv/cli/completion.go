package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

func bashCompletion(app *cli.App) string {
	var commands []string
	var cases strings.Builder
	for _, command := range app.Commands {
		words := []string{"--help"}
		for _, flag := range flagDocs(command) {
			words = append(words, flag.spellings...)
		}
		commands = append(commands, command.Name)
		fmt.Fprintf(&cases, "\t\t%s) words='%s' ;;\n", command.Name, strings.Join(words, " "))
	}
	return fmt.Sprintf(`_jitconv() {
	local word=${COMP_WORDS[COMP_CWORD]} words=
	if ((COMP_CWORD == 1)); then
		words='%s --help --version'
	elif [[ $word == -* ]]; then
		case ${COMP_WORDS[1]} in
%s		esac
	fi
	COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _jitconv jitconv
`, strings.Join(commands, " "), cases.String())
}

func zshCompletion(app *cli.App) string {
	var commands, cases strings.Builder
	for _, command := range app.Commands {
		fmt.Fprintf(&commands, "\t\t\t%s\n", shellQuote(command.Name+":"+command.Usage))
		fmt.Fprintf(&cases, "\t%s) _arguments", command.Name)
		for _, flag := range flagDocs(command) {
			value := ""
			if flag.placeholder != "" {
				value = ":" + flag.placeholder + ":_files"
			}
			for _, spelling := range flag.spellings {
				fmt.Fprintf(&cases, " \\\n\t\t%s", shellQuote("*"+spelling+"["+flag.usage+"]"+value))
			}
		}
		cases.WriteString(" \\\n\t\t'*:file:_files' ;;\n")
	}
	return fmt.Sprintf(`#compdef jitconv

_jitconv() {
	if ((CURRENT == 2)); then
		local -a choices=(
%s		)
		_describe command choices
		return
	fi
	shift words
	((CURRENT--))
	case $words[1] in
%s	esac
}

if [[ $funcstack[1] == _jitconv ]]; then
	_jitconv "$@"
else
	compdef _jitconv jitconv
fi
`, commands.String(), cases.String())
}

func fishCompletion(app *cli.App) string {
	var b strings.Builder
	for _, command := range app.Commands {
		fmt.Fprintf(&b, "complete -c jitconv -n __fish_use_subcommand -f -a %s -d %s\n", command.Name, shellQuote(command.Usage))
		for _, flag := range flagDocs(command) {
			fmt.Fprintf(&b, "complete -c jitconv -n '__fish_seen_subcommand_from %s'", command.Name)
			for _, spelling := range flag.spellings {
				if long, found := strings.CutPrefix(spelling, "--"); found {
					b.WriteString(" -l " + long)
				} else {
					b.WriteString(" -s " + spelling[1:])
				}
			}
			if flag.placeholder != "" {
				b.WriteString(" -r")
			}
			fmt.Fprintf(&b, " -d %s\n", shellQuote(flag.usage))
		}
	}
	return b.String()
}
