"""Prints the line tables of some modules as JSON, each with the line that the interpreter gives each instruction."""
import argparse, asyncio.base_events, base64, dis, json, sys, types, typing


def lines_of(code):
    if sys.version_info >= (3, 10):
        return [line or 0 for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    starts, lines = dict(dis.findlinestarts(code)), []
    for offset in range(0, len(code.co_code), 2):
        lines.append(starts[offset] if offset in starts else lines[-1])
    return lines


def show(code):
    table = code.co_linetable if sys.version_info >= (3, 10) else code.co_lnotab
    print(json.dumps({
        "Minor": sys.version_info.minor, "Name": code.co_name, "FirstLine": code.co_firstlineno,
        "Table": base64.b64encode(table).decode(), "Lines": lines_of(code),
    }))
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            show(constant)


# Long jumps in both directions take several entries.
show(compile("while a:" + "\n" * 5000 + "    b = [" + "c," * 400 + "]\n", "far", "exec"))
for module in argparse, asyncio.base_events, typing:
    with open(module.__file__, "rb") as source:
        show(compile(source.read(), module.__file__, "exec"))
