"""How weftrun starts a job: its command line, the ranks' surroundings, and binding."""

import json
import os
import resource
import shutil

import pytest

CPUS = sorted(os.sched_getaffinity(0))
SHOW_CPUS = 'echo $WEFTRUN_RANK $(sed -n "s/^Cpus_allowed_list://p" /proc/self/status)'


def placements(result):
    return sorted(map(json.loads, result.stdout.splitlines()), key=lambda place: place["rank"])


def bindings(run, *options, cpus=CPUS, env=None):
    lines = run("weftrun", *options, "sh", "-c", SHOW_CPUS, env=env,
                preexec_fn=lambda: os.sched_setaffinity(0, cpus)).stdout.splitlines()
    result = {}
    for rank, ranges in map(str.split, lines):
        ends = [[int(end) for end in part.split("-")] for part in ranges.split(",")]
        result[int(rank)] = [cpu for end in ends for cpu in range(end[0], end[-1] + 1)]
    return [result[rank] for rank in sorted(result)]


def two_cpus(layout):
    """Has hwloc see the first two allowed CPUs as this layout."""
    return dict(cpus=CPUS[:2], env={"HWLOC_SYNTHETIC": f"{layout}(indexes={CPUS[0]},{CPUS[1]})"})


@pytest.mark.parametrize("count", [["-n", 3], ["-np", 3], ["--np", 3], ["--np=3"], ["-n3"],
                                   ["--oversubscribe", "--allow-run-as-root", "-n", 3, "--"]])
def test_starts_the_ranks(run, actor, count):
    result = run("weftrun", *count, actor, "init", "hello", "finalize")
    assert sorted(line.split(" on ")[0] for line in result.stdout.splitlines()) == [
        f"weft {rank} of 3 sum 3" for rank in range(3)]
    assert result.stderr == ""


def test_runs_more_ranks_than_cores(run, actor):
    ranks = 2 * len(CPUS) + 12
    result = run("mpiexec", "-n", ranks, actor, "init", "hello", "finalize")
    assert result.stdout.count(f"of {ranks} sum {sum(range(ranks))} ") == ranks


def test_programs_joined_by_colons_form_one_job(run, records):
    places = placements(run("mpirun", "-n", 2, records, ":", records, ":", "-np", 2, records))
    assert [(place["rank"], place["size"], place["appnum"]) for place in places] == [
        (0, 5, 0), (1, 5, 0), (2, 5, 1), (3, 5, 2), (4, 5, 2)]
    assert {(place["launcher"], place["one_host"], place["job"]) for place in places} == {
        ("weftrun", True, places[0]["job"])}


@pytest.mark.parametrize("size", [0, 32766, 32767, 32768, 300000])
def test_records_of_any_size_arrive_whole(run, records, size):
    assert len(placements(run("weftrun", "-n", 3, records, size))) == 3


def test_a_program_with_no_launcher_is_a_job_of_one(run, records):
    first, second = placements(run(records)) + placements(run(records))
    assert (first["launcher"], first["rank"], first["size"]) == ("alone", 0, 1)
    assert first["job"] != second["job"]


def test_a_script_may_run_mpi_programs_in_turn(run, records):
    places = placements(run("weftrun", "-n", 3, "sh", "-c", '"$0" && "$0" && "$0"', records))
    assert [place["size"] for place in places] == [3] * 9
    assert len({place["job"] for place in places}) == 3


@pytest.mark.parametrize("restore", ["", "WEFTRUN_TICKET=$SAVED"],
                         ids=["plain", "saved-environment"])
def test_a_program_started_by_a_rank_runs_alone(run, actor, records, restore):
    result = run("weftrun", "-n", 2, "sh", "-c", 'SAVED=$WEFTRUN_TICKET exec "$@"', "sh",
                 actor, "init", f"system={restore} {records}", "barrier", "finalize")
    assert [place["launcher"] for place in placements(result)] == ["alone", "alone"]


def test_a_rank_may_start_a_job_of_its_own(run, actor, records):
    result = run("weftrun", "-n", 2, actor, "init", f"0:system=weftrun -n 3 {records}", "finalize")
    assert [place["size"] for place in placements(result)] == [3, 3, 3]


def test_a_wrapper_may_close_every_descriptor(run, records):
    wrapper = "import subprocess, sys; subprocess.run(sys.argv[1:], close_fds=True, check=True)"
    assert len(placements(run("weftrun", "-n", 2, "python3", "-c", wrapper, records))) == 2


def test_arguments_reach_the_program_unchanged(run):
    words = ["-n", "5", "", "a b", "$HOME", "*", "--help", "--", "a:b", "[x,y]", "é\n"]
    result = run("weftrun", "printf", "<%s>", *words)
    assert result.stdout == "".join(f"<{word}>" for word in words)


def test_finds_a_program_in_the_current_folder(run, tmp_path):
    shutil.copy("/bin/echo", tmp_path / "my solver")
    assert run("weftrun", "my solver", "hi", cwd=tmp_path).stdout == "hi\n"


def test_sets_the_rank_variables(run):
    script = ("echo $WEFTRUN_RANK/$WEFTRUN_SIZE $PMI_RANK/$PMI_SIZE "
              "$OMPI_COMM_WORLD_RANK/$OMPI_COMM_WORLD_SIZE")
    assert sorted(run("weftrun", "-n", 2, "sh", "-c", script).stdout.splitlines()) == [
        "0/2 0/2 0/2", "1/2 1/2 1/2"]


