// Prints the row of ../table.go for the PHP whose headers it is compiled with.
// The names are those of the fields in ../layout.go.
#include <php.h>
#include <SAPI.h>
#include <zend_generators.h>

#define SIZE(type, member) sizeof(((type *)0)->member)
#define FIELD(name, type, member) \
	printf(#name ": remote.Field{Offset: %zu, Size: %zu},\n", offsetof(type, member), SIZE(type, member))
#define NUMBER(name, value) printf(#name ": %zu,\n", (size_t)(value))
#define END(name, type, member) NUMBER(name, offsetof(type, member) + SIZE(type, member))

#undef printf // PHP has one of its own

int main(void) {
	printf("\"%d.%d\": {\n", PHP_MAJOR_VERSION, PHP_MINOR_VERSION);
	NUMBER(api, ZEND_MODULE_API_NO);
	FIELD(globalsFrame, zend_executor_globals, current_execute_data);
	FIELD(globalsBailout, zend_executor_globals, bailout);
	FIELD(serverRequestTime, sapi_globals_struct, global_request_time);

	FIELD(frameInstruction, zend_execute_data, opline);
	FIELD(frameFunction, zend_execute_data, func);
	FIELD(frameObject, zend_execute_data, This.value.obj);
	FIELD(frameFlags, zend_execute_data, This.u1.type_info);
	FIELD(framePrevious, zend_execute_data, prev_execute_data);
	END(frameSize, zend_execute_data, prev_execute_data);
	NUMBER(entryFlag, ZEND_CALL_TOP);

	FIELD(functionType, zend_function, common.type);
	FIELD(functionFlags, zend_function, common.fn_flags);
	FIELD(functionName, zend_function, common.function_name);
	FIELD(functionClass, zend_function, common.scope);
	END(commonSize, zend_function, common.scope);
	NUMBER(internalType, ZEND_INTERNAL_FUNCTION);
	NUMBER(trampolineFlag, ZEND_ACC_CALL_VIA_TRAMPOLINE);

	FIELD(codeLength, zend_op_array, last);
	FIELD(codeInstructions, zend_op_array, opcodes);
	FIELD(codeFile, zend_op_array, filename);
	FIELD(codeFirstLine, zend_op_array, line_start);
	FIELD(codeLastLine, zend_op_array, line_end);
	END(codeSize, zend_op_array, line_end);

	FIELD(instructionLine, zend_op, lineno);
	FIELD(instructionOpcode, zend_op, opcode);
	FIELD(instructionExtra, zend_op, extended_value);
	NUMBER(instructionSize, sizeof(zend_op));
#ifdef ZEND_FRAMELESS_ICALL_0
	NUMBER(firstFrameless, ZEND_FRAMELESS_ICALL_0);
	NUMBER(lastFrameless, ZEND_FRAMELESS_ICALL_3);
#endif

	FIELD(generatorFrame, zend_generator, execute_data);
	FIELD(generatorInner, zend_generator, node.parent);
	FIELD(className, zend_class_entry, name);
	FIELD(textLength, zend_string, len);
	NUMBER(textStart, offsetof(zend_string, val));
	printf("},\n");
	return 0;
}
