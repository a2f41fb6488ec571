package replay

import (
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestAProgramIsDescribedWithoutItsArguments(t *testing.T) {
	for commandLine, want := range map[string]string{
		"jitconv record -o out -- node a.js --password=secret":         "node a.js",
		"perf record -g /usr/bin/node -r ./pre.js src/a.mjs -- secret": "node a.mjs",
		"perf record env TOKEN=secret node --title secret a.js":        "node",
		"perf record node -e secret secret.js":                         "node",
		"perf record node --eval=1 secret.js":                          "node",
		"perf record node - secret.js":                                 "node",
		"perf record deno run -A https://me:secret@host/a.ts secret":   "deno a.ts",
		"perf record python3 -X perf a.py secret.py":                   "python3 a.py",
		"perf record python3 -uc secret secret.py":                     "python3",
		"perf record python3 -mtool secret.py":                         "python3",
		"perf record java -Dkey=secret -cp lib.jar com.x.Main secret":  "java com.x.Main",
		"perf record java -jar build/app.jar secret":                   "java app.jar",
		"perf record java @options secret":                             "java",
		"perf record java --module=app/x.Main secret":                  "java",
		"perf record php -d key=secret a.php secret":                   "php a.php",
		"perf record ruby -Ilib -r secret a.rb secret":                 "ruby a.rb",
		"perf record ./server secret.js":                               "server",
		"jitconv record -o out/java -- java Main":                      "java Main",
		"perf record -p 7 -- sleep 1":                                  "node",
	} {
		comm := strings.Fields(want)[0]
		testenv.Equal(t, commandLine, describeProgram(comm, strings.Fields(commandLine)), want)
	}
}
