"""Turns the results of a run into a Markdown table and a verdict on each target."""

from statistics import geometric_mean
from typing import NamedTuple

from .runner import Json
from .workloads import second_set, workloads

# The workloads that do not fuse have targets of their own, on the GPU and on the CPU: a speed-up over one
# peer, or for None over the best.
ROUTINE_TARGETS: dict[str, tuple[tuple[float, str | None], tuple[float, str | None]]] = {
    "cumsum": ((1, None), (1, None)),
    "sort": ((0.95, None), (1, "torch")),
    **dict.fromkeys(["matmul", "matmul_f32"], ((0.95, None), (0.95, "numpy"))),
    **dict.fromkeys(
        ["matvec", "vecmat", "embedding", "scatter_add", "scatter_bins"], ((0.9, "torch"), (0.9, "torch"))
    ),
}


class Row(NamedTuple):
    """One workload: Weave's record, if it has a time, and the records of the peers that have one."""

    name: str
    weave: Json | None
    peers: dict[str, Json]

    @property
    def best_peer(self) -> str | None:
        return min(self.peers, key=lambda peer: self.peers[peer]["seconds"], default=None)

    @property
    def speedup(self) -> float | None:
        return self.speedup_over(self.best_peer)

    @property
    def fuses(self) -> bool:
        """Whether it is a fused formula of the first set."""
        return self.name not in ROUTINE_TARGETS and not self.is_second

    @property
    def is_second(self) -> bool:
        return self.name in second_set(on_gpu=False)

    def speedup_over(self, peer: str | None) -> float | None:
        if self.weave is None or peer is None or peer not in self.peers:
            return None
        return float(self.peers[peer]["seconds"] / self.weave["seconds"])


def collect(results: Json) -> tuple[list[Row], list[str]]:
    """The rows of a run, and a line for everything that failed."""
    sources = {"weave": results["weave"], **results["peers"]}
    failures = [f"{who}: {source['error']}" for who, source in sources.items() if source.get("error")]
    if results["graph"].get("error"):
        failures.append(f"weave --graph: {results['graph']['error']}")
    rows = []
    for name, operands in results["operands"].items():
        timed = {}
        for who, source in sources.items():
            record = source.get("workloads", {}).get(name)
            if record is None:
                continue
            if "error" in record:
                failures.append(f"{who}, {name}: {record['error']}")
            elif record["operands"] != operands:
                failures.append(f"{who}, {name}: ran {record['operands']}, not {operands}")
            else:
                timed[who] = record
        rows.append(Row(name, timed.pop("weave", None), timed))
    return rows, failures


def _microseconds(record: Json | None) -> str:
    if record is None:
        return ""
    value = record["seconds"] * 1e6
    return f"{value:.1f}" if value < 100 else f"{value:.0f}"


def _table(rows: list[Row], peers: list[str]) -> list[str]:
    peers = [peer for peer in peers if any(peer in row.peers for row in rows)]
    head = ["workload", "Weave", "of copy", *peers, "best peer", "speed-up"]
    lines = [head, ["---", *["--:"] * (len(head) - 3), "---", "--:"]]
    for row in rows:
        share = f"{row.weave['share']:.0%}" if row.weave and row.weave["memory_bound"] else ""
        times = [_microseconds(row.peers.get(peer)) for peer in peers]
        speedup = f"{row.speedup:.2f}" if row.speedup else ""
        lines.append([row.name, _microseconds(row.weave), share, *times, row.best_peer or "", speedup])
    shares = [row.weave["share"] for row in rows if row.weave and row.weave["memory_bound"]]
    speedups = [row.speedup for row in rows if row.speedup]
    if (shares or speedups) and rows[0].name not in ROUTINE_TARGETS:
        share = f"**{geometric_mean(shares):.0%}**" if shares else ""
        speedup = f"**{geometric_mean(speedups):.2f}**" if speedups else ""
        lines.append(["**geometric mean**", "", share, *[""] * (len(peers) + 1), speedup])
    return ["| " + " | ".join(cells) + " |" for cells in lines]


class Target(NamedTuple):
    """A limit on each of the values, or on their geometric mean."""

    text: str
    values: dict[str, float]
    limit: float
    style: str  # formats a value
    at_most: bool = False
    on_mean: bool = False

    def verdict(self) -> str:
        bound = f"{self.text}, {'at most' if self.at_most else 'at least'} {self.style.format(self.limit)}"
        if not self.values:
            return f"- not measured: {bound}"
        values = (
            {f"mean of {len(self.values)}": geometric_mean(self.values.values())}
            if self.on_mean
            else self.values
        )
        worst_first = sorted(values, key=lambda name: values[name], reverse=self.at_most)
        missed = [
            n for n in worst_first if (values[n] > self.limit if self.at_most else values[n] < self.limit)
        ]
        shown = ", ".join(f"{name}: {self.style.format(values[name])}" for name in missed or worst_first[:1])
        return f"- {'**missed**' if missed else 'met'}: {bound} ({shown})"


