"""Deadlocks, timeouts and the ranks' environment, on two hosts under each launcher."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.slow

STARTS = {"hydra": ["weftrun", "-H", "hosta,hostb"], "openmpi": ["weftrun", "-H", "hosta,hostb"],
          "slurm": ["salloc", "-Q", "-N2", "--exclusive", "weftrun"]}
RXM = {"WEFT_TRANSPORTS": "shm,ofi", "FI_PROVIDER": "tcp;ofi_rxm"}


@pytest.fixture(scope="module")
def stuck(run, source, tmp_path_factory):
    program = tmp_path_factory.mktemp("stuck") / "stuck"
    run("weftcc", "-g", "-pthread", source / "test/programs/stuck.c", "-o", program)
    return program


@pytest.fixture
def side_by_side(cluster):
    """Runs each (launcher, words, environment) on a cluster of its own, since they only wait."""
    def run_job(job):
        launcher, words, env = job
        return cluster(*STARTS[launcher], *words, slurm=launcher == "slurm", status=None,
                       env={"WEFT_LAUNCHERS": launcher} | env)

    def run_jobs(jobs):
        with ThreadPoolExecutor(len(jobs)) as pool:
            return list(zip(jobs, pool.map(run_job, jobs)))
    return run_jobs


def check_status(job, done, status):
    # Slurm's pmi2 kills every task of a job that aborts, and reports that.
    pmi2 = job[0] == "slurm" and "SLURM_MPI_TYPE" not in job[2]
    assert done.returncode in ((status, 137) if pmi2 else (status,)), (job, done.stderr)


@pytest.mark.parametrize("fabric", [{}, RXM], ids=["tcp", "ofi"])
def test_a_deadlock_is_reported_and_ends_the_job(side_by_side, source, stuck, fabric):
    lines = (source / "test/programs/stuck.c").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "// the receive" in text)
    words = ["-N", 3, stuck, "ring"]
    jobs = [(launcher, words, fabric) for launcher in STARTS]
    for job, done in side_by_side([*jobs, ("slurm", words, fabric | {"SLURM_MPI_TYPE": "pmix"})]):
        check_status(job, done, 125)
        report = re.sub(r"process \d+|at /\S*/", "*", done.stderr)
        assert re.findall(r"weft\[\d+\]: (.*)", report) == [
            "deadlock: every rank is blocked in MPI, and no message is on its way",
            f"ranks 0-3,5 (rank 0 is * on hosta) are blocked in MPI_Recv, called from receive "
            f"*stuck.c:{line}",
            "  waits for a message from rank r-1 with tag 7 on MPI_COMM_WORLD",
            f"rank 4 (* on hostb) is blocked in MPI_Recv, called from receive *stuck.c:{line}",
            "  waits for a message from rank 3 with tag 8 on MPI_COMM_WORLD",
            "r is each rank's own number; sums are modulo 6",
            "aborted: the job is deadlocked"], (job, done.stderr)


def test_the_threads_of_pmix_hide_no_deadlock(side_by_side, stuck):
    [(job, done)] = side_by_side([("openmpi", [stuck, "threads_blocked"], {})])
    check_status(job, done, 125)
    assert done.stderr.count("another thread waits") == 2


def test_a_wait_that_will_end_is_left_alone(side_by_side, stuck):
    for job, done in side_by_side([("hydra", ["-N", ranks, stuck, scene], fabric)
                                   for scene, ranks in [("sleeper", 2), ("relay", 1)]
                                   for fabric in [{}, RXM]]):
        assert (done.returncode, done.stderr) == (0, ""), job


def test_the_timeout_says_what_each_rank_does(side_by_side, actor):
    """Rank 0, the root of the tree, takes no part."""
    words = ["--timeout", 6, "-N", 3, actor, "init", "0:sleep=600000", "barrier"]
    for job, done in side_by_side([("hydra", words, RXM), ("openmpi", words, {}),
                                   ("slurm", words, {})]):
        check_status(job, done, 124)
        assert re.search(r"timeout of 6 s\n.*ranks 1-5 .* on hosta\) are blocked in MPI_Barrier.*\n"
                         r".*collective on MPI_COMM_WORLD\n(.*r is each.*\n)?"
                         r".*rank 0 is not blocked in MPI", done.stderr), (job, done.stderr)


def test_ranks_have_their_numbers_and_the_users_environment(side_by_side, tmp_path):
    shell = tmp_path / "shell"  # which forgets the environment, as ssh does
    shell.write_text('#!/bin/sh\nexec env -i PATH=/usr/bin:/bin "$ON_HOST" "$@"\n')
    shell.chmod(0o755)
    env = {"HYDRA_LAUNCHER_EXEC": str(shell), "OMPI_MCA_plm_rsh_agent": str(shell),
           "MINE": "a  'b' $HOME;*"}
    words = ["-N", 2, "sh", "-c", 'echo "$WEFTRUN_RANK of $WEFTRUN_SIZE: $MINE"']
    for job, done in side_by_side([(launcher, words, env) for launcher in STARTS]):
        assert sorted(done.stdout.splitlines()) == [
            f"{rank} of 4: {env['MINE']}" for rank in range(4)], (job, done.stderr)
