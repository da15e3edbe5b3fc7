"""Host lists, host files and the command that weftrun hands over, seen by stand-in launchers."""

import os
import shutil

import pytest

# A host file is shown by its lines.
STAND_IN = """#!/bin/sh
for word in "${0##*/}" "$@"; do
  case $word in /proc/self/fd/*) /bin/cat "$word";; *) printf '%s\\n' "$word";; esac
done
/usr/bin/env | /bin/grep -E '^(OMPI_MCA_|I_MPI_PIN)'
echo "$LD_LIBRARY_PATH"
"""
INTEL = STAND_IN.replace("\n", '\n[ "$1" = --version ] && echo "Intel(R) MPI Library" && exit\n', 1)
ALLOCATION = {"SLURM_JOB_ID": "7", "SLURM_JOB_NUM_NODES": "2", "SLURM_TASKS_PER_NODE": "3(x2)"}


@pytest.fixture
def hand_over(run, prefix, tmp_path):
    """Runs weftrun with only the named launchers installed, each of which prints its command."""
    def run_weftrun(*words, installed="mpiexec.hydra", env=None, status=0):
        folder = tmp_path / "bin"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        (folder / "intel").mkdir()
        for name in installed.split():
            (folder / name).write_text(INTEL if name.startswith("intel/") else STAND_IN)
            (folder / name).chmod(0o755)
        result = run(prefix / "bin/weftrun", *words, status=status,
                     env={"PATH": f"{prefix / 'bin'}:{folder}/intel:{folder}"} | (env or {}))
        *command, library_path = result.stdout.splitlines() or [""]
        assert library_path == "", "the launcher itself must not be redirected"
        # Open MPI is told of every variable, and most are not the test's own.
        for name in set(os.environ) - set(env or {}) | {"PATH"}:
            while name in command and command[(at := command.index(name)) - 1] == "-x":
                del command[at - 1:at + 1]
        line = " ".join(os.path.basename(word) if "weft-exec" in word else word for word in command)
        return line if status == 0 else result.stderr
    return run_weftrun


@pytest.mark.parametrize("contents", [
    b"a:2\nb\n",
    b"a slots=2\nb slots=1 max_slots=8\n",
    b"a\nb\na",
    b"# nodes\r\n\r\na:2 # big\r\nb\r\n",
    b"\xef\xbb\xbfa:2\nb\n",
    b"\t a\tslots = 2\t\n\n  b : 1\n\n",
    b"a:2\rb\r",
    b"a:2,\nb, \r\n",
    b"a count=2 slots-max=2\nb cpu=1 max_count=4\n",
    b"a max_slots=2\nb\n",
    b"a:2:ifhn=a binding=none\nb ifhn=b binding=none\n",
    b"// nodes\na:2 /* c\nd */\nb // small\nc\n^c\n",
])
@pytest.mark.parametrize("option", ["-f", "--hostfile", "-machinefile"])
def test_host_files_read_alike(hand_over, tmp_path, contents, option):
    (tmp_path / "hosts").write_bytes(contents)
    assert hand_over(option, tmp_path / "hosts", "./app") == (
        "mpiexec.hydra -genvall -bind-to none -hosts a:2,b:1 -n 3 weft-exec ./app")


@pytest.mark.parametrize("contents, message", [
    (b"a\nb:0\n", 'line 2: "b:0" needs a count from 1 to 1000000'),
    (b"a slots=many\n", "needs a count"),
    (b"a:99999999999999999999\n", "needs a count"),
    (b"a 4\n", 'line 1: "a 4" is not understood'),
    (b"a:\n", "is not understood"),
    (b"a:2 slots=3\n", "gives the slots twice"),
    (b"a:2 rack=4\n", "has the unknown field rack"),
    (b"a user=me;id\n", "has no valid user"),
    (b"a user=me\na user=you\n", "disagrees with an earlier entry"),
    (b"a:2:ifhn=a-ib\n", "ifhn=a-ib of the host a cannot be passed on"),
    (b"a:2 binding=gpu0\n", "binding=gpu0 cannot be passed on"),
    (b"a binding=core\nb\n", "binding= differs between the hosts"),
    (b"a port=2222\n", "port=2222 of the host a can be passed on only to Open MPI"),
    (b"a port=ssh\n", "needs a port"),
    (b"2001:db8::1 slots=2\n", "the IPv6 address 2001:db8::1 can be passed on only to Open MPI"),
    (b"[2001:db8::1:2\n", "does not begin with a host name"),
    (b"a slots=3 max_slots=2\n", "has more slots than max_slots"),
    (b"a /* b\n", "is not closed"),
    (b"a;b\n", "does not begin with a host name"),
    (b"-a\n", "does not begin with a host name"),
    (b"a:999999\nb:2\n", "over 1000000 slots"),
    (b"# nothing\n\n", "names no host"),
    ("a:2\n".encode("utf-16"), "save it as UTF-8"),
])
def test_a_bad_host_file_is_refused(hand_over, tmp_path, contents, message):
    (tmp_path / "hosts").write_bytes(contents)
    assert message in hand_over("-f", tmp_path / "hosts", "./app", status=2)


