package runtimes

import (
	"path"
	"strings"
)

// A syntax tells a runtime's script from the other words on its command line.
type syntax struct {
	// valued matches the options whose value is the next word.
	valued pattern
	// scriptless matches the options after which all other words belong to the program.
	scriptless pattern
	// script matches the name of a script or a main class.
	script pattern
}

var (
	javaScriptSyntax = syntax{
		valued:     re(`^(-r|--require|--import|--preload|--(experimental-)?loader|-C|--conditions|--env-file)$`),
		scriptless: re(`^(-[ep]+$|--eval|--print|--run)`),
		script:     re(`\.[cm]?[jt]sx?$`),
	}
	pythonSyntax = syntax{valued: re(`^-[a-zA-Z]*[WX]$`), scriptless: re(`^-[a-z]*(c|m.)`), script: re(`\.py[cwz]?$`)}
	rubySyntax   = syntax{valued: re(`^-[CEIr]$`), scriptless: re(`^-[a-z]*e`), script: re(`\.rb$`)}
	phpSyntax    = syntax{valued: re(`^-[cdz]$`), scriptless: re(`^(-[rBRES]|-f.|--)`), script: re(`\.(php|phar)$`)}
	juliaSyntax  = syntax{valued: re(`^-[tpJL]$`), scriptless: re(`^(-[eE]|--eval|--print)`), script: re(`\.jl$`)}
	dotnetSyntax = syntax{script: re(`\.(dll|exe)$`)}
	jvmSyntax    = syntax{
		valued: re(`^(-cp|-classpath|-p|--(class-path|(upgrade-)?module-path|(add|limit|patch)-[a-z]+|source|` +
			`enable-native-access))$`),
		scriptless: re(`^--module=`),
		script:     re(`\.[jw]ar$|^[\pL_$][\pL\d_$.]*$`),
	}
)

// ScriptIn returns the base name of the script or main class among a program's arguments.
// When in doubt it returns "", since any other argument may be a secret.
func ScriptIn(program string, args []string) string {
	r := OfPrograms([]string{program})
	if r == nil {
		return ""
	}
	for i := 0; i < len(args); i++ {
		word, name := args[i], path.Base(args[i])
		switch {
		case word == "-" || r.syntax.scriptless.matches(word):
			return ""
		case r.syntax.valued.matches(word):
			i++
		case strings.HasPrefix(word, "-"), word == "run" && r.Engine != JVM: // as in "deno run"
		case r.syntax.script.matches(name):
			return name
		default:
			return ""
		}
	}
	return ""
}
