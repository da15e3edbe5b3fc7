"""Across hosts, the ranks of each host do their part of a collective in its shared memory."""

import re

import pytest

CASES = ["many_ranks_reduce_to_the_same_bits_in_every_form", "many_ranks_move_data",
         "many_ranks_wait_and_make_progress", "barriers_hold_in_a_long_run"]


@pytest.mark.slow
def test_cases_of_many_ranks(cluster, tmp_path):
    done = cluster("weft-conform", "--mpiexec", "mpiexec.mpich -hosts hosta:6,hostb:3", "--keep",
                   tmp_path, *(f"coll/{case}" for case in CASES), timeout=300)
    assert set(re.findall(r"\] (\w+) coll/(\w+) ", done.stdout)) == {("passed", c) for c in CASES}
