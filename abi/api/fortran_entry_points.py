"""Prints the C++ that Fortran calls, and what abi/fortran needs to know about an ABI."""

import c_text
from fortran_modules import pointer_form
from fortran_table import Argument, Language, Procedure

# The vendors have a specific MPI_SIZEOF for each type and rank. These are their words, by size.
OPEN_MPI_TYPES = {1: "character int8", 2: "int16", 4: "logical int32 real32",
                  8: "int64 real64 complex32", 16: "real128 complex64", 32: "complex128"}
MPICH_TYPES = {1: "ch ch1 i1", 2: "i2", 4: "i i4 l l4 r r4", 8: "i8 d r8 cx cx8", 16: "cx16"}


def converter(argument: Argument) -> str | None:
    marks = argument.kind.marks
    text = marks.get("array" if argument.c.array else argument.c.direction, marks.get("any"))
    return text and (text.replace("$", argument.name).replace("HANDLE", marks.get("handle", ""))
                     .replace("LENGTH", argument.marks.get("length", "*count")))


def passing(argument: Argument, procedure: Procedure) -> tuple[str, str]:
    """How the argument is declared, and how it is given to C."""
    if converted := converter(argument):
        return f"void* {argument.name}", converted
    declared = c_text.declaration(argument.c, procedure.c.large)
    if "*" in declared or "[" in declared:
        return declared, argument.name
    return declared.replace(" ", "* "), f"*{argument.name}"


def trailing(procedure: Procedure) -> dict[str, str]:
    """The arguments that C lacks, with their types. Some callers pass a length as a size_t."""
    return ({"ierror": "int*"} if procedure.has_ierror else {}) | {
        f"{argument.name}_size": "int" for argument in procedure.arguments if argument.is_text}


def definition(procedure: Procedure, name: str, declared: list[str], body: str) -> str:
    declared = declared + [f"{c_type} {word}" for word, c_type in trailing(procedure).items()]
    result = procedure.c.result.type if procedure.c.result else "void"
    return f"[[gnu::noinline]] WEFT_BODY {result} {name}({', '.join(declared)}) {{ {body} }}"


def c_call(procedure: Procedure) -> str:
    given = [passing(argument, procedure)[1] for argument in procedure.c_arguments]
    return f"{procedure.marks.get('call', 'P' + procedure.c.name)}({', '.join(given)})"


def conversion(procedure: Procedure, name: str) -> str:
    """The function that takes addresses and calls C."""
    call = c_call(procedure)
    body = (f"report(ierror, {call});" if procedure.has_ierror else
            f"return {call};" if procedure.c.result else f"{call};")
    declared = [passing(argument, procedure)[0] for argument in procedure.arguments]
    return definition(procedure, name, declared, body)


def refusal(procedure: Procedure) -> str:
    """The call that raises an error on the procedure's object."""
    for argument in procedure.arguments:
        if (owner := argument.kind.marks.get("handle")) in ("Comm", "File", "Win"):
            if argument.c.direction == "in":
                return f"weft_private_{owner.lower()}_refuse({converter(argument)}"
    return "weft_private_comm_refuse(MPI_COMM_SELF"


def unwrapping(procedure: Procedure, name: str, inner: str) -> str:
    """The function that takes descriptors of arrays, and calls `inner` with addresses."""
    arguments = procedure.arguments
    declared, given, body = [], [], ""
    for place, argument in enumerate(arguments):
        if not argument.is_choice:
            declared.append(passing(argument, procedure)[0])
            given.append(argument.name)
            continue
        section, local = argument.marks["section"], f"{argument.name}_section"
        more = {"Copied": [str(argument.c.direction != "in").lower()],
                "Described": [other.name for other in arguments[place + 1:place + 3]]}
        body += f"const {section} {local}({', '.join([argument.name, *more.get(section, [])])}); "
        if section in ("Contiguous", "Described"):
            cause = f'"{argument.name} of {procedure.c.name} " WEFT_{section.upper()}_REFUSAL'
            refuse = f"{refusal(procedure)}, {cause})"
            body += f"if ({local}.refused()) return report(ierror, {refuse}); "
        declared.append(f"const Descriptor* {argument.name}")
        given.append(f"{local}.address()")
    body += f"{inner}({', '.join([*given, *trailing(procedure)])});"
    buffers = [argument.name for argument in arguments if argument.is_choice]
    if len(buffers) > 1 or not procedure.has_ierror:
        return definition(procedure, name, declared, body)

    # A call with one plain buffer and no ierror can jump to C, without a frame.
    [buffer] = buffers
    words = ", ".join([*(argument.name for argument in arguments), *trailing(procedure)])
    call = c_call(procedure).replace(f"({buffer})", f"({buffer}->first)")
    choice = (f"if (!{buffer}->is_scalar_or_row()) [[unlikely]] return {name}_any({words}); "
              f"if (ierror == nullptr) {call}; else report(ierror, {call});")
    return "\n".join([definition(procedure, f"{name}_any", declared, body),
                      definition(procedure, name, declared, choice)])


def exports(target: str, symbols: list[str]) -> list[str]:
    """Those that a profiler may replace are weak."""
    return [f'WEFT_EXPORT({target}, {symbol}, "{symbol}");' if symbol.lower().startswith("p") else
            f'[[gnu::weak]] WEFT_EXPORT({target}, {symbol}, "{symbol}");' for symbol in symbols]


