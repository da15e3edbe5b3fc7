"""Reads the tables of fortran/, and applies them to C's functions and constants for one ABI."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import c_text
import table
from table import Function, Kind, Parameter, Section, Table

FOLDER = Path(__file__).parent / "fortran"


@dataclass(frozen=True)
class Argument:
    c: Parameter
    kind: Kind  # its `large_type` is its type in mpi_f08
    marks: dict[str, str]

    @property
    def name(self) -> str:
        return self.c.name

    @property
    def is_choice(self) -> bool:
        return self.kind.type == "choice"

    @property
    def is_text(self) -> bool:
        return self.kind.type.startswith("character")


@dataclass(frozen=True)
class Procedure:
    """A function as one of the interfaces has it."""
    c: Function
    f08: bool
    c_arguments: tuple[Argument, ...]
    marks: dict[str, str]

    @property
    def arguments(self) -> list[Argument]:
        return [argument for argument in self.c_arguments if argument.kind.name != "omitted"]

    @property
    def has_ierror(self) -> bool:
        return self.c.result is None and "no_ierror" not in self.marks

    @property
    def takes_descriptors(self) -> bool:
        return self.f08 and any(argument.is_choice for argument in self.arguments)

    @property
    def name(self) -> str:
        """The specific name, which profilers replace."""
        return self.c.name + ("_f08ts" if self.takes_descriptors else "_f08" * self.f08)


@dataclass(frozen=True)
class Sentinel:
    name: str
    section: Section
    block: str
    offset: int
    size: int
    f08_symbol: str  # empty if mpi_f08 has it in the block too


class Language:
    """Fortran, for one ABI."""

    def __init__(self, c: Table, abi: str) -> None:
        self.c, self.abi = c, abi
        self.kinds = table.read_kinds((FOLDER / "kinds.api").read_text())
        self.differences = [
            (re.compile(names), re.compile(parameters), table.read_marks(marks))
            for row in table.rows((FOLDER / "differences.api").read_text())
            for names, parameters, marks in [table.parts(r"([^\s:]+):?(\S*) +(.*)", row)]]
        self.values = {constant.name: value for section in c.sections
                       for constant, value in c_text.present(section, abi)}
        self.status_size = int(self.values["MPI_F_STATUS_SIZE"])
        self.handles = [kind for kind in self.kinds.values() if "handle" in kind.marks]
        self.sentinels = self.read_sentinels()

        c_kinds = table.read_kinds((FOLDER.parent / "kinds.api").read_text())
        own = table.read_functions((FOLDER / "functions.api").read_text(), "fortran", c_kinds)
        offered = c.functions(abi) + c.substituted(abi) + own
        functions = [function for function in {function.name: function
                                               for function in offered}.values()
                     if self.has(function.name, function.public)]
        self.mpi = [self.procedure(function, False) for function in functions
                    if not function.name.endswith("_c")]
        self.f08 = [self.procedure(function, True) for function in functions
                    if "old" not in self.marks(function.name)]

    def marks(self, name: str, parameter: str = "") -> dict[str, str]:
        found: dict[str, str] = {}
        for names, parameters, marks in self.differences:
            if (bool(parameters.pattern) == bool(parameter) and parameters.fullmatch(parameter)
                    and names.fullmatch(name)):
                found |= marks
        return found

    def has(self, name: str, public: bool = True) -> bool:
        marks = self.marks(name)
        return "absent" not in marks and (public or "present" in marks)

    def kind_of(self, kind: Kind, large: bool = False) -> Kind:
        """Fortran's kind for one of C's."""
        c_type = kind.large_type if large else kind.type
        return self.kinds.get(kind.name) or table.find_kind(c_type, self.kinds)

    def procedure(self, function: Function, f08: bool) -> Procedure:
        arguments = []
        for parameter in function.parameters:
            marks = self.marks(function.name, parameter.name)
            kind = (table.find_kind(marks["kind"], self.kinds) if "kind" in marks
                    else self.kind_of(parameter.kind, function.large))
            if f08 and "f08" in kind.marks:
                kind = self.kinds[kind.marks["f08"]]
            if "handle" in kind.marks:
                kind = replace(kind, marks=self.kinds["handle"].marks | kind.marks)
            arguments.append(Argument(parameter, kind, marks))
        return Procedure(function, f08, tuple(arguments), self.marks(function.name))

    def numbers(self, c_type: str) -> list[tuple[str, int]]:
        """The constants of a C type, with their values in Fortran."""
        found = []
        for name in self.constants(c_type):
            marks = self.marks(name)
            value = int(self.values[name].rpartition(":")[2], 0)
            value += int(marks.get("add", marks.get(f"add_{self.abi}", 0)))
            found.append((name, value - (value >> 31 << 32) if value > 0 else value))
        return found

    def constants(self, c_type: str) -> list[str]:
        return [constant.name for section in self.c.sections if section.type == c_type
                for constant, _ in c_text.present(section, self.abi) if self.has(constant.name)]

    def callbacks(self) -> list[tuple[str, str]]:
        """The predefined callbacks, each with the name of its interface."""
        return [(name, section.type.removesuffix("*")) for section in self.c.sections
                if "_function" in section.type for name in self.constants(section.type)]

    def read_sentinels(self) -> list[Sentinel]:
        sentinels: list[Sentinel] = []
        self.sentinel_sections = table.read_constants((FOLDER / "sentinels.api").read_text())
        for section in self.sentinel_sections:
            size = section.marks["bytes"].replace("status", str(4 * self.status_size))
            for constant, value in c_text.present(section, self.abi):
                block, _, symbol = value.partition(",")
                offset = sum(other.size for other in sentinels if other.block == block)
                sentinels.append(Sentinel(constant.name, section, block, offset, int(size), symbol))
        return sentinels
