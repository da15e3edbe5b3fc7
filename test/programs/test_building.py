"""The wrapper compilers, alone and as build systems ask them."""

import shlex
import shutil

import pytest

SONAMES = {"standard": "libmpi_abi.so.1", "mpich": "libmpi.so.12", "openmpi": "libmpi.so.40"}
SMALL = """#include <mpi.h>
#include <stdio.h>
int main(void) { MPI_Init(NULL, NULL); printf("%d\\n", WEFT_MPI); return MPI_Finalize(); }
"""


def words(run, *command, **options):
    return shlex.split(run(*command, **options).stdout)


@pytest.mark.parametrize("abi", SONAMES)
@pytest.mark.parametrize("wrapper, file", [("weftcc", "small.c"), ("weftcxx", "small.cpp")])
def test_programs_run_with_no_environment(run, tmp_path, abi, wrapper, file):
    (tmp_path / file).write_text(SMALL)
    run(wrapper, f"--abi={abi}", "-Wall", "-Werror", "-c", file, cwd=tmp_path)
    run(wrapper, "small.o", "-lmpi", "-o", "small", cwd=tmp_path, env={"WEFT_ABI": abi})
    assert run("env", "-i", tmp_path / "small").stdout == "1\n"
    needed = run("readelf", "-d", tmp_path / "small").stdout
    assert [name for name in SONAMES.values() if name in needed] == [SONAMES[abi]]


def test_show_prints_a_command_that_works(run, tmp_path):
    name = 'a "b" $c.c'
    (tmp_path / name).write_text(SMALL)
    line = run("mpicc", "-show", name, "-o", "small", cwd=tmp_path).stdout
    assert not (tmp_path / "small").exists()
    run("sh", "-c", line, cwd=tmp_path)
    assert run(tmp_path / "small").stdout == "1\n"


@pytest.mark.parametrize("arguments, links", [
    ([], True), (["a.c"], True), (["-c", "a.c"], False), (["-E", "a.c"], False),
    (["-MM", "a.c"], False), (["-MD", "a.c"], True), (["--version"], False), (["-v"], False)])
def test_libraries_are_added_only_to_a_link(run, arguments, links):
    assert ("-lmpi_abi" in words(run, "weftcc", "-show", *arguments)) == links


def test_queries(run, prefix):
    headers = [f"{prefix}/include/weft/mpich", f"{prefix}/include"]
    compiling = [f"-I{folder}" for folder in headers]
    linking = [f"-L{prefix}/lib/weft", f"-Wl,-rpath,{prefix}/lib/weft", "-lmpich"]
    for queries, answer in [
            ("-showme:compile --showme:compile -show-compile-info", compiling),
            ("-showme:link --showme:link -show-link-info", linking),
            ("-compile-info -compile_info", ["cc", *compiling]),
            ("-show -showme -link-info -link_info", ["cc", *compiling, *linking]),
            ("-showme:incdirs", headers), ("-showme:libdirs", [f"{prefix}/lib/weft"]),
            ("-showme:libs", ["mpich"]), ("-showme:command", ["cc"])]:
        for query in queries.split():
            assert words(run, "weftcc", "--abi", "mpich", query) == answer


@pytest.mark.parametrize("env, option, compiler", [
    ({}, [], ["c++"]),
    ({"OMPI_CXX": "o++"}, [], ["o++"]),
    ({"MPICH_CXX": "m++", "WEFT_CC": "wcc"}, [], ["m++"]),
    ({"WEFT_CXX": "ccache w++", "MPICH_CXX": "m++"}, [], ["ccache", "w++"]),
    ({"WEFT_CXX": "w++"}, ["-cxx=x++"], ["x++"]),
])
def test_the_compiler_can_be_chosen(run, env, option, compiler):
    assert words(run, "mpicxx", *option, "-showme:command", env=env) == compiler


@pytest.mark.parametrize("arguments, status, message", [
    (["--abi=lam", "a.c"], 2, "--abi=lam is not valid; accepted: standard, mpich, openmpi"),
    (["--showme:nothing"], 2, "--showme:nothing is not a query"),
    (["--cray-print-opts=cflags"], 1, "--cray-print-opts"),
    (["-cc=no-such-compiler", "a.c"], 127, "cannot run no-such-compiler"),
    (["-cc=mpicc", "a.c"], 2, "the compiler mpicc is this wrapper itself"),
    (["no-such-file.c"], 1, "no-such-file.c"),
])
def test_mistakes_fail(run, arguments, status, message):
    assert message in run("weftcc", *arguments, status=status).stderr


def test_a_moved_prefix_with_a_space_works(run, prefix, source, tmp_path):
    moved = tmp_path / "my weft"
    for folder in ("bin", "lib", "include"):
        shutil.copytree(prefix / folder, moved / folder)
    run(moved / "bin/weftcc", source / "test/programs/actor.c", "-o", tmp_path / "actor")
    result = run(moved / "bin/weftrun", "-n", 2, tmp_path / "actor", "init", "hello", "finalize",
                 "0:system=grep libmpi /proc/$PPID/maps")
    assert result.stdout.count("sum 1") == 2
    assert f"{moved}/lib/" in result.stdout and str(prefix) not in result.stdout
