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


def insertions(done):
    return [int(count) for count in re.findall(r"is given (\d+) addresses", done.stderr)]


def test_addresses_are_inserted_on_first_use(run, actor, disguise):
    done = run("weftrun", "-n", 4, actor, "init", "finalize",
               env=disguise("verbs;ofi_rxm") | {"WEFT_TRANSPORTS": "ofi"})
    assert set(insertions(done)) == {1}


@pytest.mark.parametrize("provider", ["opx", "tcp"])
def test_some_providers_get_their_addresses_together(run, actor, disguise, provider):
    done = run("weftrun", "-n", 4, actor, *HELLO,
               env=disguise(provider) | {"WEFT_TRANSPORTS": "ofi"})
    assert insertions(done) == [3] * 4
