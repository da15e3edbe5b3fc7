"""Draws the results. Only --plot imports this, and so matplotlib."""

from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure  # type: ignore[import]

from .results import Result, by_family, wide_ratios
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


def draw_families(results: list[Result], file: Path) -> None:
    """A panel for each transport, with a dot for each wide row and a bar for its family's mean."""
    ratios = wide_ratios(results)
    families = list(dict.fromkeys(name for shapes in ratios.values() for name in by_family(shapes)))
    titles = {"shm": "Shared memory", "tcp": "TCP", "ofi": "libfabric (tcp;ofi_rxm)"}
    figure = Figure(figsize=(1.5 + 3.5 * len(ratios), 4.5), layout="constrained")
    panels = figure.subplots(1, max(len(ratios), 1), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (transport, shapes) in zip(panels, ratios.items()):
        for family, own in by_family(shapes).items():
            place = families.index(family)
            axes.barh(place, geometric_mean(own) - 1, left=1, color="C0", alpha=0.4)
            axes.plot(own, [place] * len(own), "k.", markersize=4, alpha=0.6, clip_on=True)
        axes.axvline(1, color="C3")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set(xlabel="Times as fast as the best peer", xlim=(0.25, 32),
                 title=f"{titles[transport]}: {geometric_mean(shapes.values()):.2f}")
        axes.grid(axis="x", alpha=0.3)
    panels[0].set_yticks(range(len(families)), families)
    panels[0].invert_yaxis()
    figure.savefig(file)
