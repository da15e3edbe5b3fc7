"""The cases that depend on the transport, over each libfabric provider."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tools.conform.weft_conform.catalogue import read_cases

pytestmark = pytest.mark.slow

# Loading Debian's libfabric takes each job a third of a second, so this is a part of the suite.
WANTED = ["p2p/order_*", "p2p/probe", "p2p/truncation*", "p2p/cancel_*", "p2p/deep_queues",
          "p2p/largest_tag", "p2p/communicators_keep_apart", "p2p/synchronous_send*",
          "p2p/matched_receive", "p2p/unexpected_messages", "p2p/freed_send_still_arrives",
          "p2p/partitioned", "p2p/random_traffic", "p2p/blocked_ranks_sleep",
          "p2p/flow_control_lets_a_blocked_receiver_through", "threads/concurrent_messages",
          "threads/matched_probes_share_out_messages", "threads/threads_wake_each_other",
          "datatypes/partial_receive", "datatypes/negative_and_zero_strides",
          "datatypes/types_freed_during_long_transfers", "sessions/sessions_in_succession",
          "p2p/many_*", "p2p/*_arrive_unaided", "p2p/callbacks_stay_on_the_only_thread",
          "p2p/flood_waits_with_its_receiver", "p2p/flow_control_lets_a_chain_of_waits_through",
          "p2p/truncated_messages_return_their_credit",
          "p2p/first_send_arrives_while_sender_computes",
          "rma/mixed_operations", "rma/target_stays_outside_mpi",
          "comm/freed_while_in_use", "dynamic/death_ends_*collectives"]
ALL = read_cases(Path(__file__).parent.parent / "mpi")
CASES = [case.name for case in ALL
         if any(map(case.matches, WANTED)) and not case.name.endswith("_c")]
PROVIDERS = ["rxm", "sockets", "psm2", "narrow"]


@pytest.fixture(scope="module")
def runs(conform, providers):
    def run_over(provider):
        return conform("--timeout", 360, *CASES, env=providers[provider])
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(PROVIDERS, pool.map(run_over, PROVIDERS)))


def test_each_wanted_case_exists():
    assert [each for each in WANTED if not any(case.matches(each) for case in ALL)] == []


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("provider", PROVIDERS)
def test_case(runs, provider, name):
    if runs[provider].verdicts[name] != "passed":
        pytest.fail(runs[provider].reasons[name], pytrace=False)


@pytest.mark.parametrize("name", ["p2p/flood_is_slowed_down",
                                  "coll/barrier_follows_small_messages_in_a_long_run"])
def test_more_messages_than_rxm_has_buffers_for(conform, providers, name):
    run = conform("--timeout", 300, name, env=providers["rxm"])
    assert run.verdicts[name] == "passed", run.reasons[name]


def test_a_first_message_to_a_dead_rank_does_not_block(conform, providers):
    name = "ft/agreement_reports_deaths_until_acknowledged"
    run = conform(name, env=providers["psm2"])
    assert run.verdicts[name] == "passed", run.reasons[name]
