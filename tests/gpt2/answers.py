#!/usr/bin/env python3
"""Remakes what the GPT-2 tests expect, with the transformers package as the oracle.

Without arguments it makes the tiny model and its answers. For each folder of a published model, it makes the
answers for that model, named after its number of layers.
"""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

tokenizers: Any = importlib.import_module("tokenizers")
torch: Any = importlib.import_module("torch")
transformers: Any = importlib.import_module("transformers")

HERE = Path(__file__).resolve().parent
PROMPT = "The weaver's loom stood by the window, and"
TEXTS = [
    PROMPT,
    "I'll say it's 1234567 o'clock; they'VE gone...",
    "  two spaces,\ttabs\n\n\nand lines   \n",
    "naïve café, Ελληνικά, 日本語, 🧵🧶, x² + ½, e\u0301",
    "no\u00a0break\u2003em\u3000wide\u180emongolian\x1cseparator\x85next",
    "one<|endoftext|> two<|endoftext|><|endoftext|>",
    "aaaaaaa ======= thethethe",
    "",
]
CORPUS = [
    "The weaver stood by the loom, and the thread ran over and under the other threads.",
    "When the light by the window was good, they'll say, the cloth grew by a hand in an hour.",
    *TEXTS[:5],
    TEXTS[6],
]


def make_tiny(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    words = tokenizers.ByteLevelBPETokenizer()
    words.train_from_iterator(CORPUS, vocab_size=331, min_frequency=1, special_tokens=["<|endoftext|>"])
    words.save_model(str(folder))
    torch.manual_seed(3)
    sizes = {"vocab_size": 331, "n_positions": 80, "n_embd": 24, "n_layer": 2, "n_head": 3}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0))
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.3 * torch.randn_like(weight)
    model.save_pretrained(folder)
    (folder / "generation_config.json").unlink(missing_ok=True)


def answers(folder: Path, logit_step: int) -> dict[str, Any]:
    words = transformers.GPT2Tokenizer.from_pretrained(folder)
    model = transformers.GPT2LMHeadModel.from_pretrained(folder).eval()
    tokens = words.encode(PROMPT)
    prompt_length = len(tokens)
    with torch.no_grad():
        for _ in range(50):
            logits = model(torch.tensor([tokens])).logits[0]
            tokens.append(int(logits[-1].argmax()))
    return {
        "layers": model.config.n_layer,
        "texts": [{"text": text, "tokens": words.encode(text)} for text in TEXTS],
        "prompt_length": prompt_length,
        "tokens": tokens,
        "logit_step": logit_step,
        "logits": [round(value, 5) for value in logits.flatten()[::logit_step].tolist()],
    }


def main() -> None:
    folders = [Path(name) for name in sys.argv[1:]]
    if not folders:
        make_tiny(HERE / "tiny")
    for folder in folders or [HERE / "tiny"]:
        made = answers(folder, 3001 if folders else 23)
        (HERE / f"answers_{made['layers']}_layers.json").write_text(json.dumps(made) + "\n")


if __name__ == "__main__":
    main()