@pytest.mark.parametrize("words, message", [
    (["-f", "/no/such/file"], "cannot read the host file /no/such/file: No such file"),
    (["-f", "/dev/zero"], "File too large"),
    (["-H", ","], "names no host"),
])
def test_bad_hosts_are_refused(hand_over, words, message):
    assert message in hand_over(*words, "./app", status=2)


def test_open_mpi_gets_the_hosts_and_settings_for_each_program(hand_over):
    line = hand_over("-H", "a:2, b", "--bind-to", "core", "-n", 2, "./x", "-v", ":", "./y",
                     installed="ompi_info mpirun", env={"WEFT_TRANSPORTS": "tcp"})
    each = "-H a:2,b:1 -x WEFT_TRANSPORTS"
    assert line == ("mpirun --allow-run-as-root --oversubscribe --bind-to core:overload-allowed "
                    f"{each} -n 2 weft-exec ./x -v : {each} -n 1 weft-exec ./y")


def test_the_choice_of_launcher(hand_over):
    def chosen(*words, **env):
        return hand_over(*words, "./app", installed="srun mpiexec.hydra ompi_info mpirun",
                         env=env).split()[0]

    assert chosen("-hosts", "a") == "mpiexec.hydra"
    assert chosen("-hosts", "a", WEFT_LAUNCHERS="openmpi,hydra") == "mpirun"
    assert chosen(**ALLOCATION) == "srun"
    assert chosen("./other", ":", **ALLOCATION) == "mpiexec.hydra"


def test_with_no_launcher_it_says_what_to_install(hand_over):
    message = hand_over("-H", "a,b", "./app", installed="", status=127)
    assert "Debian: mpich" in message and "Debian: openmpi-bin" in message


@pytest.mark.parametrize("words, env, ranks", [
    (["-H", f"localhost:2,{os.uname().nodename}"], {}, 3),
    (["-H", "localhost", "-n", 4], ALLOCATION, 4),
    ([], ALLOCATION | {"SLURM_JOB_NUM_NODES": "1", "SLURM_TASKS_PER_NODE": "3",
                       "SLURMD_NODENAME": "a"}, 3),
    (["-n", 2], ALLOCATION | {"SLURM_STEP_NUM_TASKS": "2"}, 2),
])
def test_a_job_on_this_host_is_not_handed_over(run, prefix, records, words, env, ranks):
    result = run(prefix / "bin/weftrun", *words, records, env=env | {"PATH": "/nowhere"})
    assert result.stdout.count('"launcher": "weftrun"') == ranks


@pytest.mark.parametrize("env, message", [
    ({"SLURM_STEP_NUM_TASKS": "4"}, "add --mpi=pmix or --mpi=pmi2"),
    ({"PMI_RANK": "0", "PMI_SIZE": "4"}, "PMI_SIZE=4 shows a launcher"),
    ({"PMI_FD": "77", "PMI_RANK": "0", "PMI_SIZE": "4"}, "PMI_FD=77 is not an open socket"),
    ({"WEFTRUN_TICKET": "0:1:2:3:0"}, "was not set by the weftrun that belongs to this library"),
])
def test_a_rank_that_cannot_reach_its_job_does_not_run_alone(run, actor, env, message):
    result = run(actor, "init", "hello", env=env, status=None)
    assert result.returncode != 0 and result.stdout == "" and message in result.stderr


def test_a_ticket_outlives_its_job_in_vain(run, records):
    ticket = run("weftrun", "printenv", "WEFTRUN_TICKET").stdout.strip()
    assert "cannot reach the weftrun" in run(records, env={"WEFTRUN_TICKET": ticket},
                                             status=1).stderr


@pytest.mark.parametrize("installed, hosts, expected", [
    ("mpiexec.hydra", ["-H", "a,b"],
     "mpiexec.hydra -genvall -bind-to core:3 -ppn 2 -prepend-rank -hosts a:2,b:2 -n 4"),
    ("mpirun ompi_info", ["-H", "a,b"],
     "mpirun --allow-run-as-root --oversubscribe --bind-to core:overload-allowed "
     "--map-by ppr:2:node:PE=3 --tag-output --timeout 100 -H a:2,b:2 -n 4"),
    ("srun", [], "srun --export=ALL --kill-on-bad-exit=1 --mpi=pmi2 --cpus-per-task=3 "
     "--ntasks-per-node=2 --label --time=0:100"),
])
def test_options_are_put_in_the_other_launchers_words(hand_over, installed, hosts, expected):
    line = hand_over(*hosts, "--map-by", "ppr:2:node:pe=3", "-l", "--timeout", 90, "-x", "HOME",
                     "-x", "A=1", "-wdir", "/run", "./app", installed=installed, env=ALLOCATION)
    assert line == f"{expected} weft-exec --env=A=1 --wdir=/run --timeout=90 ./app"


@pytest.mark.parametrize("line", [
    "localhost:2:ifhn=localhost", "localhost:2 ifhn=other binding=none user=me", "localhost:2,",
    "localhost count=2 port=22", "::1 slots=2", "[::1]:2"])
