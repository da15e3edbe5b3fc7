"""Sorts samples by the placement of the cores, and compares medians."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from statistics import geometric_mean, median

from .measure import Sample
from .rows import ANYWHERE, Placement, Row

# Probes that differ by more than this come from different placements.
PLACEMENT_STEP = 1.4
# A point of a sweep that takes more than this many times the best peer's time is a cliff.
TOLERATED = 1.1


@dataclass(frozen=True)
class Result:
    row: str
    unit: str
    # The one-way time of a cache line between the cores; None if the row has no probe.
    placement_ns: float | None
    # By library.
    medians: dict[str, float]
    samples: dict[str, int]
    # How many times better than the best peer each of Weft's ABIs is. Empty unless every peer that
    # can run the row was seen in this placement.
    ratios: dict[str, float]
    # The best that a program with no MPI did, if the row has such programs.
    limit: float | None = None


def is_steady(sample: Sample) -> bool:
    return max(sample.before, sample.after) <= PLACEMENT_STEP * min(sample.before, sample.after)


def placements(samples: list[Sample]) -> list[list[float]]:
    """The probes in order, cut wherever there is a gap."""
    groups: list[list[float]] = []
    for probe in sorted(sample.before for sample in samples):
        if not groups or probe > PLACEMENT_STEP * groups[-1][-1]:
            groups.append([])
        groups[-1].append(probe)
    return groups


def compare(samples: list[Sample], rows: list[Row], peers: list[str], wefts: list[str],
            absent: Container[tuple[str, str]] = ()) -> list[Result]:
    steady = list(filter(is_steady, samples))
    groups = placements(steady)
    costs: dict[tuple[str, int], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for sample in steady:
        place = bisect_left(groups, sample.before, key=lambda group: group[-1])
        costs[sample.row, place][sample.library].append(sample.cost)

    results = []
    for row in rows:
        rivals = [peer for peer in peers if (row.name, peer) not in absent]
        for place, group in enumerate(groups):
            if not (found := costs.get((row.name, place))):
                continue
            cost = {name: median(found[name]) for name in peers + wefts if name in found}
            complete = rivals and all(peer in cost for peer in rivals)
            limits = [median(found[name]) for name in row.limits if name in found]
            if not cost:
                continue
            results.append(Result(
                row.name, row.unit.value, median(group) or None,
                {name: row.shown(value) for name, value in cost.items()},
                {name: len(found[name]) for name in cost},
                {name: min(cost[peer] for peer in rivals) / cost[name]
                 for name in wefts if complete and cost.get(name)},
                row.shown(min(limits)) if limits else None))
    return results


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def table(results: list[Result], rows: list[Row], peers: list[str], wefts: list[str]) -> str:
    lines = [["", "", "placement", "samples", *peers, *wefts, "limit", "times the best peer"]]
    for row in rows:
        own = [result for result in results if result.row == row.name]
        if not own:
            lines.append([row.title, "", "unsteady", "0", *["-"] * len(peers + wefts), "", "-"])
        for result in own:
            lines.append([
                row.title, result.unit,
                f"{result.placement_ns:.0f} ns" if result.placement_ns else "any",
                str(min(result.samples.values())),
                *(figure(result.medians.get(name)) for name in peers + wefts),
                figure(result.limit) if row.limits else "",
                " / ".join(figure(result.ratios.get(name)) for name in wefts)])
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join("  ".join(cell.ljust(width) if column < 2 else cell.rjust(width)
                               for column, (cell, width) in enumerate(zip(line, widths)))
                     for line in lines)


def sweep_points(results: list[Result]) -> list[tuple[float, str]]:
    """The ratio of Weft's slower ABI, and the row, for each placement of each row of a sweep."""
    return sorted((min(result.ratios.values()), result.row) for result in results
                  if result.row.startswith("sweep-") and result.ratios)


def doubtful_rows(results: list[Result], rows: list[Row], place: Placement = ANYWHERE) -> list[Row]:
    """Those of a sweep with no ratio, or with one below 1: noise can make a cliff, or hide one."""
    points = sweep_points([result for result in results
                           if place.low <= (result.placement_ns or 0) <= place.high])
    settled = {row for _, row in points} - {row for ratio, row in points if ratio < 1}
    return [row for row in rows if row.name.startswith("sweep-") and row.name not in settled]


def cliffs(results: list[Result]) -> str:
    """Sums up a sweep."""
    points = sweep_points(results)
    if not points:
        return ""
    behind = [(ratio, row) for ratio, row in points if ratio < 1 / TOLERATED]
    return "".join([
        f"\nSweep: median {median(ratio for ratio, _ in points):.2f} times the best peer; more "
        f"than {TOLERATED - 1:.0%} behind it at {len(behind)} of {len(points)} points\n",
        *(f"  {ratio:.2f} {row}\n" for ratio, row in behind)])


def wide_ratios(results: list[Result]) -> dict[str, dict[str, float]]:
    """By transport and shape, the geometric mean over placements and Weft's ABIs."""
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        if result.row.startswith("wide-") and result.ratios:
            _, transport, shape = result.row.split("-", 2)
            found[transport][shape] += result.ratios.values()
    return {transport: {shape: geometric_mean(ratios) for shape, ratios in shapes.items()}
            for transport, shapes in found.items()}


def by_family(shapes: dict[str, float]) -> dict[str, list[float]]:
    families = defaultdict(list)
    for shape, ratio in shapes.items():
        families[shape.partition("-")[0]].append(ratio)
    return families


def wide_summary(results: list[Result]) -> str:
    lines = []
    for transport, shapes in wide_ratios(results).items():
        behind = sorted((ratio, shape) for shape, ratio in shapes.items() if ratio < 1 / TOLERATED)
        lines += [
            f"\nWide suite over {transport}: geometric mean {geometric_mean(shapes.values()):.2f} "
            f"times the best peer; more than {TOLERATED - 1:.0%} behind it in {len(behind)} of "
            f"{len(shapes)} rows\n",
            "  " + ", ".join(f"{family} {geometric_mean(ratios):.2f}"
                             for family, ratios in by_family(shapes).items()) + "\n",
            *(f"  {ratio:.2f} {shape}\n" for ratio, shape in behind)]
    return "".join(lines)
