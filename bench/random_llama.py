#!/usr/bin/env python3
"""Writes a Hugging Face folder with random bfloat16 weights in the shapes of Llama-3.2-1B, for finetune.py.

The Python that runs this script needs torch and transformers.
"""

import argparse
import importlib
import shutil
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokenizer", type=Path, help="the tokenizer.json of any model")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    torch, transformers = map(importlib.import_module, ("torch", "transformers"))
    config = transformers.LlamaConfig(
        vocab_size=128256,
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=16,
        num_attention_heads=32,
        num_key_value_heads=8,
        tie_word_embeddings=True,
    )
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(options.folder)
    shutil.copy(options.tokenizer, options.folder / "tokenizer.json")


if __name__ == "__main__":
    main()
