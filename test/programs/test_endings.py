"""How a weftrun job ends: failures, signals, and what is left afterwards."""

import os
import pty
import re
import signal
import subprocess
import time
import uuid
from pathlib import Path

import pytest

# Far longer than any test may take, so that a job which is not ended fails by its timeout.
HANG = "sleep=600000"
SOON = 20
TRACED = ("abort=7", "abort=256", "abort=-1", "raise=11")


def besides_backtrace(errors, traced):
    """The number of lines that are not of the one backtrace, which is there only if `traced`."""
    rest, backtraces = re.subn(r"weftrun: rank \d was in .*\n(weftrun:   #.*\n)+", "", errors)
    assert backtraces == traced
    return rest.count("\n")


def eventually(condition):
    deadline = time.monotonic() + SOON
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


class Mark:
    """An environment variable by which the processes of one test's job are found."""

    def __init__(self):
        self.value = uuid.uuid4().hex
        self.env = {"WEFTTEST_MARK": self.value}

    def processes(self, name=None):
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if (name in (None, (folder / "comm").read_text().strip())
                        and self.value.encode() in (folder / "environ").read_bytes()):
                    found.append(int(folder.name))
            except OSError:
                continue
        return found


@pytest.fixture
def mark():
    mark = Mark()
    yield mark
    for process in mark.processes():
        os.kill(process, signal.SIGKILL)


@pytest.fixture
def started(start, mark):
    """Starts a job, and returns once it has printed `ready` lines."""
    def start_job(*words, ready, env=None, **options):
        job = start("weftrun", *words, env=mark.env | (env or {}), **options)
        assert [job.stdout.readline() for _ in range(ready)] == ["ready\n"] * ready
        return job
    return start_job


@pytest.mark.parametrize("others", [HANG, "barrier"])
@pytest.mark.parametrize("step, status, reason", [
    ("abort=7", 7, "aborted: "),
    ("abort=256", 1, "aborted: "),
    ("abort=-1", 255, "aborted: "),
    ("raise=11", 139, "was killed by signal 11 (Segmentation fault)"),
    ("raise=9", 137, "was killed by signal 9 (Killed)"),
    ("exit=0", 1, "exited with status 0 without calling MPI_Finalize"),
    ("_exit=5", 5, "exited with status 5 without calling MPI_Finalize"),
    ("exec=sleep 600", 1, "left without calling MPI_Finalize"),
])
def test_a_failed_rank_ends_the_job(run, actor, mark, tmp_path, step, status, reason, others):
    result = run("weftrun", "-n", 3, actor, "init", "barrier", f"1:{step}", others, status=status,
                 timeout=SOON, cwd=tmp_path,
                 env=mark.env | {"TMPDIR": str(tmp_path), "ASAN_OPTIONS": "handle_segv=0"})
    assert result.stderr.startswith(f"weftrun: rank 1 {reason}")
    assert besides_backtrace(result.stderr, step in TRACED) == 1
    assert mark.processes() == []
    assert [file for file in tmp_path.iterdir() if not file.name.startswith("core")] == []


def test_the_dead_rank_is_named_and_not_the_peer_that_noticed(run, actor):
    for _ in range(10):
        result = run("weftrun", "-n", 3, actor, "init", "barrier", "2:raise=9", "barrier",
                     "barrier",
                     status=137, timeout=SOON, env={"WEFT_TRANSPORTS": "tcp"})
        assert result.stderr == "weftrun: rank 2 was killed by signal 9 (Killed)\n"


def test_ranks_that_all_abort_give_one_report(run, actor):
    result = run("weftrun", "-n", 6, actor, "init", "abort=3", status=3, timeout=SOON)
    assert besides_backtrace(result.stderr, True) == 1


def test_abort_with_no_launcher(run, actor):
    assert "7" in run(actor, "init", "abort=7", status=7).stderr


def test_a_script_cannot_hide_its_program_s_failure(run, actor, mark):
    result = run("weftrun", "-n", 2, "sh", "-c", '"$@"; sleep 600', "sh", actor, "init", "1:exit=0",
                 HANG, status=1, timeout=SOON, env=mark.env)
    assert result.stderr == "weftrun: rank 1 left without calling MPI_Finalize\n"
    assert mark.processes() == []


def test_the_reason_starts_a_line_of_its_own(run):
    result = run("weftrun", "sh", "-c", "printf working >&2; exit 3", status=3)
    assert result.stderr == "working\nweftrun: rank 0 exited with status 3\n"


def test_a_status_after_finalize_lets_the_others_finish(run, actor):
    result = run("weftrun", "-n", 2, actor, "init", "finalize", "1:exit=4", "sleep=800",
                 "say=saved",
                 status=4)
    assert (result.stdout, result.stderr) == ("saved\n", "weftrun: rank 1 exited with status 4\n")


@pytest.mark.parametrize("steps", [["finalize-at-exit", "init"], ["init", "fork", "finalize"],
                                   ["finalize-at-exit", "init", "fork", "barrier"],
                                   ["init", "finalize", "_exit=0"],
                                   ["session", "end-session", "session", "barrier", "end-session"]])
def test_these_are_clean_endings(run, actor, steps):
    assert run("weftrun", "-n", 2, actor, *steps).stderr == ""


def test_programs_that_never_call_mpi_end_in_their_own_time(run):
    assert run("weftrun", "true", ":", "sh", "-c", "sleep .8; echo late").stdout == "late\n"


