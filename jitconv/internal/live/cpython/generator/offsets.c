// Prints the row of ../table.go for the CPython whose headers it is compiled with.
// The names are those of the constants in ../layout.go.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>

#define FROM(minor) (PY_MINOR_VERSION >= (minor))

#if FROM(9)
#include <internal/pycore_runtime.h>
#include <internal/pycore_interp.h>
#else
#include <internal/pycore_pystate.h>
#endif
#if FROM(14)
#include <internal/pycore_interpframe_structs.h>
#include <internal/pycore_code.h>
#elif FROM(11)
#include <internal/pycore_frame.h>
#endif

static void number(const char *name, size_t value) {
	static int column;
	if (name == NULL) {
		column = 0;
		return;
	}
	if (column > 85) {
		column = 0;
		printf("\n");
	}
	column += printf("%s: %zu, ", name, value);
}

static void start(const char *list) {
	printf("%s: offsets{\n", list);
	number(NULL, 0);
}

#define FIELD(name, type, member) number(#name, offsetof(type, member))
#define EXPORTED(name, member) FIELD(name, _Py_DebugOffsets, member)

// Bit fields have no offset, so this sets one and looks where it has landed.
#define STATE_BIT(name, member) do { \
	PyASCIIObject text = {0}; \
	uint32_t state; \
	text.state.member = 1; \
	memcpy(&state, &text.state, sizeof state); \
	number(#name, __builtin_ctz(state)); \
} while (0)

static void printNeverExported(void) {
	FIELD(threadSerial, PyThreadState, id);
	STATE_BIT(textKindBit, kind);
	STATE_BIT(textCompactBit, compact);
	STATE_BIT(textASCIIBit, ascii);
	number("textWideStart", sizeof(PyCompactUnicodeObject));
#if FROM(12)
	FIELD(codeVersion, PyCodeObject, co_version);
#endif
#if FROM(14)
	number("entryOwner", FRAME_OWNED_BY_INTERPRETER);
#elif FROM(12)
	number("entryOwner", FRAME_OWNED_BY_CSTACK);
#endif
#if FROM(14) && defined(Py_GIL_DISABLED)
	FIELD(copiesStart, _PyCodeArray, entries);
#endif
}

#if FROM(13)
static void printRest(void) {
	printf("\n},\n");
	start("exported");
	EXPORTED(runtimeInterpreters, runtime_state.interpreters_head);
	EXPORTED(interpreterNext, interpreter_state.next);
	EXPORTED(interpreterThreads, interpreter_state.threads_head);
	EXPORTED(threadNext, thread_state.next);
	EXPORTED(threadNativeID, thread_state.native_thread_id);
	EXPORTED(threadFrame, thread_state.current_frame);
	EXPORTED(framePrevious, interpreter_frame.previous);
	EXPORTED(frameCode, interpreter_frame.executable);
	EXPORTED(frameInstruction, interpreter_frame.instr_ptr);
	EXPORTED(frameOwner, interpreter_frame.owner);
	EXPORTED(codeFile, code_object.filename);
	EXPORTED(codeName, code_object.qualname);
	EXPORTED(codeLines, code_object.linetable);
	EXPORTED(codeFirstLine, code_object.firstlineno);
	EXPORTED(codeInstructions, code_object.co_code_adaptive);
	EXPORTED(objectType, pyobject.ob_type);
	EXPORTED(objectLength, bytes_object.ob_size);
	EXPORTED(typeName, type_object.tp_name);
	EXPORTED(bytesStart, bytes_object.ob_sval);
	EXPORTED(textLength, unicode_object.length);
	EXPORTED(textState, unicode_object.state);
	EXPORTED(textASCIIStart, unicode_object.asciiobject_size);
#if FROM(14) && defined(Py_GIL_DISABLED)
	EXPORTED(frameCopy, interpreter_frame.tlbc_index);
	EXPORTED(codeCopies, code_object.co_tlbc);
#endif
}
#else
static void printRest(void) {
	FIELD(runtimeInterpreters, _PyRuntimeState, interpreters.head);
	FIELD(interpreterNext, PyInterpreterState, next);
	FIELD(threadNext, PyThreadState, next);
#if FROM(11)
	FIELD(interpreterThreads, PyInterpreterState, threads.head);
	FIELD(threadNativeID, PyThreadState, native_thread_id);
	FIELD(threadLoop, PyThreadState, cframe);
	FIELD(loopFrame, _PyCFrame, current_frame);
	FIELD(framePrevious, _PyInterpreterFrame, previous);
	FIELD(frameCode, _PyInterpreterFrame, f_code);
	FIELD(frameInstruction, _PyInterpreterFrame, prev_instr);
	FIELD(codeName, PyCodeObject, co_qualname);
	FIELD(codeInstructions, PyCodeObject, co_code_adaptive);
#else
	FIELD(interpreterThreads, PyInterpreterState, tstate_head);
	FIELD(threadHandle, PyThreadState, thread_id);
	FIELD(threadFrame, PyThreadState, frame);
	FIELD(framePrevious, PyFrameObject, f_back);
	FIELD(frameCode, PyFrameObject, f_code);
	FIELD(frameInstruction, PyFrameObject, f_lasti);
	FIELD(codeName, PyCodeObject, co_name);
	FIELD(codeInstructions, PyCodeObject, co_code);
#endif
#if FROM(12)
	FIELD(frameOwner, _PyInterpreterFrame, owner);
#elif FROM(11)
	FIELD(frameIsEntry, _PyInterpreterFrame, is_entry);
	FIELD(loopPrevious, _PyCFrame, previous);
#endif
#if FROM(10)
	FIELD(codeLines, PyCodeObject, co_linetable);
#else
	FIELD(codeLines, PyCodeObject, co_lnotab);
#endif
	FIELD(codeFile, PyCodeObject, co_filename);
	FIELD(codeFirstLine, PyCodeObject, co_firstlineno);
	FIELD(objectType, PyObject, ob_type);
	FIELD(objectLength, PyVarObject, ob_size);
	FIELD(typeName, PyTypeObject, tp_name);
	FIELD(bytesStart, PyBytesObject, ob_sval);
	FIELD(textLength, PyASCIIObject, length);
	FIELD(textState, PyASCIIObject, state);
	number("textASCIIStart", sizeof(PyASCIIObject));
}
#endif

int main(void) {
#ifdef Py_GIL_DISABLED
	printf("{minor: %d, isFreeThreaded: true}: {\n", PY_MINOR_VERSION);
#else
	printf("{minor: %d}: {\n", PY_MINOR_VERSION);
#endif
	start("fixed");
	printNeverExported();
	printRest();
	printf("\n},\n},\n");
	return 0;
}
