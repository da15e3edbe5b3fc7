"""What all bindings share: errors, handles, and loading."""

import pytest
import table

HELLO = """
#include <mpi.h>
#include <stdio.h>
int main(void) {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length, size;
  MPI_Get_library_version(version, &length);
  MPI_Init(NULL, NULL);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  printf("%.4s %d", version, size);
  return MPI_Finalize();
}
"""
TOO_EARLY = """
#include <mpi.h>
int main(void) {
  int size;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
}
"""


@pytest.fixture(scope="module")
def frame(front, build):
    return build("frame.cpp", front, "-pthread")


@pytest.mark.parametrize("case", ["bad_handles", "owners", "exceptions", "long_jump", "sentences",
                                  "freed_key"])
def test_case(frame, run, case):
    run(frame, case, timeout=30)


def test_an_unbound_function_raises_an_error_with_its_name(frame, front, run):
    run(frame, "unbound", *(function.name for function in table.load().functions(front.abi)
                            if not function.bound))


def test_the_fatal_handler_says_why(frame, run):
    result = run(frame, "fatal", status=None)
    assert result.returncode not in (0, 100)
    assert result.stdout == "unfinished line"
    assert result.stderr.count("MPI_Info_get_nkeys: MPI_INFO_NULL is not a valid info object") == 1
    assert "(MPI_ERR_INFO)" in result.stderr


def test_a_call_before_init_says_so(front, build, run):
    result = run(build(TOO_EARLY, front), status=5)
    assert "MPI_Comm_size: MPI_COMM_WORLD cannot be used before MPI_Init" in result.stderr


def test_two_abis_stop_at_init(fronts, build, run):
    first, second = fronts["mpich"].library, fronts["openmpi"].library
    result = run(build(HELLO, fronts["mpich"]), env={"LD_PRELOAD": f"{first}:{second}"},
                 status=None)
    assert result.returncode > 0 and result.stdout == ""
    assert "two ABIs" in result.stderr and str(first) in result.stderr
    assert str(second) in result.stderr and "--abi=" in result.stderr


def run_on_weft(run, prefix, program):
    result = run(program, env={"LD_LIBRARY_PATH": str(prefix / "lib/weft"), "LD_BIND_NOW": "1"})
    assert result.stderr == ""  # The loader warns there about an object of the wrong size.
    return result.stdout


@pytest.mark.parametrize("compiler", ["mpicc.mpich", "mpicc.openmpi", "mpicxx.openmpi"])
@pytest.mark.parametrize("placement", [["-fPIE", "-pie"], ["-fno-PIE", "-no-pie"]], ids=" ".join)
def test_a_vendors_program_loads(run, prefix, tmp_path, compiler, placement):
    source = tmp_path / ("hello.cpp" if "cxx" in compiler else "hello.c")
    source.write_text(HELLO)
    run(compiler, *placement, source, "-o", tmp_path / "hello")
    assert run_on_weft(run, prefix, tmp_path / "hello") == "Weft 1"
