#!/usr/bin/env python3
"""Runs weave-bench beside its peers, prints a Markdown report and writes the results as JSON.

The peers are imported from the Python that runs this script; one that is missing or fails is reported.
The exit status is 1 only if weave-bench itself failed.
"""

import argparse
import json
import os
import platform
import re
import sys
import time
from pathlib import Path

from peers import report
from peers.runner import CACHED_PEERS, Json, Runner
from peers.worker import PEERS
from peers.workloads import workloads

ROOT = Path(__file__).resolve().parent.parent


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("device", help="cpu, gpu, rocm[:N] or cuda[:N]")
    add("names", nargs="*", metavar="name", help="workloads to run (default: all)")
    add("--bench", type=Path, help="the weave-bench program (default: the newest under build/)")
    add("--peers", help=f"a comma-separated choice of {', '.join(PEERS)}, or none")
    add("--reuse", type=Path, metavar="JSON", help="take the peers not named by --peers from an earlier run")
    add(
        "--output",
        type=Path,
        metavar="JSON",
        help="where the results go (default: build/compare-DEVICE.json)",
    )
    add("--threads", type=int, help="cores for Weave and for each peer (default: all)")
    add("--timeout", type=float, default=600, help="seconds allowed for each process (default: 600)")
    add("--no-weave", action="store_true", help="run the peers only")
    add("--no-warm", action="store_true", help="do not fill the peers' compile caches in parallel first")
    add("--warm-only", action="store_true", help="fill those caches and stop")
    args = parser.parse_intermixed_args()

    on_gpu = args.device != "cpu"
    if not re.fullmatch(r"cpu|gpu|(rocm|cuda)(:\d+)?", args.device):
        parser.error(f"no such device: {args.device}")
    known = [name for name, peer in PEERS.items() if peer.on_gpu or not on_gpu]
    if args.peers is None:
        args.peers = [] if args.reuse else known
    else:
        args.peers = [name for name in args.peers.split(",") if name != "none"]
    if unknown := (set(args.peers) - set(known)) | (set(args.names) - set(workloads(on_gpu))):
        parser.error(f"no such peer or workload on {args.device}: {', '.join(sorted(unknown))}")
    cores = len(os.sched_getaffinity(0))
    args.threads = cores if args.threads is None else args.threads
    if not 1 <= args.threads <= cores:
        parser.error(f"--threads must be from 1 to {cores}")
    if args.bench is None and not (args.no_weave or args.warm_only):
        built = [*ROOT.glob("build/bench/weave-bench"), *ROOT.glob("build/*/bench/weave-bench")]
        if not built:
            parser.error("found no weave-bench under build/: build it, or name it with --bench")
        args.bench = max(built, key=lambda path: path.stat().st_mtime)
    args.output = args.output or ROOT / "build" / f"compare-{args.device.replace(':', '')}.json"
    return args


def host_name() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    return model[1] if model else platform.machine()


def reused_peers(path: Path, results: Json) -> Json:
    """The peers of an earlier run, marked as such. It must have run on the same terms."""
    try:
        earlier = json.loads(path.read_text(encoding="utf-8"))
        for key in ("device", "threads"):
            if earlier[key] != results[key]:
                sys.exit(f"{path} has {key} {earlier[key]}, not {results[key]}")
        return {name: {**peer, "reused": True} for name, peer in earlier["peers"].items()}
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"cannot reuse {path}: {error}")


def main() -> int:
    args = parse_arguments()
    table = workloads(args.device != "cpu")
    runner = Runner(args.device, args.names or list(table), args.threads, args.timeout)
    # XLA takes no thread count; it follows the affinity, which every child inherits.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])
    results: Json = {
        "device": args.device,
        "host": host_name(),
        "threads": args.threads,
        "operands": {name: table[name].signature for name in runner.names},
        "weave": {},
        "graph": {},
    }
    peers = results["peers"] = reused_peers(args.reuse, results) if args.reuse else {}
    args.output.parent.mkdir(parents=True, exist_ok=True)
    start = time.monotonic()

    def finished(step: str) -> None:
        """Saves after every step, so a run that is cut short leaves what it had."""
        print(f"{time.monotonic() - start:4.0f} s  {step}", file=sys.stderr, flush=True)
        if not args.warm_only:
            args.output.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")

    for peer in CACHED_PEERS:
        if peer in args.peers and not args.no_warm:
            runner.warm(peer)
            finished(f"warmed {peer}")
    if args.warm_only:
        return 0
    if not args.no_weave:
        results["weave"] = runner.weave(args.bench, args.names)
        if not args.names:
            results["graph"] = runner.weave(args.bench, ["--graph"])
        finished(str(args.bench))
    for peer in args.peers:
        fresh = runner.peer(peer)
        if kept := peers.get(peer, {}).get("workloads", {}).keys() - fresh["workloads"].keys():
            fresh["workloads"] |= {name: peers[peer]["workloads"][name] for name in sorted(kept)}
            fresh["reused"] = True
        peers[peer] = fresh
        finished(peer)
    print(report.markdown(results))
    return 1 if results["weave"].get("error") or results["graph"].get("error") else 0


if __name__ == "__main__":
    sys.exit(main())
