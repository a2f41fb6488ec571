package runtimes

import (
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestLabelsRolesAndTiers(t *testing.T) {
	type traits struct {
		Label string
		Role  Role
		Tier  Tier
	}
	for raw, want := range map[string]traits{
		"JS:*isPrime /app/primes.js:2:17":                       {"isPrime", NoRole, Optimised},
		"JS:~ /app/node_modules/express/router.js:7:1":          {"(anonymous) router:7", Dependency, Interpreted},
		"JS:^emit node:events:458:44":                           {"emit", Library, Baseline},
		"py::Report.render.<locals>.row:/app/report.py":         {"Report.render.row", NoRole, Interpreted},
		"py::<module>:/usr/lib/python3.13/json/decoder.py":      {"<module> decoder.py", Library, Interpreted},
		"java.lang.Object org.h2.mvstore.Page.get(int) [tier4]": {"Page.get", Dependency, Optimised},
		"char java.lang.String.charAt(int) [interpreted]":       {"String.charAt", Library, Interpreted},

		`php::App\Cart::{closure@12}:/app/my cart.php`: {"Cart::{closure@12}", NoRole, UnknownTier},
		"php::{main}:/app/vendor/autoload.php":         {"{main} autoload.php", Dependency, UnknownTier},
		"php::f:/app/a.php(3) : eval()'d code":         {"f", NoRole, UnknownTier},
		"php::PDO::query":                              {"PDO::query", Library, UnknownTier},
		"TRACE-3$hot$7":                                {"hot", NoRole, UnknownTier},

		"instance void [Shop] Shop.Store+<LoadAsync>d__4::MoveNext()[OptimizedTier1]":                      {"LoadAsync", NoRole, Optimised},
		"instance bool [Shop] Shop.Store+<>c::<Load>b__2_0(int32)[QuickJitted]":                            {"Load lambda", NoRole, Baseline},
		"instance void [System.Private.CoreLib] System.Collections.Generic.List`1[int32]::Add(!0)[PreJIT]": {"List.Add", Library, Optimised},
	} {
		r, f := OfFunction(raw), Parse(raw)
		Equal(t, raw, traits{Label(r.Engine, f), RoleOfGenerated(r.Engine, f), r.TierOf(raw)}, want)
	}
	Equal(t, "a C++ label", NativeLabel("v8::internal::Factory<v8::internal::Heap>::NewString"), "Factory::NewString")
}