def spellings(name: str, abi: str) -> list[str]:
    """What compilers, and Open MPI's own libraries, call a procedure of mpif.h."""
    symbols = [symbol for full in (name, f"P{name}")
               for symbol in (full.upper(), *(full.lower() + "_" * count for count in range(3)))]
    if abi == "openmpi":
        symbols += [f"o{name.lower()}_f", *(f"{prefix}{name}{suffix}" for prefix in ("", "P")
                                            for suffix in ("_f", "_f08"))]
    return symbols


def procedures(fortran: Language) -> list[str]:
    lines = []
    for procedure in fortran.mpi:
        name = f"from_{procedure.c.name}"
        lines.append(conversion(procedure, name))
        for form in filter(None, (procedure, pointer_form(procedure))):
            lines += exports(name, spellings(form.name, fortran.abi))
    # mpi_f08 passes most arguments as mpif.h does.
    printed = set(lines)
    for procedure in fortran.f08:
        name = f"from_{procedure.c.name}"
        if conversion(procedure, name) not in printed:
            name += "_f08"
            lines.append(conversion(procedure, name))
        if procedure.takes_descriptors:
            lines.append(unwrapping(procedure, f"{name}_ts", name))
            name += "_ts"
        lines += exports(name, [f"{prefix}{procedure.name.lower()}_" for prefix in ("", "p")])
    return lines


def places(fortran: Language) -> dict[str, int]:
    """The symbols of the sentinels, with their sizes."""
    return {symbol: size for sentinel in fortran.sentinels for symbol, size in (
        (f"{sentinel.block}_", sentinel.offset + sentinel.size),
        (sentinel.f08_symbol, sentinel.size)) if symbol}


def vendor_procedures(fortran: Language) -> list[str]:
    """What programs call that were compiled with a vendor's mpif.h or mpi module."""
    lines = []
    if fortran.abi == "openmpi":
        ranks = ["scalar", *(f"r{rank}" for rank in range(1, 16))]
        for size, words in OPEN_MPI_TYPES.items():
            lines += [f"WEFT_SIZEOF({size})", *exports(f"size_is_{size}", [
                f"{prefix}mpi_sizeof_{word}_{rank}_"
                for prefix in ("", "p") for word in words.split() for rank in ranks])]
    if fortran.abi == "mpich":
        for size, words in MPICH_TYPES.items():
            lines += [f"WEFT_SIZEOF({size})", *exports(f"size_is_{size}", [
                f"__mpi_sizeofs_MOD_mpi_sizeof_{word}{rank}"
                for word in words.split() for rank in ("", "v")])]
        for function, suffix in (("same_handle", "eq"), ("other_handle", "neq")):
            lines += exports(function, [
                f"__mpi_constants_MOD_{kind.marks['handle'].lower()}{suffix}"
                for kind in fortran.handles])
    return lines


def entry_points(fortran: Language) -> list[str]:
    lines = procedures(fortran)
    for name, _ in fortran.callbacks():
        lines += exports(fortran.marks(name)["call"], spellings(name, fortran.abi))
    lines += vendor_procedures(fortran)
    # Linkers warn if a program's common block is more aligned than this one.
    return lines + [f"alignas(64) char {symbol}[{size}];"
                    for symbol, size in places(fortran).items()]


def handle_kinds(fortran: Language) -> list[str]:
    lines = []
    for kind in fortran.handles:
        [section] = [section for section in fortran.c.sections if section.type == kind.name]
        objects = {int(value.partition(":")[2]): c_text.expression(kind.name, value)
                   for _, value in c_text.present(section, fortran.abi) if ":" in value}
        lines += [f"struct {kind.marks['handle']} {{", f"  using Handle = {kind.name};",
                  f"  static Handle null() {{ return {section.constants[0].name}; }}"]
        if objects:
            by_number = ", ".join(objects.get(number, "{}") for number in range(max(objects) + 1))
            lines.append(f"  static inline const Handle by_number[] = {{{by_number}}};")
        lines.append("};")
    return lines


def sentinel_converters(fortran: Language) -> list[str]:
    lines = []
    results = {section.marks["converter"]: section.marks["returns"]
               for section in fortran.sentinel_sections}
    for name, result in results.items():
        lines.append(f"inline {result} {name}(void* given) {{")
        for sentinel in fortran.sentinels:
            if sentinel.section.marks["converter"] == name:
                addresses = filter(None, (f"{sentinel.block}_ + {sentinel.offset}",
                                          sentinel.f08_symbol))
                lines += [f"  if (given == {address}) [[unlikely]] return {sentinel.name};"
                          for address in addresses]
        lines += [f"  return static_cast<{result}>(given);", "}"]
    return lines + [f"#define WEFT_FORTRAN_{sentinel.name} ({sentinel.block}_ + {sentinel.offset})"
                    for sentinel in fortran.sentinels]


def declarations(fortran: Language) -> list[str]:
    hooks = [f"{c_text.signature(function)};" for function in fortran.c.functions(fortran.abi)
             if function.name.startswith("weft_private_")]
    unlisted = [f"{c_text.signature(procedure.c, 'P')};" for procedure in fortran.mpi
                if not procedure.c.public]
    return ["#pragma GCC visibility push(default)", 'extern "C" {', *hooks, *unlisted,
            *(f"extern char {symbol}[{size}];" for symbol, size in places(fortran).items()), "}",
            "#pragma GCC visibility pop", "namespace weft::fortran {", *handle_kinds(fortran),
            *sentinel_converters(fortran), "}"]
