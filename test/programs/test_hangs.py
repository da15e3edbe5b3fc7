"""Deadlocks, calls that can never finish, --timeout and --stats."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

DEADLOCK = 125


@pytest.fixture(scope="module")
def stuck(run, source, tmp_path_factory):
    program = tmp_path_factory.mktemp("stuck") / "stuck here"
    run("weftcc", "-g", "-pthread", source / "test/programs/stuck.c", "-o", program)
    return program


@pytest.fixture(params=["shm", "tcp", "rxm", "psm2"])
def transport(request, providers):
    return providers.get(request.param, {"WEFT_TRANSPORTS": request.param})


def play(run, stuck, scenes, **options):
    """Runs the scenes side by side, since they only wait. Gives each one's standard error."""
    with ThreadPoolExecutor(len(scenes)) as pool:
        jobs = {scene: pool.submit(run, "weftrun", "-n", ranks, stuck, scene, timeout=30, **options)
                for scene, ranks in scenes.items()}
        return {scene: job.result().stderr for scene, job in jobs.items()}


REPORTS = {
    "wrong_tags": (2, [
        r"rank 0 \(process \d+\) is blocked in MPI_Recv, called from receive at .*stuck.c:LINE\n"
        r".* waits for a message from rank 1 with tag 7 on MPI_COMM_WORLD\n"
        r".* has not received 4 bytes from rank 1 with tag 11 on MPI_COMM_WORLD\n",
        "has not received 4 bytes from rank 0 with tag 10"]),
    "ring": (9, [r"ranks 0-3,5-8 \(rank 0 is process \d+\) are blocked in MPI_Recv.*stuck.c:LINE\n"
                 r".* from rank r-1 with tag 7 .*\n.*rank 4 .*\n.* from rank 3 with tag 8"]),
    "both_send": (2, [
        r"rank 1 .* in MPI_Send.*\n.* waits for rank 0 to receive 1048576 bytes with tag 3 on"]),
    "other_communicator": (2, [
        r'in MPI_Probe.*\n.* from rank 0 \(1 of the job\) with any tag on communicator "back\\nw',
        r"in MPI_Waitany.*\n.* waits for .* rank 0 with tag 1 .*\n.* or for .* any rank with tag 2"
    ]),
    "different_calls": (4, [
        "mismatched collectives on MPI_COMM_WORLD: ranks 1-3 in MPI_Bcast; rank 0 in MPI_Reduce"]),
    "different_roots": (2, ["mismatched .*: every rank is in MPI_Bcast, so their arguments"]),
    "different_order": (2, [
        "mismatched collectives: rank 0 in MPI_Barrier on MPI_COMM_WORLD; "
        "rank 1 in MPI_Barrier on an unnamed communicator of 2 ranks"]),
    "different_order_later": (3, [
        "mismatched collectives: .*rank 0 in MPI_Barrier on MPI_COMM_WORLD"]),
    "unreceived": (2, [r"rank 0 .* in MPI_Ssend", r"rank 1 .* in MPI_Finalize",
                       "has not received 4 bytes from rank 0 with tag 4"]),
    "with_window_and_timer": (2, ["waits for a message from rank 1 with tag 7"]),
    "crossed_locks": (2, ["blocked in MPI_Win_lock"]),
    "session_left_early": (4, [
        r"rank 1 .* in MPI_Recv.*\n.* from rank 3 with tag 7 .*\n"
        r".* has not received 4 bytes from rank 0 with tag 5",
        r"rank 3 .* in MPI_Recv.*\n.* from rank 1 with tag 7", "ranks 0,2 have ended"]),
}


