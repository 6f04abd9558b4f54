#!/usr/bin/env python3
"""Draws Weave's speed-up on the fused workloads as an SVG, one panel for each JSON file of compare.py."""

import argparse
import importlib
import json
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from peers.report import collect
from peers.runner import Json

AHEAD, BEHIND, INK = "#2a6fb0", "#c8643c", "#333333"


def draw_panel(axes: Any, results: Json, names: list[str]) -> None:
    speedups = {row.name: row.speedup for row in collect(results)[0] if row.speedup and row.fuses}
    if not speedups:
        raise SystemExit(
            f"the run on {results['device']} has no workload that both Weave and a peer finished"
        )
    values = list(speedups.values())
    colours = [AHEAD if value >= 1 else BEHIND for value in values]
    bars = axes.barh([names.index(name) for name in speedups], values, height=0.7, color=colours)
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
    axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=8, bbox=backing)
    axes.axvline(1, color=INK, linewidth=0.8, linestyle="--")
    axes.set_xlim(0, 1.15 * max(1, *values))
    axes.set_xlabel("best peer's time / Weave's")
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    hardware = results["weave"]["hardware"]
    if results["device"] == "cpu":
        hardware += f", {results['threads']} threads"
    reused = " (peers from an earlier run)" if any(p.get("reused") for p in results["peers"].values()) else ""
    axes.set_title(
        f"{hardware}\ngeometric mean {geometric_mean(values):.2f}{reused}", loc="left", fontsize=10
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="JSON files written by compare.py")
    parser.add_argument("--output", type=Path, required=True, help="the picture to write")
    args = parser.parse_args()
    runs = [json.loads(path.read_text(encoding="utf-8")) for path in args.results]
    names = list(dict.fromkeys(row.name for run in runs for row in collect(run)[0] if row.fuses))

    # Text stays text, and the same results give the same file.
    style = {"svg.fonttype": "none", "svg.hashsalt": "weave", "font.size": 9, "text.color": INK}
    importlib.import_module("matplotlib").rcParams.update(style)
    size = (1 + 3.8 * len(runs), 1.1 + 0.24 * len(names))
    figure = importlib.import_module("matplotlib.figure").Figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, len(runs), sharey=True, squeeze=False)[0]
    for axes, run in zip(panels, runs, strict=True):
        draw_panel(axes, run, names)
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set_ylim(len(names) - 0.4, -0.6)
    figure.savefig(args.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
