#!/usr/bin/env python3
"""Remakes what the Llama tests expect, with the transformers package as the oracle.

Without arguments it makes two tiny models and their answers: one like Llama 3, and one like Llama 2 with
biases. Given the folder of HuggingFaceTB/SmolLM2-135M-Instruct, it makes the answers for that.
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
CHAT = [
    {"role": "user", "content": "What does a weaver do?"},
    {"role": "assistant", "content": "She makes cloth."},
    {"role": "user", "content": "Tell me about her loom, at length."},
]
TEXTS = [
    "The weaver's loom stood by the window, and the thread ran over and under the other threads.",
    "I'LL say it's 1234567 o'clock;  12 (they'VE gone)...\r\n\r\n",
    "two  spaces,\ttabs\n\n\nand lines   \n",
    "naïve café, Ελληνικά, x² + ½",
    "日本語 🧵, no\u00a0break\u3000wide",
    "",
]
LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|"
    r"\s*[\r\n]+|\s+(?!\S)|\s+"
)
LLAMA3_TURNS = (
    "{{ bos_token }}{% for m in messages %}<|start_header_id|>{{ m.role }}<|end_header_id|>\n\n"
    "{{ m.content }}<|eot_id|>{% endfor %}<|start_header_id|>assistant<|end_header_id|>{{ '\n\n' }}"
)
ZEPHYR_TURNS = (
    "{{ bos_token }}{% for m in messages %}{{ '<|user|>' if m.role == 'user' else '<|assistant|>' }}\n"
    "{{ m.content }}</s>\n{% endfor %}<|assistant|>{{ '\n' }}"
)


def byte_tokenizer() -> Any:
    cut = tokenizers.pre_tokenizers
    words = tokenizers.Tokenizer(tokenizers.models.BPE(ignore_merges=True))
    words.pre_tokenizer = cut.Sequence(
        [
            cut.Split(tokenizers.Regex(LLAMA3_WORDS), "isolated"),
            cut.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    marks = ["<|begin_of_text|>", "<|eot_id|>", "<|start_header_id|>", "<|end_header_id|>"]
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=340, special_tokens=marks, initial_alphabet=cut.ByteLevel.alphabet()
    )
    words.train_from_iterator(TEXTS[:4], trainer)
    return words


def character_tokenizer() -> Any:
    """Characters that it has not seen in training fall back to bytes."""
    learner = tokenizers.Tokenizer(tokenizers.models.BPE())
    learner.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    learner.train_from_iterator(TEXTS[:4], tokenizers.trainers.BpeTrainer(vocab_size=110))
    learnt = json.loads(learner.to_str())["model"]
    marks = ["<s>", "</s>", "<unk>"]
    spellings = [*marks, *(f"<0x{byte:02X}>" for byte in range(256)), *learnt["vocab"]]
    numbers = {spelling: i for i, spelling in enumerate(spellings)}
    merges = [tuple(pair) for pair in learnt["merges"]]
    words = tokenizers.Tokenizer(
        tokenizers.models.BPE(numbers, merges, unk_token="<unk>", byte_fallback=True)
    )
    tidy = tokenizers.normalizers
    words.normalizer = tidy.Sequence([tidy.Prepend("\u2581"), tidy.Replace(" ", "\u2581")])
    words.add_special_tokens(marks)
    return words


def make_tiny(folder: Path, words: Any, template: str, dtype: Any, **settings: Any) -> None:
    start = words.id_to_token(0)
    words.post_processor = tokenizers.processors.TemplateProcessing(
        f"{start} $A", special_tokens=[(start, 0)]
    )
    torch.manual_seed(5)
    config = transformers.LlamaConfig(
        vocab_size=words.get_vocab_size() + 2,
        max_position_embeddings=320,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        bos_token_id=0,
        eos_token_id=1,
        **settings,
    )
    model = transformers.LlamaForCausalLM(config)
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.3 * torch.randn_like(weight)
    model.to(dtype).save_pretrained(folder)
    (folder / "generation_config.json").unlink(missing_ok=True)
    words.save(str(folder / "tokenizer.json"), pretty=False)
    about = {"bos_token": start, "chat_template": template}
    (folder / "tokenizer_config.json").write_text(json.dumps(about) + "\n")


def answers(folder: Path, logit_step: int) -> dict[str, Any]:
    about = json.loads((folder / "tokenizer_config.json").read_text())
    words = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"),
        bos_token=about["bos_token"],
        chat_template=about["chat_template"],
    )
    model = transformers.LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
    prompt = words.apply_chat_template(CHAT, add_generation_prompt=True, tokenize=False)
    tokens = words.encode(prompt, add_special_tokens=False)
    prompt_length = len(tokens)
    with torch.no_grad():
        for _ in range(50):
            logits = model(torch.tensor([tokens])).logits[0]
            tokens.append(int(logits[-1].argmax()))
        text = torch.tensor([words.encode(TEXTS[0], add_special_tokens=False)])
        text[0, 0] = words.encode(TEXTS[0])[0]
        perplexity = float(model(text, labels=text).loss.exp())
    return {
        "texts": [{"text": text, "tokens": words.encode(text, add_special_tokens=False)} for text in TEXTS],
        "chat": [turn["content"] for turn in CHAT],
        "prompt_length": prompt_length,
        "tokens": tokens,
        "logit_step": logit_step,
        "logits": [round(value, 5) for value in logits.flatten()[::logit_step].tolist()],
        "perplexity": perplexity,
    }


def main() -> None:
    if len(sys.argv) > 1:
        (HERE / "smollm2.json").write_text(json.dumps(answers(Path(sys.argv[1]), 6007)) + "\n")
        return
    scaled = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "rope_theta": 100.0}
    make_tiny(
        HERE / "llama3",
        byte_tokenizer(),
        LLAMA3_TURNS,
        torch.bfloat16,
        intermediate_size=256,
        num_key_value_heads=2,
        head_dim=16,
        tie_word_embeddings=True,
        rope_parameters={"rope_type": "llama3", "original_max_position_embeddings": 64, **scaled},
    )
    biased = {"intermediate_size": 40, "attention_bias": True, "mlp_bias": True}
    make_tiny(HERE / "llama2", character_tokenizer(), ZEPHYR_TURNS, torch.float16, **biased)
    for name in ("llama2", "llama3"):
        (HERE / f"{name}.json").write_text(json.dumps(answers(HERE / name, 61)) + "\n")


if __name__ == "__main__":
    main()
