"""The options that route the ranks' input and output, and that edit their variables."""

import fcntl
import os
import random
import re
import struct
import termios
import xml.etree.ElementTree

import pytest

HERE = os.uname().nodename
BOTH = ["sh", "-c", "echo out$WEFTRUN_RANK; echo err$WEFTRUN_RANK >&2"]


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text()
            for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("words, output, errors, shown", [
    ("--output-filename l%r", "l%r/1/rank.{}/stdout", "l%r/1/rank.{}/stderr", True),
    ("--output-filename l:nojobid,nocopy", "l/rank.{}/stdout", "l/rank.{}/stderr", False),
    ("--output dir=l", "l/1/rank.{}/stdout", "l/1/rank.{}/stderr", True),
    ("--output file=l:nocopy", "l.1.{}.out", "l.1.{}.err", False),
    ("-outfile-pattern o.%r -errfile-pattern %h.%r", "o.{}", HERE + ".{}", False),
])
def test_files_for_each_rank(run, tmp_path, words, output, errors, shown):
    for _ in range(2):  # the second run replaces the first's
        result = run("weftrun", "-n", 2, "-wdir", "/", *words.split(), *BOTH, cwd=tmp_path)
    assert files_in(tmp_path) == {name.format(rank): f"{word}{rank}\n" for rank in (0, 1)
                                  for name, word in ((output, "out"), (errors, "err"))}
    assert sorted((result.stdout + result.stderr).split()) == shown * [
        "err0", "err1", "out0", "out1"]


def test_one_file_for_all_ranks(run, tmp_path):
    result = run("weftrun", "-n", 2, "-l", "-outfile-pattern", tmp_path / "all", *BOTH)
    assert sorted((tmp_path / "all").read_text().splitlines()) == ["[0] out0", "[1] out1"]
    assert result.stdout == "" and "[1] err1" in result.stderr


DATE = r"\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}"


@pytest.mark.parametrize("words, opening", [
    (["--timestamp-output"], DATE + "<stdout>:"),
    (["--output", "TAG,time"], DATE + r"\[1,0\]<stdout>:"),
    (["--output", "rank"], r"\[0\]<stdout>: "),
    (["--output", "tag-detailed"], rf"\[1,0\]\[{HERE}:[1-9]\d*\]<stdout>: "),
    (["-prepend-pattern", "%r %g %p %h %t %% "], rf"0 0 0 {HERE} \d+ % "),
])
def test_the_start_of_each_line(run, words, opening):
    result = run("weftrun", *words, "printf", "a\nb\n")
    assert re.fullmatch(f"{opening}a\n{opening}b\n", result.stdout)


def test_merged_streams(run):
    result = run("weftrun", "--merge-stderr-to-stdout", *BOTH)
    assert (result.stdout, result.stderr) == ("out0\nerr0\n", "")


def test_one_rank_s_output(run):
    result = run("weftrun", "-n", 3, "-output-from", 1, *BOTH)
    assert (result.stdout, result.stderr) == ("out1\n", "err1\n")


def test_raw_output_gets_no_line_ends(run):
    assert run("weftrun", "-n", 2, "--output", "raw", "printf", "half").stdout == "halfhalf"


def test_xml(run, tmp_path):
    run("weftrun", "--xml-file", tmp_path / "x", "sh", "-c", "echo '<a&b>'; printf c >&2")
    root = xml.etree.ElementTree.parse(tmp_path / "x").getroot()
    assert sorted((each.tag, each.get("rank"), each.text) for each in root) == [
        ("stderr", "0", "c"), ("stdout", "0", "<a&b>\n")]


@pytest.mark.parametrize("readers, ranks", [("2", [2]), ("all", [0, 1, 2]), ("0,2", [0, 2]),
                                            ("none", [])])
def test_who_reads_the_input(run, readers, ranks):
    result = run("weftrun", "-n", 3, "--stdin", readers, "sh", "-c", 'sed "s/^/$WEFTRUN_RANK/"',
                 input="a\n")
    assert sorted(result.stdout.split()) == [f"{rank}a" for rank in ranks]


def test_a_rank_that_does_not_read_holds_up_no_other(run, tmp_path):
    os.mkfifo(tmp_path / "done")
    result = run("weftrun", "--stdin", "all", "sh", "-c", "cksum; echo > done", ":",
                 "sh", "-c", "read x < done; cksum", ":", "true",
                 input="".join(map(str, range(300000))), cwd=tmp_path)
    first, second = result.stdout.splitlines()
    assert first == second and first.endswith(" 1688890")


