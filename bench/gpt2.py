#!/usr/bin/env python3
"""Times greedy decoding by the gpt2 example beside eager PyTorch, and checks the example's memory.

PyTorch runs twice: through the transformers package, if that is installed, and as the leanest loop that we
could write, with a cache that is updated in place. A figure is the median time of a token, in the best run.
"""

import argparse
import importlib
import json
import re
import statistics
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

torch: Any = importlib.import_module("torch")
F: Any = torch.nn.functional

Weights = dict[str, Any]
Step = Callable[[Any, int], Any]  # from tokens and their position to the logits of the next

SMALL = {
    "model_type": "gpt2",
    "n_embd": 768,
    "n_head": 12,
    "n_layer": 12,
    "n_positions": 1024,
    "vocab_size": 50257,
}
PROMPT = "1!2!3!4!"  # a token for each character


def write_random_model(folder: Path) -> None:
    width = 768
    shapes = {
        "wte.weight": [50257, width],
        "wpe.weight": [1024, width],
        "ln_f.weight": [width],
        "ln_f.bias": [width],
    }
    layers = {
        "ln_1": [width],
        "attn.c_attn": [width, 3 * width],
        "attn.c_proj": [width, width],
        "ln_2": [width],
        "mlp.c_fc": [width, 4 * width],
        "mlp.c_proj": [4 * width, width],
    }
    for block in range(12):
        for name, shape in layers.items():
            shapes |= {f"h.{block}.{name}.weight": shape, f"h.{block}.{name}.bias": shape[-1:]}
    header, parts, end = {}, [], 0
    for name, shape in shapes.items():
        parts.append((0.02 * torch.randn(shape) + bool(re.search(r"ln_.\.weight", name))).numpy().tobytes())
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [end, end + len(parts[-1])]}
        end += len(parts[-1])
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with (folder / "model.safetensors").open("wb") as file:
        file.writelines([struct.pack("<Q", len(text)), text, *parts])
    (folder / "config.json").write_text(json.dumps(SMALL))
    (folder / "vocab.json").write_text(json.dumps({chr(33 + token): token for token in range(94)}))
    (folder / "merges.txt").write_text("")


def read_weights(folder: Path, device: str) -> Weights:
    data = bytearray((folder / "model.safetensors").read_bytes())
    start = 8 + struct.unpack_from("<Q", data)[0]
    weights = {}
    for name, entry in json.loads(data[8:start]).items():
        if name == "__metadata__" or name.endswith((".attn.bias", ".attn.masked_bias")):
            continue
        first, end = entry["data_offsets"]
        values = torch.frombuffer(data[start + first : start + end], dtype=torch.float32)
        weights[name.removeprefix("transformer.")] = values.reshape(entry["shape"]).to(device, copy=True)
    return weights


