"""Windows whose origins reach one target in different ways at the same time."""

import pytest

pytestmark = pytest.mark.slow

CASES = ["rma/mixed_operations", "rma/fence_orders_all_ways", "rma/locks_exclude",
         "rma/reader_passes_a_waiting_writer", "rma/pollers_let_a_writer_in",
         "rma/accumulates_are_atomic", "rma/origins_follow_attach_and_detach",
         "rma/allocated_window_is_shared_within_each_host"]


@pytest.mark.parametrize("network, copies", [("ofi", "always"), ("tcp", "never")])
def test_two_hosts_of_two_ranks(cluster, tmp_path, network, copies):
    done = cluster("weft-conform", "--mpiexec", "mpiexec.mpich -hosts hosta:2,hostb:2", "--keep",
                   tmp_path, *CASES, timeout=300,
                   env={"WEFT_TRANSPORTS": f"shm,{network}", "WEFT_DIRECT_COPY": copies,
                        "WEFT_VERBOSE": "1"})
    assert done.stdout.count("passed") >= len(CASES)
    output = "".join(file.read_text() for file in tmp_path.glob("*/*locks_exclude*/output"))
    assert "over shm" in output and f"over {network}" in output
