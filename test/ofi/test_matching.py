"""Who matches which messages, as the counters show, and what a provider's limits must not break."""

import re

import pytest

NAMES = {"rxm": "tcp;ofi_rxm", "sockets": "sockets", "psm2": "psm2", "narrow": "tcp;ofi_rxm"}
REAL = ["rxm", "sockets", "psm2"]
MESSAGES = 100
FINALIZE = 2  # its barriers


@pytest.fixture(scope="module")
def traffic(run, traffic_program, providers, tmp_path_factory):
    """Runs a scenario of traffic.c. Returns how many messages rank 1's provider matched, how many
    were claimed from it, and how many came in pieces."""
    def counters(provider, scenario):
        done = run("weftrun", "-n", 2, traffic_program, scenario,
                   cwd=tmp_path_factory.mktemp("events"),
                   env=providers[provider] | {"WEFT_VERBOSE": "1"})
        found = re.search(rf"weft\[1\]: {NAMES[provider]} matched (\d+) messages; "
                          r"(\d+) were claimed from it; (\d+) came in pieces", done.stderr)
        return tuple(map(int, found.groups()))
    return counters


@pytest.mark.parametrize("provider", REAL)
def test_the_provider_matches_receives_that_name_a_source(traffic, provider):
    assert traffic(provider, "named") == (MESSAGES + FINALIZE, 0, 0)


@pytest.mark.parametrize("provider", REAL)
@pytest.mark.parametrize("scenario", ["wildcard", "probed"])
def test_wildcards_and_probes_claim(traffic, provider, scenario):
    matched, claimed, _ = traffic(provider, scenario)
    assert claimed >= MESSAGES and matched + claimed == MESSAGES + FINALIZE


@pytest.mark.parametrize("scenario", ["beside-listener", "after-wildcard"])
def test_a_wildcard_keeps_from_the_provider_only_what_it_must(traffic, scenario):
    matched, claimed, _ = traffic("rxm", scenario)
    assert matched >= MESSAGES and matched + claimed == MESSAGES + FINALIZE


@pytest.mark.parametrize("provider, in_pieces", [("rxm", 0), ("narrow", 10)])
def test_only_messages_above_the_largest_come_in_pieces(traffic, provider, in_pieces):
    assert traffic(provider, "long")[2] == in_pieces


@pytest.mark.parametrize("provider", ["rxm", "psm2"])
def test_a_buffer_with_gaps_is_never_copied_whole(traffic, provider):
    assert traffic(provider, "gaps")[2] == 6


def test_unmatched_sends_do_not_fill_the_queue(traffic):
    assert traffic("rxm", "full-queues")[2] > 0


@pytest.mark.parametrize("scenario", ["twin-sends", "leftover"])
def test_short_labels_confuse_nothing(traffic, scenario):
    traffic("narrow", scenario)


def test_no_rank_exits_before_psm2_has_connected_to_it(run, actor, providers):
    for _ in range(3):
        run("weftrun", "-n", 7, actor, "init", "finalize", env=providers["psm2"])


# psm2 on shared memory does not keep this promise, as docs/clusters.md says.
@pytest.mark.parametrize("provider", ["rxm", "sockets"])
def test_small_sends_end_while_a_connected_receiver_is_away(traffic, provider):
    traffic(provider, "receiver-away")


def test_rxm_keeps_no_buffer_for_a_long_message_that_was_unexpected(traffic):
    assert traffic("rxm", "long-unexpected")[1] >= 3000
