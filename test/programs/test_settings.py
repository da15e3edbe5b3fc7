"""The WEFT_ settings, and weft-info."""

import re

import pytest


@pytest.fixture(params=["weftrun", "alone"])
def job(request, actor):
    return ["weftrun", "-n", 3] * (request.param == "weftrun") + [actor, "init", "say=ran",
                                                                  "finalize"]


def table(run):
    """The rows of the settings table, as (name, default, help, accepted)."""
    return re.findall(r"^  (WEFT_\w+)=(.*)\n +(.*)\n +Accepts (.*)\.$", run("weft-info").stdout,
                      re.M)


@pytest.mark.parametrize("typed, meant", [("WEFT_TRANSPORT", "WEFT_TRANSPORTS"),
                                          ("WEFT_verbose", "WEFT_VERBOSE")])
def test_a_misspelt_setting_is_pointed_out_once(run, job, typed, meant):
    result = run(*job, env={typed: "1"})
    assert "ran" in result.stdout
    [line] = result.stderr.splitlines()
    assert line.endswith(f"{typed} is not a setting and has no effect; did you mean {meant}?")


@pytest.mark.parametrize("name, value, accepted", [
    ("WEFT_TRANSPORTS", "shm,tpc", "a list from shm,ofi,tcp"),
    ("WEFT_VERBOSE", "loud", "0 or 1"),
    ("WEFT_GRACE", "-1", "a whole number from 0 to 1000000000"),
    ("WEFT_CONNECT_TIMEOUT", "10000000000", "a whole number from 0 to 1000000000"),
    ("WEFT_TCP_TIMEOUT", "0", "a whole number from 1 to 900"),
    ("WEFT_TCP_TIMEOUT", "901", "a whole number from 1 to 900"),
    ("WEFT_ABI", "lam", "one of standard,mpich,openmpi"),
])
def test_a_bad_value_stops_the_job_with_the_accepted_ones(run, job, name, value, accepted):
    result = run(*job, env={name: value}, status=None)
    assert result.returncode != 0 and result.stdout == ""
    assert result.stderr.count(f"{name}={value} is not valid; accepted: {accepted}") == 1


def test_an_empty_setting_has_its_default(run, job):
    assert run(*job, env={"WEFT_TRANSPORTS": "", "WEFT_VERBOSE": ""}).stderr == ""


def test_verbose_tells_when_no_rank_reached_weft(run):
    result = run("weftrun", "true", env={"WEFT_VERBOSE": "1"})
    assert result.stderr == "weftrun: no rank called Weft's MPI_Init\n"


def test_the_settings_page_matches_the_table(run, source):
    rows = [f"| `{name}` | {f'`{default}`' if default else 'none'} | {accepted} | {help_text} |"
            for name, default, help_text, accepted in table(run)]
    page = (source / "docs/settings.md").read_text().splitlines()
    assert rows and [line for line in page if line.startswith("| `WEFT_")] == rows


def test_info_names_the_version_and_files_that_exist(run):
    out = run("weft-info").stdout
    assert out.startswith(run("weft-info", "--version").stdout)
    assert re.findall(r"^  (\w+) +/.*/mpi\.h$", out, re.M) == ["standard", "mpich", "openmpi"]
    files = re.findall(r" (/.*)$", out.partition("\nTransports\n")[0], re.M)
    assert len(files) == 9
    run("ls", "-L", *files)


def test_each_transport_that_info_lists_carries_a_job(run, actor):
    section = run("weft-info").stdout.split("Transports\n")[1].split("\n\n")[0]
    names = re.findall(r"^  (\w+)", section, re.MULTILINE)
    assert names == ["shm", "ofi", "tcp"]
    for name in names:
        result = run("weftrun", "-n", 2, actor, "init", "hello", "finalize",
                     env={"WEFT_TRANSPORTS": name})
        assert result.stdout.count("sum 1") == 2


def test_info_shows_a_given_value_and_refuses_a_bad_one(run):
    assert "WEFT_VERBOSE=1 (default: 0)" in run("weft-info", env={"WEFT_VERBOSE": "1"}).stdout
    assert "accepted: 0 or 1" in run("weft-info", env={"WEFT_VERBOSE": "2"}, status=2).stderr
    assert "--mising" in run("weft-info", "--mising", status=2).stderr


def test_missing_lists_what_the_api_table_marks(run, source):
    marked = {(file.stem, name) for file in (source / "abi/api/functions").glob("*.api")
              for name in re.findall(r"^(MPI_\w+)\([^)]*\).* missing\b", file.read_text(), re.M)}
    listed = {tuple(line.split()) for line in run("weft-info", "--missing").stdout.splitlines()}
    assert marked <= listed
    assert not any(name == "MPI_Send" for _, name in listed)
