"""Long runs, kills and exhaustion. WEFTTEST_LONG=1 gives the full lengths."""

import os
import random
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
LONG = os.environ.get("WEFTTEST_LONG") == "1"


def figures(done):
    words = done.stdout.splitlines()[-1].split()
    return dict(zip(words[::2], map(int, words[1::2])))


def test_random_traffic_neither_fails_nor_grows(run, mix, transport):
    seconds = 1800 if LONG else 5
    grown = figures(run("weftrun", "-n", 4, mix, 1, seconds, env=transport, timeout=seconds + 120))
    print(grown)
    assert grown["rounds"] > 10 and grown["descriptors"] <= 0
    # Buffers of up to 4 MiB come and go, and the allocator and the rings keep some of their pages.
    assert grown["heap"] < 8 << 10 and grown["resident"] < 48 << 10


def test_signals_children_and_traps_do_no_harm(run, mix, transport):
    assert figures(run("weftrun", "-n", 3, mix, 2, 3, "sft", env=transport))["rounds"] > 2


def test_twenty_jobs_at_once(run, mix):
    def job(seed):
        return run("weftrun", "-n", 3, mix, seed, 3,
                   env={"WEFT_TRANSPORTS": ("shm", "tcp")[seed % 2]})
    with ThreadPoolExecutor(20) as pool:
        assert all(figures(done)["rounds"] > 1 for done in pool.map(job, range(20)))


def live_processes(session):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, its_session = stat.read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        if int(its_session) == session and state != "Z":
            found.append(int(stat.parent.name))
    return sorted(found)


def test_a_job_ends_whole_whichever_process_is_killed(start, mix, tmp_path):
    dice = random.Random(1)
    slowest = 0
    for turn in range(500 if LONG else 40):
        job = start("weftrun", "-n", 4, mix, turn, 600, cwd=tmp_path, env={
            "WEFT_TRANSPORTS": dice.choice(["shm", "tcp"]), "TMPDIR": str(tmp_path)})
        # Half of the kills come while the job is starting.
        time.sleep(dice.uniform(0, dice.choice([0.01, 0.1])))
        victim = dice.choice(live_processes(job.pid))
        mapped = Path(f"/proc/{victim}/maps").read_text()
        os.kill(victim, signal.SIGKILL)
        killed = time.monotonic()
        try:
            job.communicate(timeout=2)
            while live_processes(job.pid):
                assert time.monotonic() < killed + 2, f"turn {turn}"
        finally:
            for process in live_processes(job.pid):
                os.kill(process, signal.SIGKILL)
        slowest = max(slowest, time.monotonic() - killed)
        assert job.returncode != 0
        # Shared memory that has no name goes with its last process.
        assert all(line.endswith("(deleted)") for line in mapped.splitlines() if " rw-s " in line)
    print(f"the slowest ending took {slowest:.2f} s")
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(scope="module")
def exhaust(run, source, tmp_path_factory):
    program = tmp_path_factory.mktemp("exhaust") / "exhaust"
    run("weftcc", source / "test/endurance/exhaust.c", "-o", program)
    return program


def test_running_out_of_memory_is_named(run, exhaust):
    done = run("weftrun", "-n", 2, exhaust, "memory", status=1)
    assert len(re.findall("out of memory: MPI_(Alloc_mem|Win_allocate)", done.stdout)) == 4
    assert "out of memory" in done.stderr


def test_a_send_to_a_sleeper_needs_no_descriptor(run, exhaust):
    assert run("weftrun", "-n", 2, exhaust, "wake").stdout == "0\n"


@pytest.mark.parametrize("victim", [0, 1])
@pytest.mark.parametrize("resource, shared", [
    *((left, []) for left in (0, 1, 2, 3)), ("address-space", []),
    ("room-for-one-part", ["weft-coll", "weft-file"]),
    (20, ["weft-coll", "weft-file", "weft-window"])])
def test_optional_shared_memory_has_a_slower_way(run, exhaust, victim, resource, shared):
    assert run("weftrun", "-n", 3, exhaust, "starve", victim, resource).stdout.split() == shared


def test_shared_memory_reaches_more_ranks_than_one_batch(run, exhaust):
    done = run("weftrun", "-n", 70, exhaust, "share")
    assert done.stdout == "weft-window\n"


@pytest.mark.parametrize("name", ["shm", "tcp"])
def test_running_out_of_descriptors_is_named(run, exhaust, mix, name):
    env = {"WEFT_TRANSPORTS": name}
    done = run("weftrun", "-n", 2, exhaust, "descriptors", env=env)
    assert done.stdout.count("Too many open files") == 4
    outcomes = set()
    for limit in range(4, 16):
        done = run("weftrun", "-n", 4, "prlimit", f"--nofile={limit}", mix, 3, 0.05, env=env,
                   status=None, timeout=30)
        outcomes.add(done.returncode == 0)
        assert done.returncode == 0 or re.search("Too many open files|no /proc", done.stderr), limit
    assert outcomes == {False, True}


# ofi_rxm ends no operation for a dead peer, so only the launcher can end such a job.
@pytest.mark.parametrize("path", ["tcp", "sockets"])
def test_a_lost_peer_ends_wildcards_and_collectives(run, source, providers, tmp_path, path):
    run("weftcc", source / "test/endurance/survivor.c", "-o", tmp_path / "survivor")
    done = run("mpiexec.mpich", "-launcher", "fork", "-n", 2, tmp_path / "survivor", status=7,
               env=providers.get(path, {"WEFT_TRANSPORTS": path}))
    assert done.stdout.splitlines()[:4] == [
        f"{call} aborted" for call in ("send", "wildcard", "collective", "barrier")]
