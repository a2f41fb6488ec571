package php

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A layout is what the headers say of one version. generator/offsets.c says what PHP calls each fact.
type layout struct {
	// api changes with the layout, also between the early builds of one version.
	api uint64

	// globalsBailout points to the place on the native stack at which a fatal error ends.
	globalsFrame, globalsBailout remote.Field
	serverRequestTime            remote.Field

	frameInstruction, frameFunction, frameObject, frameFlags, framePrevious remote.Field
	frameSize                                                               uint64
	// entryFlag is set in a frame that native code has called.
	entryFlag uint64

	// All functions have these fields, within commonSize.
	functionType, functionFlags, functionName, functionClass remote.Field
	commonSize, internalType, trampolineFlag                 uint64
	// Only those that are written in PHP have these, within codeSize.
	codeLength, codeInstructions, codeFile, codeFirstLine, codeLastLine remote.Field
	codeSize                                                            uint64

	instructionLine, instructionOpcode, instructionExtra remote.Field
	instructionSize                                      uint64
	// The opcodes from firstFrameless to lastFrameless call an internal function. Both are 0 before 8.4.
	firstFrameless, lastFrameless uint64

	// generatorInner is the generator that another one yields from.
	generatorFrame, generatorInner remote.Field
	className, textLength          remote.Field
	textStart                      uint64
}

// These fields lead to the version. They have been the same since PHP 7.0.
var (
	// These are a HashTable's.
	tableBuckets, tableCount = remote.Word(16), remote.Field{Offset: 28, Size: 4}
	// These are a zend_module_entry's.
	moduleAPI, moduleName, moduleVersion = remote.Field{Offset: 4, Size: 4}, remote.Word(32), remote.Word(88)
)

var minorVersion = regexp.MustCompile(`^\d+\.\d+`)

func learn(p *live.Process) (live.Layout, error) {
	if p.Address(globalsSymbol) == 0 {
		return nil, errors.New("jitconv does not know the thread-safe (ZTS) builds")
	}
	if p.Machine.Name != "x86-64" {
		return nil, fmt.Errorf("jitconv does not know the builds for %s", p.Machine.Name)
	}
	r := &remote.Reader{Memory: p.Memory}
	standard := standardModule(r, p.Address(modulesSymbol))
	if standard == 0 {
		return nil, live.ErrStarting
	}
	api, version := r.Number(standard, moduleAPI), r.Text(r.Number(standard, moduleVersion))
	if r.Failed || !minorVersion.MatchString(version) {
		return nil, fmt.Errorf("%w: its standard module gives no version", live.ErrLayout)
	}
	l := table[minorVersion.FindString(version)]
	if l == nil || l.api != api {
		return nil, fmt.Errorf("jitconv does not know version %q", version)
	}
	return l, nil
}

// standardModule returns the address of the module that has PHP's own version, or 0.
func standardModule(r *remote.Reader, modules uint64) uint64 {
	const mostModules, bucketSize = 1024, 32 // a bucket starts with its value
	buckets := r.Number(modules, tableBuckets)
	for i := range min(r.Number(modules, tableCount), mostModules) {
		if module := r.Pointer(buckets + i*bucketSize); r.Text(r.Number(module, moduleName)) == "standard" {
			return module
		}
	}
	return 0
}
