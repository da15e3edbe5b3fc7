"""Across hosts, files have other aggregators, larger windows and another shared pointer."""

import re

import pytest

CASES = ["file_offsets", "file_ordered", "file_shared_pointer", "file_sequential", "file_modes",
         "file_random_views", "file_on_a_full_disk"]


@pytest.mark.slow
def test_cases_of_files(cluster, tmp_path):
    done = cluster("weft-conform", "--mpiexec", "mpiexec.mpich -hosts hosta:2,hostb:3", "--keep",
                   tmp_path, *(f"io/{case}" for case in CASES), timeout=300)
    # A case's name selects its large-count form too.
    verdicts = re.findall(r"\] (\w+) io/(\w+?)(?:_c)? ", done.stdout)
    assert set(verdicts) == {("passed", case) for case in CASES}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tcp", "rxm"])
def test_the_shared_pointer_is_served_while_rank_0_computes(cluster, providers, tmp_path, name):
    case = "io/file_shared_pointer_needs_no_other_rank"
    done = cluster("weft-conform", "--mpiexec", "mpiexec.mpich -hosts hosta,hostb", "--keep",
                   tmp_path, case, env=providers.get(name, {"WEFT_TRANSPORTS": name}), timeout=300)
    assert f"passed {case} " in done.stdout