def test_exit_codes(run):
    result = run("weftrun", "-n", 2, "-print-all-exitcodes", "--runtime-options",
                 "error-nonzero-status=false", "sh", "-c",
                 "[ $WEFTRUN_RANK = 0 ] && sleep 1; exit $WEFTRUN_RANK", status=1)
    assert result.stdout == f"[mpiexec@{HERE}] Exit codes: [{HERE}] 0,256\n"


@pytest.mark.parametrize("words, message", [
    ("--stdin 1", "--stdin names rank 1, which the job lacks"),
    ("--stdin some", "is not a rank, all or none"),
    ("-output-from 1", "names rank 1"),
    ("-prepend-pattern %z", "has the unknown field %z"),
    ("-outfile-pattern /dev/null/%r", "cannot write /dev/null/0: Not a directory"),
    ("--output colour", "--output colour is not valid"),
    ("--runtime-options continuous", "--continuous is refused"),
    ("--prepend-env PATH /bin", "as in PATH[:]"),
])
def test_refusals(run, words, message):
    result = run("weftrun", *words.split(), "echo", "ran", status=2)
    assert result.stdout == "" and message in result.stderr


@pytest.mark.parametrize("words, expected", [
    ("-genvnone", "- - -"), ("-envnone -envlist A", "1 - -"),
    ("-genvnone -x AB* -genv B 4", "- 2 4"),
    ("--unset-env A*", "- - 3"), ("--set-env A=5", "5 2 3"),
    ("--prepend-env A[:] 0 --append-env A[;] 2", "0:1;2 2 3"),
    ("--exec-agent=env\tB=6", "1 2 6"),
])
def test_variables(run, words, expected):
    assert run("weftrun", *words.split(" "), "sh", "-c", 'echo "${A:--} ${AB:--} ${B:--}"',
               env={"A": "1", "AB": "2", "B": "3"}).stdout == expected + "\n"


def test_a_job_with_no_variables_still_runs_on_weft(run, source, tmp_path):
    run("mpicc.openmpi", source / "test/programs/actor.c", "-o", tmp_path / "actor")
    result = run("weftrun", "-genvnone", "-n", 2, "--path", tmp_path, "actor", "init", "hello",
                 "finalize", env={"LD_LIBRARY_PATH": "/opt"})
    assert "weft 1 of 2" in result.stdout


def test_a_tuning_file(run, tmp_path):
    (tmp_path / "tune").write_text("# ours\r\n-x A=1 --mca btl self\r\nmca_base_env_list = B=2\r\n")
    assert run("weftrun", "--tune", tmp_path / "tune", "sh", "-c", "echo $A$B").stdout == "12\n"


@pytest.mark.parametrize("ending, status", [("os.abort()", 134), ("os.kill(os.getpid(), 15)", 143)])
def test_python_s_last_words(run, ending, status):
    assert run("env", "-u", "PYTHONUNBUFFERED", "weftrun", "python3", "-S", "-c",
               f"import os; print('last words'); {ending}",
               status=status).stdout == "last words\n"


@pytest.mark.parametrize("buffering, shown", [(1, "last\n"), (2, "")])
def test_stream_buffering(run, actor, buffering, shown):
    assert run("weftrun", "--stream-buffering", buffering, actor, "init", "say=last", "raise=9",
               status=137).stdout == shown


def test_ranks_see_the_terminal_that_weftrun_writes_to(run):
    script = "test -t 1 && stty size <&1; test -t 2 || echo piped; printf 'a\\tb\\n'"
    screen, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 33, 111, 0, 0))
    run("weftrun", "-n", 2, "sh", "-c", script, stdout=terminal)
    os.close(terminal)
    shown = b""
    with pytest.raises(OSError):  # how a terminal ends
        while True:
            shown += os.read(screen, 1000)
    os.close(screen)
    assert sorted(shown.split(b"\r\n")) == [b""] + sorted(2 * [b"33 111", b"piped", b"a\tb"])
    assert run("weftrun", "sh", "-c", "test -t 1 || echo piped").stdout == "piped\n"


def test_binary_output_of_ranks_in_turn_gets_no_line_ends(run, tmp_path):
    data = b"\0" + random.Random(2).randbytes(1000) + b"end"
    (tmp_path / "data").write_bytes(data)
    assert run("weftrun", "-n", 2, "cat", tmp_path / "data", text=False).stdout == 2 * data
