package runtimes

// A Tier is how far one version of a function has been optimised. Dumps store these numbers.
type Tier uint8

const (
	UnknownTier Tier = iota
	Interpreted
	// Baseline is code from a quick compiler.
	Baseline
	Optimised
)

// tiers matches the names of each tier's code, from [Interpreted] on.
type tiers [Optimised]pattern

// TierOf returns that of one of r's functions.
func (r *Runtime) TierOf(function string) Tier {
	if r.Engine == V8 && V8Tier(function) != "" { // which has the most names by far
		return v8Tiers[V8Tier(function)]
	}
	if _, tier := cutWasmTier(function); r.Engine == V8 {
		return tier
	}
	for i, p := range r.tiers {
		if p.matches(function) {
			return Interpreted + Tier(i)
		}
	}
	return UnknownTier
}

var v8Tiers = map[string]Tier{
	V8Interpreted: Interpreted, V8Baseline: Baseline,
	"+": Optimised, "+'": Optimised, "o+": Optimised, "o+'": Optimised,
	"*": Optimised, "*'": Optimised, "o*": Optimised, "o*'": Optimised,
}

var (
	javaScriptCoreTiers = tiers{re(`^JSC-LLInt`), re(`^JSC-Baseline`), re(`^JSC-(DFG|FTL)`)}
	pythonTiers         = tiers{re(`^py::`)}
	jvmTiers            = tiers{re(`\[interpreted\]$`), re(`\[tier[123]\]$`), re(`\[tier4\]$`)}
	dotnetTiers         = tiers{nil, re(`\[(QuickJitted|InstrumentedTier|Tier0|MinOptJitted)\]$`), re(`\[(\w*Optimized\w*|Tier1\w*|PreJIT|ReadyToRun)\]$`)}
	spiderMonkeyTiers   = tiers{re(`^Interpreter: `), re(`^Baseline: `), re(`^Ion: `)}
)
