"""--stats and --trace on two hosts whose clocks differ."""

import json
import re

# The second host has been up for a day longer.
SKEW = '[ "$(hostname)" = hosta ] || set -- unshare --time --monotonic 86400 "$@"; exec "$@"'


def test_the_clocks_are_aligned(run, cluster, source, tmp_path):
    run("weftcc", "-g", "-pthread", source / "test/profile/slow.c", "-o", tmp_path / "slow")
    done = cluster("weftrun", "--stats", "--trace", "job.json", "-H", "hosta:2,hostb:2", "sh", "-c",
                   SKEW, "sh", "./slow", "collectives", cwd=tmp_path)
    assert re.findall(r"MPI_(?:Allreduce|Barrier|Wait|Win_fence) +12 .*?rank (\d)", "\n".join(
        sorted(done.stderr.splitlines()))) == ["1", "3", "2", "0"], done.stderr

    trace = json.loads((tmp_path / "job.json").read_text())
    assert [rank["host"] for rank in trace["otherData"]["ranks"]] == ["hosta"] * 2 + ["hostb"] * 2
    barriers = [[event for event in trace["traceEvents"]
                 if (event["pid"], event["name"]) == (rank, "MPI_Barrier")] for rank in range(4)]
    assert len(barriers[3]) == 3
    # No rank leaves a barrier before the last has entered it. The steps are 400 ms apart.
    for calls in zip(*barriers):
        assert max(call["ts"] for call in calls) < 20_000 + min(
            call["ts"] + call["dur"] for call in calls)
