#!/usr/bin/env python3
"""Makes the tiny random models and the pictures of this folder, and the logits that timm gives for them.

It needs torch, torchvision, timm, pillow and safetensors.
"""

import importlib
import json
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
numpy, torch, timm, pillow, safetensors = map(
    importlib.import_module, ("numpy", "torch", "timm", "PIL.Image", "safetensors.torch")
)

# The name, the width and height, Pillow's mode and its options. Some shrink and some grow.
PICTURES = [
    ("colour.jpg", (131, 90), "RGB", {}),
    ("grey.jpg", (41, 66), "L", {"progressive": True}),
    ("alpha.png", (17, 23), "RGBA", {}),
    ("palette.png", (47, 35), "P", {}),
]


def draw(name: str, size: tuple[int, int], mode: str, options: dict[str, Any]) -> Any:
    """Waves with a sharp edge, at which a cubic filter overshoots."""
    y, x = numpy.mgrid[: size[1], : size[0]]
    waves = [127.5 + 127.5 * numpy.sin(x / (3 + c) + y * y / 300 + c) for c in range(4)]
    levels = numpy.where((x + y < size[0] / 1.5)[..., None], 255, numpy.stack(waves, -1)).astype("uint8")
    pillow.fromarray(levels).convert("RGB" if mode == "P" else mode).convert(mode).save(
        HERE / name, **options
    )
    return pillow.open(HERE / name).convert("RGB")


def make(folder: Path, architecture: str, interpolation: str, pictures: list[Any], **sizes: Any) -> None:
    model = timm.create_model(architecture, num_classes=7, zero_init_last=False, **sizes).eval()
    model.conv1, model.bn1 = torch.nn.Conv2d(3, 4, 7, 2, 3, bias=False), torch.nn.BatchNorm2d(4).eval()
    first = model.layer1[0]
    first.conv1 = torch.nn.Conv2d(
        4, first.conv1.out_channels, first.conv1.kernel_size, 1, first.conv1.padding, bias=False
    )
    first.downsample[0] = torch.nn.Conv2d(4, first.downsample[0].out_channels, 1, bias=False)
    for name, array in model.state_dict().items():
        if array.ndim == 1:
            array.uniform_(*((0.5, 1.5) if name.endswith(("weight", "running_var")) else (-0.3, 0.3)))
    preprocessing = {
        "input_size": [3, 40, 40],
        "interpolation": interpolation,
        "crop_pct": 0.9,
        "mean": [0.5, 0.4, 0.3],
        "std": [0.2, 0.25, 0.3],
    }
    transform = timm.data.create_transform(**preprocessing)
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(
        json.dumps({"architecture": architecture, "pretrained_cfg": preprocessing}) + "\n"
    )
    safetensors.save_file(model.state_dict(), folder / "model.safetensors")
    with torch.no_grad():
        numpy.save(folder / "logits.npy", model(torch.stack([transform(p) for p in pictures])).numpy())


def main() -> None:
    torch.manual_seed(1)
    pictures = [draw(*picture) for picture in PICTURES]
    make(HERE / "basic", "resnet18", "bicubic", pictures, layers=(2, 1, 1, 1), channels=(8, 8, 12, 12))
    make(HERE / "bottleneck", "resnet50", "bilinear", pictures, layers=(1, 2, 1, 1), channels=(3, 3, 4, 4))


if __name__ == "__main__":
    main()
