"""Jobs that outlive their ranks, as a user meets them. WEFTTEST_LONG=1 kills in many more runs."""

import os
import random
import re
import signal
import time

import pytest

LONG = bool(os.environ.get("WEFTTEST_LONG"))
TOLERANT = ("weftrun", "--with-ft", "ulfm")


@pytest.mark.parametrize("transport, runs", [
    ("shm", 1000 if LONG else 30), ("tcp", 200 if LONG else 10), ("ofi", 200 if LONG else 4)])
def test_the_solver_ends_with_the_undisturbed_result(run, heat, transport, runs):
    checkpoints = 30
    env = {"WEFT_TRANSPORTS": transport, "FI_PROVIDER": "tcp;ofi_rxm", "FI_TCP_IFACE": "lo",
           "KILL_SPAN": str(checkpoints - 2)}
    # Checkpoints go whole, in pieces, and by rendezvous.
    wanted = {cells: run("weftrun", heat, cells, checkpoints).stdout.split()[1]
              for cells in (500, 12_000, 60_000)}
    deaths = []
    for seed in range(runs):
        dice = random.Random(seed)
        cells, ranks = dice.choice(list(wanted)), dice.randint(2, 4 if transport == "ofi" else 7)
        done = run(*TOLERANT, "-n", ranks, heat, cells, checkpoints,
                   env=env | {"KILL_SEED": str(seed)}, timeout=60)
        assert set(re.findall(r"result (\S+)", done.stdout)) == {wanted[cells]}, (seed, done.stderr)
        deaths.append(done.stderr.count("was killed by signal 9"))
        assert len(done.stderr.splitlines()) == deaths[-1], (seed, done.stderr)
    print(f"{transport}: {runs} runs, {sum(deaths)} deaths")
    assert sum(deaths) >= runs / 2


@pytest.mark.parametrize("mode, line", [
    ("kill", "was killed by signal 9"), ("crash", "was killed by signal 11"),
    ("exit", "exited with status 3 without calling MPI_Finalize"),
    ("abort_self", "exited with status 4"), ("fork", "was killed by signal 9")])
def test_each_death_gets_a_line(run, mortal, mode, line):
    done = run(*TOLERANT, "-n", 3, mortal, mode)
    assert done.stdout.count("failed at") == 2
    assert re.match(rf"weftrun: rank 1 {line}.*; the job goes on\n", done.stderr), done.stderr
    assert ("end_rank" in done.stderr) == (mode == "crash")


@pytest.mark.parametrize("words, env", [
    (["--with-ft", "mpi"], {}), (["--enable-recovery"], {}), (["-disable-auto-cleanup"], {}),
    (["--runtime-options", "recoverable"], {}), (["-x", "WEFT_FAULT_TOLERANCE=1"], {}),
    (["--mca", "mpi_ft_enable", "true"], {}),
    ([], {"WEFT_FAULT_TOLERANCE": "1"}), ([], {"MPIR_CVAR_ENABLE_FT": "1"})])
def test_the_status_is_the_survivors(run, mortal, words, env):
    run("weftrun", *words, "-n", 3, mortal, "status", env=env, status=7)


@pytest.mark.parametrize("words, mode, status, line", [
    ([], "kill", 137, "rank 1 was killed"), (["--with-ft", "no"], "kill", 137, "rank 1 was killed"),
    (TOLERANT[1:], "abort", 5, "rank 1 aborted"),
    (TOLERANT[1:], "all", 137, "no rank has survived"),
    (TOLERANT[1:], "fatal", 101, "MPIX_ERR_PROC_FAILED")])
def test_what_still_ends_the_job(run, mortal, words, mode, status, line):
    done = run("weftrun", *words, "-n", 3, mortal, mode, status=status)
    assert line in done.stderr
    assert "failed at" not in done.stdout


def test_a_window_that_only_one_survivor_frees(run, mortal):
    assert run(*TOLERANT, "-n", 3, mortal, "window").stdout.count("failed at") == 2


def test_the_check_needs_every_rank(run, mortal):
    done = run(*TOLERANT, "--check", "-n", 2, mortal, "kill", status=None)
    assert done.returncode != 0 and "cannot run with fault tolerance" in done.stderr


def test_statistics_outlive_a_rank(run, mortal):
    done = run(*TOLERANT, "--stats", "-n", 3, mortal, "kill")
    assert "MPI_Barrier" in done.stderr and "no figures from rank 1" in done.stderr


def test_ranks_need_the_same_setting(run, mortal):
    done = run("weftrun", "-n", 1, mortal, "kill", ":", "-n", 1, "--env", "WEFT_FAULT_TOLERANCE", 1,
               mortal, "kill", status=None)
    assert done.returncode != 0 and "rank 0 runs without fault tolerance" in done.stderr


def test_a_death_on_one_host_is_known_within_100_ms(run, mortal):
    def delay():
        times = re.findall(r" at (\S+)", run(*TOLERANT, "-n", 4, mortal, "kill").stdout)
        return max(map(float, times)) - min(map(float, times))

    assert any(delay() < 0.1 for _ in range(5))


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_a_stopped_rank_is_not_dead(start, mortal, transport):
    env = {"WEFT_TCP_TIMEOUT": "1", "WEFT_TRANSPORTS": transport}
    with start(*TOLERANT, "-n", 3, mortal, "stop", env=env) as job:
        stopped = int(job.stdout.readline().split()[1])
        time.sleep(1.5)
        os.kill(stopped, signal.SIGCONT)
        out, err = job.communicate(timeout=60)
    assert (out.count("whole at"), err, job.returncode) == (3, "", 0)


def test_replacing_ranks_leaves_no_descriptor(run, mortal):
    done = run(*TOLERANT, "-n", 3, mortal, "replace")
    more = re.fullmatch(r"size 3, more descriptors (-?\d+)\n", done.stdout)
    assert more and int(more[1]) < 5, done.stdout + done.stderr


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_sessions_recover_too(run, mortal, transport):
    done = run(*TOLERANT, "-n", 4, mortal, "session", env={"WEFT_TRANSPORTS": transport})
    assert done.stdout == "3 survive\n" * 3


def test_initial_errhandler(run, mortal):
    for name in ("mpi_errors_return", "MPI_ERRORS_RETURN", "return"):
        done = run("weftrun", "--initial-errhandler", name, mortal, "handler")
        assert done.stdout == "mpi_errors_return 1\n"
    assert run("weftrun", mortal, "handler", status=None).returncode != 0
    refusal = run("weftrun", "--initial-errhandler", "ignore", mortal, status=None).stderr
    assert "is not one of: mpi_errors_are_fatal" in refusal


@pytest.mark.parametrize("abi", ["standard", "mpich", "openmpi"])
def test_fortran(run, source, tmp_path, abi):
    run("weftfort", f"--abi={abi}", source / "test/failures/recover.f90", "-o", "recover",
        cwd=tmp_path)
    assert run(*TOLERANT, "-n", 4, tmp_path / "recover").stdout.split() == ["recovered"] * 2
