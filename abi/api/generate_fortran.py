"""Prints an ABI's mpif.h, Fortran modules and Fortran entry points from the tables."""

import argparse
import sys
from pathlib import Path

import fortran_entry_points
import fortran_modules
from fortran_table import Language
from generate import write_if_changed
from table import ABIS, TableError, load

NOTICE = "! Printed from Weft's API tables. Do not edit."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("abi", choices=ABIS)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    try:
        fortran = Language(load(), arguments.abi)
    except TableError as error:
        sys.exit(f"abi/api/fortran: {error}")
    folder = arguments.folder
    write_if_changed(folder / "mpif.h", fortran_modules.include_file(fortran), NOTICE)
    write_if_changed(folder / "mpif_wide.h", fortran_modules.wide_include_file(fortran), NOTICE)
    write_if_changed(folder / "modules.f90", fortran_modules.modules(fortran), NOTICE)
    write_if_changed(folder / "fortran_abi.inc", fortran_entry_points.declarations(fortran))
    write_if_changed(folder / "fortran_entry_points.inc",
                     fortran_entry_points.entry_points(fortran))


if __name__ == "__main__":
    main()