def test_a_deadlock_is_explained(run, source, stuck, transport):
    lines = (source / "test/programs/stuck.c").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "// the receive" in text)
    reports = play(run, stuck, {scene: ranks for scene, (ranks, _) in REPORTS.items()},
                   status=DEADLOCK, env=transport)
    for scene, (_, patterns) in REPORTS.items():
        assert "weftrun: deadlock" in reports[scene]
        assert ("mismatched" in reports[scene]) == scene.startswith("different"), reports[scene]
        for pattern in patterns:
            assert re.search(pattern.replace("LINE", str(line)), reports[scene]), reports[scene]


def test_threads_that_are_all_blocked_are_a_deadlock(run, stuck):
    report = play(run, stuck, {"threads_blocked": 2}, status=DEADLOCK)["threads_blocked"]
    assert len(re.findall("waits for a message .* tag [89]", report)) == 4
    assert report.count("another thread waits") == 2


def test_a_wait_that_will_end_is_left_alone(run, stuck, transport):
    scenes = {"sleeper": 4, "poller": 2, "threads_late": 2, "acceptor": 2, "relay": 2,
              "unawaited": 3, "from_callback": 2, "threads_cancel": 2, "slow_callback": 2,
              "session_sleeper": 4}
    assert play(run, stuck, scenes, env=transport) == dict.fromkeys(scenes, "")


def test_a_slow_write_is_no_deadlock(run, source, stuck, tmp_path):
    preload = tmp_path / "slow_disk.so"
    run("cc", "-shared", "-fPIC", source / "test/programs/slow_disk.c", "-o", preload)
    done = run("weftrun", "-n", 2, stuck, "slow_write", cwd=tmp_path, env={"LD_PRELOAD": preload})
    assert set(done.stderr.splitlines()) == {"slow write on weft-progress"}


@pytest.mark.parametrize("path, scene, ranks, jobs", [
    ("tcp", "slow_link", 2, 1), ("rxm", "slow_link", 2, 8), ("rxm", "slow_get", 3, 1)])
def test_a_slow_link_is_no_deadlock(run, stuck, providers, path, scene, ranks, jobs):
    """Each transfer takes four seconds. The link drops packets, in about a third of the jobs one of
    MPI_Finalize's, which must still arrive."""
    if run("unshare", "--net", "true", status=None).returncode:
        pytest.skip("a slow link: this user may not make namespaces")
    script = ('ip link set lo up mtu 1500 && '
              'tc qdisc add dev lo root tbf rate 2mbit burst 16k latency 50ms && exec "$@"')

    def job(_):
        return run("unshare", "--net", "sh", "-c", script, "sh", "weftrun", "-n", ranks, stuck,
                   scene, env=providers.get(path, {"WEFT_TRANSPORTS": path})).stderr

    with ThreadPoolExecutor(jobs) as pool:
        assert set(pool.map(job, range(jobs))) == {""}


def test_a_provider_without_room_is_no_deadlock(run, stuck, providers, tmp_path):
    run("weftrun", "-n", 3, stuck, "choked", cwd=tmp_path,
        env=providers["narrow"] | {"DISGUISE_FAULT": "choke:choked"})
    assert not (tmp_path / "choked").exists()


def test_a_stopped_rank_is_no_deadlock(run, actor):
    done = run("weftrun", "--timeout", 4, "-n", 2, actor, "init", f"1:raise={signal.SIGSTOP:d}",
               "barrier", status=124, env={"WEFT_GRACE": "0"})
    assert "deadlock" not in done.stderr


def test_a_deadlocked_job_can_be_held_or_ignored(start, run, stuck):
    with start("weftrun", "--timeout", 60, "-n", 2, stuck, "wrong_tags",
               env={"WEFT_DEADLOCK": "hold"}) as held:
        report = ""
        while "held for a debugger" not in report:
            report += (line := held.stderr.readline())
            assert line, report
        ignored = run("weftrun", "--timeout", 3, "-n", 2, stuck, "wrong_tags", status=124,
                      env={"WEFT_DEADLOCK": "ignore"})
        for process in re.findall(r"process (\d+)", report):
            assert "stuck here" in open(f"/proc/{process}/comm").read()
        held.terminate()
        assert "deadlock" not in held.stderr.read() + ignored.stderr
    assert report.count("blocked in MPI_Recv") == 2
    assert held.returncode == 128 + signal.SIGTERM


