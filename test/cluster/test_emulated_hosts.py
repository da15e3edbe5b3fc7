"""What needs real kernels: NFS with two clients, verbs over soft RoCE, Yama, and two NUMA nodes.
One boot serves all. WEFTTEST_LONG=1, which `tools/check emulated` sets, adds LAMMPS, and a second
boot for the whole conformance suite on verbs.
"""

import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from emulated_hosts import ONE_CPU, TWO_NUMA_NODES, EmulatedHosts
from tools.conform.weft_conform.catalogue import read_cases, select

pytestmark = pytest.mark.slow

LONG = os.environ.get("WEFTTEST_LONG") == "1"
ON_NFS = ["file_is_created_after_a_vain_look", "file_names_are_current", "file_size_is_current",
          "file_neighbouring_bytes", "file_atomic_mode_needs_no_sync", "file_modes",
          "file_open_fails_everywhere", "file_shared_pointer_needs_no_other_rank",
          "file_external32"]
# Version 4.1 cannot reserve space.
ON_OLDER_NFS = ["file_preallocation_keeps_data"]
ON_VERBS = ["p2p/truncation", "p2p/order_of_posted_wildcards", "p2p/probe",
            "rma/target_stays_outside_mpi"]
# The standard ABI has none of their functions.
ABSENT = ["abi/fortran_handles", "abi/fortran_status", "deprecated/removed_*"]
# They bound CPU time, which emulation multiplies.
TIMED = ["coll/allreduce_with_more_ranks_than_cores", "p2p/blocked_ranks_sleep"]
# They set WEFT_TRANSPORTS themselves.
OVER_TCP = ["traffic_of_a_chosen_transport", "unexpected_messages_raise_events"]
ALL = read_cases(Path(__file__).parent.parent / "mpi")
CASES = [case for case in select(ALL, [], ABSENT + TIMED)
         if case.unit and "BIG" not in case.flags]

VERBS = {"FI_PROVIDER": "verbs;ofi_rxm", "WEFT_VERBOSE": "1"}
OVER_VERBS = "ofi (verbs;ofi_rxm)"
# Drops RoCE's packets, and leaves TCP alone.
BLOCK_RDMA = """modprobe -a sch_prio cls_u32 act_gact
    tc qdisc add dev eth0 root handle 1: prio
    tc filter add dev eth0 parent 1: protocol ip u32 \
        match ip protocol 17 0xff match ip dport 4791 0xffff action drop"""


@pytest.fixture(scope="module")
def boot(cluster, start, tmp_path_factory):
    # `cluster` is here for its check of privilege; the emulated hosts have a network namespace too.
    with ExitStack() as running:
        def boot_hosts(shape):
            hosts = EmulatedHosts(start, tmp_path_factory.mktemp("hosts"), shape)
            running.callback(hosts.stop)
            return hosts
        yield boot_hosts


@pytest.fixture(scope="module")
def hosts(boot):
    return boot(TWO_NUMA_NODES)


@pytest.fixture(scope="module")
def conform(run, prefix, tmp_path_factory):
    """Runs cases in new folders in `jobs`, with even ranks on one host and odd ranks on the other.
    Fails unless all pass."""
    here = Path(__file__).parent
    program = [sys.executable, here / "conform_elsewhere.py", prefix]
    # Outside the folder that they can write, the hosts cache files and so their translated code.
    built = tmp_path_factory.mktemp("cases")
    run(*program, "build", built, *([] if LONG else ON_NFS + ON_OLDER_NFS + ON_VERBS), timeout=1800)
    run("cc", "-shared", "-fPIC", here / "sleeping-yield.c", "-o", built / "yield.so")

    def run_cases(hosts, jobs, patterns, env=None):
        names = [case.name for case in select(CASES, patterns, [])]
        done = hosts.run(*program, "run", built, jobs, "mpiexec.mpich -hosts hosta,hostb",
                         *names, env={"LD_PRELOAD": built / "yield.so"} | (env or {}),
                         timeout=7200 if LONG else 900)
        print(done.stdout)
        assert set(re.findall(rf"^(\w+) {re.escape(str(jobs))} (\S+) ", done.stdout, re.M)) == {
            ("passed", name) for name in names}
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


def check_verbs(conform, hosts, jobs, patterns):
    """A job whose fabric fails its first test would pass over TCP."""
    conform(hosts, jobs, patterns, VERBS)
    used = hosts.run("grep", "-rh", "--include=output", "reaches rank", jobs,
                     *(f"--exclude-dir={name}.*" for name in OVER_TCP), status=None).stdout
    assert paths(used) <= {"shm", "gateway", OVER_VERBS}
    return paths(used)


def test_files_on_nfs(conform, hosts):
    conform(hosts, "/srv/nfs/a", ON_NFS)
    conform(hosts, "/srv/nfs41/b", ON_OLDER_NFS)


def test_cases_on_verbs(conform, hosts):
    assert OVER_VERBS in check_verbs(conform, hosts, hosts.folder / "verbs", ON_VERBS)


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

    @pytest.fixture(scope="module")
    def small_hosts(boot):
        return boot(ONE_CPU)

    @pytest.mark.parametrize("chapter", sorted({case.chapter for case in CASES}))
    def test_chapter_on_verbs(conform, small_hosts, chapter):
        # The shared folder has no locks between hosts.
        folder = Path("/srv/nfs") if chapter == "io" else small_hosts.folder
        check_verbs(conform, small_hosts, folder / chapter, [chapter])
