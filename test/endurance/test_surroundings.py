"""Debuggers, memory checkers and cramped containers."""

import subprocess

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["shm", "tcp"])
def test_valgrind_finds_nothing(run, mix, name):
    done = run("weftrun", "-n", 2, "valgrind", "--quiet", "--leak-check=full", "--error-exitcode=9",
               mix, 4, 3, env={"WEFT_TRANSPORTS": name})
    assert "rounds" in done.stdout and done.stderr == ""


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize("sanitizers", ["address,undefined", "thread"])
def test_sanitizers_find_nothing(run, source, tmp_path, compiler, sanitizers):
    run("weftcc", f"-cc={compiler}", f"-fsanitize={sanitizers}", source / "test/endurance/mix.c",
        "-o", tmp_path / "mix", "-lm")
    done = run("weftrun", "-n", 2, tmp_path / "mix", 5, 2)
    assert "rounds" in done.stdout and done.stderr == ""


def test_ranks_run_under_gdb(run, mix):
    done = run("weftrun", "-n", 2, "gdb", "-batch", "-ex", "set breakpoint pending on",
               "-ex", "tbreak MPI_Waitall", "-ex", "run", "-ex", "backtrace", "-ex", "continue",
               "--args", mix, 6, 0.5)
    assert done.stdout.count(" in main (") == done.stdout.count("exited normally") == 2


@pytest.mark.parametrize("shared_memory, cpus", [("small", "0"), ("missing", "0-1023")])
@pytest.mark.parametrize("name", ["shm", "tcp"])
def test_a_cramped_container(run, prefix, source, mix, name, shared_memory, cpus):
    unshare = ["unshare", "--mount", "--net", "--uts"]
    if subprocess.run([*unshare, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("a cramped container: this user may not make namespaces")
    done = run(*unshare, source / "test/endurance/cramped.sh", shared_memory,
               f"WEFT_TRANSPORTS={name}", "taskset", "-c", cpus, "weftrun", "-n", 4, "./mix", 7, 1,
               env={"PREFIX": str(prefix), "PROGRAM": str(mix)})
    assert "rounds" in done.stdout and done.stderr == ""
