"""The options that job scripts pass to MPICH's and Open MPI's launchers."""

import json

import pytest

AWKWARD = "a  'b' \"c\" $HOME;*=:"


def show(variable):
    return ["sh", "-c", f'echo "$WEFTRUN_RANK ${variable}"']


def lines(result):
    return sorted(result.stdout.splitlines())


@pytest.mark.parametrize("words", [["-x", f"A={AWKWARD}"], ["-genv", "A", AWKWARD],
                                   ["--genv", f"A={AWKWARD}"]])
def test_a_variable_for_every_program(run, words):
    assert lines(run("weftrun", *words, *show("A"), ":", *show("A"), env={"A": "old"})) == [
        f"0 {AWKWARD}", f"1 {AWKWARD}"]


def test_a_variable_for_one_program(run):
    assert lines(run("weftrun", "-env", "A", "-1", "-genv", "A", "all", *show("A"), ":", *show("A"),
                     ":", "-x", "A=", *show("A"))) == ["0 -1", "1 all", "2 "]


def test_a_library_path_does_not_undo_the_redirection(run, prefix):
    assert lines(run("weftrun", "-x", "LD_LIBRARY_PATH=/opt", *show("LD_LIBRARY_PATH"))) == [
        f"0 {prefix}/lib/weft:/opt"]


def test_working_folders(run, tmp_path):
    (tmp_path / "a b").mkdir()
    (tmp_path / "a b/where").write_text('#!/bin/sh\necho "$WEFTRUN_RANK $(pwd -P)"\n')
    (tmp_path / "a b/where").chmod(0o755)
    assert lines(run("weftrun", "-wdir", "a b", "./where", ":", "./where", ":", "--wd", "/",
                     *show("PWD"), cwd=tmp_path)) == [
        f"0 {tmp_path}/a b", f"1 {tmp_path}/a b", "2 /"]


@pytest.mark.parametrize("option, output, errors", [
    ("-prepend-rank", "[{}] ", "[{}] "), ("--tag-output", "[1,{}]<stdout>:", "[1,{}]<stderr>:")])
def test_tagged_output(run, option, output, errors):
    result = run("weftrun", "-n", 2, option, "sh", "-c", "printf 'a\\nb\\n'; echo c >&2")
    assert lines(result) == [output.format(rank) + line for rank in (0, 1) for line in "ab"]
    assert sorted(result.stderr.splitlines()) == [errors.format(rank) + "c" for rank in (0, 1)]


def test_a_line_written_in_parts_has_one_tag(run):
    assert run("weftrun", "-l", "sh", "-c", "printf a; sleep 0.3; echo b").stdout == "[0] ab\n"


@pytest.mark.parametrize("words, env", [(["--timeout", 1], {}), ([], {"MPIEXEC_TIMEOUT": "1"})])
def test_timeout(run, words, env):
    result = run("weftrun", "-n", 2, *words, "sleep", 600, env=env, status=124, timeout=60)
    assert result.stderr == "weftrun: the job was ended by its timeout of 1 s\n"


def test_universe_size(run, records):
    assert json.loads(run("weftrun", "-usize", 77, records).stdout)["universe_size"] == 77


@pytest.mark.parametrize("words", [["-ppn", 3], ["-N", 3], ["--map-by", "ppr:3:node"]])
def test_ranks_for_each_host(run, words):
    assert lines(run("weftrun", *words, *show("WEFTRUN_SIZE"))) == ["0 3", "1 3", "2 3"]


@pytest.mark.parametrize("option", ["-configfile", "--app"])
@pytest.mark.parametrize("ending", ["\n", " :\r\n"])
def test_programs_from_a_file(run, tmp_path, option, ending):
    (tmp_path / "job").write_text(
        f"\ufeff# the job\n\n-n 2 echo 'a  b'{ending}\t-env A 1 sh -c 'echo $A$B'{ending}")
    assert lines(run("weftrun", "-x", "B=2", option, tmp_path / "job")) == ["12", "a  b", "a  b"]


@pytest.mark.parametrize("words, expected", [
    ('"a b" --x="c d" "" e', "[a b][--x=c d][][e]"),
    ("a # first", "[a]"),
    ("a#b c", "[a]"),
    ("a // b", "[a]"),
    ("'#' \"a # b\" ':' file://c", "[#][a # b][:][file://c]"),
    (r"""'a "b"'c "d\"e" f\g it's""", r"""[a "b"c][d"e][f\g][it's]"""),
])
def test_the_words_of_a_file(run, tmp_path, words, expected):
    (tmp_path / "job").write_text(f"// the job\n-n 1 printf [%s] {words}\n-n 1 true # it's last")
    assert run("weftrun", "-configfile", tmp_path / "job").stdout == expected


@pytest.mark.parametrize("contents, message", [
    (b'true\necho "a b\n', 'line 2: the quote " is not closed'),
    ("true\n".encode("utf-16"), "save it as UTF-8")])
def test_a_bad_file_is_refused(run, tmp_path, contents, message):
    (tmp_path / "job").write_bytes(contents)
    assert message in run("weftrun", "-configfile", tmp_path / "job", status=2).stderr


def test_tuning_for_another_mpi_is_accepted(run):
    assert run("weftrun", "--mca", "btl", "^openib", "-mca", "pml", "ob1", "-launcher", "fork",
               "--prefix", "/usr", "-envall", "-disable-auto-cleanup", "-x", "HOME", "-genvlist",
               "A,B", "-map-by", "slot", "echo", "ran").stdout == "ran\n"


@pytest.mark.parametrize("words, message", [
    (["-genv", "A"], "-genv needs a name and a value"),
    (["-x", "=1", "true"], "names no variable"),
    (["-wdir", "/no/such", "true"], "cannot run in /no/such: No such file"),
    (["--timeout", "soon", "true"], "--timeout soon is not a number of seconds"),
    (["--map-by", "desk", "true"], "--map-by desk is not valid; accepted: core, node"),
    (["--map-by", "core:PE=0", "true"], "--map-by 0 is not a number of cores"),
    (["--map-by", "core:tight", "true"], "after the level may come PE=N"),
    (["-configfile", "/no/such"], "cannot read /no/such"),
    (["-configfile", "/dev/null"], "/dev/null lists no program"),
])
def test_refusals(run, words, message):
    assert message in run("weftrun", *words, status=2).stderr
