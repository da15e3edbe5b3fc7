"""Rank files, lists of CPUs, ranking, hosts for each program, and the reports of them."""

import os
import re

import pytest
from test_hosts import hand_over  # noqa: F401
from test_weftrun import CPUS, bindings, two_cpus

HERE = os.uname().nodename
FIRST, SECOND = CPUS[:1], CPUS[1:2]


@pytest.fixture(scope="module")
def plan(run, source, tmp_path_factory):
    """Each rank's CPUs on two sockets of four cores, where core N has CPUs 2N and 2N+1."""
    preload = tmp_path_factory.mktemp("cpus") / "sixteen_cpus.so"
    run("cc", "-shared", "-fPIC", source / "test/programs/sixteen_cpus.c", "-o", preload)

    def planned(*words, status=0):
        result = run("weftrun", "--do-not-launch", "--report-bindings", *words, "false",
                     status=status,
                     env={"LD_PRELOAD": str(preload), "HWLOC_SYNTHETIC": "pack:2 core:4 pu:2"})
        found = re.findall(r"MCW rank \d+ (?:bound to CPUs?|is not) (\S+)", result.stderr)
        return " ".join(found) if status == 0 else result.stderr
    return planned


@pytest.mark.parametrize("words, expected", [
    ("-n 4 --map-by socket --bind-to core", "0-1 8-9 2-3 10-11"),
    ("-n 4 --map-by socket --bind-to core --rank-by slot", "0-1 8-9 2-3 10-11"),
    ("-n 4 --map-by socket --bind-to core --rank-by core", "0-1 2-3 8-9 10-11"),
    ("-n 4 --map-by package --rank-by fill", "0-7 0-7 8-15 8-15"),
    ("--map-by ppr:2:socket --bind-to core --rank-by socket", "0-1 8-9 2-3 10-11"),
    ("--npersocket 2 --bind-to-core --rank-by span", "0-1 8-9 2-3 10-11"),
    ("--ppr 1:socket", "0-7 8-15"),
    ("-n 2 --cpu-set 1,4-5", "2-3,8-11 2-3,8-11"),
    ("-n 2 --cpu-set 1,4-5 --bind-to core", "2-3 8-9"),
    ("-n 2 --cpu-list 1,4 --bind-to none", "2-3,8-9 2-3,8-9"),
    ("--cpu-list 5,1 --bind-to cpu-list:ordered", "10-11 2-3"),
    ("-n 2 --map-by PE-LIST=5,1:ORDERED:HWTCPUS", "5 1"),
    ("--map-by pe-list=4,5,0,1:ordered:PE=2", "8-11 0-3"),
    ("-n 2 --cpus-per-rank 2", "0-3 4-7"),
    ("-n 2 --bind-to hwt:overload", "0 1"),
    ("-n 3 -bind-to user:0+2,7", "0,2 7 0,2"),
    ("-n 3 -binding rr", "0 1 2"),
    ("-n 2 --bind-to board", "bound bound"),
    ("-n 2 --mca hwloc_base_cpu_list 3", "6-7 6-7"),
    ("-n 3 --map-by socket --mca rmaps_base_ranking_policy core", "0-7 0-7 8-15"),
])
def test_places(plan, words, expected):
    assert plan(*words.split()) == expected


@pytest.mark.parametrize("words, message", [
    ("--cpu-set 8", "there is no core 8: the job may use 8"),
    ("--cpu-set 3-1", "is not a list of cores"),
    ("-bind-to user:16", "CPU 16 is not one that the job may use: 0-15"),
    ("-bind-to user:a", "write each rank's CPUs"),
    ("-bind-to gpu0", "weftrun does not look for devices"),
    ("--rank-by desk", "--rank-by desk is not valid"),
    ("-n 9 --nooversubscribe", "9 ranks exceed the 8 slots"),
    ("-n 3 -H localhost:2 --map-by :nooversubscribe", "3 ranks exceed the 2 slots"),
    ("--nolocal", "leaves no host"),
    ("--map-by seq", "needs a host file"),
    ("-rankmap 0,1", "is not a list of hosts from 0 to 0"),
    ("-membind nexttouch", "Linux lacks it"),
])
def test_places_that_are_refused(plan, words, message):
    assert message in plan(*words.split(), status=2)