def test_a_failure_ends_programs_that_never_call_mpi(run):
    result = run("weftrun", "sleep", 600, ":", "sh", "-c", "exit 3", status=3, timeout=SOON)
    assert result.stderr == "weftrun: rank 1 exited with status 3\n"


@pytest.mark.parametrize("waiter, leaver", [(0, 300), (300, 0)])
def test_no_rank_waits_for_one_that_left_before_init(run, actor, waiter, leaver):
    result = run("weftrun", actor, f"sleep={waiter}", "init", ":", actor, f"sleep={leaver}",
                 status=1, timeout=SOON)
    assert result.stderr.startswith("weftrun: rank 1 exited with status 0 before MPI_Init")


def test_a_finished_job_leaves_no_background_process(run, mark):
    script = "setsid sleep 600 & (sleep .1; echo tail) &"
    assert run("weftrun", "sh", "-c", script, env=mark.env, timeout=SOON).stdout == "tail\n"
    assert mark.processes() == []


def test_children_from_before_weftrun_are_left_alone(run, mark):
    script = "sleep 600 >/dev/null 2>&1 & exec weftrun sh -c 'kill -9 $PPID'"
    run("sh", "-c", script, env=mark.env, status=137, timeout=SOON)
    assert eventually(lambda: len(mark.processes("sleep")) == 1)


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$@"; :', "sh"]], ids=["plain", "in-script"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_reaches_the_ranks_once_and_they_clean_up(started, mark, number, wrapper):
    program = ("import signal, sys, time\n"
               "signal.signal(int(sys.argv[1]), lambda *_: print('caught') or time.sleep(.2) or "
               "print('cleaned') or sys.exit())\n"
               "print('ready', flush=True); time.sleep(600)")
    job = started("-n", 2, *wrapper, "python3", "-c", program, int(number), ready=2,
                  env={"WEFT_GRACE": "600"},
                  preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    os.killpg(job.pid, number)
    out, err = job.communicate(timeout=SOON)
    assert sorted(out.split()) == ["caught", "caught", "cleaned", "cleaned"]
    assert job.returncode == 128 + number
    assert err.startswith(f"weftrun: the job was ended by signal {number:d} ")
    assert mark.processes() == []


def test_ranks_that_ignore_a_signal_are_killed(started, mark):
    job = started("-n", 2, "sh", "-c", "trap '' TERM; echo ready; sleep 600", ready=2,
                  env={"WEFT_GRACE": "1"})
    job.terminate()
    job.communicate(timeout=SOON)
    assert job.returncode == 143 and mark.processes() == []


def test_a_user_signal_is_passed_on_and_the_job_goes_on(started):
    script = "trap 'stop=1' USR1; echo ready; until [ $stop ]; do sleep .05; done; echo saved"
    job = started("-n", 2, "sh", "-c", script, ready=2)
    job.send_signal(signal.SIGUSR1)
    assert job.communicate(timeout=SOON) == ("saved\nsaved\n", "") and job.returncode == 0


def test_nohup_is_respected(started):
    job = started("sh", "-c", "echo ready; sleep .3; echo done", ready=1,
                  preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    job.send_signal(signal.SIGHUP)
    assert job.communicate(timeout=SOON) == ("done\n", "") and job.returncode == 0


def test_a_terminal_feeds_rank_0_and_interrupts_each_rank_once(started):
    keyboard, terminal = pty.openpty()
    script = ("trap 'echo caught; sleep .2; stop=1' INT; echo ready; head -1; "
              "until [ $stop ]; do sleep .05; done")
    # A session leader takes the first terminal that it opens as its own.
    job = started("-n", 2, "sh", "-c", script, ready=2, stdin=terminal,
                  preexec_fn=lambda: os.close(os.open(os.ttyname(0), os.O_RDWR)))
    os.write(keyboard, b"typed\n")
    assert job.stdout.readline() == "typed\n"
    os.write(keyboard, b"\x03")
    assert job.communicate(timeout=SOON)[0] == "caught\ncaught\n" and job.returncode == 130
    os.close(keyboard)
    os.close(terminal)


def test_output_that_nobody_reads_does_not_delay_the_end(start, mark):
    with start("weftrun", "-n", 2, "yes", env=mark.env, stderr=subprocess.DEVNULL) as job:
        assert eventually(lambda: len(mark.processes("yes")) == 2)
        time.sleep(0.2)
        job.terminate()
        assert job.wait(SOON) == 143
    assert mark.processes() == []


@pytest.mark.parametrize("victim", ["guard", "group", "supervisor"])
def test_killing_weftrun_leaves_nothing(started, actor, mark, victim):
    job = started("-n", 2, "sh", "-c", 'setsid sleep 600 & "$@"; :', "sh", actor, "init",
                  "say=ready",
                  HANG, ready=2)
    [supervisor] = set(mark.processes("weftrun")) - {job.pid}
    os.kill({"guard": job.pid, "group": -job.pid, "supervisor": supervisor}[victim], signal.SIGKILL)
    job.communicate(timeout=SOON)
    assert job.returncode in (-9, 137)
    assert eventually(lambda: mark.processes() == [])


def test_killing_both_of_weftrun_s_processes_ends_ranks_and_waiting_programs(started, actor, mark):
    steps = [actor, "init", "say=ready", f"0:{HANG}", "barrier"]
    job = started(*steps, ":", "sh", "-c", '"$@"; :', "sh", *steps, ready=2)
    both = mark.processes("weftrun")
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in both:
            os.kill(process, number)
    job.communicate(timeout=SOON)
    assert eventually(lambda: mark.processes() == [])
