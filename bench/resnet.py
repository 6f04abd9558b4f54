#!/usr/bin/env python3
"""Compares examples/resnet with timm's model in PyTorch: the logits of some pictures, and the time for them.

PyTorch runs the model as timm makes it, and also with the channels last and the batch norms folded in, as the
example has them. The Python that runs this script needs timm.
"""

import argparse
import copy
import functools
import importlib
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from fft import ROOT, microseconds

numpy: Any = importlib.import_module("numpy")
pillow: Any = importlib.import_module("PIL.Image")
timm: Any = importlib.import_module("timm")
torch: Any = importlib.import_module("torch")


def fold_batch_norms(module: Any) -> None:
    """In these models, each follows its convolution."""
    children = list(module.named_children())
    for (before, conv), (name, child) in zip([("", None), *children], children, strict=False):
        if isinstance(child, torch.nn.BatchNorm2d):
            setattr(module, before, torch.nn.utils.fuse_conv_bn_eval(conv, child))
            setattr(module, name, torch.nn.Identity())
        fold_batch_norms(child)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("folder", help="with a model such as timm/resnet18.a1_in1k")
    parser.add_argument("pictures", nargs="+", help="the batch")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3, help="all take turns, and the best counts")
    parser.add_argument("--program", type=Path, default=ROOT / "build/release/examples/resnet")
    options = parser.parse_args()
    device = "cpu" if options.device == "cpu" else "cuda"
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    model = timm.create_model(f"local-dir:{options.folder}", pretrained=True).eval().to(device)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    x = torch.stack([transform(pillow.open(name).convert("RGB")) for name in options.pictures]).to(device)
    folded = copy.deepcopy(model)
    fold_batch_norms(folded)
    last = {"memory_format": torch.channels_last}
    peers = {
        "timm": functools.partial(model, x),
        "folded, with the channels last": functools.partial(folded.to(**last), x.contiguous(**last)),
    }
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        command = [options.program.resolve(), options.folder, *options.pictures, "--device", options.device]
        command += ["--logits", file.name, "--time", str(options.runs)]
        rounds = [
            [float(subprocess.check_output(command, text=True).splitlines()[-1].split()[0])]
            + [microseconds(call, wait) / 1e3 for call in peers.values()]
            for _ in range(options.rounds)
        ]
        error = abs(model(x).cpu().numpy() - numpy.load(file.name)).max()
    own, *others = (min(column) for column in zip(*rounds, strict=True))
    print(f"the logits differ by up to {error:.1e}; weave takes {own:.2f} ms")
    for name, peer in zip(peers, others, strict=True):
        print(f"{name:32}{peer:10.2f} ms  speed-up {peer / own:.2f}")


if __name__ == "__main__":
    main()
