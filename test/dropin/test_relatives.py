"""Programs for MPICH's relatives, with mocks that have those libraries' names and private needs."""

import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
# The core library's name, and the Fortran library's.
RELATIVES = {"Intel MPI and MPICH 3": ("libmpi.so.12", "libmpifort.so.12"),
             "MVAPICH 4": ("libmpi.so.0", "libmpifort.so.0"),
             "Cray, GNU": ("libmpi_gnu_123.so.12", "libmpifort_gnu_123.so.12"),
             "Cray, CCE": ("libmpi_cray.so.12", "libmpifort_cray.so.12")}
RIGHT = "2 2147483647 T\n" * 2


@pytest.fixture
def vendor(run, prefix, tmp_path):
    """Makes a vendor's libraries; gives a function that builds a program with them, by DT_RPATH."""
    flags = [f"-I{prefix}/include/weft/mpich", f"-Wl,-rpath,{tmp_path},--disable-new-dtags"]

    def install(core, fortran=None, *fortran_flags):
        def library(name, *words, **options):
            run("cc", "-shared", "-fPIC", f"-Wl,-soname,{name}", "-o", name, *flags, *words,
                cwd=tmp_path, **options)
        # It has Weft's names and nothing behind them.
        names = run("nm", "-DP", "--defined-only", prefix / "lib/weft/libmpi.so.12").stdout
        library(core, "-xassembler", "-Wl,-z,noexecstack", "-", input="".join(
            f".globl {name}\n.type {name}, %function\n{name}:\n"
            for name in re.findall(r"(?m)^(P?MPI\w+) [TW]", names)))
        if fortran:
            library(fortran, HERE / "relative_fortran.c", *fortran_flags, core)

        def build(compiler, *words):
            run(compiler, *flags, "-Wl,--no-as-needed,--allow-shlib-undefined", *words,
                cwd=tmp_path)
            return tmp_path / "a.out"
        return build
    return install


@pytest.fixture
def output_on_weft(on_weft, run):
    def run_program(program):
        verdict = run("weft-info", program).stdout
        assert "needs the mpich ABI" in verdict and "Weft can run it" in verdict
        return on_weft("weftrun", "-n", 2, program, abis=["mpich"] * 2).stdout
    return run_program


@pytest.mark.parametrize("core", [*(names[0] for names in RELATIVES.values()),
                                  "libmpi_intel.so.12", "libmpi_nvidia.so.12"])
def test_c(vendor, output_on_weft, tmp_path, core):
    program = vendor(core)("cc", HERE / "ring.c", core)
    assert "rank 1 of 2" in output_on_weft(program)
    (tmp_path / core).unlink()
    assert "rank 1 of 2" in output_on_weft(program)


@pytest.mark.parametrize("core, fortran", RELATIVES.values(), ids=RELATIVES)
def test_fortran(vendor, output_on_weft, run, tmp_path, core, fortran):
    build = vendor(core, fortran)
    program = build("gfortran", HERE / "relative.F90", fortran, core, "-Wl,--export-dynamic")
    assert output_on_weft(program) == RIGHT
    assert "invalid tag" in run("weftrun", program, "fail", status=4).stderr

    program = build("gfortran", "-DSTANDARD_CALLS", HERE / "relative.F90", fortran, core,
                    "-Wl,--export-dynamic")
    (tmp_path / fortran).unlink()
    assert output_on_weft(program) == RIGHT


def test_a_library_keeps_its_own_setup_behind_the_core(vendor, output_on_weft):
    build = vendor("libmpi.so.12", "libmpifort.so.12", "-DOWN_SETUP")
    assert output_on_weft(
        build("gfortran", HERE / "relative.F90", "libmpi.so.12", "libmpifort.so.12")) == RIGHT


@pytest.mark.parametrize("need, status", [("void MPIR_Odd(void); void f(void) { MPIR_Odd(); }", 0),
                                          ("extern int MPIR_Odd; int* odd = &MPIR_Odd;", 1)],
                         ids=["function", "variable"])
def test_weft_info_knows_which_private_needs_stop_a_program(vendor, run, tmp_path, need, status):
    (tmp_path / "need.c").write_text(need)
    build = vendor("libmpi.so.12", "libmpifort.so.12", "need.c")
    program = build("gfortran", HERE / "relative.F90", "libmpifort.so.12", "-Wl,--export-dynamic")
    assert "MPIR_Odd" in run("weft-info", program, status=status).stdout
    assert (run("weftrun", "-n", 2, program, status=None).stdout == RIGHT) == (status == 0)
