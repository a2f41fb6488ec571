package v8

import (
	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A machine is what differs between processors. V8 fixes the registers in register-x64.h and register-arm64.h.
type machine struct {
	// closure holds a function's closure as it is entered. The other two belong to the interpreter.
	closure, bytecodeArray, bytecodeOffset arch.Register
	// endsWithCall reports whether the last instruction of some code may be a call.
	endsWithCall func(code []byte) bool
}

var machines = map[string]*machine{
	"x86-64":  {closure: 5, bytecodeArray: 12, bytecodeOffset: 9, endsWithCall: endsWithX86Call},
	"aarch64": {closure: 1, bytecodeArray: 20, bytecodeOffset: 19, endsWithCall: endsWithAArch64Call},
}

func endsWithX86Call(code []byte) bool {
	const direct, directSize, indirect, operation, callOperation = 0xe8, 5, 0xff, 0x38, 0x10
	last := code[max(len(code)-7, 0):]
	for i := 0; i+1 < len(last); i++ {
		isDirect := last[i] == direct && len(last)-i == directSize
		if isDirect || last[i] == indirect && last[i+1]&operation == callOperation {
			return true
		}
	}
	return false
}

func endsWithAArch64Call(code []byte) bool {
	const size, blMask, bl, blrMask, blr = 4, 0xfc000000, 0x94000000, 0xfffffc1f, 0xd63f0000
	last := remote.Field{Size: size}.In(code[max(len(code)-size, 0):])
	return last&blMask == bl || last&blrMask == blr
}
