"""Results as a table and a plot."""

from dataclasses import dataclass
from pathlib import Path


@dataclass
class Result:
    workload: str
    threads: int
    operations: float
    seconds: dict[str, float]  # By contender.
    errors: dict[str, float]  # The largest difference from relspace, over the largest value.
    share: float | None  # Of the ceiling.

    def ratio(self, peer: str) -> float:
        return self.seconds[peer] / self.seconds["relspace"]


def peers_of(results: list[Result]) -> list[str]:
    return list(dict.fromkeys(peer for result in results for peer in result.seconds))[1:]


def table(results: list[Result]) -> str:
    """Markdown. A peer's cell is its time over relspace's."""
    peers = peers_of(results)
    alone = {r.workload: r.seconds["relspace"] for r in results if r.threads == 1}
    rows = [["Workload", "Threads", "ms", "TOP/s", "Of ceiling", "Of one thread", *peers]]
    rows.append(["---"] * len(rows[0]))
    for r in results:
        seconds = r.seconds["relspace"]
        scales = r.threads > 1 and r.workload in alone
        rows.append(
            [
                r.workload,
                str(r.threads),
                f"{1000 * seconds:.2f}",
                f"{r.operations / seconds / 1e12:.4g}",
            ]
            + [f"{r.share:.0%}" if r.share else ""]
            + [f"{alone[r.workload] / seconds:.2f} ×" if scales else ""]
            + [f"{r.ratio(peer):.2f} ×" if peer in r.seconds else "" for peer in peers]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def plot(results: list[Result], title: str, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import FormatStrFormatter

    figure = Figure(figsize=(8, 1.5 + 0.3 * len(results)), layout="constrained")
    axes = figure.subplots()
    for peer, marker in zip(peers_of(results), "os^DvP", strict=False):
        places = [i for i, result in enumerate(results) if peer in result.seconds]
        axes.plot([results[i].ratio(peer) for i in places], places, marker, label=peer)
    axes.axvline(1, color="black")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.set_yticks(range(len(results)), [result.workload for result in results])
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    axes.set(xlabel="The peer's time over relspace's", title=title)
    figure.legend(loc="outside lower center", ncols=3)
    figure.savefig(path)
