"""Draws latency and bandwidth against size. Only --plot imports this, and so matplotlib."""

from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

from matplotlib.figure import Figure  # type: ignore[import]

from .results import Result
from .rows import PLOTTED, Row


def draw(results: list[Result], rows: list[Row], libraries: list[str], file: Path) -> None:
    sizes = {row.name: row.size for row in rows
             if row.size > 0 and any(fnmatchcase(row.name, pattern) for pattern in PLOTTED)}
    seen = Counter(result.placement_ns for result in results if result.row in sizes)
    placements = sorted(placement or 0 for placement, _ in seen.most_common(2))
    figure = Figure(figsize=(11, 4 * len(placements)), layout="constrained")
    for placement, pair in zip(placements, figure.subplots(len(placements), 2, squeeze=False)):
        for axes, pattern, label in zip(pair, PLOTTED, ("Latency (µs)", "Bandwidth (GB/s)")):
            for number, library in enumerate(libraries):
                points = [(sizes[result.row], result.medians[library]) for result in results
                          if result.row in sizes and fnmatchcase(result.row, pattern)
                          and (result.placement_ns or 0) == placement and library in result.medians]
                if not points:
                    continue
                axes.plot([size for size, _ in points], [value for _, value in points],
                          "o-" if library.startswith("weft/") else ".--", label=library,
                          color=f"C{number}")
            axes.set_xscale("log", base=2)
            axes.set(xlabel="Message size (bytes)", ylabel=label,
                     title=f"Cores {placement:.0f} ns apart")
            axes.grid(alpha=0.3)
        pair[0].set_yscale("log")
        lines = {line.get_label(): line for axes in pair for line in axes.lines}
        pair[0].legend(lines.values(), lines.keys())
    figure.savefig(file)
