"""Reads the tables of kinds, functions and constants.

docs/internals/abi-layer.md gives their format.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

ABIS = ("standard", "mpich", "openmpi")
FUNCTION_MARKS = {"large", "missing", "declined", "internal", "only", "errors", "binding", "mutex",
                  "called", "shortcut", "instead", "unguarded", "checked", "profiled",
                  "unbuffered"}


class TableError(Exception):
    """A row that cannot be read."""


@dataclass(frozen=True)
class Kind:
    name: str
    type: str
    large_type: str
    marks: dict[str, str]


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    direction: str  # "in", "out" or "inout"
    array: bool
    raw: bool


@dataclass(frozen=True)
class Function:
    name: str
    chapter: str
    binding: str
    parameters: tuple[Parameter, ...]
    variadic: bool
    result: Kind | None  # None for an error code
    abis: tuple[str, ...]
    marks: dict[str, str]
    large: bool = False

    @property
    def bound(self) -> bool:
        return not {"missing", "declined"} & self.marks.keys()

    @property
    def has_twin(self) -> bool:
        return "internal" not in self.marks or self.name.startswith("MPIX_")

    @property
    def observed(self) -> bool:
        """Whether observers see it: the guarded calls of the program's, apart from MPI_T."""
        return (self.bound and not self.result and "unguarded" not in self.marks
                and not self.marks.get("errors", "").startswith("tool")
                and ("internal" not in self.marks or "called" in self.marks))

    @property
    def public(self) -> bool:
        return not {"internal", "declined"} & self.marks.keys()


@dataclass(frozen=True)
class Constant:
    name: str
    values: dict[str, str]  # by ABI, for those that have it
    meaning: str


@dataclass(frozen=True)
class Section:
    type: str
    marks: dict[str, str]
    constants: list[Constant]


def rows(text: str) -> Iterator[str]:
    """The rows of a table. An indented line continues the one before."""
    joined = re.sub(r"\n[ \t]+(?=\S)", " ", re.sub(r"#.*", "", text))
    return (row.strip() for row in joined.splitlines() if row.strip())


def parts(pattern: str, row: str) -> tuple[str, ...]:
    if not (match := re.fullmatch(pattern, row)):
        raise TableError(f"cannot read '{row}'")
    return match.groups("")


def read_marks(text: str) -> dict[str, str]:
    return {name: value for name, _, value in (word.partition("=") for word in text.split())}


def read_kinds(text: str) -> dict[str, Kind]:
    kinds = {}
    for row in rows(text):
        name, plain, large, marks = parts(r"(\w+): +([^/=]+?)(?: / ([^=]+?))?((?: +\w+=\S+)*)", row)
        kinds[name] = Kind(name, plain, large or plain, read_marks(marks))
    return kinds


def find_kind(name: str, kinds: dict[str, Kind]) -> Kind:
    if name not in kinds:
        raise TableError(f"there is no kind '{name}'")
    return kinds[name]


def read_parameter(text: str, kinds: dict[str, Kind]) -> Parameter:
    name, raw, direction, kind, array = parts(
        r"(\w+)(?:: +(raw +)?(?:(out|inout) +)?(\w+)(\[\])?)?", text)
    return Parameter(name, find_kind(kind or name, kinds), direction or "in", bool(array),
                     bool(raw))


def read_abis(marks: dict[str, str]) -> tuple[str, ...]:
    abis = tuple(marks["only"].split(",")) if "only" in marks else ABIS
    if unknown := (marks.keys() - FUNCTION_MARKS) | (set(abis) - set(ABIS)):
        raise TableError(f"there is no mark or ABI '{min(unknown)}'")
    return abis


def read_function(row: str, chapter: str, kinds: dict[str, Kind]) -> Function:
    name, inside, result, rest = parts(
        r"((?:MPI[IX]?|OMPI|weft_private)_\w+)\((.*)\)(?: +-> +(\w+))?(.*)", row)
    words = [word.strip() for word in inside.split(",") if word.strip()]
    marks = read_marks(rest)
    if words[-1:] == ["request: out request"]:
        marks.setdefault("profiled", "other_request")
    return Function(
        name=name, chapter=chapter,
        binding=marks.get("binding", name.removeprefix("MPI").lstrip("_").lower()),
        parameters=tuple(read_parameter(word, kinds) for word in words if word != "..."),
        variadic="..." in words, result=find_kind(result, kinds) if result else None,
        abis=read_abis(marks), marks=marks)


def read_synonym(row: str, earlier: list[Function]) -> Function:
    name, original, rest = parts(r"(\w+) += +(\w+)(.*)", row)
    for function in earlier:
        if function.name == original:
            marks = read_marks(rest)
            return replace(function, name=name, abis=read_abis(marks), marks=function.marks | marks)
    raise TableError(f"no earlier row is '{original}'")


def read_functions(text: str, chapter: str, kinds: dict[str, Kind]) -> list[Function]:
    """The functions of one chapter, with their large-count forms."""
    functions: list[Function] = []
    for row in rows(text):
        if "(" not in row:
            functions.append(read_synonym(row, functions))
            continue
        function = read_function(row, chapter, kinds)
        functions.append(function)
        if "large" in function.marks:
            # No release of Open MPI's ABI has large-count forms.
            abis = tuple(abi for abi in function.abis if abi != "openmpi")
            functions.append(replace(function, name=f"{function.name}_c", abis=abis, large=True))
    return functions


def read_constants(text: str) -> list[Section]:
    sections: list[Section] = []
    for row in rows(text):
        if row.startswith("[") or not sections:
            c_type, marks = parts(r"\[(.+)\](.*)", row)
            sections.append(Section(c_type, read_marks(marks), []))
            continue
        name, *values, meaning = parts(r"(\w+) +(\S+) +(\S+) +(\S+) *(\S*)", row)
        present = {abi: value for abi, value in zip(ABIS, values) if value != "-"}
        sections[-1].constants.append(Constant(name, present, meaning))
    return sections


@dataclass(frozen=True)
class Table:
    chapters: dict[str, list[Function]]
    sections: list[Section]

    def functions(self, abi: str) -> list[Function]:
        return [function for chapter in self.chapters.values() for function in chapter
                if abi in function.abis]

    def substituted(self, abi: str) -> list[Function]:
        """Those that the ABI lacks, and its mpi.h makes from others."""
        return [function for chapter in self.chapters.values() for function in chapter
                if abi not in function.abis and "instead" in function.marks]


def load(folder: Path = Path(__file__).parent) -> Table:
    kinds = read_kinds((folder / "kinds.api").read_text())
    chapters = {path.stem: read_functions(path.read_text(), path.stem, kinds)
                for path in sorted(folder.glob("functions/*.api"))}
    return Table(chapters, read_constants((folder / "constants.api").read_text()))
