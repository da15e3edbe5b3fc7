"""Jobs across two hosts, under each of the launchers that sites run."""

import json
import os
import re

import pytest

pytestmark = pytest.mark.slow

OPEN_MPI = "mpiexec.openmpi --allow-run-as-root --bind-to none"
# Each launcher's protocol, and its commands for four ranks on two hosts and for two on one.
LAUNCHERS = {
    "hydra": ("pmi", "mpiexec.mpich -hosts hosta:2,hostb:2 -n 4",
              "mpiexec.mpich -hosts hosta:2,hostb:2 -n 2"),
    "openmpi": ("pmix", f"{OPEN_MPI} -H hosta:2,hostb:2 -n 4",
                f"{OPEN_MPI} -H hosta:2,hostb:2 -n 2"),
    "srun-pmi2": ("pmi", "srun --mpi=pmi2 -N2 -n4 --ntasks-per-node=2",
                  "srun --mpi=pmi2 -N1 -n2"),
    "srun-pmix": ("pmix", "srun --mpi=pmix -N2 -n4 --ntasks-per-node=2",
                  "srun --mpi=pmix -N1 -n2"),
}
HELLO = ["init", "hello", "finalize"]
GREETINGS = [f"weft {rank} of 4 sum 6 on host{'aabb'[rank]}" for rank in range(4)]
HANG = "sleep=600000"


@pytest.fixture(params=LAUNCHERS)
def launcher(request):
    return request.param


@pytest.fixture
def launch(cluster, launcher):
    def run_job(*command, one_host=False, **options):
        start = LAUNCHERS[launcher][2 if one_host else 1].split()
        return cluster(*start, *command, slurm=launcher.startswith("srun"), **options)
    return run_job


