"""What needs real kernels: NFS with two clients, and verbs over soft RoCE. One boot serves all the
tests of this file. WEFTTEST_LONG=1, which `tools/check emulated` sets, runs the long selections.
"""

import os
import re
import sys
from pathlib import Path

import pytest

from emulated_hosts import EmulatedHosts

pytestmark = pytest.mark.slow

LONG = os.environ.get("WEFTTEST_LONG") == "1"
ON_NFS = ["io"] if LONG else [
    "file_is_created_after_a_vain_look", "file_names_are_current", "file_size_is_current",
    "file_neighbouring_bytes", "file_atomic_mode_needs_no_sync", "file_modes",
    "file_open_fails_everywhere", "file_shared_pointer_needs_no_other_rank", "file_external32"]
# Version 4.1 cannot reserve space.
ON_OLDER_NFS = ["file_preallocation_keeps_data"]
ON_VERBS = ["p2p/truncation", "p2p/order_of_posted_wildcards"]
if LONG:
    ON_VERBS += ["p2p/order_of_waiting_messages", "p2p/cancel_send", "p2p/synchronous_send",
                 "p2p/matched_receive"]

VERBS = {"FI_PROVIDER": "verbs;ofi_rxm", "WEFT_VERBOSE": "1"}
OVER_VERBS = "ofi (verbs;ofi_rxm)"
# Drops RoCE's packets, and leaves TCP alone.
BLOCK_RDMA = """modprobe -a sch_prio cls_u32 act_gact
    tc qdisc add dev eth0 root handle 1: prio
    tc filter add dev eth0 parent 1: protocol ip u32 \
        match ip protocol 17 0xff match ip dport 4791 0xffff action drop"""


@pytest.fixture(scope="module")
def hosts(cluster, start, tmp_path_factory):
    # `cluster` is here for its check of privilege; the emulated hosts have a network namespace too.
    hosts = EmulatedHosts(start, tmp_path_factory.mktemp("hosts"))
    yield hosts
    hosts.stop()


@pytest.fixture(scope="module")
def conform(hosts, run, prefix):
    """Runs cases in new folders in `jobs`, with even ranks on one host and odd ranks on the other.
    Fails unless all pass."""
    program = [sys.executable, Path(__file__).with_name("conform_elsewhere.py"), prefix]
    built = hosts.folder / "cases"
    built.mkdir()
    run(*program, "build", built, *ON_NFS, *ON_OLDER_NFS, *ON_VERBS, timeout=1800)

    def run_cases(jobs, cases, env=None):
        done = hosts.run(*program, "run", built, jobs, "mpiexec.mpich -hosts hosta,hostb", *cases,
                         env=env, timeout=7200 if LONG else 900)
        print(done.stdout)
        listed = run("weft-conform", "--list", *cases).stdout.splitlines()
        assert set(re.findall(rf"^(\w+) {re.escape(str(jobs))} (\S+) ", done.stdout, re.M)) == {
            ("passed", line.split("\t")[0]) for line in listed}
    return run_cases


@pytest.fixture
def rdma_blocked(hosts):
    hosts.run("sh", "-ec", BLOCK_RDMA)
    yield
    hosts.run("tc", "qdisc", "del", "dev", "eth0", "root")


def paths(output):
    return set(re.findall(r"reaches rank \d+ over (.*)", output))


def melt(hosts):
    done = hosts.run("weftrun", "-H", "hosta,hostb", "lmp", "-log", "none", "-in",
                     "/usr/share/lammps/examples/melt/in.melt", env=VERBS, timeout=3600)
    [last_step] = re.findall(r"^ +250 .*", done.stdout, re.M)
    assert "on 2 procs for 250 steps" in done.stdout and last_step.split()[4] == "-2.2812174"
    return done


def test_files_on_nfs(conform):
    conform("/srv/nfs/a", ON_NFS)
    conform("/srv/nfs41/b", ON_OLDER_NFS)


def test_cases_on_verbs(conform, hosts):
    jobs = hosts.folder / "verbs"
    conform(jobs, ON_VERBS, VERBS)
    used = paths("".join(file.read_text() for file in jobs.glob("*/output")))
    assert used - {"shm"} == {OVER_VERBS}


def test_with_rdma_blocked_a_job_falls_back(hosts, actor, rdma_blocked):
    done = hosts.run("weftrun", "-H", "hosta,hostb", actor, "init", "hello", "finalize",
                     env=VERBS | {"WEFT_FABRIC_TIMEOUT": "2"})
    assert done.stdout.count("sum 1") == 2 and paths(done.stderr) == {"tcp"}
    assert done.stderr.count("libfabric is not used: verbs;ofi_rxm on rxe0 carried no") == 1


if LONG:
    def test_lammps_melts_on_verbs(hosts):
        assert paths(melt(hosts).stderr) == {OVER_VERBS}

    def test_lammps_melts_on_tcp_with_rdma_blocked(hosts, rdma_blocked):
        assert paths(melt(hosts).stderr) == {"tcp"}
