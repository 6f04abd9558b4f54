/* A model as it is stored. Whatever it was read from, it is a dictionary with the names and the metadata of a
 * GGUF file. On failure, each function here says why on stderr. */
#ifndef LLAMA_CHECKPOINT_H
#define LLAMA_CHECKPOINT_H

#include "model.h"

#define KEY_ARCHITECTURE "general.architecture"
#define KEY_CONTEXT "llama.context_length"
#define KEY_WIDTH "llama.embedding_length"
#define KEY_HIDDEN "llama.feed_forward_length"
#define KEY_DEPTH "llama.block_count"
#define KEY_HEADS "llama.attention.head_count"
#define KEY_KEY_HEADS "llama.attention.head_count_kv"
#define KEY_HEAD_WIDTH "llama.attention.key_length"
#define KEY_VALUE_WIDTH "llama.attention.value_length"
#define KEY_EPSILON "llama.attention.layer_norm_rms_epsilon"
#define KEY_ROPE_WIDTH "llama.rope.dimension_count"
#define KEY_ROPE_BASE "llama.rope.freq_base"
#define KEY_ROPE_SCALING "llama.rope.scaling.type"
#define KEY_ROPE_FACTOR "llama.rope.scaling.factor"
#define KEY_VOCABULARY "llama.vocab_size"
#define KEY_TEMPLATE "tokenizer.chat_template"

/* By these, Llama 3 divides the frequency of each rotary pair. */
#define ROPE_DIVISORS "rope_freqs.weight"

/* Far above any real model's, and small enough to multiply. */
#define MAX_SIZE (1 << 24)

typedef struct {
  wv_dict *dict;
  bool interleaved; /* as in `model`: it is the order of the rows of the query and key weights */
} checkpoint;

/* The frequencies of the rotary pairs before any scaling, in float64. */
wv_array *plain_frequencies(wv_scope *s, double base, double head_width);

/* Brings the two outputs of each rotary pair together, from half a head apart. */
wv_array *interleaved_rows(wv_scope *s, wv_array *a, int64_t head_width);

/* The token at a key of the metadata; -1 if the model has none. */
int64_t token_at(const wv_dict *d, const char *key, const model *m);

/* From a folder that the transformers package has saved. s owns the dictionary. */
bool checkpoint_from_folder(wv_scope *s, const char *folder, checkpoint *c);

/* From such a folder, or from a GGUF file. */
bool checkpoint_open(wv_scope *s, const char *name, checkpoint *c);

/* Such as "q4_k" or "bfloat16"; NULL for any other name. */
typedef struct weight_format weight_format;
const weight_format *weight_format_named(const char *name);

/* Converts the checkpoint on a device, and saves it as a GGUF file. */
bool checkpoint_save(const char *device, checkpoint *c, const weight_format *format, const char *file);

/* Fills in a model that is zeroed but for its arithmetic; s owns the weights, which leave the dictionary. In
 * any case, model_free follows. */
bool model_load(wv_scope *s, const checkpoint *c, model *m);
void model_free(model *m);

#endif