@pytest.mark.parametrize("slots, expected", [
    ("1-2", "2-5"), ("0,7", "0-1,14-15"), ("1:0-1", "8-11"), ("1:0,2", "8-9,12-13"),
    ("1:*", "8-15"), ("*", "0-15"), ("0:1:1", "3"), ("0:0;1:0", "0-1,8-9"),
    ("0:0,1:0-1", "0-1,8-11"), ("0-1:3", "6-7,14-15")])
def test_slot_lists(plan, tmp_path, slots, expected):
    (tmp_path / "ranks").write_text(f"rank 0=localhost slot={slots}\n")
    assert plan("-rf", tmp_path / "ranks") == expected


def test_a_rank_file_with_the_kernel_s_numbers(plan, tmp_path):
    (tmp_path / "ranks").write_text("rank 0=localhost slot=5\n")
    assert plan("-rf", tmp_path / "ranks", "--mca", "rmaps_rank_file_physical", 1) == "4-5"


@pytest.mark.parametrize("contents", [
    "rank 0=localhost slot=1\nrank 1=localhost slot=0\n",
    f"\ufeff# ranks\r\n\r\nrank 1 = +n0\tslot = 0:0 // last\r\n  rank 0={HERE} slot=1 "])
@pytest.mark.parametrize("words", [["--rankfile", "{}"], ["--map-by", "rankfile:file={}"],
                                   ["--mca", "orte_rankfile", "{}"]])
def test_a_rank_file_binds_each_rank(run, tmp_path, contents, words):
    (tmp_path / "Ranks,1").write_bytes(contents.encode())
    assert bindings(run, *(word.format(tmp_path / "Ranks,1") for word in words),
                    **two_cpus("pack:1 core:2 pu:1")) == [SECOND, FIRST]


@pytest.mark.parametrize("contents, message", [
    ("rank 0=localhost slot=0\n", "has no line for rank 1"),
    ("rank 1=localhost slot=0\n", "has no line for rank 0"),
    ("rank 0=a slot=0\nrank 0=a slot=1\n", "line 2: rank 0 is placed twice"),
    ("localhost slots=2\n", "line 1 is not understood"),
    ("rank 0=a slot=1 2\n", "line 1: after the host comes slot="),
    ("rank 0=a core=1\n", "line 1: after the host comes slot="),
    ("rank 0=a;b slot=1\n", "does not begin with a host name"),
    ("rank 0=+n1 slot=1\n", "+n1 is not one of the job's 1 hosts"),
    ("rank 0=localhost slot=2:0\nrank 1=localhost\n", "there is no socket 2"),
])
def test_a_bad_rank_file_is_refused(plan, tmp_path, contents, message):
    (tmp_path / "ranks").write_text(contents)
    assert message in plan("-n", 2, "-rf", tmp_path / "ranks", status=2)


def test_a_list_of_cores_binds(run):
    assert bindings(run, "-n", 2, "--cpu-set", 1, **two_cpus("core:2 pu:1")) == [SECOND, SECOND]


def test_reports(run):
    result = run("weftrun", "-bind-to", f"user:{CPUS[1]}", "--display", "map,bind,allocation",
                 "--output-proctable", "--report-pid", "+", "-H", "localhost:1",
                 "sh", "-c", "echo $$")
    slots, place, process, pid = result.stdout.splitlines()
    assert slots == "localhost: slots=1"
    assert place == f'rank 0 on {HERE} bound to CPU {CPUS[1]}: sh -c "echo \\$\\$"'
    assert process == f"(rank, host, exe, pid) = (0, {HERE}, sh, {pid})"
    assert re.fullmatch(rf"(\d+)\n\[{HERE}:\1\] MCW rank 0 bound to CPU {CPUS[1]}\n", result.stderr)


