/* A tokenizer's description, as metadata under the keys that GGUF files use. */
#ifndef TEXT_VOCABULARY_H
#define TEXT_VOCABULARY_H

#include <weave/weave.h>

#define KEY_KIND                                                                                             \
  "tokenizer.ggml.model" /* "gpt2" merges bytes, and "llama" characters, as SentencePiece does */
#define KEY_PATTERN "tokenizer.ggml.pre" /* the name of the pattern that cuts a text into words */
#define KEY_TOKENS "tokenizer.ggml.tokens"
#define KEY_TYPES "tokenizer.ggml.token_type"
/* For "gpt2", first to last: two spellings with a space between. */
#define KEY_MERGES "tokenizer.ggml.merges"
#define KEY_SCORES "tokenizer.ggml.scores" /* for "llama": the token with the highest is merged first */
#define KEY_ADDS_SPACE "tokenizer.ggml.add_space_prefix"
#define KEY_ADDS_START "tokenizer.ggml.add_bos_token"
#define KEY_START "tokenizer.ggml.bos_token_id"
#define KEY_END "tokenizer.ggml.eos_token_id"

enum { NORMAL_TOKEN = 1, UNKNOWN_TOKEN, CONTROL_TOKEN, ADDED_TOKEN, UNUSED_TOKEN, BYTE_TOKEN };

/* These describe `count` tokens from a folder's files. On failure they say why on stderr. */
bool vocabulary_from_gpt2_files(wv_dict *d, const char *folder, int64_t count); /* vocab.json, merges.txt */
bool vocabulary_from_json(wv_dict *d, const char *folder, int64_t count);       /* tokenizer.json */

#endif
