"""Long messages arrive whole, whether or not the kernel copies them between processes."""

import os
import re
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def copies(run, source, tmp_path_factory):
    """Runs direct.c, and returns the job's direct reads and writes, and its log."""
    program = tmp_path_factory.mktemp("direct") / "direct"
    run("weftcc", "-O2", "-rdynamic", source / "test/endurance/direct.c", "-o", program)

    def count(wish, hindrance="none", ranks=2, under=()):
        done = run("weftrun", "-n", ranks, *under, program, hindrance,
                   env={"WEFT_DIRECT_COPY": wish, "WEFT_VERBOSE": "1"})
        figures = [int(word) for word in done.stdout.split()]
        assert len(figures) == 2 * ranks
        return sum(figures[::2]), sum(figures[1::2]), done.stderr
    return count


# A pair has 90 messages. The sender shares the work of the 30 that go one way, if it has a core.
SHARED = 30 if len(os.sched_getaffinity(0)) > 1 else 0


@pytest.mark.parametrize("hindrance, expected", [
    ("none", (90, SHARED)), ("refuse_reads", (0, SHARED)), ("refuse_writes", (90, 0))])
def test_what_a_direct_copy_leaves_out_is_streamed(copies, hindrance, expected):
    assert copies("always", hindrance)[:2] == expected


IS_FILTERED = "Seccomp:\t2" in Path("/proc/self/status").read_text()
READS_BY_DEFAULT = [0] if IS_FILTERED else range(2, 80)


def test_by_default_both_ways_are_tried(copies):
    assert copies("auto")[0] in READS_BY_DEFAULT


def test_a_target_just_past_its_source_is_streamed_on_zen_3_and_4_unless_told(copies):
    reads, writes, _ = copies("auto", "close_lead")
    if re.search(r"AuthenticAMD\ncpu family\s*: 25\n", Path("/proc/cpuinfo").read_text()):
        assert (reads, writes) == (0, 0)
    else:
        assert reads in READS_BY_DEFAULT
    assert copies("always", "close_lead")[:2] == (90, SHARED)


def test_ranks_that_share_cores_leave_the_copy_to_the_receiver(copies):
    pairs = len(os.sched_getaffinity(0))
    assert copies("always", ranks=2 * pairs)[:2] == (90 * pairs, 0)


@pytest.mark.parametrize("wish", ["auto", "never"])
def test_a_filter_that_kills_is_not_provoked(copies, wish):
    assert copies(wish, "kill")[:2] == (0, 0)


def test_a_refusal_is_explained(copies):
    reads, writes, log = copies("always", "forbid")
    assert (reads, writes) == (0, 0)
    assert log.count("the kernel refuses process_vm_readv") == 2


def test_process_numbers_of_another_namespace_are_not_used(copies):
    unshare = ["unshare", "--pid", "--fork"]
    if subprocess.run([*unshare, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("ranks in PID namespaces: this user may not make namespaces")
    reads, writes, log = copies("always", under=unshare)
    assert (reads, writes) == (0, 0)
    assert log.count("it is in another PID namespace") == 2


def test_no_byte_reaches_a_rank_unseen_by_valgrind(copies):
    assert copies("always", under=["valgrind", "--quiet", "--error-exitcode=9"])[:2] == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [2, 4])
@pytest.mark.parametrize("wish", ["always", "never"])
def test_random_traffic(run, mix, wish, ranks):
    done = run("weftrun", "-n", ranks, mix, 11, 1, "sf", env={"WEFT_DIRECT_COPY": wish})
    assert "rounds" in done.stdout and done.stderr == ""
