"""Programs for each of Fortran's three interfaces, as the vendors and Weft build them."""

from pathlib import Path

import pytest

HERE = Path(__file__).parent
PROGRAMS = ["with_mpif.f", "with_mpi.f90", "with_mpi_f08.f90"]
ABIS = ["standard", "mpich", "openmpi"]
# The ABI, and the wrappers for Fortran and C. With mpif.h, Open MPI's leaves the flag to the user.
BUILDERS = {"MPICH": ("mpich", ["mpifort.mpich"], ["mpicc.mpich"]),
            "Open MPI": ("openmpi", ["mpifort.openmpi", "-fallow-argument-mismatch"],
                         ["mpicc.openmpi"]),
            **{f"Weft {abi}": (abi, ["weftfort", f"--abi={abi}"], ["weftcc", f"--abi={abi}"])
               for abi in ABIS}}


@pytest.fixture
def build(run, tmp_path):
    def build_program(builder, source, *flags):
        _, fortran, c = BUILDERS[builder]
        run(*c, "-c", HERE / "in_c.c", cwd=tmp_path)
        done = run(*fortran, *flags, HERE / source, "in_c.o", "-o", "program", cwd=tmp_path)
        assert "/ld:" not in done.stderr
        return tmp_path / "program"
    return build_program


@pytest.fixture
def passes(on_weft):
    def run_program(program, abi, ranks=2):
        done = on_weft("weftrun", "-n", ranks, program, abis=[abi] * ranks)
        assert sorted(done.stdout.splitlines()) == [f"passed {rank}" for rank in range(ranks)]
    return run_program


@pytest.mark.parametrize("source", PROGRAMS)
@pytest.mark.parametrize("builder", BUILDERS)
def test_a_program_passes(build, passes, builder, source):
    passes(build(builder, source), BUILDERS[builder][0])


# Optimised, since the modules must tell the compiler what a call may change.
@pytest.mark.parametrize("abi, flags", [
    ("standard", ["-O2"]), ("mpich", ["-std=f2018"]),
    ("openmpi", ["-fno-pie", "-no-pie", "-DNO_LARGE_COUNTS"])])
def test_sections_large_counts_and_strings(build, passes, abi, flags):
    passes(build(f"Weft {abi}", "weft_f08.F90", *flags), abi, ranks=1)


def test_mpichs_own_library_is_left_in_place(build, run):
    loaded = run("weft-exec", "ldd", build("MPICH", "with_mpif.f")).stdout
    assert "/libmpichfort.so.12 (" in loaded and "libweft_fortran" not in loaded


@pytest.mark.parametrize("source", PROGRAMS[:2])
def test_wefts_library_stands_in_where_mpich_has_none(build, run, passes, source):
    program = build("MPICH", source)
    # The name that MPICH's library has outside Debian.
    program.write_bytes(program.read_bytes().replace(b"libmpichfort.so.12\0",
                                                     b"libmpifort.so.12\0\0\0"))
    assert "libmpifort.so.12 => not found" in run("ldd", program).stdout
    passes(program, "mpich")


def test_a_profiler_replaces_a_procedure(run, tmp_path):
    (tmp_path / "profiled.f90").write_text("""
        subroutine MPI_Barrier_f08(comm, ierror)
          use mpi_f08, replaced => MPI_Barrier_f08
          type(MPI_Comm), intent(in) :: comm
          integer, optional, intent(out) :: ierror
          print '(a)', 'barrier'
          call PMPI_Barrier(comm, ierror)
        end
        use mpi_f08
        call MPI_Init()
        call MPI_Barrier(MPI_COMM_WORLD)
        call MPI_Finalize()
        end""")
    run("weftfort", "profiled.f90", cwd=tmp_path)
    assert run(tmp_path / "a.out").stdout == "barrier\n"


@pytest.mark.parametrize("module", ["mpi", "mpi_f08"])
def test_the_modules_check_arguments(run, tmp_path, module):
    (tmp_path / "wrong.f90").write_text(f"""
        use {module}
        real size
        call MPI_Comm_size(MPI_COMM_WORLD, size, ierror)
        end""")
    # The flag that mpif.h needs would make this a warning in the mpi module.
    done = run("weftfort", "-fno-allow-argument-mismatch", "-c", "wrong.f90", cwd=tmp_path,
               status=1)
    assert "mpi_comm_size" in done.stderr.lower()


@pytest.mark.parametrize("abi", ABIS)
def test_calls_that_mpi_has_removed(build, passes, abi):
    passes(build(f"Weft {abi}", "removed.f"), abi, ranks=1)


def test_cmake_finds_all_three_interfaces(run, prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.20)
        project(probe Fortran)
        find_package(MPI REQUIRED)
        message("${MPI_Fortran_HAVE_F77_HEADER} ${MPI_Fortran_HAVE_F90_MODULE} "
                "${MPI_Fortran_HAVE_F08_MODULE} ${MPI_Fortran_LIB_NAMES}")""")
    done = run("cmake", f"-DMPI_HOME={prefix}", "-S", tmp_path, "-B", tmp_path / "build")
    assert "TRUE TRUE TRUE weft_fortran;mpi_abi" in done.stderr
