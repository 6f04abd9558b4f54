#!/usr/bin/env python3
"""Trains the network of examples/train_mlp in Weave and in eager PyTorch, from the same weights.

It compares their first losses and the time of a step. The exit status is 1 if the losses differ by more than
1e-4. The Python that runs this script needs torch, numpy and safetensors.
"""

import argparse
import importlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
COMPARED_STEPS = 20
TOLERANCE = 1e-4
TRAINING_ROWS, BATCH, RATE = 1500, 100, 3e-3
STEPS_PER_TIMING, TIMINGS = 300, 7

torch: Any = importlib.import_module("torch")


def run_weave(args: argparse.Namespace, *options: object) -> list[tuple[float, float]]:
    """The loss and the microseconds of a step, from each progress line."""
    command = [args.program, args.images, args.labels, "--device", args.device, *options]
    output = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True)
    return [(float(loss), float(us)) for loss, us in re.findall(r"loss (\S+), (\S+) us", output.stdout)]


class TorchTrainer:
    def __init__(self, args: argparse.Namespace, checkpoint: Path, dtype: str, fused: bool = False) -> None:
        self.device = "cpu" if args.device == "cpu" else "cuda"  # ROCm builds call their device "cuda" too
        self.dtype = getattr(torch, dtype)
        load = importlib.import_module("numpy").load
        self.images = (torch.from_numpy(load(args.images)) / 16).to(self.device, self.dtype)
        self.labels = torch.from_numpy(load(args.labels)).to(self.device, torch.int64)
        weights = importlib.import_module("safetensors.torch").load_file(checkpoint, self.device)
        self.parameters = [weights[name].clone().requires_grad_() for name in ("w1", "b1", "w2", "b2")]
        self.optimiser = torch.optim.Adam(self.parameters, lr=RATE, fused=fused or None)
        self.steps = 0

    def step(self) -> Any:
        first = self.steps * BATCH % TRAINING_ROWS
        self.steps += 1
        w1, b1, w2, b2 = (p if p.dtype == self.dtype else p.to(self.dtype) for p in self.parameters)
        hidden = torch.addmm(b1, self.images[first : first + BATCH], w1).relu()
        logits = torch.addmm(b2, hidden, w2).float()
        loss = torch.nn.functional.cross_entropy(logits, self.labels[first : first + BATCH])
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return loss.detach()

    def microseconds(self) -> float:
        """As the example does, it waits only for the last loss."""
        start = time.perf_counter()
        for _ in range(STEPS_PER_TIMING - 1):
            self.step()
        self.step().item()
        return 1e6 * (time.perf_counter() - start) / STEPS_PER_TIMING


def compare_losses(args: argparse.Namespace, checkpoint: Path) -> bool:
    trainer = TorchTrainer(args, checkpoint, "float32")
    wanted = [float(trainer.step().item()) for _ in range(COMPARED_STEPS)]
    lines = run_weave(args, "--resume", checkpoint, "--steps", COMPARED_STEPS, "--every", 1)
    gaps = [abs(loss - other) for (loss, _), other in zip(lines, wanted, strict=True)]
    print(f"The first {COMPARED_STEPS} losses differ by at most {max(gaps):.1e}.\n")
    if args.write_losses:
        heading = (
            f"# The first losses of PyTorch {torch.__version__}: bench/train_mlp.py cpu --write-losses\n"
        )
        args.write_losses.write_text(heading + "".join(f"{loss:.7f}\n" for loss in wanted))
    return all(gap <= TOLERANCE for gap in gaps)


def compare_times(args: argparse.Namespace, checkpoint: Path) -> None:
    print(
        "| dtype | Weave, us | PyTorch, us | ratio | with its fused Adam, us | ratio |\n" + "|---" * 6 + "|"
    )
    for dtype in ("float32", "bfloat16"):
        steps = (TIMINGS + 1) * STEPS_PER_TIMING
        lines = run_weave(args, "--dtype", dtype, "--steps", steps, "--every", STEPS_PER_TIMING)
        weave = statistics.median(us for _, us in lines[1:])
        row = f"| {dtype} | {weave:.1f} |"
        for fused in (False, True):
            trainer = TorchTrainer(args, checkpoint, dtype, fused)
            peer = statistics.median([trainer.microseconds() for _ in range(TIMINGS + 1)][1:])
            row += f" {peer:.1f} | {peer / weave:.1f} |"
        print(row)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("device", help="cpu or gpu")
    add("--program", type=Path, default=ROOT / "build/release/examples/train_mlp")
    add("--images", type=Path, default=ROOT / "examples/data/digits.npy")
    add("--labels", type=Path, default=ROOT / "examples/data/digits_labels.npy")
    add("--write-losses", type=Path, metavar="FILE", help="keep PyTorch's losses, as the tests' fixture")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder) / "first.safetensors"
        run_weave(args, "--steps", 0, "--save", checkpoint)
        agree = compare_losses(args, checkpoint)
        compare_times(args, checkpoint)
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
