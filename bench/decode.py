#!/usr/bin/env python3
"""Times a language model's token on a GPU, in Weave and in PyTorch compiled and replayed from a CUDA graph.

Both have the shapes of Llama-3.2-1B, random bfloat16 weights and about 600 tokens in the cache. A graph
needs fixed shapes, so PyTorch masks a cache of 704 places, which is as far as Weave's grows. The Python that
runs this script needs torch.
"""

import argparse
import importlib
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
LAYERS, WIDTH, HEADS, KEY_HEADS, HIDDEN, VOCABULARY = 16, 2048, 32, 8, 8192, 128256
HEAD = WIDTH // HEADS
FIRST_POSITION, CAPACITY, BATCH, BATCHES = 520, 704, 16, 11

torch: Any = importlib.import_module("torch")
functional: Any = torch.nn.functional


def uniform(*shape: int, low: float, high: float) -> Any:
    return torch.empty(shape, device="cuda", dtype=torch.bfloat16).uniform_(low, high)


def matrix(outputs: int, inputs: int) -> Any:
    bound = (3 / inputs) ** 0.5
    return uniform(outputs, inputs, low=-bound, high=bound)


def make_layer() -> dict[str, Any]:
    narrow = KEY_HEADS * HEAD
    sizes = {"query": WIDTH, "key": narrow, "value": narrow, "output": WIDTH, "gate": HIDDEN, "up": HIDDEN}
    layer = {name: matrix(outputs, WIDTH) for name, outputs in sizes.items()} | {
        "down": matrix(WIDTH, HIDDEN)
    }
    layer |= {name: uniform(WIDTH, low=0.5, high=1.5) for name in ("attention_norm", "mlp_norm")}
    return layer | {
        name: uniform(1, KEY_HEADS, CAPACITY, HEAD, low=-1, high=1) for name in ("keys", "values")
    }


def norm(x: Any, weight: Any) -> Any:
    return functional.rms_norm(x, (WIDTH,), weight, 1e-5)


def heads(x: Any, weight: Any) -> Any:
    return functional.linear(x, weight).view(1, -1, 1, HEAD)


def rope(x: Any, angles: Any) -> Any:
    first, second = x.float().chunk(2, -1)
    cos, sin = angles.cos(), angles.sin()
    return torch.cat((first * cos - second * sin, second * cos + first * sin), -1).to(x.dtype)


class Model:
    def __init__(self) -> None:
        self.embedding = matrix(VOCABULARY, WIDTH)
        self.final_norm = uniform(WIDTH, low=0.5, high=1.5)
        self.layers = [make_layer() for _ in range(LAYERS)]
        self.rates = 5e5 ** (-torch.arange(0, HEAD, 2, device="cuda") / HEAD)
        self.token = torch.ones(1, dtype=torch.int64, device="cuda")
        self.position = torch.zeros(1, dtype=torch.int64, device="cuda")

    def step(self) -> None:
        angles = self.position * self.rates
        mask = (torch.arange(CAPACITY, device="cuda") <= self.position).view(1, 1, 1, -1)
        x = self.embedding[self.token]
        for layer in self.layers:
            h = norm(x, layer["attention_norm"])
            layer["keys"][:, :, self.position] = rope(heads(h, layer["key"]), angles)
            layer["values"][:, :, self.position] = heads(h, layer["value"])
            queries = rope(heads(h, layer["query"]), angles)
            mixed = functional.scaled_dot_product_attention(
                queries, layer["keys"], layer["values"], mask, enable_gqa=True
            )
            x = x + functional.linear(mixed.reshape(1, WIDTH), layer["output"])
            h = norm(x, layer["mlp_norm"])
            h = functional.silu(functional.linear(h, layer["gate"])) * functional.linear(h, layer["up"])
            x = x + functional.linear(h, layer["down"])
        self.token.copy_(functional.linear(norm(x, self.final_norm), self.embedding).argmax(-1))
        self.position.add_(1)


def torch_microseconds() -> float:
    model, graph = Model(), torch.cuda.CUDAGraph()
    step = torch.compile(model.step, fullgraph=True)
    with torch.no_grad():
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(3):
                step()
        torch.cuda.synchronize()
        with torch.cuda.graph(graph):
            step()
    model.position.fill_(FIRST_POSITION)
    times = []
    for _ in range(BATCHES):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(BATCH):
            graph.replay()
        torch.cuda.synchronize()
        times.append(1e6 * (time.perf_counter() - start) / BATCH)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/release/bench/weave-bench-decode")
    program = parser.parse_args().program.resolve()
    output = subprocess.run([program, "gpu", "1b"], check=True, stdout=subprocess.PIPE, text=True).stdout
    weave, peer = float(output.splitlines()[-1].split()[1]), torch_microseconds()
    print(
        f"us a token: Weave {weave:.0f}, PyTorch {peer:.0f}; Weave's speed is {peer / weave:.2f} of PyTorch's"
    )


if __name__ == "__main__":
    main()
