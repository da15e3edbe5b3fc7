"""Draws a job's four panels."""

import textwrap
import warnings
from pathlib import Path
from typing import Any

import matplotlib  # type: ignore[import]
import numpy
from matplotlib.colors import to_rgb  # type: ignore[import]
from matplotlib.figure import Figure  # type: ignore[import]
from matplotlib.patches import Patch  # type: ignore[import]
from matplotlib.ticker import EngFormatter, MaxNLocator  # type: ignore[import]

from .trace import Job, Rank

# Those who confuse red and green can tell these apart.
COLOURS = {"computing": "#a6cee3", "waiting": "#e6550d", "transfer": "#3f007d",
           "not recorded": "#eeeeee"}
# The images have at most so many cells along an axis, whatever the job's size and length.
TIME_SLICES = 1000
MOST_ROWS = 512
# With more, lines between the ranks would hide them.
MOST_RULED_RANKS = 32
LETTERS_IN_LINE = 150


def time_covered(spans: Any, edges: Any) -> Any:
    """How much of the spans, given as starts and lengths, lies between each two edges."""
    def time_past(points: Any) -> Any:
        points = numpy.sort(points)
        before = numpy.searchsorted(points, edges)
        return before * edges - numpy.concatenate(([0], numpy.cumsum(points)))[before]
    starts, lengths = spans
    return numpy.diff(time_past(starts) - time_past(starts + lengths))


def shares_of_slices(rank: Rank | None, edges: Any) -> Any:
    """For each slice of time, the share of each of COLOURS. A call waits before it transfers."""
    if rank is None:
        return numpy.tile([0.0, 0, 0, 1], (len(edges) - 1, 1))
    starts, lengths, waits = numpy.array(rank.calls).reshape(-1, 3).T
    gaps = numpy.array([(0, rank.start), (rank.end, max(rank.end, edges[-1])), *rank.gaps]).T
    waiting, transfer, unknown = (
        time_covered(spans, edges).clip(0) / numpy.diff(edges) for spans in
        ((starts, waits), (starts + waits, lengths - waits), (gaps[0], gaps[1] - gaps[0])))
    shares = numpy.stack([(1 - waiting - transfer - unknown).clip(0), waiting, transfer, unknown],
                         axis=1)
    # The calls of several threads may add up to more than the slice.
    return shares / shares.sum(axis=1, keepdims=True)


