#!/usr/bin/env python3
"""Fine-tunes a Hugging Face folder with examples/finetune and with PyTorch, and compares them.

The peft package loads the adapter that Weave starts from, and trains it on the same sequences. The losses
must agree. The Python that runs this script needs torch, transformers and peft.
"""

import argparse
import importlib
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from fft import ROOT
from transforms import keep_memory

Run = tuple[list[float], list[float], float]  # the losses, the seconds of each step, and the peak in MB


def run_weave(options: argparse.Namespace, folder: str, steps: int) -> Run:
    command = [options.program.resolve(), options.model, options.text, folder, "--in-order"]
    settings = {"device": options.device, "length": options.length, "rate": options.rate, "steps": steps}
    command += [f"--{name}={value}" for name, value in settings.items()]
    report = subprocess.check_output(command + ["--checkpoints"] * options.checkpoints, text=True)
    rows = re.findall(r"loss (\S+), .* (\d+) tokens/s, peak (\d+) MB", report)
    resident = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024e-6
    peak = resident if options.device == "cpu" or not rows else float(rows[-1][2])
    return [float(row[0]) for row in rows], [options.length / int(row[1]) for row in rows], peak


def run_torch(options: argparse.Namespace, folder: str) -> Run:
    keep_memory()
    torch, transformers, peft = map(importlib.import_module, ("torch", "transformers", "peft"))
    on_cpu = options.device == "cpu"
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    tokenizer = importlib.import_module("tokenizers").Tokenizer.from_file(
        str(options.model / "tokenizer.json")
    )
    ids = tokenizer.encode(options.text.read_text(), add_special_tokens=False).ids
    tokens, start = torch.tensor(ids, device="cpu" if on_cpu else "cuda"), tokenizer.encode("").ids
    base = transformers.AutoModelForCausalLM.from_pretrained(
        options.model, dtype=torch.float32 if on_cpu else torch.bfloat16
    )
    if options.checkpoints:
        base.gradient_checkpointing_enable({"use_reentrant": False})
    model: Any = peft.PeftModel.from_pretrained(base, folder, is_trainable=True).to(tokens.device).train()
    weights = [w for w in model.parameters() if w.requires_grad]
    adam = torch.optim.AdamW(weights, options.rate, weight_decay=0)

    def loss_of(inputs: Any, labels: Any) -> Any:
        logits = model(inputs[None], use_cache=False).logits[0].float()
        return torch.nn.functional.cross_entropy(logits, labels)

    forward = torch.compile(loss_of) if options.compile else loss_of
    losses, times = [], []
    for step in range(options.steps):
        began = time.perf_counter()
        first = step % ((len(tokens) - 1) // options.length) * options.length
        inputs = tokens[first : first + options.length].clone()
        inputs[: len(start)] = torch.tensor(start)
        loss = forward(inputs, tokens[first + 1 : first + 1 + options.length].clone())
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        adam.step()
        adam.zero_grad()
        losses.append(loss.item())
        times.append(time.perf_counter() - began)
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-6
    return losses, times, resident if on_cpu else torch.cuda.max_memory_allocated() * 1e-6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("model", type=Path)
    parser.add_argument("text", type=Path)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--length", type=int, default=256)
    parser.add_argument("--rate", type=float, default=2e-4)
    parser.add_argument("--checkpoints", action="store_true")
    parser.add_argument("--compile", action="store_true", help="run PyTorch's side by torch.compile")
    parser.add_argument("--losses", action="store_true", help="print PyTorch's losses, and nothing else")
    parser.add_argument("--program", type=Path, default=ROOT / "build/release/examples/finetune")
    options = parser.parse_args()
    if options.steps < 2:
        parser.error("--steps is 2 or more, since the first is not timed")
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as trained:
        run_weave(options, first, 0)
        own, peer = run_weave(options, trained, options.steps), run_torch(options, first)
    if options.losses:
        print("\n".join(f"{loss:.6f}" for loss in peer[0]))
        return
    for name, (losses, times, peak) in (("weave", own), ("torch", peer)):
        step = statistics.median(times[1:])
        print(f"{name}: {step:.3f} s a step, peak {peak:.0f} MB, last loss {losses[-1]:.6f}")
    difference = max(abs(a - b) for a, b in zip(own[0], peer[0], strict=True))
    speed_up = statistics.median(peer[1][1:]) / statistics.median(own[1][1:])
    print(f"speed-up {speed_up:.2f}; the losses differ by {difference:.1e} at most")
    if difference > (1e-3 if options.device == "cpu" else 5e-2):
        sys.exit("the losses do not agree")


if __name__ == "__main__":
    main()
