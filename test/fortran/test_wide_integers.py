"""With 8-byte default integers, a call that would get one does not compile, and the rest run."""

import re

import pytest

WIDE = "-fdefault-integer-8"
INTERFACES = {"mpif.h": "implicit none\n      include 'mpif.h'",
              "mpi": "use mpi\n      implicit none", "mpi_f08": "use mpi_f08\n      implicit none"}
# Valid in both source forms.
PROGRAM = """
      {interface}
      integer(MPI_INTEGER_KIND) code, one
      {rank} me
      integer big
      one = 1
      call MPI_Init(code)
      call MPI_Comm_rank(MPI_COMM_WORLD, me, code)
      big = 2**40 + me
      call MPI_Allreduce(MPI_IN_PLACE, big, one, MPI_INTEGER8, MPI_SUM, &
     &                   MPI_COMM_WORLD, code)
      call MPI_Finalize(code)
      print '(i0)', big
      end
"""


def write(folder, interface, rank, name="wide.f90"):
    (folder / name).write_text(PROGRAM.format(interface=INTERFACES[interface], rank=rank))
    return name


@pytest.mark.parametrize("interface, name, abi", [
    ("mpif.h", "wide.f", "mpich"), ("mpif.h", "wide.f", "openmpi"),
    *((interface, "wide.f90", "standard") for interface in INTERFACES)])
def test_right_arguments_run(run, on_weft, tmp_path, interface, name, abi):
    run("weftfort", f"--abi={abi}", WIDE, write(tmp_path, interface, "integer(4)", name),
        cwd=tmp_path)
    assert on_weft("weftrun", "-n", 2, "./a.out", abis=[abi] * 2).stdout == f"{2**41 + 1}\n" * 2


@pytest.mark.parametrize("lenience", [[], ["-fallow-argument-mismatch"], ["-std=legacy", "-w"]])
@pytest.mark.parametrize("interface", INTERFACES)
def test_a_wide_argument_does_not_compile(run, tmp_path, interface, lenience):
    done = run("weftfort", WIDE, *lenience, "-c", write(tmp_path, interface, "integer"),
               cwd=tmp_path, status=1)
    assert "MPI_Comm_rank" in done.stderr


def test_the_last_flag_counts(run, tmp_path):
    run("weftfort", WIDE, "-fno-default-integer-8", "-fno-range-check", "-c",
        write(tmp_path, "mpif.h", "integer"), cwd=tmp_path)


@pytest.mark.parametrize("flag", [WIDE, "-finteger-4-integer-8"])
def test_a_file_without_mpi_compiles_as_asked(run, tmp_path, flag):
    (tmp_path / "plain.f90").write_text("call old(1)\ncall old(1.0)\nend\n")
    run("weftfort", flag, "-fallow-argument-mismatch", "-c", "plain.f90", cwd=tmp_path)


def test_a_flag_that_widens_every_integer_is_refused(run, tmp_path):
    done = run("weftfort", "-finteger-4-integer-8", "-c", write(tmp_path, "mpi", "integer(4)"),
               cwd=tmp_path, status=2)
    assert "leaves no 4-byte integers" in done.stderr


def test_mpif_h_refuses_a_compiler_that_is_run_directly(run, prefix, tmp_path):
    flags = run("weftfort", "--showme:compile").stdout.split()
    done = run("gfortran", *flags, WIDE, "-c", write(tmp_path, "mpif.h", "integer"), cwd=tmp_path,
               status=1)
    line = int(re.search(r"mpif.h:(\d+)", done.stderr)[1])
    header = (prefix / "include/weft/standard/mpif.h").read_text().splitlines()
    assert "WEFT_NEEDS_4_BYTE_DEFAULT_INTEGERS" in header[line - 1]
