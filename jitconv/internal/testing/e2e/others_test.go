package e2e

import (
	"testing"
)

func TestLiveBunIsNotHarmed(t *testing.T) {
	checkHarmless(t, program{command: []string{"bun", "app.cjs"}, files: map[string]string{"app.cjs": waitingJS}})
}

func TestLiveErlangIsNotHarmed(t *testing.T) {
	// Erlang sometimes complains if a signal cuts -eval short, so the waiting is left to another process.
	const script = `spawn(fun() ->
  timer:sleep(200), io:format(standard_error, "started~n", []), io:format("ready~n"), timer:sleep(20000), halt(1)
end).`
	checkHarmless(t, program{command: []string{"erl", "-noshell", "-kernel", "logger_level", "none", "-eval", script}})
}

func TestLiveJuliaIsNotHarmed(t *testing.T) {
	const script = `println(sum(1:9)); println(stderr, "done"); exit(3)`
	checkHarmless(t, program{command: []string{"julia", "--startup-file=no", "-e", script}})
}

func TestLiveCSharpIsNotHarmed(t *testing.T) {
	files := map[string]string{
		"app.cs": `class P {
  static void Main() {
    System.Console.Error.WriteLine("started");
    System.Console.WriteLine("ready");
    System.Threading.Thread.Sleep(20000);
  }
}`,
		"app.runtimeconfig.json": `{"runtimeOptions": {
  "rollForward": "LatestMajor",
  "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"},
  "configProperties": {"System.Globalization.Invariant": true}
}}`,
	}
	for _, runtime := range []string{"mono", "dotnet"} {
		t.Run(runtime, func(t *testing.T) {
			build := []string{"mcs", "app.cs"}
			checkHarmless(t, program{command: []string{runtime, "app.exe"}, files: files, build: build})
		})
	}
}
