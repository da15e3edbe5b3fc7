"""The library under test: how to build for it, how to start it, and what it offers."""

import re
from dataclasses import dataclass
from pathlib import Path

from .catalogue import Refusal
from .processes import run_job, symbols, tool

# Open MPI's header refuses to compile deprecated calls quietly, and the cases call them on purpose.
C_FLAGS = ("-std=gnu11", "-D_GNU_SOURCE", "-O0", "-pthread", "-Wno-deprecated-declarations")


@dataclass(frozen=True)
class Library:
    mpicc: list[str]
    mpiexec: list[str]
    description: str
    version: str
    abi: str
    path: Path
    exports: frozenset[str]
    names: frozenset[str]  # what its header declares or defines
    declared: frozenset[str]  # the functions among those
    macros: frozenset[str]  # what its header offers as a macro with arguments

    @property
    def is_weft(self) -> bool:
        return self.description.startswith("Weft")

    @property
    def functions(self) -> frozenset[str]:
        """What a program can call."""
        return (self.declared & self.exports) | self.macros


def identify(mpicc: list[str], mpiexec: list[str], cases: Path, work: Path,
             seconds: float) -> Library:
    source, program = cases / "harness/identify.c", work / "identify"
    tool([*mpicc, *C_FLAGS, source, "-o", program, "-ldl"])
    ending = run_job([*mpiexec, "-n", "1", program], work / "identify.job", seconds)
    facts = re.findall(r"identity:(.*)", ending.output)
    if ending.status != 0 or len(facts) != 4:
        raise Refusal(f"{mpiexec[0]} cannot run a program of one rank:\n{ending.output}")
    abi, path, version, description = facts
    header = tool([*mpicc, *C_FLAGS, "-E", "-dD", cases / "harness/probe.h"])
    code = re.sub(r"^#.*", "", header, flags=re.M)
    return Library(mpicc, mpiexec, " ".join(description.split()), version, abi, Path(path),
                   frozenset(symbols(Path(path), "--dynamic", "--defined-only")),
                   frozenset(re.findall(r"\w+", code) + re.findall(r"#define (\w+)", header)),
                   frozenset(re.findall(r"\b(MPI_\w+)\s*\(", code)),
                   frozenset(re.findall(r"^#define (MPI_\w+)\(", header, re.M)))


def offered_header(library: Library) -> str:
    """The text of offered.h, which harness/case.h describes."""
    functions = sorted(library.functions)
    return "\n".join([
        *(f"#define HAVE_{name} 1" for name in functions),
        *(f"#define EXPORTS_{name} 1" for name in library.exports
          if name.startswith(("MPI_", "MPIX_"))),
        "#ifdef LARGE_COUNT",
        *(f"#define {name[:-2]} {name}" for name in functions if name.endswith("_c")),
        "#endif\n"])
