package page

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestAnExcerptIsItsFunctionAlone(t *testing.T) {
	const script = "function a(\n  x,\n) {\n  b();\n\n}\nfunction b() {}\na();"
	const java = "class A {\n  int f(int x) {\n    if (x > 0) {\n      return f(0);\n    }\n  }\n  int g() {}\n}"
	const python = "def run():\n  pass\nclass A:\n  async def run(self):\n    def inner():\n      pass\n  def x(s): pass\n  def x(s, v): pass"
	const php = "class A {\n  public function f(): int\n  {\n    return 1;\n  }\n}\nfunction g() {\n  run(function () {\n    b();\n  });\n}"
	const ruby = "def f\n  g\nrescue Error\n  h\nend\nf"
	long := "function a() {\n" + strings.Repeat("  b();\n", 500) + "}"
	for what, c := range map[string]struct {
		text          string
		f             runtimes.Function
		sampled, want []int
	}{
		"a function":          {script, runtimes.Function{Line: 1}, []int{4}, []int{1, 2, 3, 4, 5, 6}},
		"one line":            {script, runtimes.Function{Line: 7}, nil, []int{7}},
		"the top of a script": {script, runtimes.Function{Line: 1, Column: 1, Anonymous: true}, []int{8}, []int{8}},
		"another text":        {script, runtimes.Function{Line: 1}, []int{80}, nil},
		"a long function":     {long, runtimes.Function{Line: 1}, []int{100}, []int{1, 97, 98, 99, 100, 101, 102, 103}},
		"a Java method":       {java, runtimes.Function{Name: "A.f"}, []int{4}, []int{2, 3, 4, 5, 6}},
		"a PHP method":        {php, runtimes.Function{Name: "php::A::f"}, []int{4}, []int{2, 3, 4, 5}},
		"one in a namespace":  {php, runtimes.Function{Name: `php::App\g`}, []int{8}, []int{7, 8, 9, 10, 11}},
		"a PHP closure":       {php, runtimes.Function{Name: "php::{closure@8}"}, []int{9}, []int{8, 9, 10}},
		"a Ruby method":       {ruby, runtimes.Function{Name: "rb::f", Line: 1}, []int{2}, []int{1, 2, 3, 4, 5}},
		"the top of Ruby":     {ruby, runtimes.Function{Name: "rb::<main>", Line: 1}, []int{6}, []int{6}},
		"a Python function":   {python, runtimes.Function{Name: "py::run"}, nil, []int{1, 2}},
		"a nested one":        {python, runtimes.Function{Name: "py::A.run.<locals>.inner"}, nil, []int{5, 6}},
		"one defined twice":   {python, runtimes.Function{Name: "py::A.x"}, nil, nil},
	} {
		got, _ := excerpt(strings.Split(c.text, "\n"), c.f, c.sampled)
		Equal(t, what, got, c.want)
	}
}

func TestAJVMsMethodsFindTheirDeclarations(t *testing.T) {
	lines := strings.Split(`class Box {
  int size = measure();
  Box(int n) {
    fill(n);
  }
  static {
    fill(1);
  }
  static int fill(int n) { return n; }
  @Deprecated static <T> List<T> fill(long n,
      int m) {
    if (fill(n) > 0) {
      return fill(n - 1, m);
    }
    run(() -> {
      each(x -> x + 1);
      switch (n) {
        case 1 -> stop();
      }
    });
  }
  class Lid {
    private Lid() {
      new Lid();
    }
  }
}
fun <T> List<T>.total(
    start: Int,
): Int {
    return total(start)
}`, "\n")
	for _, c := range []struct {
		name    string
		sampled []int
		want    int
	}{
		{"a.Box.<init>", []int{2, 4}, 3}, {"a.Box.<init>", []int{2}, 0}, {"a.Box$Lid.<init>", []int{24}, 23},
		{"a.Box.<clinit>", []int{7}, 6}, {"a.Box.fill", []int{9}, 9}, {"a.Box.fill", []int{12, 13}, 10},
		{"a.Box.fill", []int{13}, 10}, {"a.Box.lambda$fill$0", []int{16, 18}, 15}, {"a.Box.lambda$fill$0", []int{18}, 15},
		{"a.Box.lambda$fill$1", []int{16}, 16}, {"a.BoxKt.total", []int{31}, 28}, {"a.Box.other", []int{4}, 0},
	} {
		Equal(t, fmt.Sprint(c.name, c.sampled), findStart(lines, c.name, c.sampled), c.want)
	}
}
