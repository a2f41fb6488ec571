package dumptest

import (
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// DescribeRule returns a rule such as "r7+16 r6@-16": the CFA, and then each
// register that is saved at an offset from it.
func DescribeRule(rule *unwind.Rule) string {
	if rule == nil {
		return "none"
	}
	text := fmt.Sprintf("r%d%+d", rule.CFA.Base, rule.CFA.Offset)
	for register := range arch.Register(arch.Registers) {
		if v, saved := rule.Where(register); saved && v.Load && v.Base == unwind.CFA {
			text += fmt.Sprintf(" r%d@%d", register, v.Offset)
		} else if saved && v.Load && v.Base == rule.CFA.Base {
			text += fmt.Sprintf(" r%d@%d", register, v.Offset-rule.CFA.Offset)
		}
	}
	return text
}
