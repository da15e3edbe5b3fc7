"""Providers that need hardware, as habits.c plays them."""

import re

import pytest

HELLO = ("init", "hello", "finalize")


@pytest.fixture
def job(run, actor, disguise):
    def run_job(provider, *steps, **env):
        return run("weftrun", "-n", 2, actor, *(steps or HELLO),
                   env=disguise(provider) | {"WEFT_TRANSPORTS": "ofi"} | env)
    return run_job


@pytest.mark.parametrize("release, in_pieces", [("1.17", 3), ("1.22", 0), ("2.6", 0)])
def test_opx_is_not_asked_for_what_it_would_lose(run, traffic_program, disguise, release,
                                                 in_pieces):
    done = run("weftrun", "-n", 2, traffic_program, "middling", env=disguise("opx") | {
        "WEFT_TRANSPORTS": "ofi", "WEFT_VERBOSE": "1", "DISGUISE_RELEASE": release})
    assert re.search(rf"weft\[1\]: opx matched .*; {in_pieces} came in pieces", done.stderr)


def test_opx_takes_the_key_and_leaves_no_file(job, tmp_path):
    done = job("opx", DISGUISE_SHM=str(tmp_path))
    assert len(re.findall(r"made .*/opx\.shm\.[0-9a-f]{32}\.", done.stderr)) == 2
    assert list(tmp_path.iterdir()) == []


def test_cxi_sizes_its_own_queue_and_the_libraries_are_tamed(job):
    done = job("cxi:48", "init", "0:system=env", "finalize")
    assert re.findall(r"opens a queue of (\d+)", done.stderr) == ["0", "0"]
    assert {"FI_CXI_RX_MATCH_MODE=hybrid", "HFI_NO_CPUAFFINITY=1", "PSM3_NO_CPUAFFINITY=1",
            "FI_UNIVERSE_SIZE=2"} <= set(done.stdout.split())


# In the first job no rank talks to another.
@pytest.mark.parametrize("provider, steps, insertions", [
    ("verbs;ofi_rxm", ("init", "0:abort=0", "sleep=60000"), []),
    ("opx", HELLO, ["3"] * 4),
    ("tcp", HELLO, ["3"] * 4),
])
def test_addresses_are_inserted_on_first_use_or_together(run, actor, disguise, provider, steps,
                                                         insertions):
    done = run("weftrun", "-n", 4, actor, *steps, status=None,
               env=disguise(provider) | {"WEFT_TRANSPORTS": "ofi"})
    assert done.stderr.count("opens a queue") == 4
    assert re.findall(r"is given (\d+) addresses", done.stderr) == insertions
