"""weftrun --check, WEFT_BUFFERING=0, and the messages that mistakes get without them."""

import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
MISTAKES, DEADLOCK = 123, 125
CLEAN = "the check found no mistakes"

# For each scene of scenes.c, the kind of each finding by its mark.
GOES_ON = {
    "types": {"types": "type-mismatch", "bytes": "byte-mismatch", "records": "type-mismatch"},
    "pairing": {},
    "arguments": {"op": "collective-mismatch", "bcast": "type-mismatch", "short": "type-mismatch"},
    "collectives": {},
    "changes": dict.fromkeys(["sent", "received", "reduced"], "buffer-changed"),
    "overlaps": dict.fromkeys(["interleaved", "itself"], "buffer-overlap"),
    "buffering": {"buffering": "buffering"},
    "synchronization": {"early": "synchronization"},
    "conflicts": {"race": "rma-conflict", "passive": "rma-conflict", "target": "type-mismatch",
                  "fetched": "buffer-changed"},
    "assertions": dict.fromkeys(["noput", "noprecede", "nostore", "nocheck"], "rma-assertion")
    | {"open": "open-epoch"},
    "leftovers": {"pending": "pending-request", "unreceived": "unreceived-message"},
    "leak": {"leak": "leak"},
    "threads": {"thread": "thread-level"},
    "sessions": {"sessions": "mixed-sessions"},  # last, since it raises the thread level
}
ENDS = {"order": "collective-mismatch", "roots": "collective-mismatch",
        "unmapped": "unmapped-buffer"}


def marked(mark):
    lines = (HERE / "scenes.c").read_text().splitlines()
    return sorted(number for number, line in enumerate(lines, 1) if f"@{mark} " in line)


def findings(output, file="scenes.c"):
    """The kind and the source lines of each."""
    return sorted((kind, sorted({int(line) for line in re.findall(rf"{file}:(\d+)", sentence)}))
                  for kind, sentence in re.findall(r"(?:error|warning) \[(.*?)\]: (.*)", output))


def expected(*scenes):
    return sorted((kind, marked(mark)) for scene in scenes for mark, kind in GOES_ON[scene].items())


@pytest.fixture(scope="module")
def scenes(run, tmp_path_factory):
    program = tmp_path_factory.mktemp("scenes") / "scenes"
    run("weftcc", "-g", "-pthread", HERE / "scenes.c", "-o", program)
    return program


@pytest.fixture
def check(run, scenes):
    def run_checked(*words, options=(), ranks=3, **more):
        return run("weftrun", "--check", *options, "-n", ranks, scenes, *words, **more)
    return run_checked


@pytest.fixture(params=["shm", "tcp", "rxm"])
def transport(request, providers):
    return providers.get(request.param, {"WEFT_TRANSPORTS": request.param})


def test_right_programs_get_no_finding(check, transport):
    done = check("right", *GOES_ON, *ENDS, "partitions", "ordered_accesses", env=transport)
    assert done.stderr == f"weft[0]: {CLEAN}\n"


def test_a_revocation_is_no_mistake(check):
    assert check("right", "revocation").stderr == f"weft[0]: {CLEAN}\n"


def test_a_finding_that_ends_the_job_keeps_the_statistics(check):
    done = check("wrong", "order", options=["--stats"], status=MISTAKES)
    assert "heaviest call sites" in done.stderr and "no figures" not in done.stderr


def test_each_mistake_is_reported_once_with_both_lines(check, transport):
    # Each of these takes a deadlock's time.
    slow = () if transport["WEFT_TRANSPORTS"] == "shm" else ("buffering", "synchronization")
    chosen = [scene for scene in GOES_ON if scene not in slow]
    done = check("wrong", *chosen, env=transport, status=MISTAKES)
    assert findings(done.stderr) == expected(*chosen), done.stderr
    assert f"found {len(expected(*chosen)) - 1} errors and 1 warning" in done.stderr
    assert re.search(r"rank 0's MPI_Send at \S+ sends 4 MPI_INT with tag 0, but rank [12]'s "
                     r"MPI_Recv at \S+ receives that as 4 MPI_FLOAT\n", done.stderr)


@pytest.mark.parametrize("scene", ENDS)
def test_a_mistake_that_would_hang_or_crash_ends_the_job(check, scene):
    done = check("wrong", scene, status=MISTAKES)
    assert findings(done.stderr) == [(ENDS[scene], marked(scene))], done.stderr


