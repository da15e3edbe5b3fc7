"""A program whose MPI is not Weft does not run as several jobs of one rank."""

import pytest

HELLO = ["init", "hello", "finalize"]
SERIAL = """int MPI_Init(int* count, char*** words) { return 0; }
int MPI_Init_thread(int* count, char*** words, int wanted, int* given) { return 0; }
int MPI_Session_init(int info, int handler, int* session) { return 0; }
"""
WHOLE = SERIAL + "int PMPI_Init(int* count, char*** words) { return 0; }"
CALLER = """#include <stdio.h>
int MPI_Init(), MPI_Init_thread(), MPI_Session_init();
int main(int argc, char** argv) {
  if (argv[1][0] == 'i') MPI_Init(0, 0);
  if (argv[1][0] == 't') MPI_Init_thread(0, 0, 0, 0);
  if (argv[1][0] == 's') MPI_Session_init(0, 0, 0);
  puts("ran");
}
"""


@pytest.fixture
def linked(run, tmp_path):
    """Builds a library of that name, and gives a program that is linked to it."""
    def build(soname, *flags, library=WHOLE):
        run("cc", "-shared", "-fPIC", f"-Wl,-soname,{soname}", *flags, "-o", tmp_path / soname,
            "-x", "c", "-", input=library)
        run("cc", *flags, "-o", tmp_path / "app", "-x", "c", "-", "-x", "none", tmp_path / soname,
            f"-Wl,-rpath,{tmp_path}", input=CALLER)
        return tmp_path / "app"
    return build


@pytest.fixture(scope="module")
def static(run, source, tmp_path_factory):
    program = tmp_path_factory.mktemp("static") / "actor"
    flags = run("pkg-config", "--cflags", "mpich").stdout.split()
    run("cc", "-s", *flags, source / "test/programs/actor.c", "-o", program, "-l:libmpich.a", "-lm",
        "-lhwloc", "-lucp", "-lucs")
    return program


def assert_stopped(result, *named):
    assert result.returncode != 0 and result.stdout == ""
    for words in (*named, "with weftcc"):
        assert str(words) in result.stderr


@pytest.mark.parametrize("soname, library, flags", [
    ("libmpi.so.20", SERIAL, []),
    ("libmpi_ibm.so.3", SERIAL, ["-Wl,--hash-style=sysv"]),
    ("libvendor.so.3", WHOLE, ["-fno-plt", "-Wl,-z,now"]),
], ids=["old", "ibm", "any-name"])
def test_a_library_of_another_name(run, linked, tmp_path, soname, library, flags):
    app = linked(soname, *flags, library=library)
    for call in ("init", "thread", "session"):
        result = run("weftrun", "-n", 3, app, call, status=1)
        assert_stopped(result, tmp_path / soname)
        assert result.stderr.count("\n") == 1
    said = run("weft-info", app, status=1).stdout
    assert f"needs {tmp_path / soname}, which Weft does not replace" in said
    assert run("weftrun", "-n", 2, app, "no call").stdout == "ran\nran\n"
    assert run("weftrun", app, "init").stdout == run("weft-exec", app, "init").stdout == "ran\n"


def test_a_script_cannot_hide_it(run, linked):
    assert_stopped(run("weftrun", "-n", 2, "sh", "-c", '"$0" init; true', linked("libmpi.so.1"),
                       status=1), "libmpi.so.1")


def test_a_library_that_is_opened_later(run, linked, tmp_path):
    linked("libmpi.so.1")
    script = f"import ctypes; mpi = ctypes.CDLL('{tmp_path}/libmpi.so.1')"
    run("weftrun", "-n", 2, "python3", "-c", script)
    assert_stopped(run("weftrun", "-n", 2, "python3", "-c", script + "; mpi.MPI_Init(0, 0)",
                       status=1), "libmpi.so.1")


def test_beside_ranks_on_weft(run, linked, actor):
    assert_stopped(run("weftrun", actor, *HELLO, ":", "-x", "A=1", linked("libmpi.so.1"), "init",
                       status=1), "rank 1", "libmpi.so.1")


@pytest.mark.parametrize("launcher", ["mpiexec.mpich",
                                      "mpiexec.openmpi --allow-run-as-root --oversubscribe"])
def test_under_another_launcher(run, prefix, linked, launcher):
    command = [prefix / "bin/weft-exec", linked("libmpi.so.1"), "init"]
    result = run(*launcher.split(), "-n", 2, *command, status=None)
    assert result.returncode != 0 and "ran\n" not in result.stdout
    assert "libmpi.so.1, which Weft does not replace" in result.stderr
    assert run(*launcher.split(), "-n", 1, *command).stdout == "ran\n"


@pytest.mark.parametrize("soname, library", [
    ("libmpiseq_seq-5.5.so", SERIAL), ("libmpi_stubs.so", SERIAL), ("libsolver.so", SERIAL),
    ("libmpi-serial.so", WHOLE)], ids=["mumps", "lammps", "inside", "profiled"])
def test_a_stub_runs(run, linked, soname, library):
    assert run("weftrun", "-n", 2, linked(soname, library=library), "init").stdout == "ran\nran\n"


def test_a_profiler_is_no_mpi(run, actor, tmp_path):
    profiler = tmp_path / "libmpi_trace.so"
    run("cc", "-shared", "-fPIC", "-o", profiler, "-x", "c", "-",
        input="int PMPI_Init(); int MPI_Init() { return PMPI_Init(0, 0); }")
    result = run("weftrun", "-n", 2, "env", f"LD_PRELOAD={profiler}", actor, *HELLO)
    assert result.stdout.count(" of 2 sum 1 ") == 2


def test_a_static_mpi(run, static):
    assert_stopped(run("weftrun", "-n", 2, static, *HELLO, status=None),
                   f"{static} has its MPI linked statically")
    assert_stopped(run("weftrun", "-n", 2, "sh", "-c", '"$@"; exit $?', "sh", static, *HELLO,
                       status=None), "linked statically")
    assert run("weftrun", "-n", 2, static, "say=usage").stdout == "usage\nusage\n"
    assert run("weftrun", static, *HELLO).stdout.startswith("vendor 0 of 1 ")


@pytest.mark.parametrize("vendor", ["mpich", "openmpi"])
def test_a_script_that_undoes_the_redirection(run, source, tmp_path, vendor):
    run(f"mpicc.{vendor}", source / "test/programs/actor.c", "-o", tmp_path / "app")
    assert_stopped(run("weftrun", "-n", 2, "env", "-u", "LD_AUDIT", "-u", "LD_LIBRARY_PATH",
                       tmp_path / "app", *HELLO, status=None), "not redirected")


def test_what_a_rank_starts_by_itself_runs_alone(run, actor, linked, static):
    both = f"{linked('libmpi.so.1')} init && {static} init say=ran finalize"
    assert run("weftrun", "-n", 2, actor, "init", f"0:system={both}",
               "finalize").stdout == "ran\nran\n"
    assert run("weftrun", "-n", 2, "weftrun", "sh", "-c", both).stdout == "ran\n" * 4
