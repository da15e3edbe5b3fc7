"""weftrun's table of options: against the peers' own help, and against the manual."""

import os
import re
from pathlib import Path

import pytest

PREFIXES = [Path(each) for each in os.environ.get("WEFTTEST_VENDORS", "").split(":") if each]
# Open MPI 5's mpirun lists no options. It takes those of prterun, which it runs.
PEERS = [["mpiexec.mpich", "--help"], ["mpirun.openmpi", "--allow-run-as-root", "--help", "all"]]
for each in PREFIXES:
    PEERS.append([each / "bin/mpiexec.hydra", "--help"] if (each / "bin/mpiexec.hydra").exists()
                 else [each / "bin/prterun", "--help"] if (each / "bin/prterun").exists()
                 else [each / "bin/mpirun", *PEERS[1][1:]])


def options_in(help_text):
    """The names that open a line of the help, or that fill the first column of its table."""
    column = "".join(re.findall(r'^\| (.*?) +\|(?: [^"].*| +\|)$', help_text, re.M))
    openings = re.findall(r"^ {0,4}(-[-\w|/]+)", help_text, re.M)
    return set(re.findall(r'"--?(\w[-\w]*)', column)) | {
        name.lstrip("-") for opening in openings for name in re.split("[|/]", opening)}


@pytest.fixture(scope="module")
def table(run):
    """The section of each name."""
    sections = re.split(r"^## (.*)", run("weftrun", "--help-markdown").stdout, flags=re.M)
    names = [(name, title) for title, rows in zip(sections[1::2], sections[2::2])
             for cell in re.findall(r"^\| (`.*?) \|", rows, re.M)
             for name in re.findall(r"`--?(.*?)`", cell)]
    assert len(dict(names)) == len(names), "a name is in two rows"
    return dict(names)


@pytest.mark.parametrize("peer", PEERS, ids=lambda peer: str(peer[0]))
def test_the_table_has_every_option_of_a_peer(run, table, peer):
    names = options_in(run(*peer, status=None).stdout)
    assert len(names) > 35 and {"np", "wdir"} <= names
    assert names - table.keys() == set()


def test_the_manual_and_the_help_are_the_table(run, source, table):
    assert (source / "docs/weftrun-options.md").read_text() == run(
        "weftrun", "--help-markdown").stdout
    shown = re.findall(r"[ ]--?([-\w]+)", run("weftrun", "--help", "all").stdout)
    assert table.keys() - set(shown) == set()


def test_what_is_refused_is_refused_by_name_with_a_reason(run, table):
    refused = [name for name, section in table.items() if section == "Refused"]
    assert "xterm" in refused
    for name in refused:
        result = run("weftrun", f"-{name}", "echo", "ran", status=2)
        assert result.stdout == "" and re.fullmatch(rf"weftrun: -{name} is refused: .{{20,}}\n",
                                                    result.stderr)


@pytest.mark.parametrize("typed, advice", [
    ("--report-binding", "did you mean --report-bindings?"),
    ("-hostfle", "did you mean --hostfile?"),
    ("--frobnicate", "see weftrun --help"), ("-z", "see weftrun --help"),
    ("--gpu", "see weftrun --help")])
def test_a_hint_only_when_it_is_close(run, typed, advice):
    assert run("weftrun", typed, "true", status=2).stderr == (
        f"weftrun: {typed} is not an option; {advice}\n")


def test_no_hint_for_a_setting_that_is_like_none(run):
    assert run("weftrun", "true", env={"WEFT_FOO": "1"}).stderr == (
        "weftrun: WEFT_FOO is not a setting and has no effect; weft-info lists them\n")


def test_the_version_names_whose_options_are_taken(run):
    first, second = run("mpiexec", "--version").stdout.splitlines()
    assert re.fullmatch(r"weftrun \(Weft\) [\d.]+", first)
    assert "Open MPI" in second and "MPICH's HYDRA" in second
