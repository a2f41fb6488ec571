package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

func generateCommand() *cli.Command {
	return &cli.Command{
		Name:      "generate",
		Usage:     "print the man page, or a shell's completion script",
		UsageText: "jitconv generate man|bash|zsh|fish",
		Description: `Examples:
  jitconv generate man > jitconv.1
  source <(jitconv generate bash)`,
		Action: runGenerate,
	}
}

func runGenerate(c *cli.Context) error {
	generators := map[string]func(*cli.App) string{"man": manPage, "bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}
	generate := generators[c.Args().First()]
	if generate == nil || c.NArg() != 1 {
		return usagef("give one of man, bash, zsh and fish")
	}
	_, err := fmt.Print(generate(newApp()))
	return err
}

// A flagDoc is what the generators need of a flag.
type flagDoc struct {
	// spellings has each name with its dashes.
	spellings []string
	// placeholder is empty for a flag that takes no value.
	placeholder, usage string
}

func flagDocs(command *cli.Command) []flagDoc {
	var docs []flagDoc
	for _, flag := range command.Flags {
		usage := flag.(cli.DocGenerationFlag).GetUsage()
		doc := flagDoc{usage: strings.ReplaceAll(usage, "`", "")}
		if parts := strings.Split(usage, "`"); len(parts) > 2 {
			doc.placeholder = parts[1]
		}
		for _, name := range flag.Names() {
			doc.spellings = append(doc.spellings, "--"[:min(len(name), 2)]+name)
		}
		docs = append(docs, doc)
	}
	return docs
}

func manPage(app *cli.App) string {
	var b strings.Builder
	roff := strings.NewReplacer(`\`, `\e`, "-", `\-`, "~", `\(ti`, "'", `\(aq`).Replace
	prose := func(text string) {
		for paragraph := range strings.SplitSeq(roff(text), "\n\n") {
			if strings.HasPrefix(paragraph, "Example") {
				paragraph = ".nf\n" + paragraph + "\n.fi"
			}
			fmt.Fprintf(&b, ".PP\n%s\n", paragraph)
		}
	}
	fmt.Fprintf(&b, ".TH JITCONV 1 \"\" \"jitconv %s\"\n.SH NAME\njitconv \\- %s\n.SH SYNOPSIS\n%s\n.SH DESCRIPTION\n", version, app.Usage, app.UsageText)
	prose(app.Description)
	b.WriteString(".SH COMMANDS\n")
	for _, command := range app.Commands {
		fmt.Fprintf(&b, ".SS %s\n%s%s.\n", roff(command.UsageText), strings.ToUpper(command.Usage[:1]), roff(command.Usage[1:]))
		prose(command.Description)
		for _, flag := range flagDocs(command) {
			fmt.Fprintf(&b, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(strings.Join(flag.spellings, ", ")), flag.placeholder, roff(flag.usage))
		}
	}
	b.WriteString(".SH ENVIRONMENT\n.TP\n.B PERF_BUILDID_DIR\nperf's build\\-id cache (default: \\(ti/.debug)\n" +
		".TP\n.B TMPDIR\nwhere streams and compressed inputs are spooled\n.SH SEE ALSO\n.BR perf\\-record (1),\n.BR perf\\-report (1)\n")
	return b.String()
}
