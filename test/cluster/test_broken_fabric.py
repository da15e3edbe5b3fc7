"""A fabric that does not work from the start, or fails later, and peers that only seem to."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.slow

HELLO = ("init", "hello", "finalize")
CUT = "ip route add blackhole 10.77.0.1/32"
TIMEOUT = 3
STOP = "kill -STOP $PPID"
GO_ON_LATER = f"sleep {2 * TIMEOUT}; kill -CONT $PPID"
LOST = "rank 1 can no longer be reached over tcp;ofi_rxm: "
# How rank 0 waits, what rank 1 does after its command, the command, and what rank 0 is told.
SILENCES = {
    "link-recv": ("recv", "away", CUT, "its host has not answered"),
    "link-any": ("any", "away", CUT, "its host has not answered"),
    "link-test": ("test", "away", CUT, "its host has not answered"),
    "link-ssend": ("ssend", "away", CUT, "its host has not answered"),
    "link-rget": ("rget", "away", f"{CUT}; touch ready", "its host has not answered"),
    "process": ("recv", "away", "kill -9 $PPID", "its process has ended"),
    "fabric-only": ("recv", "polls", "touch broken", "it is in MPI and answers over TCP"),
    "link-begun": ("begun", "away", f"{STOP}; {CUT}; touch ready", None),
    "computes": ("recv", "late", f"sleep {2 * TIMEOUT}", None),
    "stopped-begun": ("begun", "late", f"{STOP}; touch ready; {GO_ON_LATER}", None),
    "stopped": ("ssend", "late", f"{STOP}; {GO_ON_LATER}", None),
}


@pytest.mark.parametrize("fault", ["refuse", "drop", "block"])
def test_all_fall_back_from_a_fabric_that_carries_nothing(cluster, actor, disguise, fault):
    # Only the last rank's sends fail.
    done = cluster("weftrun", "-H", "hosta:2,hostb:2", "-n", 3, actor, *HELLO, ":", "-n", 1,
                   "env", f"DISGUISE_FAULT={fault}:/", actor, *HELLO,
                   env=disguise("verbs;ofi_rxm") | {
                       "WEFT_TRANSPORTS": "shm,ofi,tcp", "WEFT_FABRIC_TIMEOUT": "1"})
    assert done.stdout.count("sum 6") == 4
    [line] = re.findall(r"^weft.*", done.stderr, re.M)
    assert re.fullmatch(r"weft\[0\]: libfabric is not used: verbs;ofi_rxm on eth0 carried no "
                        r"message from rank 0 on hosta to rank 3 and back in 1 s .*", line)


def test_with_nothing_to_fall_back_on_the_job_stops(cluster, actor, disguise):
    done = cluster("weftrun", "-H", "hosta,hostb", actor, *HELLO, status=None,
                   env=disguise("efa") | {"WEFT_TRANSPORTS": "shm,ofi", "WEFT_FABRIC_TIMEOUT": "1",
                                          "DISGUISE_FAULT": "refuse:/"})
    assert done.returncode != 0 and "efa on eth0 carried no message" in done.stderr


def test_the_deadline_starts_when_all_endpoints_are_open(cluster, actor):
    done = cluster("weftrun", "-H", "hosta,hostb", "-n", 1, actor, *HELLO, ":", "-n", 1, actor,
                   "sleep=4000", *HELLO,
                   env={"WEFT_TRANSPORTS": "shm,ofi", "WEFT_FABRIC_TIMEOUT": "3"})
    assert done.stdout.count("sum 1") == 2 and done.stderr == ""


@pytest.fixture(scope="module")
def silences(cluster, run, source, disguise, tmp_path_factory):
    program = tmp_path_factory.mktemp("silence") / "silence"
    run("weftcc", source / "test/ofi/silence.c", "-o", program)

    def run_job(case):
        # The shell hides a rank's death from the launcher.
        hide = '"$@"; status=$?; [ $status != 137 ] || sleep 100; exit $status'
        return cluster("weftrun", "-H", "hosta,hostb", "sh", "-c", hide, "sh", program, *case[:3],
                       cwd=folders[case], status=None, timeout=60, env=disguise("tcp;ofi_rxm") | {
                           "WEFT_TRANSPORTS": "shm,ofi", "WEFT_TCP_TIMEOUT": str(TIMEOUT),
                           "DISGUISE_FAULT": "drop:broken"})
    folders = {case: tmp_path_factory.mktemp("job") for case in SILENCES.values()}
    with ThreadPoolExecutor(5) as pool:
        return dict(zip(SILENCES, pool.map(run_job, SILENCES.values())))


@pytest.mark.parametrize("name", [name for name, case in SILENCES.items() if case[3]])
def test_a_failure_becomes_an_error(silences, name):
    done = silences[name]
    assert LOST + SILENCES[name][3] in done.stdout, done.stderr
    assert float(done.stdout.split()[1]) < 4 * TIMEOUT


def test_a_receive_that_the_provider_keeps_ends_the_job(silences):
    done = silences["link-begun"]
    assert done.returncode != 0
    assert LOST in done.stderr and "does not give up a receive" in done.stderr


@pytest.mark.parametrize("name", ["computes", "stopped-begun", "stopped"])
def test_a_peer_that_is_only_busy_is_not_lost(silences, name):
    done = silences[name]
    assert done.returncode == 0 and done.stdout.endswith("success\n"), done.stdout + done.stderr
