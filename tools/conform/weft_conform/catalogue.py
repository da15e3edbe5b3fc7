"""The cases, as their sources declare them, and what can become of one."""

import re
from dataclasses import dataclass, replace
from enum import Enum
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Iterator

# In the order of the harness's Style.
STYLES = ("blocking", "nonblocking", "persistent")
DECLARATION = re.compile(r'^CASE\((\w+),\s*"([\w.]+)",\s*RANKS\(([\d, ]+)\),?([^)]*)\)', re.M)


class Refusal(Exception):
    """The suite cannot run at all, so nothing is known about the library."""


@dataclass(frozen=True)
class Unit:
    """One compilation of a source file."""

    source: Path
    large_count: bool = False


@dataclass(frozen=True)
class Case:
    chapter: str
    function: str
    section: str
    ranks: tuple[int, ...] = ()
    flags: frozenset[str] = frozenset()
    unit: Unit | None = None  # None for a check that the driver makes by itself
    style: str = STYLES[0]

    @property
    def entry(self) -> str:
        """The name under which the compiled program knows the case."""
        return self.function + ("_c" if self.unit and self.unit.large_count else "")

    @property
    def name(self) -> str:
        style = f".{self.style}" if "EVERY_STYLE" in self.flags else ""
        return f"{self.chapter}/{self.entry}{style}"

    @property
    def promise(self) -> bool:
        return "PROMISE" in self.flags

    def matches(self, pattern: str) -> bool:
        names = (self.name, self.name.partition("/")[2], self.chapter, self.function,
                 f"{self.chapter}/{self.function}")
        return any(fnmatchcase(name, pattern) for name in names)


# What interface.py checks without a case file.
CHECKS = [Case("abi", "constants", "20.3"), Case("abi", "layouts", "20.3"),
          Case("abi", "exports", "20.2.1"), Case("abi", "every_function", "20.2.1"),
          Case("abi", "soname", "20.2.1")]


class Verdict(Enum):
    PASSED = "passed"
    FAILED = "failed"
    ABSENT = "absent"


@dataclass(frozen=True)
class Result:
    case: Case
    verdict: Verdict
    reason: str = ""
    output: str = ""
    seconds: float = 0


def declared_in(source: Path) -> Iterator[Case]:
    text = source.read_text(encoding="utf-8")
    declarations = DECLARATION.findall(text)
    if len(declarations) != len(re.findall(r"^CASE\(", text, re.M)):
        raise Refusal(f'{source}: a case is not of the form CASE(name, "1.2", RANKS(2), FLAGS)')
    for function, section, ranks, flags in declarations:
        case = Case(source.parent.name, function, section, tuple(map(int, ranks.split(","))),
                    frozenset(re.findall(r"\w+", flags)))
        twice = '"harness/both_counts.h"' in text and "INT_COUNTS" not in case.flags
        for large_count in (False, True) if twice else (False,):
            for style in STYLES if "EVERY_STYLE" in case.flags else STYLES[:1]:
                yield replace(case, unit=Unit(source, large_count), style=style)


def read_sections(folder: Path) -> dict[str, str]:
    lines = (folder / "sections.tsv").read_text(encoding="utf-8").splitlines()
    return dict(line.split("\t") for line in lines)


def read_cases(folder: Path) -> list[Case]:
    sources = sorted(folder.glob("*/*.c"))
    cases = CHECKS + [case for source in sources for case in declared_in(source)]
    sections = read_sections(folder)
    homes: dict[str, Unit | None] = {}
    for case in cases:
        if case.section not in sections:
            raise Refusal(f"{case.name} names section {case.section}, which sections.tsv lacks")
        if homes.setdefault(case.entry, case.unit) != case.unit:
            raise Refusal(f"two cases are named {case.entry}")
    return cases


def select(cases: list[Case], patterns: list[str], excluded: list[str]) -> list[Case]:
    for pattern in patterns + excluded:
        if not any(case.matches(pattern) for case in cases):
            raise Refusal(f"no case matches '{pattern}'; --list shows their names")
    return [case for case in cases
            if any(map(case.matches, patterns or ["*"])) and not any(map(case.matches, excluded))]
