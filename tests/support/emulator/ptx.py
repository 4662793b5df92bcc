"""Translates NVRTC's PTX to C++, so that the emulator runs what the real compiler emitted.

That exercises NVRTC's optimizer, CUDA's math library, the inline assembly and the real widths of
accesses, but not ptxas or the hardware. This module knows PTX's syntax, and ptx.h the meaning of
each instruction: `mul.wide.s32 d, a, b` becomes `d = mul_wide<s32>(a, b)`.

    python -m support.emulator.ptx    # Lists the kernel instances that no test has launched.
"""

import ctypes
import functools
import os
import re
import sys
from pathlib import Path

from nnrt.backends.cuda.backend import built_in_kernels

from . import kernels

LOG = os.environ.get("NNRT_TEST_PTX")  # A file that collects the names of launched instances.
FLAGS = ["-Og", "-w", "-ffp-contract=off", "-fno-strict-aliasing", "-fwrapv", "-frounding-math"]

TEMPLATE_ARGUMENT = re.compile(r"[bsuf]\d+|pred|global|shared|local|param|v\d|m\d+n8k\d+")
# Modifiers that name the default, or only steer caches.
IGNORED = {"rn", "uni", "sync", "aligned", "nc", "cg", "to", "row", "col"}
WITHOUT_RESULT = {"st", "bar", "cp"}
SPECIAL = {
    "%tid.x": "thread",
    "%ctaid.x": "block",
    "%ntid.x": "block_size",
    "%nctaid.x": "grid_size",
}
FUNCTION = re.compile(r"\.(entry|func)\s+(?:\(([^)]*)\)\s*)?(\w+)\s*\(([^)]*)\)[^;{]*([;{])")


def identifier(name):
    return "v_" + re.sub(r"\W", "_", name)


def split(operands):
    """Splits at the commas outside braces and parentheses."""
    return [part.strip() for part in re.findall(r"\s*(\{[^}]*\}|\([^)]*\)|[^,]+)", operands)]


class Function:
    """Translates one function's body. `symbols` maps the names of variables to their addresses."""

    def __init__(self, symbols):
        self.symbols, self.registers, self.arrays = dict(symbols), set(), {}

    def translate(self, body):
        lines = [
            line for text in body.split(";") for line in self.statement(" ".join(text.split()))
        ]
        arrays = [f"alignas(16) char {name}[{size}];" for name, size in self.arrays.items()]
        registers = [f"Register {name};" for name in sorted(self.registers)]
        return "\n".join(["bool carry;", *arrays, *registers, *lines])

    def statement(self, text):
        while found := re.match(r"[{}]\s*|([$\w]+):\s*", text):  # Scopes and labels.
            text = text[found.end() :]
            if found[1]:
                yield f"{identifier(found[1])}:;"
        if found := re.match(
            r"\.(?:local|param) (?:\.align \d+ )?\.b(\d+) (\w+)(?:\[(\d+)\])?", text
        ):
            name, size = identifier(found[2]), int(found[1]) // 8 * int(found[3] or 1)
            self.arrays[name] = max(size, self.arrays.get(name, 0))
            self.symbols[found[2]] = f"u64({name})"
        elif found := re.match(r"(?:@(!?)(\S+) )?([a-z][\w.]*) ?(.*)", text):
            negation, predicate, opcode, operands = found.groups()
            guard = f"if ({negation}{self.operand(predicate)}.bits) " if predicate else ""
            yield f"{guard}{{ {self.instruction(opcode.split('.'), split(operands))} }}"

    def instruction(self, words, operands):
        if words[0] == "bra":
            return f"goto {identifier(operands[0])};"
        if words[0] == "ret":
            return "return;"
        if words[0] == "call":
            results, name, arguments = (each.strip("()") for each in operands)
            return f"{name}({', '.join(map(identifier, split(results) + split(arguments)))});"
        types = [word for word in words if TEMPLATE_ARGUMENT.fullmatch(word)]
        name = "_".join(word for word in words if word not in {*types, *IGNORED})
        result = None if words[0] in WITHOUT_RESULT else operands.pop(0).partition("|")[0]
        has_carry = "cc" in words or words[0] in ("addc", "subc", "madc")
        arguments = ", ".join([*map(self.operand, operands)] + ["carry"] * has_carry)
        call = f"{name}_<{', '.join(types)}>({arguments})" if types else f"{name}_({arguments})"
        if result is None:
            return f"{call};"
        if result[0] != "{":
            return f"{self.operand(result)} = {call};"
        parts = split(result[1:-1])
        if name == "mov":
            call = f"unpack<{types[0]}, {len(parts)}>({call})"
        moves = [f"{self.operand(part)} = all.at[{i}];" for i, part in enumerate(parts)]
        return " ".join([f"const Vector all = {call};", *moves])

    def operand(self, text):
        if text[0] == "{":
            parts = [*map(self.operand, split(text[1:-1]))]
            return f"Vector{{{len(parts)}, {{{', '.join(parts)}}}}}"
        if text[0] == "[":
            base, _, offset = text[1:-1].replace(" ", "").partition("+")
            return f"Register({self.operand(base)}.bits + {offset or 0}l)"
        if text in self.symbols:
            return f"Register({self.symbols[text]})"
        if text in SPECIAL:
            return f"Register(emulator::registers.{SPECIAL[text]}.x)"
        if re.match(r"-?\d", text):
            return f"Register({literal(text)})"
        self.registers.add(identifier(text))
        return identifier(text)