def test_ranks_inherit_no_descriptor_limit_or_blocked_signal(run):
    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE,
                           (30, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    result = run("weftrun", "-n", 20, "sh", "-c", "ulimit -n", ":", "ls", "/proc/self/fd", ":",
                 "grep", "SigBlk", "/proc/self/status", preexec_fn=lower_limit)
    assert sorted(result.stdout.split()) == sorted(
        ["30"] * 20 + ["0", "1", "2", "3", "SigBlk:", "0" * 16])


def test_320_ranks_fit_the_usual_descriptor_limit(run, records):
    result = run("weftrun", "-n", 320, records,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)))
    assert len(placements(result)) == 320


def test_more_ranks_than_descriptors_are_refused_at_once(run):
    result = run("weftrun", "-n", 400, "echo", "started", status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)))
    assert result.stdout == ""
    assert "400 ranks need 1224 open files" in result.stderr


@pytest.mark.parametrize("words, status, message", [
    ([], 2, "no program is given"),
    (["-n", 2], 2, "no program is given"),
    (["true", ":"], 2, "no program is given after ':'"),
    (["-n"], 2, "-n needs a value"),
    (["-n", 0, "true"], 2, "-n 0 is not a number of ranks from 1 to 1000000"),
    (["-n", -2, "true"], 2, "-n -2 is not"),
    (["-n", "two", "true"], 2, "-n two is not"),
    (["-n", 2 ** 32 + 1, "true"], 2, f"-n {2 ** 32 + 1} is not"),
    (["--bind-to", "desk", "true"], 2, "--bind-to desk is not valid; accepted: core, none"),
    (["--bind_to", "core", "true"], 2, "--bind_to is not an option; did you mean --bind-to?"),
    (["-", "true"], 2, "- is not an option"),
    (["---n", 2, "true"], 2, "---n is not an option"),
    (["--oversubscribe=no", "true"], 2, "--oversubscribe takes no value"),
    (["echo", ":", "no-such-program"], 127, "cannot run no-such-program: No such file"),
    (["/etc/passwd"], 126, "cannot run /etc/passwd: Permission denied"),
    (["/usr"], 126, "cannot run /usr: Is a directory"),
])
def test_a_bad_command_line_starts_nothing(run, words, status, message):
    result = run("weftrun", *words, status=status)
    assert result.stdout == ""
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_a_missing_interpreter_ends_the_ranks_already_started(run, tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/no/such/interpreter\n")
    script.chmod(0o755)
    result = run("weftrun", "sleep", 100, ":", script, status=127, timeout=20)
    assert f"cannot run {script}" in result.stderr


@pytest.mark.parametrize("option, opening", [("--help", "Starts an MPI job"), ("-help", "Starts"),
                                             ("--version", "weftrun (Weft) ")])
def test_help_and_version(run, option, opening):
    assert run("weftrun", option).stdout.startswith(opening)


def test_ranks_share_out_all_the_allowed_cpus(run):
    first, second = bindings(run, "-n", 2)
    assert first and second and sorted(first + second) == CPUS


def test_a_lone_rank_keeps_every_cpu(run):
    assert bindings(run) == [CPUS]


def test_ranks_that_outnumber_the_cpus_stay_unbound(run):
    assert bindings(run, "-n", 3, cpus=CPUS[:2]) == [CPUS[:2]] * 3


def test_bind_to_none(run):
    assert bindings(run, "-n", 2, "--bind-to", "none") == [CPUS, CPUS]


def test_bind_to_core_goes_round_the_cores(run):
    assert bindings(run, "-n", 3, "-bind-to", "core", **two_cpus("core:2 pu:1")) == [
        CPUS[:1], CPUS[1:2], CPUS[:1]]


def test_a_core_includes_its_hardware_threads(run):
    assert bindings(run, "--bind-to", "core", **two_cpus("core:1 pu:2")) == [CPUS[:2]]


def test_hardware_threads_are_shared_out_when_cores_run_short(run):
    assert bindings(run, "-n", 2, **two_cpus("core:1 pu:2")) == [CPUS[:1], CPUS[1:2]]


def test_binding_stays_inside_the_allowed_cpus(run):
    assert bindings(run, "-n", 2, "--bind-to", "core", cpus=CPUS[-1:]) == [CPUS[-1:]] * 2


@pytest.mark.parametrize("words, machine, expected", [
    ("-n 2 --bind-to socket", "pack:1 core:2 pu:1", [(0, 1), (0, 1)]),
    ("-n 3 --map-by socket", "pack:2 core:1 pu:1", [(0,), (1,), (0,)]),
    ("--map-by ppr:2:package", "pack:2 core:1 pu:1", [(0,), (0,), (1,), (1,)]),
    ("-n 2 --map-by socket --bind-to core", "pack:1 core:2 pu:1", [(0,), (1,)]),
    ("--map-by slot:PE=2", "core:2 pu:1", [(0, 1)]),
    ("-bind-to core:2", "core:2 pu:1", [(0, 1)]),
    ("-n 2 --bind-to core:overload-allowed --use-hwthread-cpus", "core:1 pu:2", [(0,), (1,)]),
])
def test_mapping(run, words, machine, expected):
    assert bindings(run, *words.split(), **two_cpus(machine)) == [
        [CPUS[index] for index in share] for share in expected]


@pytest.mark.parametrize("launcher", ["weftrun", "mpiexec.mpich",
                                      "mpiexec.openmpi --allow-run-as-root --oversubscribe"])
@pytest.mark.parametrize("places, sharing", [((0, 1), 1), ((1, 1), 2), ((0, 0, 0, 1), 2)])
def test_the_cpus_of_all_ranks_count_behind_a_script(run, records, launcher, places, sharing):
    words = [word for place in places for word in (
        ":", "-n", 1, "taskset", "-c", CPUS[place], "sh", "-c", '"$0" cores; true', records)]
    assert run(*launcher.split(), *words[1:]).stdout == f"{sharing}\n" * len(places)