def lean_step(w: Weights, config: dict[str, Any], capacity: int) -> Step:
    width, heads = config["n_embd"], config["n_head"]
    parts = ("ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj")
    blocks = [
        [(w[f"h.{i}.{p}.weight"], w[f"h.{i}.{p}.bias"]) for p in parts] for i in range(config["n_layer"])
    ]
    caches = [w["wte.weight"].new_zeros(2, 1, heads, capacity, width // heads) for _ in blocks]

    def linear(layer: tuple[Any, Any], x: Any) -> Any:
        return torch.addmm(layer[1], x, layer[0])

    def step(tokens: Any, at: int) -> Any:
        n = len(tokens)
        x = F.embedding(tokens, w["wte.weight"]) + w["wpe.weight"][at : at + n]
        for (norm_1, qkv, out, norm_2, up, down), cache in zip(blocks, caches, strict=True):
            split = (
                linear(qkv, F.layer_norm(x, [width], *norm_1)).view(1, n, 3, heads, -1).permute(2, 0, 3, 1, 4)
            )
            cache.narrow(3, at, n).copy_(split[1:])
            mixed = F.scaled_dot_product_attention(split[0], *cache.narrow(3, 0, at + n), is_causal=n > 1)
            x = x + linear(out, mixed.transpose(1, 2).reshape(n, width))
            x = x + linear(down, F.gelu(linear(up, F.layer_norm(x, [width], *norm_2)), approximate="tanh"))
        return F.linear(F.layer_norm(x[-1:], [width], w["ln_f.weight"], w["ln_f.bias"]), w["wte.weight"])

    return step


def transformers_step(w: Weights, config: dict[str, Any]) -> Step:
    transformers: Any = importlib.import_module("transformers")
    with torch.device("meta"):
        model = transformers.GPT2Model(transformers.GPT2Config(**config)).eval()
    model.load_state_dict(w, assign=True)
    past = None

    def step(tokens: Any, at: int) -> Any:
        nonlocal past
        out = model(tokens[None], past_key_values=past if at else None, use_cache=True)
        past = out.past_key_values
        return F.linear(out.last_hidden_state[:, -1], w["wte.weight"])

    return step


def time_torch(step: Step, device: str, count: int) -> float:
    """Like the example, it waits for a GPU once in eight tokens."""
    tokens, at = torch.tensor([ord(letter) - 33 for letter in PROMPT], device=device), 0
    times: list[float] = []
    while len(times) < count:
        batch = min(count - len(times), 8 if times and device != "cpu" else 1)
        start = time.perf_counter()
        for _ in range(batch):
            at, tokens = at + len(tokens), step(tokens, at).argmax(-1)
        tokens.item()
        times += [(time.perf_counter() - start) / batch] * batch
    return 1e3 * statistics.median(times[1:])


def run_weave(program: Path, folder: Path, device: str, count: int) -> tuple[float, int]:
    """The time of a token, and the peak memory: the device's, or on the CPU the whole process's."""
    command = [str(program), "--stats", "--device", device, "--tokens", str(count), str(folder), PROMPT]
    report = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True).stderr
    peak = "resident" if device == "cpu" else "memory"
    found = re.search(rf"(?s)decoding: {count - 1} tokens.*median (\S+) ms.*peak {peak}: (\d+)", report)
    if not found:
        raise SystemExit(f"gpt2 did not decode {count} tokens:\n{report}")
    return float(found[1]), int(found[2])


def compare(args: argparse.Namespace, folder: Path) -> None:
    device = "cpu" if args.device == "cpu" else "cuda"
    config = json.loads((folder / "config.json").read_text())
    capacity = len(PROMPT) + args.tokens - 1
    weights = read_weights(folder, device)
    steps = {"PyTorch, lean loop": lean_step(weights, config, capacity)}
    try:
        steps["PyTorch, transformers"] = transformers_step(weights, config)
    except ImportError as error:
        print(f"skipped transformers: {error}")
    ours, theirs = [], {name: float("inf") for name in steps}
    for _ in range(args.runs):
        ours.append(run_weave(args.program, folder, args.device, args.tokens))
        for name, step in steps.items():
            theirs[name] = min(theirs[name], time_torch(step, device, args.tokens))
    best = min(ours)[0]
    print("| | ms a token | tokens a second | Weave's speed-up |\n|---|---|---|---|")
    for name, ms in {"Weave": best, **theirs}.items():
        print(f"| {name} | {ms:.3f} | {1e3 / ms:.1f} | {ms / best:.2f} |")
    needed = 4 * (
        sum(w.numel() for w in weights.values()) + 2 * config["n_layer"] * capacity * config["n_embd"]
    )
    print(f"\npeak memory over the weights and the cache: {max(peak for _, peak in ours) / needed:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the gpt2 example")
    parser.add_argument("device", help="cpu, gpu, rocm[:N] or cuda[:N]")
    parser.add_argument(
        "--model", type=Path, help="a published model (default: random weights of GPT-2's shape)"
    )
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, torch.inference_mode():
        if not args.model:
            write_random_model(Path(scratch))
        compare(args, args.model or Path(scratch))


if __name__ == "__main__":
    main()