def _targets(rows: list[Row], graph: Json, on_gpu: bool) -> list[Target]:
    ours = {row.name: row.weave for row in rows if row.weave}
    speedups = {row.name: row.speedup for row in rows if row.speedup}
    shares = {name: record["share"] for name, record in ours.items() if record["memory_bound"]}
    peaks = {name: ours[name]["peak_bytes"] / ours[name]["bytes"] for name in shares}
    targets = [
        Target("geometric mean speed-up", speedups, 1.12 if on_gpu else 1.65, "{:.2f}", on_mean=True),
        Target("each speed-up", speedups, 0.95 if on_gpu else 0.8, "{:.2f}"),
        Target("geometric mean share of copy", shares, 0.93 if on_gpu else 0.55, "{:.1%}", on_mean=True),
    ]
    if on_gpu:
        tiny = {name: record["seconds"] * 1e6 for name, record in ours.items() if name == "tiny"}
        jax = {row.name: row.peers["jax.jit"] for row in rows if row.weave and "jax.jit" in row.peers}
        firsts = {name: ours[name]["first_seconds"] / record["first_seconds"] for name, record in jax.items()}
        targets += [
            Target("each share of copy", shares, 0.75, "{:.1%}"),
            Target("time of tiny", tiny, 25, "{:.1f} µs", at_most=True),
            Target(
                "first call over jax.jit's, geometric mean", firsts, 0.5, "{:.2f}", at_most=True, on_mean=True
            ),
        ]
    else:
        extra = {
            f"{name} ({record['first_page_faults']} page faults)": (
                record["first_seconds"] - record["seconds"]
            )
            * 1e3
            for name, record in ours.items()
        }
        targets += [
            Target("speed-up of tiny", {n: x for n, x in speedups.items() if n == "tiny"}, 1, "{:.2f}"),
            Target("first call above a warm one", extra, 1, "{:.1f} ms", at_most=True),
        ]
    costs = [(f"{size['nodes']} nodes", size["total_ns"]) for size in graph.get("graphs", [])]
    text = "building, planning and freeing a node"
    return [
        *targets,
        Target("peak memory over inputs + outputs", peaks, 1.02, "{:.3f}", at_most=True),
        Target(text, dict(costs[:1]), 150, "{:.0f} ns", at_most=True),
        Target(f"{text} of a huge graph", dict(costs[1:]), 450, "{:.0f} ns", at_most=True),
    ]


def _routine_target(row: Row, on_gpu: bool) -> Target:
    limit, peer = ROUTINE_TARGETS[row.name][0 if on_gpu else 1]
    speedup = row.speedup_over(peer or row.best_peer)
    return Target(
        f"speed-up over {peer or 'the best peer'}", {row.name: speedup} if speedup else {}, limit, "{:.2f}"
    )


def _second_targets(rows: list[Row], on_gpu: bool) -> list[Target]:
    speedups = {row.name: row.speedup for row in rows if row.speedup}
    mean, each = (1.15, 0.9) if on_gpu else (1.5, 0.8)
    return [
        Target("the second set's geometric mean speed-up", speedups, mean, "{:.2f}", on_mean=True),
        Target("each speed-up in the second set", speedups, each, "{:.2f}"),
    ]


def markdown(results: Json) -> str:
    rows, failures = collect(results)
    weave, peers = results["weave"], results["peers"]
    versions = {name.partition(".")[0]: peer["version"] for name, peer in peers.items() if "version" in peer}
    lines = []
    if "hardware" in weave:
        versions = {"Weave": weave["version"], **versions}
        lines.append(f"{weave['hardware']} ({weave['device']}); a copy moves {weave['copy_gbps']:.1f} GB/s.")
    lines.append(f"Host: {results['host']}, {results['threads']} threads. Times are in µs.")
    lines.append("Versions: " + ", ".join(f"{name} {version}" for name, version in versions.items()) + ".")
    if reused := [name for name, peer in peers.items() if peer.get("reused")]:
        lines.append(f"**Not one run:** the times of {', '.join(reused)} are reused from an earlier one.")
    fused, routines = [row for row in rows if row.fuses], [row for row in rows if row.name in ROUTINE_TARGETS]
    second = [row for row in rows if row.is_second]
    for part in filter(None, (fused, routines, second)):
        lines += ["", *_table(part, list(peers))]
    if any(row.weave for row in rows):
        on_gpu = results["device"] != "cpu"
        compared, total = sum(row.speedup is not None for row in rows), len(workloads(on_gpu))
        lines += ["", f"Targets, with {compared} of the {total} workloads compared:", ""]
        targets = _targets(fused, results["graph"], on_gpu) if fused else []
        targets += _second_targets(second, on_gpu) if second else []
        lines += [
            target.verdict() for target in [*targets, *(_routine_target(row, on_gpu) for row in routines)]
        ]
    if failures:
        lines += ["", "Failures:", "", *(f"- {failure}" for failure in failures)]
    return "\n".join(lines)