def ranks_in_row(job: Job) -> int:
    return -(-job.size // MOST_ROWS)


def label_ranks(axes: Any, job: Job, label: str) -> None:
    axes.set(ylabel=label, ylim=(job.size - 0.5, -0.5))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def rule_ranks(axes: Any, job: Job) -> None:
    for rank in range(1, job.size if job.size <= MOST_RULED_RANKS else 0):
        axes.axhline(rank - 0.5, color="white", linewidth=min(3, 32 / job.size))


def draw_totals(axes: Any, job: Job) -> None:
    edges = numpy.arange(job.size + 1) - 0.5
    left = numpy.zeros(job.size)
    for part in ("computing", "waiting", "transfer"):
        right = left + [getattr(job.ranks.get(rank), part, 0) for rank in range(job.size)]
        axes.stairs(right, edges, baseline=left, orientation="horizontal", fill=True,
                    color=COLOURS[part], linewidth=0)
        left = right
    axes.set(title="Each rank's time", xlabel="Seconds", xlim=(0, left.max() or 1))
    label_ranks(axes, job, "Rank")
    rule_ranks(axes, job)


def draw_timeline(axes: Any, job: Job, span: tuple[float, float]) -> None:
    edges = numpy.linspace(*span, TIME_SLICES + 1)
    step = ranks_in_row(job)
    rows = [numpy.mean([shares_of_slices(job.ranks.get(rank), edges)
                        for rank in range(first, min(first + step, job.size))], axis=0)
            for first in range(0, job.size, step)]
    image = numpy.array(rows) @ numpy.array([to_rgb(colour) for colour in COLOURS.values()])
    axes.imshow(image.clip(0, 1), aspect="auto", interpolation="nearest",
                extent=(*span, len(rows) * step - 0.5, -0.5))
    axes.set(title="Timeline", xlabel="Seconds")
    label_ranks(axes, job, "Rank")
    rule_ranks(axes, job)


def say_no_messages(axes: Any) -> None:
    axes.text(0.5, 0.5, "No point-to-point messages", ha="center", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def draw_traffic(axes: Any, job: Job) -> None:
    axes.set(title="Point-to-point traffic")
    if not any(rank.sent for rank in job.ranks.values()):
        return say_no_messages(axes)
    # A cell of the matrix needs more than a pixel.
    step = -(-job.size // (MOST_ROWS // 2))
    cells = -(-job.size // step)
    matrix = numpy.full((cells, cells), numpy.nan)
    for sender, rank in job.ranks.items():
        for receiver, sent in rank.sent.items():
            cell = sender // step, receiver // step
            matrix[cell] = numpy.nan_to_num(matrix[cell]) + sent
    edge = cells * step - 0.5
    image = axes.imshow(matrix, cmap="viridis_r", vmin=0, vmax=max(numpy.nanmax(matrix), 1),
                        aspect="auto", interpolation="nearest", extent=(-0.5, edge, edge, -0.5))
    axes.figure.colorbar(image, ax=axes, format=EngFormatter(unit="B"))
    axes.set(xlabel="Receiver", xlim=(-0.5, job.size - 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    label_ranks(axes, job, "Sender")


def least_size(bucket: int) -> str:
    if bucket == 0:
        return "0"
    thousands, doublings = divmod(bucket - 1, 10)
    return f"{2**doublings}{('', 'K', 'M', 'G', 'T', 'P', 'E')[thousands]}"


def draw_sizes(axes: Any, job: Job) -> None:
    axes.set(title="Message sizes")
    used = [bucket for bucket, count in enumerate(job.message_sizes) if count]
    if not used:
        return say_no_messages(axes)
    axes.bar(used, [job.message_sizes[bucket] for bucket in used], color=COLOURS["transfer"])
    shown = range(max(used[0] - 2, 0), used[-1] + 3)
    ticks = shown[::1 + len(shown) // 13]
    axes.set_xticks(ticks, [least_size(bucket) for bucket in ticks])
    axes.set(xlabel="Bytes, rounded down to a power of two", ylabel="Messages",
             xlim=(shown[0] - 0.5, shown[-1] + 0.5))
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))


def printable(words: str) -> str:
    """SVG cannot hold control characters, nor the stand-ins for bytes that are no UTF-8."""
    return "".join(letter if letter.isprintable() else "\N{REPLACEMENT CHARACTER}"
                   for letter in words)


def draw(job: Job, name: str, span: tuple[float, float], output: Path) -> None:
    lines = [line for sentence in job.sentences[:12] for line in
             textwrap.wrap(printable(sentence), LETTERS_IN_LINE, max_lines=3)]
    heights = [0.1 + 0.2 * len(lines), 3.6, 3.2]
    # Names from the program may hold dollar signs, and letters that the font lacks.
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False,
                                "svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(12, sum(heights) + 0.6), layout="constrained")
        figure.suptitle(f"{printable(name)}: {job.size} rank{'s' * (job.size > 1)}, "
                        f"{job.seconds:.3g} s", x=0.01, ha="left", fontweight="bold")
        figure.get_layout_engine().set(w_pad=0.1, h_pad=0.08)
        head, upper, lower = figure.subfigures(3, height_ratios=heights)
        head.text(0.01, 0.95, "\n".join(lines), va="top", linespacing=1.4)
        totals, timeline = upper.subplots(1, 2, width_ratios=[1, 3])
        traffic, sizes = lower.subplots(1, 2, width_ratios=[2, 3])
        draw_totals(totals, job)
        draw_timeline(timeline, job, span)
        timeline.legend(handles=[Patch(color=colour, label=part)
                                 for part, colour in COLOURS.items()],
                        ncols=len(COLOURS), loc="lower right", bbox_to_anchor=(1, 1),
                        frameon=False, borderaxespad=0)
        draw_traffic(traffic, job)
        draw_sizes(sizes, job)
        for axes in (totals, timeline, traffic, sizes):
            axes.set_title(axes.get_title(), loc="left")
            axes.set_title("")
        figure.savefig(output, dpi=110)
