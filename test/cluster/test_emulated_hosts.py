"""What needs real kernels: NFS with two clients, verbs over soft RoCE, Yama, and two NUMA nodes.
One boot serves all. WEFTTEST_LONG=1, which `tools/check emulated` sets, runs the long selections.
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
# Their messages are short, since soft RoCE takes most of a minute for a megabyte on a busy machine.
ON_VERBS = ["p2p/truncation", "p2p/order_of_posted_wildcards"]
if LONG:
    ON_VERBS += ["p2p/order_of_waiting_messages", "p2p/largest_tag", "p2p/wait_and_test",
                 "p2p/synchronous_send_awaits_its_receive", "p2p/complete_any", "p2p/complete_some",
                 "p2p/complete_all", "p2p/errors_in_statuses", "p2p/status_of_one_request",
                 "p2p/status_of_many_requests", "p2p/cancel_receive", "p2p/partitioned",
                 "p2p/partitioned_matches_in_order_of_init"]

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


@pytest.fixture(scope="module")
def neighbours(hosts, run, source):
    run("weftcc", source / "test/cluster/neighbours.c", "-o", hosts.folder / "neighbours")
    return hosts.folder / "neighbours"


def under_yama(hosts, scope, script, *words):
    """Root may trace any process, so the script runs without that capability."""
    return hosts.run("sh", "-ec", f"""echo {scope} > /proc/sys/kernel/yama/ptrace_scope
        exec setpriv --bounding-set=-sys_ptrace "$@" """, "sh", "bash", "-ec", script, *words,
                     env={"WEFT_DIRECT_COPY": "always", "WEFT_VERBOSE": "1"})


@pytest.mark.parametrize("launcher, scope", [("weftrun", 2), ("weftrun", 1), ("mpiexec.mpich", 1)])
def test_direct_copies_under_yama(hosts, neighbours, launcher, scope):
    done = under_yama(hosts, scope, f'{launcher} -n 2 timeout 800 "$0" shared', neighbours)
    assert done.stdout == "0 0\n"
    assert ("the kernel refuses process_vm_readv" in done.stderr) == (scope == 2)
    assert ("does not copy directly" in done.stderr) == (scope == 2)


def test_yama_still_keeps_out_what_is_not_of_the_job(hosts, actor):
    done = under_yama(hosts, 1, """
        echo 'if true < /proc/$(cat rank)/mem; then echo $1 admitted
              else echo $1 kept out; fi' > try
        weftrun -n 2 "$0" init '0:system=echo $PPID > rank' barrier \\
            '1:system=sh try inside > inside; until [ -e outside ]; do sleep 0.5; done' finalize &
        until [ -s inside ]; do kill -0 $!; sleep 0.5; done
        sh try outside > tried; mv tried outside; wait $!; cat inside outside""", actor)
    assert done.stdout == "inside admitted\noutside kept out\n"


@pytest.mark.parametrize("binding, cpus, parts", [
    ("--map-by numa", "0 1 0 1", "0 1 0 1"), ("--map-by ppr:2:numa", "0 0 1 1", "0 0 2 2"),
    ("--bind-to none", "0-1 0-1 0-1 0-1", "-1 -1 -1 -1")])
def test_binding_and_splitting_on_two_numa_nodes(hosts, neighbours, binding, cpus, parts):
    done = hosts.run("weftrun", "-n", 4, *binding.split(), neighbours, "shared", "NUMANode",
                     "unguided", env={"WEFT_VERBOSE": "1"})
    bound = sorted(re.findall(r"^weft\[(\d)\]: Weft .* CPUs (\S+)", done.stderr, re.M))
    assert [own for rank, own in bound] == cpus.split()
    assert done.stdout.splitlines() == ["0 0 0 0", parts, parts]


if LONG:
    def test_lammps_melts_on_verbs(hosts):
        assert paths(melt(hosts).stderr) == {OVER_VERBS}

    def test_lammps_melts_on_tcp_with_rdma_blocked(hosts, rdma_blocked):
        assert paths(melt(hosts).stderr) == {"tcp"}
