package v8

import "github.com/jitconv/jitconv/jitconv/internal/remote"

// A page of the heap leads to all scripts this way. V8 exports none of these places.
//
//	MemoryChunk ─ its metadata, if any ─ Heap ─ Isolate ─ script_list ─ Script ─ its functions

// weakTypes holds the InstanceTypes of the two lists on that way.
type weakTypes struct{ list, array instanceType }

func (c *constants) weakTypes() weakTypes {
	return weakTypes{
		list:  instanceType(c.or("type_WeakArrayList", uint64(noType))),
		array: instanceType(c.or("type_WeakFixedArray", uint64(noType))),
	}
}

// isolateOf returns the Isolate that a page of the heap belongs to, or 0.
func (r *reader) isolateOf(chunk uint64) uint64 {
	const headerWords = 16
	for _, heapOrMetadata := range r.words(chunk, headerWords) {
		if isolate := r.isolateAround(heapOrMetadata); isolate != 0 {
			return isolate
		}
		for _, heap := range r.words(heapOrMetadata, headerWords) {
			if isolate := r.isolateAround(heap); isolate != 0 {
				return isolate
			}
		}
	}
	return 0
}

// isolateAround returns the Isolate of what may be a Heap, or 0. A Heap lies within its Isolate, and points to it.
func (r *reader) isolateAround(heap uint64) uint64 {
	const heapWords, furthest = 16, 256 << 10
	for _, isolate := range r.words(heap, heapWords) {
		isAround := isolate < heap && rootsSize < heap-isolate && heap-isolate < furthest
		if isAround && r.scriptList(isolate) != 0 {
			return isolate
		}
	}
	return 0
}

// rootsSize is more than an Isolate has up to the end of its roots.
const rootsSize = 16 << 10

// A WeakArrayList has its capacity where an array has its length, and then its own length and its elements.
const listLength, listData = 16, 24

// scriptList returns the first of an Isolate's roots that is a list with a Script near its start, or 0.
func (r *reader) scriptList(isolate uint64) object {
	const searched = 64
	for _, root := range r.words(isolate, rootsSize/remote.WordSize) {
		if list := object(root); r.typeOf(list) == r.weak.list && len(r.scriptsIn(list, searched)) > 0 {
			return list
		}
	}
	return 0
}

func (r *reader) scriptsIn(list object, most uint64) []object {
	length := uint64(max(r.peek(list, listLength).smi(), 0))
	return r.weakElements(list.at(listData), min(length, most), r.types.script)
}

// scriptsOf returns all Scripts of an Isolate.
func (r *reader) scriptsOf(isolate uint64) []object {
	return r.scriptsIn(r.scriptList(isolate), remote.MaxRead)
}

// functionsOf returns the SharedFunctionInfos of a Script, which are in its only WeakFixedArray.
func (r *reader) functionsOf(script object) []object {
	const scriptWords = 16
	for _, field := range r.words(script.at(0), scriptWords) {
		if array := object(field); r.typeOf(array) == r.weak.array {
			return r.weakElements(array.at(arrayData), r.heap().length(array), r.types.function)
		}
	}
	return nil
}

// weakElements returns the objects of one class among some weak references.
func (r *reader) weakElements(start, count uint64, class instanceType) (objects []object) {
	for entry := range r.entriesOf(start, count) {
		if o := object(entry).strong(); r.typeOf(o) == class {
			objects = append(objects, o)
		}
	}
	return objects
}
