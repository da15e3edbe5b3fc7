"""The backtrace of a rank that crashes or aborts under weftrun, and what it leaves as it was."""

import re
import resource
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("crasher.c")


def line_of(mark):
    lines = SOURCE.read_text().splitlines()
    return f"{SOURCE}:{1 + [line.endswith(f'// {mark}') for line in lines].index(True)}"


@pytest.fixture(scope="module")
def build(run, tmp_path_factory):
    def build_crasher(*flags):
        program = tmp_path_factory.mktemp("crasher") / "crash me"
        run("weftcc", *flags, SOURCE, "-o", program)
        return program
    return build_crasher


@pytest.fixture(scope="module")
def crasher(build):
    return build("-g")


@pytest.mark.parametrize("how, status, call, function", [
    ("segv", 139, "no MPI call", "write_nowhere"),
    ("abort", 134, "no MPI call", "fail"),
    ("mpi-abort", 7, "MPI_Abort", "fail"),
    ("error", None, "MPI_Send", "fail"),
    ("buffer", 139, "MPI_Send", "fail"),
    ("callback", 139, "MPI_Reduce_local", "add_badly"),
])
def test_the_call_and_the_lines(run, crasher, how, status, call, function):
    cause, summary, *frames = run("weftrun", "-n", 2, crasher, how,
                                  status=status).stderr.splitlines()
    assert re.match("weftrun: rank 1 (was killed by signal|aborted: )", cause)
    assert summary.startswith(f"weftrun: rank 1 was in {call}")
    if call.startswith("MPI") and function == "fail":
        assert summary.endswith(f", called from fail at {line_of(how)}")
    assert sum(frame.endswith(f" {function} at {line_of(how)}") for frame in frames) == 1
    assert frames[-1].endswith(f" main at {line_of('main')}")


def test_a_stack_that_overflows(run, crasher):
    result = run("weftrun", "-n", 2, crasher, "overflow", status=139,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, 8 << 20)))
    assert re.search(rf"recurse at {line_of('overflow')} \(6\d times\)", result.stderr)


def test_a_damaged_stack_keeps_its_signal(run, crasher):
    assert line_of("damaged") in run("weftrun", "-n", 2, crasher, "damaged", status=134).stderr


def test_an_abort_while_another_thread_is_stuck_in_the_loader(run, crasher, tmp_path):
    (tmp_path / "stuck.c").write_text("""#include <mpi.h>
        #include <pthread.h>
        #include <unistd.h>
        static void* watch(void* unused) { MPI_Abort(MPI_COMM_WORLD, 7); return unused; }
        __attribute__((constructor)) static void get_stuck(void) {
          pthread_t watchdog;
          pthread_create(&watchdog, NULL, watch, NULL);
          for (;;) pause();
        }""")
    run("weftcc", "-shared", "-fPIC", "-pthread", "stuck.c", "-o", "stuck.so", cwd=tmp_path)
    result = run("weftrun", "--timeout", 30, "-n", 2, crasher, tmp_path / "stuck.so", status=7)
    assert "MPI_Abort was called with code 7" in result.stderr


def test_inlined_functions_are_shown(run, build):
    errors = run("weftrun", "-n", 2, build("-g", "-O2"), "segv", status=139).stderr
    assert f"#0 write_nowhere at {line_of('segv')}\n" in errors and "#1 fail at " in errors


def test_without_debugging_information_and_behind_a_script(run, build):
    program = build()
    errors = run("weftrun", "-n", 2, "sh", "-c", '"$0" segv; exit 5', program, status=5).stderr
    assert f"#0 write_nowhere in {program}+0x" in errors


@pytest.mark.parametrize("how, status, output", [
    ("early-handler", 42, "own handler\n"), ("late-handler", 42, "own handler\n"),
    ("child", 3, "")])
def test_what_is_not_the_rank_s_crash(run, crasher, how, status, output):
    result = run("weftrun", "-n", 2, crasher, how, status=status)
    assert result.stdout == output and "#0" not in result.stderr


@pytest.mark.parametrize("launcher, env, handlers", [
    (["weftrun"], {}, "some"), (["weftrun"], {"WEFT_BACKTRACE": "0"}, "none"), ([], {}, "none"),
    (["mpiexec.mpich"], {}, "none")])
def test_handlers_only_under_weftrun(run, crasher, launcher, env, handlers):
    assert run(*launcher, crasher, "show", env=env).stdout == f"{handlers}\n"


@pytest.mark.parametrize("sanitizer", ["Address", "Thread"])
def test_a_sanitizer_still_reports(run, build, sanitizer):
    program = build("-g", f"-fsanitize={sanitizer.lower()}")
    # ThreadSanitizer cannot start where the kernel draws addresses from too wide a range.
    errors = run("setarch", "-R", "weftrun", "-n", 2, program, "segv", status=None).stderr
    assert f"{sanitizer}Sanitizer: SEGV" in errors


def test_the_process_dies_where_it_crashed(run, crasher):
    """What a core dump holds: the same signal at the same instruction, after the handler."""
    steps = ["run", "print $pc", "continue", "print $pc == $1", "continue"]
    words = [word for step in steps for word in ("-ex", step)]
    result = run("weftrun", crasher, "segv", ":", "gdb", "-batch", *words, "--args", crasher,
                 "segv", status=None)
    assert "$2 = 1" in result.stdout and "terminated with signal SIGSEGV" in result.stdout


def test_fortran_gets_the_call_and_keeps_its_own_report(run, tmp_path):
    (tmp_path / "bad.f90").write_text("""use mpi
        integer :: error, rank(1)
        integer(8) :: far = 2_8**55
        call MPI_Init(error)
        call MPI_Comm_rank(MPI_COMM_WORLD, rank(far), error)
        end""")
    run("weftfort", "-g", "bad.f90", cwd=tmp_path)
    errors = run("weftrun", tmp_path / "a.out", status=139).stderr
    assert "Program received signal SIGSEGV" in errors
    assert re.search(r"was in MPI_Comm_rank, called from \w+ at \S*bad.f90:5\n", errors)