def test_every_kind_has_a_wrong_program_and_is_documented(check, source):
    refusal = check("right", options=["--check-suppress", "leek"], status=None)
    assert refusal.returncode != 0
    kinds = set(re.search(r'"leek", which is none of the kinds ([a-z, -]+[a-z])(?: \(|,|$)',
                          refusal.stderr, re.MULTILINE)[1].split(", "))
    assert kinds == {kind for kind, _ in expected(*GOES_ON)} | set(ENDS.values())
    page = (source / "docs/checking.md").read_text()
    assert kinds == set(re.findall(r"^\| `([a-z-]+)` \|", page, re.MULTILINE))


def test_a_leak_is_only_a_warning(check):
    assert findings(check("wrong", "leak").stderr) == expected("leak")


def test_findings_are_suppressed_by_kind_and_by_library(check):
    def left(suppressed, status):
        return findings(check("wrong", "types", "leak", "buffering", status=status,
                              options=["--check-suppress", "buffering", "--check-suppress",
                                       suppressed]).stderr)

    assert left("*-mismatch", 0) == expected("leak")
    assert left("*:scenes", 0) == []
    assert left("leak, type-mismatch:libother", MISTAKES) == expected("types")


def test_the_status_is_the_same_under_hydra(run, scenes):
    done = run("mpiexec.hydra", "-n", 3, scenes, "wrong", "types", env={"WEFT_CHECK": "1"},
               status=MISTAKES)
    assert findings(done.stderr) == expected("types")


def test_all_ranks_need_the_setting(run, scenes):
    done = run("weftrun", "-n", 1, scenes, "right", ":", "-n", 1, "env", "WEFT_CHECK=1", scenes,
               "right", status=None)
    assert done.returncode != 0
    assert "WEFT_CHECK is set for rank 1 and not for rank 0" in done.stderr


def test_memory_stays_bounded(check):
    assert int(check("right", "long_run", ranks=1).stdout) < 400


def test_the_example_gives_the_report_in_the_docs(run, source, tmp_path):
    folder = source / "docs/examples"
    run("weftcc", "-g", f"-fdebug-prefix-map={folder}=.", "halo.c", "-o", tmp_path / "halo",
        cwd=folder)
    done = run("weftrun", "--check", "-n", 2, tmp_path / "halo", status=MISTAKES)
    assert len(findings(done.stderr, "halo.c")) == 3
    assert findings(done.stderr, "halo.c") == findings((source / "docs/checking.md").read_text(),
                                                       "halo.c")


def test_fortran_has_its_lines(run, tmp_path):
    run("weftfort", "-g", HERE / "mixed_types.f90", "-o", "mixed", cwd=tmp_path)
    done = run("weftrun", "--check", "-n", 2, tmp_path / "mixed", status=MISTAKES)
    assert findings(done.stderr, "mixed_types.f90") == [("type-mismatch", [9, 10])]


def test_python_has_its_lines(run, tmp_path):
    (tmp_path / "mixed.py").write_text(
        "from array import array\nfrom mpi4py.MPI import COMM_WORLD as world\n"
        "if world.rank == 0: world.Send(array('i', [1]), 1)\n"
        "if world.rank == 1: world.Recv(array('f', [0]), 0)\n")
    done = run("weftrun", "--check", "-n", 2, "/usr/bin/python3", tmp_path / "mixed.py",
               status=MISTAKES)
    assert findings(done.stderr, "mixed.py") == [("type-mismatch", [3, 4])]


def test_without_buffering_only_an_unsafe_program_deadlocks(run, scenes):
    env = {"WEFT_BUFFERING": "0"}
    assert run("weftrun", "-n", 3, scenes, "right", *GOES_ON, env=env).stderr == ""
    done = run("weftrun", "-n", 3, scenes, "wrong", "buffering", env=env, status=DEADLOCK)
    assert f"scenes.c:{marked('buffering')[0]}\n" in done.stderr


def test_mistakes_are_tolerated_without_the_flag_but_for_partitions(run, scenes):
    assert run("weftrun", "-n", 3, scenes, "wrong", *GOES_ON, "partitions").stderr == ""


def test_a_fatal_error_has_its_line_and_no_internal_tag(run, scenes):
    done = run("weftrun", "-n", 3, scenes, "wrong", "long_block", env={"WEFT_BACKTRACE": "0"},
               status=None)
    [line] = marked("long_block")
    assert re.search(r"MPI_Wait: rank 2 sent more than the 4 bytes that this rank expects: the "
                     rf"ranks' calls or counts differ .* at \S*scenes.c:{line}\n", done.stderr)


def test_a_hang_names_its_window(run, scenes):
    done = run("weftrun", "-n", 2, scenes, "wrong", "stuck_window", status=DEADLOCK)
    assert 'on window "halo"' in done.stderr and "tag" not in done.stderr
