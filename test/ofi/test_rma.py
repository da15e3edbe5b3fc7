"""Puts and gets are the provider's RMA, in each registration mode; without it they still work."""

import re

import pytest

SIZES, BURST = 4, 100


@pytest.fixture(scope="module")
def counts(run, source, disguise, tmp_path_factory):
    """Runs windows.c. Returns the writes and reads of each rank that made any, and the log."""
    program = tmp_path_factory.mktemp("windows") / "windows"
    run("weftcc", source / "test/ofi/windows.c", "-o", program)

    def count(provider, modes):
        done = run("weftrun", "-n", 3, program, env=disguise(provider) | {
            "DISGUISE_RMA": modes, "WEFT_TRANSPORTS": "ofi", "WEFT_VERBOSE": "1"})
        found = re.findall(r"disguise: (\d+) writes, (\d+) reads, (\d+) regions left", done.stderr)
        assert all(left == "0" for _, _, left in found)
        return [(int(writes), int(reads)) for writes, reads, _ in found], done.stderr
    return count


@pytest.mark.parametrize("provider, modes", [
    ("verbs;ofi_rxm", "virt_addr,prov_key,allocated"), ("cxi", "prov_key,allocated,endpoint"),
    ("cxi", "endpoint,local"), ("cxi", "virt_addr,prov_key,allocated,local")])
def test_an_adapter_carries_out_every_put_and_get(counts, provider, modes):
    assert counts(provider, modes)[0] == [(SIZES + BURST, SIZES + 1)] * 3


def test_in_software_a_burst_is_joined(counts):
    found, _ = counts("tcp;ofi_rxm", "")
    assert len(found) == 3
    assert all(SIZES < writes < BURST / 2 and reads == SIZES + 1 for writes, reads in found)


def test_a_long_operation_is_cut_to_the_providers_size(counts):
    assert counts("cxi:64:100000", "")[0] == [(SIZES + 2 + BURST, SIZES + 2 + 1)] * 3


def test_a_window_that_cannot_be_registered_uses_commands(counts):
    found, log = counts("cxi", "no_windows")
    assert found == [] and log.count("cannot register a window of 300003 bytes") == 3


def test_a_provider_without_rma_is_still_used(counts):
    found, log = counts("cxi", "no_rma")
    assert found == [] and "over ofi (cxi)" in log
