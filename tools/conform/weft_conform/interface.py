"""Compares a library's binary interface with the tables from which Weft prints its own."""

import re
from pathlib import Path
from typing import Iterator

from table import ABIS, Constant, Section, load

from .catalogue import Case, Result, Verdict
from .library import C_FLAGS, Library
from .processes import ToolError, run_job, tool

SONAMES = {"standard": ["libmpi_abi.so.1"], "mpich": ["libmpi.so.12", "libmpich.so.12"],
           "openmpi": ["libmpi.so.40"]}
HANDLES = ("Comm", "Datatype", "Errhandler", "Group", "Info", "Message", "Op", "Request", "Win")
# In the order of ABIS.
LAYOUTS = {"sizeof(MPI_Status)": (32, 20, 24), "_Alignof(MPI_Status)": (4, 4, 8),
           "offsetof(MPI_Status, MPI_SOURCE)": (0, 8, 0),
           "offsetof(MPI_Status, MPI_TAG)": (4, 12, 4),
           "offsetof(MPI_Status, MPI_ERROR)": (8, 16, 8),
           **{f"sizeof(MPI_{name})": (8, 4, 8) for name in HANDLES},
           **{f"sizeof(MPI_{name})": (8, 8, 8) for name in ("File", "Aint", "Offset", "Count")}}
# These differ between releases that share a vendor's ABI.
UNSTABLE = ("MPI_VERSION", "MPI_SUBVERSION", "MPIX_")
# Weft adds these to the standard ABI.
BEYOND_THE_STANDARD = ("MPI_LB", "MPI_UB")
NAMES_SHOWN = 8


def summary(problems: list[str]) -> str:
    more = len(problems) - NAMES_SHOWN
    return "; ".join(problems[:NAMES_SHOWN]) + (f"; and {more} more" if more > 0 else "")


class Interface:
    """Each check is the method of its name, and yields what is wrong."""

    def __init__(self, library: Library, share: Path, cases: Path, work: Path,
                 seconds: float) -> None:
        self.library, self.cases, self.work, self.seconds = library, cases, work, seconds
        self.table = load((share / "api/kinds.api").resolve().parent)
        self.abi = library.abi
        # A vendor's ABI grows with its releases. The standard's is fixed, and Weft claims them all.
        self.must_be_whole = self.abi == "standard" or library.is_weft

    def check(self, case: Case) -> Result:
        if self.abi not in ABIS:
            return Result(case, Verdict.ABSENT, "the library has none of the known ABIs")
        try:
            problems = list(getattr(self, case.function)())
        except ToolError as error:
            return Result(case, Verdict.FAILED, "its probe does not build or run", str(error))
        if not problems:
            return Result(case, Verdict.PASSED)
        older = case.function == "every_function" and not self.must_be_whole
        return Result(case, Verdict.ABSENT if older else Verdict.FAILED, summary(problems),
                      "\n".join(problems) if len(problems) > NAMES_SHOWN else "")

    def probe(self, name: str, comparisons: list[str]) -> list[str]:
        """Runs comparisons of harness/probe.h on the library."""
        source, program = self.work / f"{name}.c", self.work / name
        source.write_text('#include "harness/probe.h"\nstatic void compare_all(void) {\n'
                          + "".join(f"  {line};\n" for line in comparisons) + "}\n")
        tool([*self.library.mpicc, *C_FLAGS, f"-I{self.cases}", source, "-o", program, "-ldl"])
        ending = run_job([*self.library.mpiexec, "-n", "1", program], self.work / f"{name}.job",
                         self.seconds)
        if ending.status != 0 or "compared" not in ending.output:
            raise ToolError(ending.output)
        return re.findall(r"differs: (.*)", ending.output)

    def comparisons(self, section: Section, constant: Constant) -> Iterator[str]:
        name, (value, _, fortran) = constant.name, constant.values[self.abi].partition(":")
        # An optional datatype that a vendor's build lacks has the null handle.
        optional = section.type == "MPI_Datatype" and name != "MPI_DATATYPE_NULL"
        guard = f"if ({name} != MPI_DATATYPE_NULL) " if optional and not self.must_be_whole else ""
        if value == "variable":
            yield f'SAME_ADDRESS(&{name}, "{name}")'
        elif value.isidentifier():
            yield f'{guard}SAME_ADDRESS({name}, "{value}")'
        else:
            yield f"{guard}SAME_NUMBER({name}, ({section.type})({value}))"
        converter = section.type.replace("Datatype", "Type") + "_c2f"
        if fortran and converter in self.library.functions:
            yield f"{guard}SAME_NUMBER({converter}({name}), {fortran})"

    def known_constants(self) -> Iterator[tuple[Section, Constant]]:
        strict = self.abi == "standard" and not self.library.is_weft
        return ((section, constant) for section in self.table.sections
                for constant in section.constants if self.abi in constant.values
                and not (strict and constant.name in BEYOND_THE_STANDARD))

    def constants(self) -> Iterator[str]:
        comparisons: list[str] = []
        for section, constant in self.known_constants():
            if constant.name not in self.library.names:
                # An unnamed row is an object or value that only old binaries use.
                if self.must_be_whole and constant.name != "unnamed":
                    yield f"{constant.name} is not in mpi.h"
            elif self.must_be_whole or not constant.name.startswith(UNSTABLE):
                comparisons += self.comparisons(section, constant)
        yield from self.probe("constants", comparisons)

    def layouts(self) -> Iterator[str]:
        yield from self.probe("layouts", [f"SAME_NUMBER({what}, {values[ABIS.index(self.abi)]})"
                                          for what, values in LAYOUTS.items()])
        # Programs hold copies of Open MPI's predefined objects, so their sizes are part of its ABI.
        listing = tool(["nm", "--portability", "--dynamic", "--radix=d", self.library.path])
        sizes = {name: int(size) for name, size in re.findall(r"^(\w+) . \d+ (\d+)", listing, re.M)}
        for section, constant in self.known_constants():
            name, wanted = constant.values[self.abi].partition(":")[0], section.marks.get("bytes")
            if wanted and sizes.get(name, int(wanted)) != int(wanted):
                yield f"{name} has {sizes[name]} bytes, not {wanted}"

    def abi_functions(self) -> list[str]:
        return sorted(function.name for function in self.table.functions(self.abi)
                      if function.name.startswith("MPI_"))

    def exports(self) -> Iterator[str]:
        """What the header declares can be linked, also under its profiling name."""
        for name in self.abi_functions():
            if name in self.library.declared:
                yield from (f"{symbol} is not exported" for symbol in (name, f"P{name}")
                            if symbol not in self.library.exports)

    def every_function(self) -> Iterator[str]:
        offered = self.library.functions | self.library.exports
        yield from (f"there is no {name}" for name in self.abi_functions() if name not in offered)

    def soname(self) -> Iterator[str]:
        found = re.search(r"soname: \[(.*)\]", tool(["readelf", "--dynamic", self.library.path]))
        if not found or found[1] not in SONAMES[self.abi]:
            yield (f"the soname is {found[1] if found else 'missing'}, "
                   f"not {' or '.join(SONAMES[self.abi])}")