def literal(text):
    """An integer, or the bits of a float, as a C++ literal."""
    return re.sub(r"^0[fd]", "0x", text.strip().rstrip("U")) + "ul"


def variables(ptx):
    """The C++ for a module's shared memory and constant tables, and the address of each."""
    lines, symbols, size = [], {}, 0
    for alignment, name, count in re.findall(r"\.shared \.align (\d+) \.b8 (\S+)\[(\d+)\];", ptx):
        size += -size % int(alignment)
        symbols[name], size = f"{size}ul", size + int(count)
    lines.append(f"alignas(256) char shared_memory[{max(size, 1)}];")
    table = r"\.global \.align (\d+) \.\w(\d+) ([\w$]+)(?:\[\d+\])?(?: = \{?([^;}]*)\}?)?;"
    for alignment, bits, name, values in re.findall(table, ptx):
        items = ", ".join(f"u{bits}({literal(value)})" for value in split(values or "0"))
        lines.append(f"alignas({alignment}) const u{bits} {identifier(name)}[] = {{{items}}};")
        symbols[name] = f"u64({identifier(name)})"
    return lines, symbols


def translate(ptx):
    """A C++ translation unit with a `call_` function for each entry point of a PTX module."""
    ptx = re.sub(r"//.*", "", ptx)
    lines, symbols = variables(ptx)
    heads = list(FUNCTION.finditer(ptx))
    for head, end in zip(heads, [*(each.start() for each in heads[1:]), None], strict=True):
        kind, result, name, parameters, opener = head.groups()
        names = [
            re.findall(r"[A-Za-z_]\w*", x)[-1] for x in split(result or "") + split(parameters)
        ]
        prefix = f"{kernels.EXPORT} void call_" if kind == "entry" else "void "
        signature = f"{prefix}{name}({', '.join(f'char* {identifier(x)}' for x in names)})"
        if opener == ";":
            lines.append(f"{signature};")
            continue
        function = Function(symbols | {x: f"u64({identifier(x)})" for x in names})
        body = function.translate(ptx[head.end() : end].rpartition("}")[0])
        lines.append(f"{signature} {{\n{body}\n}}")
    return "\n".join(['#include "ptx.h"', "namespace ptx {", *lines, "}", kernels.LAYOUT])


def ptx_of(instance, architecture):
    from cupy.cuda import nvrtc

    from nnrt.backends.cuda.nvrtc import compiled

    with compiled(
        instance.kernel.unit([instance]), architecture.replace("sm", "compute")
    ) as program:
        return bytes(nvrtc.getPTX(program)).decode()


@functools.cache
def module_of(instance, architecture):
    """Loads one instance, translated from its PTX."""
    kernels.runtime()
    source = translate(ptx_of(instance, architecture))
    return ctypes.CDLL(
        kernels.build_library(source, [*FLAGS, "-fvisibility=hidden"], ["-nostartfiles"])
    )


@functools.cache
def log_launch(instance):
    if LOG:
        with Path(LOG).open("a") as file:
            print(instance, file=file)


if __name__ == "__main__":
    every = {str(x) for kernel in built_in_kernels() for x in kernel.instances.values()}
    missing = sorted(every - set(Path(LOG).read_text().splitlines()))
    print(f"{len(every) - len(missing)} of {len(every)} instances ran from PTX", *missing, sep="\n")
    sys.exit(bool(missing))
