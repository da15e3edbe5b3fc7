"""Each library exports its ABI's names and nothing else, and needs only the system's libraries."""

import re

import pytest
import table

PUBLIC = re.compile(r"P?MPIX?_\w+|MPII_\w+_(attr|proxy|cxx|f77)|MPIR_(Dup_fn|fortran_\w+|F08_\w+)|"
                    r"OMPI_C_\w+|OMPI_Comm_failure_inject|mpi_fortran_\w+")
# Open MPI's core library also holds a few Fortran procedures, outside the C interface.
FORTRAN_PROCEDURE = re.compile(r"P?MPI_[A-Z_]+_(FN|FN_NULL|F90)")
# What abi/mpich/relatives.cpp adds to MPICH's library.
RELATIVES = (r"MPI[IR]_F_\w+|MPI_F_(ERRCODES_IGNORE|ARGVS_NULL)|MPIR_Err_(create_code|return_comm)|"
             r"MPII_Op_set_f08|impi_(malloc|realloc|free)|mpi(priv[12c]|fcmb[59a]|rinitf)_")
SYSTEM = {"libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1"}


@pytest.fixture(scope="module")
def symbols(run):
    def defined_symbols(library):
        """Maps each name to its kind, as nm spells it, and its size."""
        rows = map(str.split, run("nm", "-DP", "--defined-only", library).stdout.splitlines())
        return {row[0]: (row[1], int(row[3], 16) if len(row) > 3 else 0) for row in rows}
    return defined_symbols


@pytest.fixture(scope="module")
def dynamic(run):
    def entries(library, tag):
        return set(re.findall(rf"{tag} +(\S+)", run("objdump", "-p", library).stdout))
    return entries


def test_vendor_names_are_exported(vendor, fronts, symbols):
    theirs, ours = symbols(vendor.library), symbols(fronts[vendor.abi].library)
    objects = re.findall(r"extern struct ompi_predefined_\w+ (\w+)",
                         (vendor.include / "mpi.h").read_text())
    wanted = {name for name in theirs if name in objects
              or (PUBLIC.fullmatch(name) and not FORTRAN_PROCEDURE.fullmatch(name))}
    assert len(wanted) > 900
    assert wanted - ours.keys() == set()
    # Programs hold copies of variables. Open MPI 4 gives its Fortran statuses too few bytes.
    sizes = {name: theirs[name][1] for name in wanted
             if theirs[name][0] in "BDR" and not name.startswith("mpi_fortran_status")}
    assert {name: ours[name][1] for name in sizes} == sizes


def test_functions_are_exactly_those_of_the_table(front, symbols):
    expected = {}
    for function in table.load().functions(front.abi):
        internal = "internal" in function.marks and not function.name.startswith("MPIX_")
        expected |= {function.name: "T"} if internal else {function.name: "W",
                                                           f"P{function.name}": "T"}
    assert {name: kind for name, (kind, _) in symbols(front.library).items()
            if kind in "TW" and re.match(r"P?MPI[IRX]?_|OMPI_Comm_|weft_private_", name)
            and not re.fullmatch(f"MPIR_Dup_fn|{RELATIVES}", name)} == expected


def test_nothing_else_is_exported(front, symbols):
    variables = r"MPI_F(08)?_STATUS(ES)?_IGNORE|"
    extra = {"standard": "",
             "mpich": variables + r"MPI_UNWEIGHTED|MPI_WEIGHTS_EMPTY|MPI_T_PVAR_ALL_HANDLES|"
                                  r"MPIR_(Dup_fn|fortran_\w+|F08_\w+|C_MPI_\w+)|" + RELATIVES,
             "openmpi": variables + r"OMPI_C_MPI_\w+_FN|mpi_fortran_\w+"}[front.abi]
    declared = set(re.findall(r"extern struct \w+ (\w+);", (front.include / "mpi.h").read_text()))
    assert len(declared) == (113 if front.abi == "openmpi" else 0)
    functions = {function.name for function in table.load().functions(front.abi)}
    assert {name for name in symbols(front.library)
            if name.removeprefix("P") not in functions and not name.startswith("weft_")
            and not re.fullmatch(extra, name)} == declared


def test_standard_abi_has_all_functions_of_mpi_5():
    names = [function.name for function in table.load().functions("standard")
             if function.public and not function.name.startswith("MPIX_Comm_")]
    assert (len(names), len(set(names)), sum(name.endswith("_c") for name in names)) == (
        664, 664, 161)


def test_soname_and_needed_libraries(front, dynamic):
    assert dynamic(front.library, "SONAME") == {front.library.name}
    assert {name for name in dynamic(front.library, "NEEDED")
            if not name.startswith("ld-linux")} <= SYSTEM


CLASSES = r"_Z(NK?|T[VIS]N)3MPI\w+"


@pytest.mark.parametrize("name, core, exported", [
    ("libmpich.so.12", "libmpi.so.12", ""),
    ("libweft_cxx_mpich.so.1", "libmpi.so.12", CLASSES),
    ("libmpi_cxx.so.40", "libmpi.so.40", rf"{CLASSES}|ompi_\w*cxx_\w+")])
def test_companions(prefix, dynamic, symbols, name, core, exported):
    library = prefix / "lib/weft" / name
    assert dynamic(library, "SONAME") == {name}
    assert dynamic(library, "NEEDED") - SYSTEM == {core}
    assert [symbol for symbol in symbols(library) if not re.fullmatch(exported, symbol)] == []
