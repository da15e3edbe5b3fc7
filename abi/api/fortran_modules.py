"""Prints mpif.h and the source of the modules."""

import re
import string
import textwrap
from dataclasses import replace

from fortran_table import FOLDER, Argument, Language, Procedure

KINDS = [("MPI_INTEGER_KIND", 4), ("MPI_ADDRESS_KIND", 8), ("MPI_OFFSET_KIND", 8),
         ("MPI_COUNT_KIND", 8)]
PROMISES = ["MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"]
STATUS_FIELDS = ["SOURCE", "TAG", "ERROR"]


def parameter(fortran_type: str, name: str, value: object) -> list[str]:
    return [f"{fortran_type} {name}", f"parameter ({name}={value})"]


def constants(fortran: Language, f08: bool) -> list[str]:
    """In statements that are short, and valid in both source forms."""
    integers = [*KINDS, ("MPI_STATUS_SIZE", fortran.status_size), *fortran.numbers("int"),
                *((f"MPI_{field}", int(fortran.values[f"MPI_F_{field}"]) + 1)
                  for field in STATUS_FIELDS)]
    found = [("integer", name, str(value)) for name, value in integers]
    found += [("logical", name, ".false.") for name in PROMISES]
    found += [(fortran.kinds["MPI_Offset"].type, name, str(value))
              for name, value in fortran.numbers("MPI_Offset")]
    found += [(kind.large_type, name, f"{kind.name}({value})") if f08 else
              (kind.type, name, str(value))
              for kind in fortran.handles for name, value in fortran.numbers(kind.name)]
    return [line for constant in found for line in parameter(*constant)]


def sentinels(fortran: Language, f08: bool) -> list[str]:
    lines, blocks = [], {}
    for sentinel in fortran.sentinels:
        kind, marks = fortran.kinds[sentinel.section.type], sentinel.section.marks
        shape = marks.get("f08_shape" if f08 and "f08_shape" in marks else "shape", "")
        fortran_type = (kind.large_type if f08 else kind.type).removesuffix("(*)")
        block = f08 and sentinel.f08_symbol or sentinel.block
        lines += [f"{fortran_type} {sentinel.name}{shape}", f"common /{block}/ {sentinel.name}"]
        lines += [f"target {sentinel.name}"] * f08
        blocks[block] = (f"save /{block}/" if block == sentinel.block else
                         f'bind(C, name="{block}") :: /{block}/')
    return [*lines, *blocks.values()]


def callbacks(fortran: Language, f08: bool) -> list[str]:
    return [f"procedure({interface}) :: {name}" if f08 else f"external {name}"
            for name, interface in fortran.callbacks()
            if not (f08 and "old" in fortran.marks(name))]


def included_statements(fortran: Language) -> list[str]:
    functions = [line for procedure in fortran.mpi
                 if (result := procedure.c.result) and procedure.name.startswith("MPI_")
                 for name in (procedure.name, f"P{procedure.name}")
                 for line in (f"{fortran.kind_of(result).type} {name}", f"external {name}")]
    # For those who compile without weftfort: the error points to this name.
    check = parameter("integer", "WEFT_NEEDS_4_BYTE_DEFAULT_INTEGERS", "1/(8-kind(MPI_IO))")
    return [*constants(fortran, False), *check, *sentinels(fortran, False),
            *callbacks(fortran, False), *functions]


def in_both_forms(statements: list[str]) -> list[str]:
    return [line if line.startswith("!") else f"      {line}" for line in statements]


def include_file(fortran: Language) -> list[str]:
    return in_both_forms(included_statements(fortran))


def declaration(argument: Argument, procedure: Procedure) -> list[str]:
    name, marks, direction = argument.name, argument.kind.marks, argument.c.direction
    fortran_type = argument.kind.large_type if procedure.f08 else argument.kind.type
    if fortran_type == "external":
        return [f"external {name}"]
    if fortran_type == "procedure":
        c_type = argument.c.kind.large_type if procedure.c.large else argument.c.kind.type
        return [f"procedure({c_type.removesuffix('*')}) :: {name}"]
    if argument.is_choice and not procedure.f08:
        return [f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}", f"type(*) :: {name}(*)"]
    if argument.is_choice:
        # Not intent(in): the address of such an argument may be taken not to escape.
        return [f"type(*), target :: {name}(..)"]
    shape = marks.get("shape", "(*)" if argument.c.array else
                      "" if procedure.f08 else marks.get("mpi_shape", ""))
    # intent(out) would let the compiler discard what a call may leave as it is.
    is_number = not (shape or argument.is_text or argument.kind.name == "status")
    intent = (f", intent({direction})" if direction == "in" or (direction == "out" and is_number)
              else "")
    return [f"{fortran_type}{intent} :: {name}{shape}"]


def interface_body(fortran: Language, procedure: Procedure, name: str) -> list[str]:
    names = [argument.name for argument in procedure.arguments] + ["ierror"] * procedure.has_ierror
    unit = "function" if procedure.c.result else "subroutine"
    heading = textwrap.wrap(f"{unit} {name}({', '.join(names)})", 120)
    # Scalars first, since the shapes of arrays name them.
    arguments = sorted(procedure.arguments, key=lambda argument: "shape" in argument.kind.marks)
    lines = [line for argument in arguments for line in declaration(argument, procedure)]
    if procedure.has_ierror:
        lines.append(f"integer{', optional' * procedure.f08}, intent(out) :: ierror")
    if procedure.c.result:
        lines.append(f"{fortran.kind_of(procedure.c.result).type} :: {name}")
    return [" &\n".join(heading), "import", *lines, f"end {unit}"]


