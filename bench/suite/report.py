"""Results as tables."""

from dataclasses import dataclass

OWN = ("relspace", "C++", "Command", "Gallery")


@dataclass
class Result:
    workload: str
    device: str
    threads: int
    operations: float
    seconds: dict[str, float]  # By contender.
    errors: dict[str, float]  # The largest difference from relspace, over the largest value.
    share: float | None  # Of the ceiling.

    def ratio(self, contender: str) -> float:
        return self.seconds[contender] / self.seconds["relspace"]

    def best_peer(self) -> str | None:
        peers = [name for name in self.seconds if name not in OWN]
        return min(peers, key=self.ratio, default=None)


def markdown(head: list[str], body: list[list[str]]) -> str:
    rows = [head, ["---"] * len(head), *body]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def details(results: list[Result]) -> str:
    """A contender's cell is its time over that of relspace in Python."""
    others = list(dict.fromkeys(name for result in results for name in result.seconds))[1:]
    body = [
        [r.workload, r.device, str(r.threads), f"{1000 * r.seconds['relspace']:.4g}"]
        + [f"{r.operations / r.seconds['relspace'] / 1e12:.3g}" if r.operations else ""]
        + [f"{r.share:.0%}" if r.share else ""]
        + [f"{r.ratio(name):.2f}" if name in r.seconds else "" for name in others]
        for r in results
    ]
    return markdown(["Workload", "Device", "Threads", "ms", "TOP/s", "Of ceiling", *others], body)


def summary(results: list[Result]) -> str:
    """For each device and number of threads, the best peer's time over relspace's."""
    cells: dict[str, dict[str, str]] = {}
    for r in results:
        cell = f"{r.ratio(peer):.2f} ({peer})" if (peer := r.best_peer()) else ""
        cells.setdefault(r.workload, {})[f"{r.device}, {r.threads} thread(s)"] = cell
    columns = list(dict.fromkeys(column for row in cells.values() for column in row))
    body = [[name, *(row.get(column, "") for column in columns)] for name, row in cells.items()]
    return markdown(["Workload", *columns], body)