@pytest.fixture(scope="module")
def vendor_actors(run, source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vendors")
    for vendor in ("mpich", "openmpi"):
        run(f"mpicc.{vendor}", source / "test/programs/actor.c", "-o", folder / vendor)
    return folder


@pytest.mark.parametrize("one_host, size", [(False, 4), (True, 2)])
def test_placement_and_records(launch, launcher, records, one_host, size):
    places = [json.loads(line) for line in launch(records, 3000,
                                                  one_host=one_host).stdout.splitlines()]
    assert sorted(place["rank"] for place in places) == list(range(size))
    assert {(place["launcher"], place["size"], place["appnum"], place["one_host"], place["job"])
            for place in places} == {(LAUNCHERS[launcher][0], size, 0, one_host, places[0]["job"])}
    assert places[0]["job"] != 0


@pytest.mark.parametrize("way", ["tcp", "launcher"])
def test_all_ranks_learn_the_first_objection(launch, records, way):
    done = launch(records, "agree", env={"WEFT_EXCHANGE": way})
    assert done.stdout == "rank 1 objects; ; 2 hosts\n" * 4 and "weft" not in done.stderr


def test_ranks_find_their_launcher_behind_a_wrapper(launch, launcher, records):
    """It is the process whose descendants may copy from them under Yama."""
    name = {"hydra": "hydra_pmi_proxy", "openmpi": "orted"}.get(launcher, "slurmstepd")
    assert launch("sh", "-c", f"timeout 100 {records} daemon; true").stdout.split() == [name] * 4


def test_linked_redirected_and_preloaded_programs_form_one_job(launch, actor, vendor_actors,
                                                               prefix):
    script = f"""case ${{PMI_RANK:-$PMIX_RANK}} in
        0) exec {actor} "$@";;
        1) exec {prefix}/bin/weft-exec {vendor_actors}/mpich "$@";;
        2) exec {prefix}/bin/weft-exec {vendor_actors}/openmpi "$@";;
        3) LD_PRELOAD={prefix}/lib/weft/libmpi.so.40 exec {vendor_actors}/openmpi "$@";;
    esac"""
    assert sorted(launch("/bin/sh", "-c", script, "sh", *HELLO).stdout.splitlines()) == GREETINGS


@pytest.mark.parametrize("steps", [["init"], ["session", "end-session", "session"]],
                         ids=["world", "second-session"])
def test_abort_ends_the_job(launch, launcher, actor, steps):
    result = launch(actor, *steps, "barrier", "3:abort=7", HANG, status=None, timeout=60)
    # Slurm's pmi2 kills every task, and reports that.
    assert result.returncode in ((7, 137) if launcher == "srun-pmi2" else (7,))
    assert "weft[3]: aborted: " in result.stderr


def test_leaving_without_finalize_ends_the_job(launch, actor):
    assert launch(actor, "init", "barrier", "3:exit=0", HANG, status=None,
                  timeout=60).returncode != 0


@pytest.mark.parametrize("steps", [
    ["finalize-at-exit", "init", "fork", "barrier"],
    ["init", "finalize", "3:_exit=0"],
    ["session", "end-session", "session", "0:sleep=300", "barrier", "end-session"],
    ["init", "finalize", "session", "0:sleep=300", "barrier", "end-session"],
], ids=["at-exit", "_exit", "sessions", "session-after-world"])
def test_clean_endings(launch, actor, steps):
    assert launch(actor, *steps, "0:sleep=300", "0:say=saved").stdout == "saved\n"


def test_the_launchers_answer_to_a_goodbye_is_not_its_death(run, source, tmp_path):
    run("weftcc", source / "test/cluster/slow_goodbye.c", "-o", tmp_path / "program")
    assert run("mpiexec.mpich", "-n", 1, tmp_path / "program").stdout == "goodbye\n"


def test_a_program_started_by_a_rank_runs_alone(launch, actor, records):
    result = launch(actor, "init", f"2:system={records}", "barrier", "finalize")
    assert json.loads(result.stdout)["launcher"] == "alone"


def test_a_slurm_step_without_pmi_is_refused(cluster, actor):
    result = cluster("srun", "--mpi=none", "-N2", "-n2", actor, *HELLO, slurm=True, status=None)
    assert result.returncode != 0 and result.stdout == ""
    assert "add --mpi=pmix or --mpi=pmi2" in result.stderr


@pytest.mark.parametrize("choice", ["hydra", "openmpi"])
def test_weftrun_hands_over_given_hosts(cluster, vendor_actors, tmp_path, choice):
    (tmp_path / "hosts").write_bytes(b"# test\r\nhosta:2\r\n\r\nhostb\tslots=2\r\n")
    text = "a  'b' \"c\" $HOME;*"
    result = cluster("weftrun", "-f", tmp_path / "hosts", "-n", 3, vendor_actors / "mpich", *HELLO,
                     ":",
                     vendor_actors / "openmpi", *HELLO, f"say={text}",
                     "system=echo $WEFT_TRANSPORTS",
                     env={"WEFT_LAUNCHERS": choice, "WEFT_TRANSPORTS": "tcp"})
    assert sorted(result.stdout.splitlines()) == [text, "tcp", *GREETINGS]


@pytest.mark.parametrize("choice, allocation, hosts", [
    ("hydra", [], ["-H", "hosta,hostb"]), ("openmpi", [], ["-H", "hosta,hostb"]),
    ("slurm", ["salloc", "-N2", "--exclusive"], [])])
def test_options_survive_a_hand_over(cluster, actor, choice, allocation, hosts):
    text = "a  'b' $HOME;*"
    result = cluster(*allocation, "weftrun", *hosts, "-N", 2, "--timeout", 100, "-x", f"A={text}",
                     "-wdir", "/usr", actor, *HELLO, '3:system=echo "$A in $(pwd)"',
                     slurm=bool(allocation), env={"WEFT_LAUNCHERS": choice})
    assert sorted(result.stdout.splitlines()) == [f"{text} in /usr", *GREETINGS]


def test_weftrun_hands_over_a_slurm_allocation(cluster, vendor_actors):
    result = cluster("salloc", "-N2", "--ntasks-per-node=2", "weftrun", vendor_actors / "openmpi",
                     *HELLO,
                     slurm=True)
    assert sorted(result.stdout.splitlines()) == GREETINGS


@pytest.mark.parametrize("choice, variable, contents", [
    ("hydra", "PBS_NODEFILE", "hosta\nhosta\nhostb\nhostb\n"),
    ("openmpi", "PE_HOSTFILE", "hosta 2 all.q@hosta UNDEFINED\nhostb 2 all.q@hostb UNDEFINED\n"),
], ids=["pbs", "grid-engine"])
def test_weftrun_hands_over_another_allocation(cluster, actor, tmp_path, choice, variable,
                                               contents):
    (tmp_path / "nodes").write_text(contents)
    result = cluster("weftrun", actor, *HELLO,
                     env={"WEFT_LAUNCHERS": choice, variable: str(tmp_path / "nodes")})
    assert sorted(result.stdout.splitlines()) == GREETINGS


def test_an_ipv6_host_its_port_and_a_universe_size_reach_open_mpi(cluster, run, source, tmp_path):
    run("weftcc", source / "test/programs/spawner.c", "-o", tmp_path / "spawner")
    (tmp_path / "hosts").write_text("fd00:77::2 slots=2 port=2222\n")
    shell = tmp_path / "shell"
    shell.write_text('#!/bin/sh\n[ "$1 $2 $3" = "fd00:77::2 -p 2222" ] || exit 1\n'
                     'shift 3; exec "$ON_HOST" hostb "$@"\n')
    shell.chmod(0o755)
    assert cluster("weftrun", "-f", tmp_path / "hosts", "--usize", 9, tmp_path / "spawner",
                   "universe", env={"OMPI_MCA_plm_rsh_agent": str(shell)}).stdout == "9\n9\n"


def test_a_cpu_quota_makes_ranks_share_cores(cluster, records):
    script = """mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir cpu
        echo 100000 100000 > cpu.max
        echo 100000 | tee cpu/cpu.cfs_quota_us > cpu/cpu.cfs_period_us
        exec weftrun -n 2 "$0" cores"""
    assert cluster("sh", "-ec", script, records).stdout == "2\n2\n"


WHERE = ["sh", "-c", 'echo $(hostname) $(sed -n "s/^Cpus_allowed_list://p" /proc/self/status) $A']
HAND_OVERS = [("hydra", []), ("openmpi", []), ("slurm", ["salloc", "-N2", "--exclusive"])]


@pytest.mark.parametrize("choice, allocation", HAND_OVERS)
def test_a_rank_file_and_output_files_across_hosts(cluster, actor, tmp_path, choice, allocation):
    first, second = sorted(os.sched_getaffinity(0))[:2]
    (tmp_path / "ranks").write_text(
        f"rank 0=hostb slot={second}\nrank 1=hosta slot={second}\nrank 2=hostb slot={first}\n")
    result = cluster(*allocation, "weftrun", "-rf", "ranks", "--use-hwthread-cpus", "--mca",
                     "rmaps_rank_file_physical", 1, "--report-bindings", "-genvnone",
                     "-prepend-pattern", "%r@%h ", "--output-filename", "logs", actor, *HELLO,
                     f"system={WHERE[2]}", slurm=bool(allocation), cwd=tmp_path,
                     env={"WEFT_LAUNCHERS": choice, "A": "withheld"})
    for rank, (host, cpu) in enumerate([("hostb", second), ("hosta", second), ("hostb", first)]):
        said = (f"{rank}@{host} weft {rank} of 3 sum 3 on {host}", f"{rank}@{host} {host} {cpu}")
        assert tuple((tmp_path / f"logs/1/rank.{rank}/stdout").read_text().splitlines()) == said
        assert said[1] in result.stdout and f"MCW rank {rank} bound to CPU {cpu}" in result.stderr


@pytest.mark.parametrize("choice", ["hydra", "openmpi"])
def test_hosts_for_each_program(cluster, tmp_path, choice):
    first, second = sorted(os.sched_getaffinity(0))[:2]
    cluster("weftrun", "-l", "-bind-to", "rr", "-outfile-pattern", tmp_path / "all",
            "-host", "hostb", *WHERE, ":",
            "-host", "hosta,hostb:2", "-n", 2, "-env", "A", "2nd", *WHERE,
            env={"WEFT_LAUNCHERS": choice})
    assert sorted(re.findall(r"(\d)\]\S* ?(host.*)", (tmp_path / "all").read_text())) == [
        ("0", f"hostb {first}"), ("1", f"hosta {first} 2nd"), ("2", f"hostb {second} 2nd")]


@pytest.mark.parametrize("choice, allocation", HAND_OVERS[1:])
def test_input_reaches_a_rank_on_another_host(cluster, choice, allocation):
    hosts = [] if allocation else ["-H", "hosta,hostb"]
    result = cluster(*allocation, "weftrun", *hosts, "-N", 1,
                     "--stdin", 1, "sh", "-c", '[ $(hostname) = hosta ] || head -1', input="deck\n",
                     slurm=bool(allocation), env={"WEFT_LAUNCHERS": choice})
    assert result.stdout == "deck\n"