def short_interface(fortran: Language, procedure: Procedure) -> list[str]:
    """With arguments of one letter, since no continuation line suits every source form."""
    names = [argument.name for argument in procedure.arguments] + ["ierror"]
    letters = dict(zip(names, string.ascii_lowercase))
    heading, *rest = interface_body(fortran, procedure, procedure.name)
    return ["".join(letters.get(word, word) for word in re.split(r"(\w+)", line))
            for line in (heading.replace(" &\n", " ").replace(", ", ","), *rest)]


def wide_include_file(fortran: Language) -> list[str]:
    """mpif.h for 8-byte default integers. It has interfaces, so that the compiler refuses those."""
    interfaces = [line for procedure in fortran.mpi
                  if not procedure.c.result and "no_ierror" not in procedure.marks
                  and all(argument.kind.name != "f08_status" for argument in procedure.arguments)
                  for line in short_interface(fortran, procedure)]
    return in_both_forms([re.sub(r"^(integer|logical)(?!\()", r"\1(4)", line) for line in (
        *included_statements(fortran), "interface", *interfaces, "end interface")])


def pointer_form(procedure: Procedure) -> Procedure | None:
    """The mpi module's second form of a function that returns an address."""
    if all(argument.kind.name != "address" for argument in procedure.arguments):
        return None
    arguments = tuple(
        replace(argument, kind=replace(argument.kind, type=argument.kind.large_type))
        if argument.kind.name == "address" else argument for argument in procedure.c_arguments)
    return replace(procedure, c=replace(procedure.c, name=f"{procedure.name}_cptr"),
                   c_arguments=arguments)


def mpi_interfaces(fortran: Language) -> list[str]:
    lines = []
    for procedure in fortran.mpi:
        name = procedure.name
        if other := pointer_form(procedure):
            for prefix in ("", "P"):
                lines += [f"interface {prefix}{name}",
                          *interface_body(fortran, procedure, prefix + name),
                          *interface_body(fortran, other, prefix + other.name), "end interface"]
        else:
            lines += ["interface", *interface_body(fortran, procedure, name), "end interface",
                      f"procedure({name}) :: P{name}"]
    return lines


def data_types(procedure: Procedure) -> list[str]:
    """What tells the specific procedures of a generic one apart."""
    sizes = dict(KINDS)
    return [str(sizes.get(argument.kind.large_type.removeprefix("integer(").removesuffix(")"),
                          argument.kind.large_type)) for argument in procedure.arguments]


def f08_interfaces(fortran: Language) -> list[str]:
    generics: dict[str, list[Procedure]] = {}
    for procedure in fortran.f08:
        # A large form joins the plain one, unless it has a callback.
        plain = procedure.c.name.removesuffix("_c")
        apart = any(argument.kind.name == "callback" for argument in procedure.arguments)
        forms = generics.setdefault(procedure.c.name if apart else plain, [])
        if data_types(procedure) not in map(data_types, forms):
            forms.append(procedure)
    lines = []
    for name, forms in generics.items():
        lines += [f"interface {name}",
                  *(line for form in forms for line in interface_body(fortran, form, form.name)),
                  "end interface", *(f"procedure({form.name}) :: P{form.name}" for form in forms),
                  f"interface P{name}", *(f"procedure P{form.name}" for form in forms),
                  "end interface"]
    return lines


def types(fortran: Language) -> list[str]:
    fields = {int(fortran.values[f"MPI_F_{field}"]): f"integer(c_int) :: MPI_{field}"
              for field in STATUS_FIELDS}
    lines = ["type, bind(C) :: MPI_Status",
             *(fields.get(place, f"integer(c_int), private :: internal_{place}")
               for place in range(fortran.status_size)), "end type"]
    for kind in fortran.handles:
        lines += [f"type, bind(C) :: {kind.name}", "integer(c_int) :: MPI_VAL", "end type"]
        for operator, word in (("==", "same"), ("/=", "other")):
            lines += [f"interface operator({operator})", f"module procedure {word}_{kind.name}",
                      "end interface", f"private {word}_{kind.name}"]
    lines.append("contains")
    for kind in fortran.handles:
        for operator, word in (("==", "same"), ("/=", "other")):
            lines += [f"elemental logical function {word}_{kind.name}(left, right)",
                      f"{kind.large_type}, intent(in) :: left, right",
                      f"{word}_{kind.name} = left%MPI_VAL {operator} right%MPI_VAL", "end function"]
    return lines


def modules(fortran: Language) -> list[str]:
    extensions = [name for name, _ in fortran.numbers("int") if name.startswith("MPIX_")]
    extensions += [prefix + procedure.name for procedure in fortran.mpi for prefix in ("", "P")
                   if procedure.name.startswith("MPIX_")]
    parts = {"TYPES": types(fortran), "EXTENSIONS": [", &\n".join(extensions)]}
    for name, f08, interfaces in (("MPI", False, mpi_interfaces), ("F08", True, f08_interfaces)):
        parts[f"{name}_CONSTANTS"] = constants(fortran, f08) + sentinels(fortran, f08)
        parts[f"{name}_PROCEDURES"] = callbacks(fortran, f08) + interfaces(fortran)
    text = (FOLDER / "modules.f90.in").read_text()
    for name, lines in parts.items():
        text = text.replace(f"@{name}@", "\n".join(lines))
    return [text]