def test_fields_of_this_host(run, tmp_path, line):
    (tmp_path / "hosts").write_text(line)
    assert run("weftrun", "-f", tmp_path / "hosts", "echo", "ran").stdout == "ran\nran\n"


@pytest.mark.parametrize("contents, expected", [
    ("a:2 user=me binding=core\nyou@b binding=core",
     "mpiexec.hydra -genvall -bind-to core -hosts me@a:2,you@b:1 -n 3 weft-exec ./app"),
    ("a username=me port=2222\n[2001:db8::1]:2",
     "mpirun --allow-run-as-root --oversubscribe --bind-to none "
     "--hostfile me@a slots=1 port=2222 2001:db8::1 slots=2 -n 3 weft-exec ./app "
     "OMPI_MCA_regx=naive"),
])
def test_fields_are_passed_on(hand_over, tmp_path, contents, expected):
    (tmp_path / "hosts").write_text(contents)
    assert hand_over("-f", tmp_path / "hosts", "./app",
                     installed="mpiexec.hydra ompi_info mpirun") == expected


def test_max_slots_is_a_limit(hand_over):
    hosts = ["-H", "a slots=1 max_slots=2,b"]
    assert "-n 4" in hand_over(*hosts, "-n", 4, "./app")
    assert "max_slots=2 of the host a" in hand_over(*hosts, "-n", 5, "./app", status=2)


def batch_variables(folder, variable, slots):
    """How a batch system tells of the hosts, which `slots` has with their numbers."""
    each = [host for host, count in slots.items() for _ in range(count)]
    if variable == "LSB_HOSTS":
        return {variable: " ".join(each)}
    if variable == "LSB_MCPU_HOSTS":
        return {variable: "".join(f"{host} {count} " for host, count in slots.items())}
    if variable == "PE_HOSTFILE":
        each = [f"{host} {count} all.q@{host} UNDEFINED" for host, count in slots.items()]
    (folder / "nodes").write_text("\n".join(each) + "\n")
    return {variable: str(folder / "nodes")}


@pytest.mark.parametrize("variable", ["PBS_NODEFILE", "PE_HOSTFILE", "LSB_MCPU_HOSTS", "LSB_HOSTS",
                                      "LSB_DJOB_HOSTFILE"])
def test_other_batch_systems(hand_over, run, tmp_path, variable):
    here = os.uname().nodename
    env = batch_variables(tmp_path, variable, {here: 2, "b": 1})
    assert hand_over("./app", env=env) == (
        f"mpiexec.hydra -genvall -bind-to none -hosts {here}:2,b:1 -n 3 weft-exec ./app")
    assert "-hosts c:1 -n 1" in hand_over("-H", "c", "./app", env=env)
    assert hand_over("./app", installed="srun", env=env | ALLOCATION).startswith("srun")

    def ranks(*words, env):
        return len(run("weftrun", *words, "/bin/echo", "ran", env=env).stdout.split())

    # A rank has been placed already.
    assert ranks(env=env | {"PMI_RANK": "1"}) == ranks("-H", "localhost", "weftrun", env=env) == 1
    assert ranks(env=batch_variables(tmp_path, variable, {f"{here}.invalid": 3})) == 3


def test_an_allocation_that_cannot_be_read(hand_over):
    assert "cannot read the allocation's PBS_NODEFILE /no/such" in hand_over(
        "./app", env={"PBS_NODEFILE": "/no/such"}, status=2)


def test_intel_s_launcher_is_the_last_resort(hand_over):
    def line(others, *words, **options):
        return hand_over("-H", "a:1,b:2", *words, "./app",
                         installed=f"intel/mpiexec.hydra {others}", **options)

    assert "-hosts a:1,b:2" in line("mpiexec.hydra")
    assert line("ompi_info mpirun").startswith("mpirun ")
    assert line("") == (
        "mpiexec.hydra -genvall -machinefile a:1 b:2 -n 3 weft-exec ./app I_MPI_PIN=0")
    assert "Intel's serves only" in line("", "--bind-to", "core", status=127)


def test_parameters_are_handed_over_as_options(hand_over):
    env = {"OMPI_MCA_hwloc_base_binding_policy": "socket", "OMPI_MCA_plm_rsh_agent": "rsh",
           "OMPI_MCA_mca_base_env_list": "A=1;HOME", "HOME": "/",
           "OMPI_MCA_rmaps_base_bynode": "1"}
    assert hand_over("-H", "a,b", "./app", installed="ompi_info mpirun", env=env) == (
        "mpirun --allow-run-as-root --oversubscribe --bind-to socket:overload-allowed "
        "--map-by node -H a:1,b:1 -x HOME -n 2 weft-exec --env=A=1 ./app "
        "OMPI_MCA_plm_rsh_agent=rsh")


def test_a_variable_that_no_installed_launcher_can_honour(hand_over):
    assert hand_over("./app", installed="srun",
                     env=ALLOCATION | {"OMPI_MCA_rmaps_base_mapping_policy": "socket"}) == (
        "srun --export=ALL --kill-on-bad-exit=1 --mpi=pmi2 weft-exec ./app")