def test_the_timeout_says_what_each_rank_does(run, stuck):
    report = run("weftrun", "--timeout", 2, "-n", 3, stuck, "sleeper", status=124).stderr
    assert re.search(r"timeout of 2 s\n.*rank 0 .* blocked in MPI_Recv.*\n.* from any rank", report)
    assert re.search("rank 1 .* blocked in MPI_Finalize", report)
    assert re.search("rank 2 .* is not blocked in MPI", report)


def test_a_rank_that_is_late_to_start_is_no_deadlock(run, actor):
    late = 'test "$WEFTRUN_RANK" = 0 && sleep 60; exec "$@"'
    report = run("weftrun", "--timeout", 3, "-n", 3, "sh", "-c", late, "sh", actor, "init",
                 status=124).stderr
    assert "ranks 1-2 wait for the others to start MPI" in report
    assert "rank 0 has not started MPI" in report


def test_a_deadlock_needs_no_launcher(run, stuck):
    assert "rank 0 (process" in run(stuck, "ring", status=DEADLOCK, timeout=30).stderr


def check_hopeless_calls(output):
    calls = {call: (float(seconds), error) for call, seconds, error
             in (line.split(" ", 2) for line in output.splitlines())}
    assert list(calls) == "recv wildcard probe mprobe waitany wait barrier ibcast".split()
    for call, (seconds, error) in calls.items():
        assert seconds < 2 and "called MPI_Finalize" in error, output
        if call not in ("barrier", "ibcast"):
            assert "what did arrive is 4 bytes from rank 1 with tag 5" in error


def test_a_call_whose_senders_have_finished_fails(run, stuck, transport):
    check_hopeless_calls(run("weftrun", "-n", 3, stuck, "hopeless", env=transport).stdout)


@pytest.mark.parametrize("ranks", [3, 9])
def test_it_fails_after_many_collectives(run, stuck, ranks):
    check_hopeless_calls(run("weftrun", "-n", ranks, stuck, "hopeless_later").stdout)


def test_a_deadlock_of_many_ranks_in_shared_memory_is_explained(run, stuck):
    report = run("weftrun", "-n", 9, stuck, "different_order_later", status=DEADLOCK).stderr
    assert re.search("mismatched collectives: .*rank 0 in MPI_Barrier on MPI_COMM_WORLD", report)


def test_it_fails_among_many_ranks_and_under_another_launcher(run, stuck):
    check_hopeless_calls(run("mpiexec.hydra", "-iface", "lo", "-n", 24, stuck, "hopeless").stdout)


def test_statistics(run, stuck, transport):
    report = run("weftrun", "--stats", "-n", 3, stuck, "traffic", env=transport).stderr
    rows = {int(rank): rest.split() for rank, rest in re.findall(r": +(\d) +(\d.*)", report)}
    assert float(rows[1][1]) > 0.9 and float(rows[0][0]) - float(rows[0][1]) > 0.9
    assert {row[2] for row in rows.values()} == {transport["WEFT_TRANSPORTS"]}
    assert (int(rows[0][4]), int(rows[1][6]), int(rows[2][6])) == (3 * 2**20 + 4, 4, 3 * 2**20)
    assert re.search(r"pairs:\n.* 0 -> 2 +3145728 bytes.*\n.* 0 -> 1 +4 bytes", report)


def test_statistics_under_another_launcher(run, stuck):
    report = run("mpiexec.hydra", "-iface", "lo", "-n", 3, stuck, "traffic",
                 env={"WEFT_STATS": "1"}).stderr
    assert re.search(r"weft\[0\]: waited .* over shm sent \d+ messages of 3145732 bytes", report)
