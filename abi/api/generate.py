"""Prints an ABI's headers and entry points, or the list of missing functions, from the tables."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

import c_text
import cxx_text
from table import ABIS, Table, TableError, load

ABI_FOLDER = Path(__file__).parent.parent
NOTICE = "/* Printed from Weft's API tables. Do not edit. */"


def older_names(table: Table, abi: str) -> str:
    macros = [line for function in table.substituted(abi) for line in c_text.substitution(function)]
    if not macros:
        return ""
    return (ABI_FOLDER / abi / "older.h.in").read_text().replace("@MACROS@", "\n".join(macros))


def public_header(table: Table, abi: str) -> list[str]:
    constants = [line for section in table.sections
                 for line in c_text.public_constants(section, abi)]
    prototypes = [f"{c_text.signature(function, prefix)};" for prefix in ("", "P")
                  for function in table.functions(abi) if function.public]
    return [(ABI_FOLDER / "api/mpi.h.in").read_text()
            .replace("@TYPES@", (ABI_FOLDER / abi / "types.h.in").read_text())
            .replace("@CONSTANTS@", "\n".join(constants))
            .replace("@FUNCTIONS@", "\n".join(prototypes))
            .replace("@OLDER@", older_names(table, abi))
            .replace("@CLASSES@", cxx_text.classes(table.sections, abi))]


def constants_header(table: Table, abi: str) -> list[str]:
    lists = [line for section in table.sections if "list" in section.marks
             for line in c_text.constant_list(section, abi)]
    return [*c_text.absent_constants(table.sections, abi),
            "namespace weft::bindings::constants {", *lists, "}"]


def exported(definitions: Iterable[str]) -> list[str]:
    return ["using namespace weft;", "using namespace weft::bindings;",
            "#pragma GCC visibility push(default)", 'extern "C" {', *definitions, "}",
            "#pragma GCC visibility pop"]


def abi_files(table: Table, abi: str) -> dict[str, list[str]]:
    functions = table.functions(abi)
    observers = ['#include "abi/bindings/profiled.hpp"', '#include "abi/check/checks.hpp"']
    files = {f"{chapter}.inc": [*observers, *exported(
                 c_text.entry_point(function) for function in functions
                 if function.chapter == chapter and function.bound)]
             for chapter in table.chapters}
    objects = [line for section in table.sections
               for line in c_text.object_definitions(section, abi)]
    unbound = [c_text.entry_point(function) for function in functions if not function.bound]
    return files | {"mpi.h": public_header(table, abi),
                    "constants.inc": constants_header(table, abi),
                    "unbound.inc": exported(objects + unbound)}


def missing_list(table: Table) -> list[str]:
    """Initialisers of {chapter, name}, for a function that any ABI lacks."""
    return list(dict.fromkeys(f'{{"{chapter}", "{function.name}"}},'
                              for chapter, functions in table.chapters.items()
                              for function in functions if "missing" in function.marks))


def write_if_changed(path: Path, lines: list[str], notice: str = NOTICE) -> None:
    """Leaves an unchanged file alone, so that nothing which depends on it is rebuilt."""
    text = "\n".join([notice, *lines, ""])
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=[*ABIS, "missing"])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    try:
        table = load()
    except TableError as error:
        sys.exit(f"abi/api: {error}")
    files = ({"missing_functions.inc": missing_list(table)} if arguments.what == "missing"
             else abi_files(table, arguments.what))
    for name, lines in files.items():
        write_if_changed(arguments.folder / name, lines)


if __name__ == "__main__":
    main()