@pytest.mark.parametrize("policy", ["bind:0", "interleave:0"])
def test_memory_binding(run, policy):
    assert f" {policy} " in run("weftrun", "-membind", policy, "head", "-1",
                                "/proc/self/numa_maps").stdout


def test_devices_are_shared_out(run):
    def devices(**env):
        return sorted(run("weftrun", "-n", 2, "-gpus-per-proc", 2, "printenv",
                          "CUDA_VISIBLE_DEVICES", env=env).stdout.split())

    assert devices(CUDA_VISIBLE_DEVICES="") == ["0,1", "2,3"]
    assert devices(CUDA_VISIBLE_DEVICES="4,5,6,7") == ["4,5", "6,7"]


def test_each_program_may_name_this_host(run):
    result = run("weftrun", "-host", "localhost", "-n", 1, "echo", "a", ":",
                 "-host", "localhost:2", "echo", "b")
    assert sorted(result.stdout.split()) == ["a", "b", "b"]


@pytest.mark.parametrize("words, hosts", [
    ("-H b -n 2 ./x : -H a,b:3 -n 2", "b:2,a:1,b:1"),
    ("-H a:2,b:2 --rank-by node", "a:1,b:1,a:1,b:1"),
    ("-H a:4,b:4 -n 4 --map-by node --rank-by slot", "a:2,b:2"),
    ("-H a:4,b:4 -n 4 --map-by slot:span", "a:2,b:2"),
    ("-H a,b,a --map-by seq", "a:1,b:1,a:1"),
    ("-H a,b,c -rankmap 2,(0,2,2)", "c:1,a:2,b:2"),
    ("-H a,b -n 3 -rankmap (vector,(1,1,1))", "b:3"),
    ("-H a -H b:2", "a:1,b:2"),
    ("-H localhost,a -nolocal", "a:1"),
    ("-H a,b:3,c:2 -order-nodes descending --max-vm-size 2", "b:3,c:2"),
    ("-H a --add-host b", "a:1,b:1"),
])
def test_the_hosts_of_the_ranks(hand_over, words, hosts):  # noqa: F811
    assert f"-hosts {hosts} -n " in hand_over(*words.split(), "./app")


def test_a_list_picks_from_a_host_file(hand_over, tmp_path):  # noqa: F811
    (tmp_path / "hosts").write_text("a:2\nb:3\n")
    assert "-hosts b:3 -n 3" in hand_over("-f", tmp_path / "hosts", "-H", "b", "./app")
    assert "names c, which the host file does not" in hand_over(
        "-f", tmp_path / "hosts", "-H", "c", "./app", status=2)


@pytest.mark.parametrize("words, installed, status, message", [
    ("--stdin 1", "mpiexec.hydra", 127, "--stdin needs srun or Open MPI's mpirun"),
    ("-print-all-exitcodes", "mpirun ompi_info", 127, "needs MPICH's mpiexec.hydra"),
    ("--xml", "mpiexec.hydra", 127, "--xml needs Open MPI's mpirun"),
    ("--rank-by span", "mpiexec.hydra", 2, "--rank-by span is refused"),
    ("-outfile-pattern %h", "mpiexec.hydra", 2, "needs %r beside %h"),
])
def test_what_cannot_be_handed_over(hand_over, words, installed, status, message):  # noqa: F811
    assert message in hand_over("-H", "a,b", *words.split(), "./app", installed=installed,
                                status=status)


def test_how_to_reach_the_hosts_is_passed_on(hand_over):  # noqa: F811
    words = ["-H", "a", "-iface", "ib0", "-launcher", "rsh", "--mca", "plm_rsh_args", "-q", "./app"]
    assert "-iface ib0 -launcher rsh -hosts" in hand_over(*words)
    line = hand_over("-genvall", *words, installed="mpirun ompi_info", env={"MINE": "1"})
    assert "-x WEFT_INTERFACE" in line and "-x MINE" in line and "OMPI_MCA_plm_rsh_args=-q" in line
