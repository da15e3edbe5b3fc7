"""weftrun --trace, and weft-report."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from profiles import arrows_of, events_of, line_of, read_trace


@pytest.fixture
def trace_of(run, slow, tmp_path):
    def traced(scene, ranks, **options):
        done = run("weftrun", "--trace", "job.json", "-n", ranks, slow, scene, cwd=tmp_path,
                   **options)
        return read_trace(tmp_path / "job.json"), done.stderr
    return traced


@pytest.mark.parametrize("transport", ["shm", "tcp", "rxm"])
def test_each_message_has_its_arrow(trace_of, providers, transport):
    trace, errors = trace_of("all_ways", 3,
                             env=providers.get(transport, {"WEFT_TRANSPORTS": transport}))
    assert errors == ""
    arrows = arrows_of(trace)
    assert sorted((start["pid"], end["pid"], start["args"]["bytes"]) for start, end in arrows) == [
        (rank, (rank + 1) % 3, size) for rank in range(3)
        for size in (1, 2, 3, 4, 5, 6, 6, 7, 8, 9)]
    for start, end in arrows:
        assert start["args"]["bytes"] == end["args"]["bytes"] and start["ts"] < end["ts"]
    totals = trace["otherData"]
    assert totals["ranks"][0]["sent"] == [[1, 10, 51]]
    assert totals["message_sizes"][:6] == [0, 3, 6, 15, 6, 0]
    requests = [event["name"] for event in events_of(trace, "request")
                if (event["pid"], event["ph"]) == (0, "b")]
    assert (requests.count("MPI_Irecv"), requests.count("MPI_Startall")) == (4, 6)
    assert {call["args"].get("on") for call in events_of(trace, "call")
            if call["name"] == "MPI_Ssend"} == {'"}\\\n$\\frac$ \ufffd \xe9'}


def test_threads(trace_of):
    trace, _ = trace_of("threads", 2)
    arrows = arrows_of(trace)
    assert len(arrows) == 2 * 4 * 200 == len(events_of(trace, "request")) // 2
    assert all(start["args"]["bytes"] == end["args"]["bytes"] for start, end in arrows)
    # Each tag has a thread of its own.
    assert len({(end["pid"], end["tid"], start["args"]["tag"]) for start, end in arrows}) == 8


def test_arrows_after_a_pause(trace_of):
    trace, _ = trace_of("paused", 2)
    assert [(start["args"]["bytes"], end["args"]["bytes"])
            for start, end in arrows_of(trace)] == [(2, 2)]
    assert {gap["name"] for gap in events_of(trace, "gap")} == {"paused by MPI_Pcontrol"}


def test_a_loop_of_polls_is_one_event(trace_of):
    trace, _ = trace_of("polls", 3)
    polls = [call["args"].get("polls", 1) for call in events_of(trace, "call")
             if call["args"]["site"].startswith(line_of("spin"))]
    assert sum(polls) > 10 * len(polls)


def test_a_full_trace_says_what_it_lacks(trace_of):
    whole, _ = trace_of("many", 2)
    trace, errors = trace_of("many", 2, env={"WEFT_TRACE_EVENTS": "100"})
    # A request and a message's end are each one event.
    events = len(events_of(whole, "call")) + 2 * 200 * 3
    assert f"lacks {events - 100} events of ranks 0-1; raise WEFT_TRACE_EVENTS" in errors
    assert trace["otherData"]["omissions"][0] in errors
    assert len(trace["traceEvents"]) < 200 and 0 < len(arrows_of(trace)) < 20
    assert trace["otherData"]["ranks"][0]["sent"] == [[1, 200, 200]]


@pytest.mark.parametrize("launcher", [("weftrun",), ("mpiexec.hydra", "-iface", "lo")])
def test_a_file_that_cannot_be_made_stops_the_job_at_its_start(run, slow, tmp_path, launcher):
    done = run(*launcher, "-n", 2, slow, "never_ends", status=None,
               env={"WEFT_TRACE": str(tmp_path / "no/job.json")})
    assert done.returncode != 0 and "no/job.json: No such file or directory" in done.stderr


def test_a_full_disk_fails_the_job(run, slow):
    done = run("weftrun", "--trace", "/dev/full", "-n", 2, slow, "many", status=1)
    assert "cannot write the trace to /dev/full: No space left on device" in done.stderr


@pytest.fixture(scope="module")
def odd_trace(run, slow, tmp_path_factory):
    """A trace whose sentences hold a name that could be taken for mathematics or markup."""
    folder = tmp_path_factory.mktemp("odd")
    run("weftrun", "--trace", folder / "$\\x$.json", "-n", 2, slow, "bulk")
    trace = read_trace(folder / "$\\x$.json")
    trace["otherData"]["summary"].append("at $\\frac$ <b> \x07")
    (folder / "$\\x$.json").write_text("\ufeff" + json.dumps(trace) + "\r\n")
    return folder / "$\\x$.json"


@pytest.mark.slow
def test_pictures(run, odd_trace, tmp_path):
    assert run("weft-report", odd_trace, "-o", tmp_path / "job.svg").stderr == ""
    words = "\n".join(ElementTree.parse(tmp_path / "job.svg").getroot().itertext())
    for expected in ("$\\x$.json: 2 ranks", "at $\\frac$ <b> \ufffd", "Rank 0 waits for rank 1",
                     "Each rank's time", "Timeline", "Receiver", "16M"):
        assert expected in words
    run("weft-report", shutil.copy(odd_trace, tmp_path / "job.json"), "--from", 0.1, "--to", 0.2)
    assert (tmp_path / "job.png").read_bytes().startswith(b"\x89PNG")


def test_the_timeline_shows_waiting_before_transfer():
    import numpy

    from tools.report.weft_report.picture import shares_of_slices
    from tools.report.weft_report.trace import Rank
    rank = Rank(0.5, 4, 0, 0, 0, {}, calls=[(1.5, 1.5, 1.25)], gaps=[(3.5, 4)])
    assert shares_of_slices(rank, numpy.arange(5.0)).tolist() == [
        [0.5, 0, 0, 0.5], [0.5, 0.5, 0, 0], [0, 0.75, 0.25, 0], [0.5, 0, 0, 0.5]]


@pytest.mark.parametrize("damage, message", [
    (lambda text: "", "the file is empty"),
    (lambda text: text[:len(text) // 2], "the trace is cut short"),
    (lambda text: "hello", "it is not JSON"),
    (lambda text: "[" * 100000, "it is not JSON"),
    (lambda text: '{"traceEvents": []}', "not written by weftrun --trace"),
    (lambda text: text.replace('"weft_trace": 1', '"weft_trace": 2'), "has format 2"),
    (lambda text: text.replace('"dur"', '"x"'), "damaged: it lacks 'dur'"),
    (lambda text: re.sub(r'"job_size": 2', '"job_size": 1e15', text), "out of range")])
def test_a_bad_file_is_explained(run, odd_trace, tmp_path, damage, message):
    (tmp_path / "bad").write_text(damage(odd_trace.read_text(encoding="utf-8-sig")))
    errors = run("weft-report", tmp_path / "bad", status=1).stderr
    assert message in errors and errors.count("\n") == 1


def test_bad_arguments_are_explained(run, odd_trace, tmp_path):
    assert "No such file" in run("weft-report", tmp_path / "none", status=1).stderr
    assert "must end in .png or .svg" in run("weft-report", odd_trace, "-o", "x.gif",
                                             status=2).stderr
    assert "a part of the job's" in run("weft-report", odd_trace, "--from", 1e6, status=2).stderr
