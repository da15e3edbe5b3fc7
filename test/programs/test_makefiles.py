"""What existing sources and makefiles do: older calls, libraries named by hand, other ABIs."""

import re
import sys

import pytest

MAIN = """#include <mpi.h>
int part(void);
int main(void) { MPI_Init(0, 0); int size = part(); MPI_Finalize(); return size != 1; }
"""
PART = """#include <mpi.h>
int part(void) { int size = 0; MPI_Comm_size(MPI_COMM_WORLD, &size); return size; }
"""
FORTRAN_PART = """integer function part() bind(C)
include 'mpif.h'
call mpi_comm_size(MPI_COMM_WORLD, part, ierror)
end
"""
CLASSES = """#include <mpi.h>
int main() { MPI::Init(); MPI::COMM_WORLD.Barrier(); MPI::Finalize(); }
"""


@pytest.fixture
def here(run, tmp_path):
    """Runs a command line among the sources."""
    for name, contents in {"main.c": MAIN, "part.c": PART, "part.f90": FORTRAN_PART,
                           "classes.cpp": CLASSES}.items():
        (tmp_path / name).write_text(contents)
    return lambda line, **options: run("sh", "-c", line, cwd=tmp_path, **options)


@pytest.mark.parametrize("compiler", ["mpicc -std=c89", "mpicxx -xc++"])
def test_older_source_needs_only_the_standard_abi(here, on_weft, source, compiler):
    here(f"{compiler} -Wall -Wextra -pedantic -Werror {source}/test/programs/older.c")
    on_weft("./a.out", abis=["standard"])
    sys.path.insert(0, str(source / "abi/api"))
    import table
    standard = {f"{prefix}{function.name}" for function in table.load().functions("standard")
                for prefix in ("", "P") if function.public}
    needed = set(re.findall(r"(?m)^(\w*(?:MPI|weft)\w*) ", here("nm -DPu a.out").stdout))
    assert len(needed) > 30 and needed <= standard


def test_a_program_can_bring_its_own_older_names(here):
    here("mpicc -DWEFT_STRICT_MPI_H -fsyntax-only -xc -", input="""#include <mpi.h>
        typedef long MPI_Fint;
        static MPI_Fint MPI_Comm_c2f(MPI_Comm comm) { return MPI_Comm_toint(comm); }""")


@pytest.mark.parametrize("command, libraries", [
    ("cc main.c part.c", "-lmpi"), ("cc main.c part.c", "-lmpich"),
    ("c++ classes.cpp", "-lmpi_cxx -lmpi"), ("c++ classes.cpp", "-lmpichcxx -lmpich"),
    ("gfortran main.c part.f90", "-lmpichfort -lmpich"),
    ("gfortran {source}/test/fortran/with_mpi_f08.f90 {source}/test/fortran/in_c.c",
     "-lmpi_usempif08 -lmpi_usempi_ignore_tkr -lmpi_mpifh -lmpi")])
def test_mpi_home(here, on_weft, prefix, source, command, libraries):
    here(f"{command.format(source=source)} -I{prefix}/include -L{prefix}/lib {libraries}")
    ranks = 2 if "f08" in command else 1
    on_weft("weftrun", "-n", ranks, "./a.out", abis=["standard"] * ranks)


@pytest.mark.parametrize("command, abi", [
    ("mpicc --abi=openmpi main.c part.c -L{prefix}/lib -lmpi", "openmpi"),
    ("mpicc --abi=mpich main.c part.c -L{prefix}/lib -lmpich", "mpich"),
    ("gfortran -I{prefix}/include -c part.f90; mpicc main.c part.o -lmpi_mpifh -lmpi", "standard")])
def test_a_makefiles_libraries_beside_the_wrapper(here, on_weft, prefix, command, abi):
    here(command.format(prefix=prefix))
    on_weft("./a.out", abis=[abi])


@pytest.mark.parametrize("abi, making, linking, culprit", [
    ("mpich", "mpicc.mpich -shared -fPIC part.c -o libpart.so", "-L. -lpart", "./libpart.so"),
    ("openmpi", "mpicc.openmpi -shared -fPIC part.c -o libpart.so", "./libpart.so", "./libpart.so"),
    ("openmpi", "mpicc.openmpi -c part.c; ar rc libpart.a part.o", "-L . -lpart", "./libpart.a"),
    ("mpich", "mpifort.mpich -c part.f90", "part.o", "part.o"),
    ("mpich", "mpicc.mpich -shared -fPIC part.c -o libinner.so; cc -shared -o libouter.so "
              "-Wl,--no-as-needed,-rpath,$PWD -L. -linner",
     "part.c -Wl,--no-as-needed -L. -louter", "./libouter.so"),
], ids=["shared", "by-path", "static", "fortran", "indirect"])
def test_a_library_for_another_abi(here, on_weft, tmp_path, abi, making, linking, culprit):
    here(making)
    said = here(f"mpifort main.c {linking} -o app", status=1).stderr
    assert f"{culprit} was built for the {abi} ABI" in said and f"with --abi={abi}" in said
    assert not (tmp_path / "app").exists()
    here(f"mpifort --abi={abi} main.c {linking} -o app")
    on_weft("weftrun", "./app", abis=[abi], env={"LD_LIBRARY_PATH": "."})


def test_a_library_in_the_compilers_own_folders(here, tmp_path):
    here("mpicc.openmpi -shared -fPIC part.c -o libpart.so")
    said = here("LIBRARY_PATH=$PWD mpicc main.c -lpart", status=1).stderr
    assert f"{tmp_path}/libpart.so was built for the openmpi ABI" in said


def test_what_the_link_leaves_out_is_no_fault(here, prefix, tmp_path):
    here(f"LD_PRELOAD={prefix}/lib/weft/libmpi.so.40 mpicc main.c part.c")
    here("mpicc.openmpi -c part.c; ar rc libpart.a part.o; mpicc main.c part.c -L. -lpart")
    assert "built for" not in here("mpicc main.c", status=1).stderr
    # An older output of the default name is not this link's.
    here("mpicc --abi=openmpi main.c part.c; echo -o other > words; mpicc main.c part.c @words")
    assert (tmp_path / "a.out").exists()


def test_the_check_can_be_turned_off(here):
    here("mpicc.openmpi -fPIC -c part.c; mpicc -shared part.o", status=1)
    here("mpicc --no-abi-check -shared part.o")


@pytest.mark.parametrize("part, rest", [("mpich", "standard"), ("standard", "openmpi")])
def test_objects_without_a_trace_are_caught_at_their_first_call(here, part, rest):
    here(f"mpicc --abi={part} -c part.c; mpicc --abi={rest} main.c part.o")
    done = here("./a.out", status=None)
    assert done.returncode != 0 and f"build the rest with --abi={part}" in done.stderr
