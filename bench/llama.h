/* A Llama-family model with random weights, written with the public ops as a user would. */
#ifndef WEAVE_BENCH_LLAMA_H
#define WEAVE_BENCH_LLAMA_H

#include <weave/weave.h>

#define LLAMA_MAX_LAYERS 32

typedef struct {
  const char *name;
  int layers;
  int64_t width, heads, key_heads, hidden, vocabulary;
  bool is_quantized; /* the matrices are blocks of Q4_K */
} llama_shape;

typedef struct {
  wv_array *attention_norm, *query, *key, *value, *output, *mlp_norm, *gate, *up, *down;
  wv_array *keys, *values; /* slots: the cache, of (key heads, capacity, head size) */
} llama_layer;

typedef struct {
  llama_shape shape;
  wv_scope *weights;
  wv_array *embedding, *final_norm;
  int64_t weight_bytes, cache_bytes;
  llama_layer layers[LLAMA_MAX_LAYERS];
} llama;

/* The cache starts with random values. The model must be closed, also after a failure. */
wv_status llama_open(llama *model, llama_shape shape, const char *device, wv_dtype dtype, int64_t capacity);
void llama_close(llama *model);

/* The logits after each of some tokens, of which the first is at `position`. It assigns the new cache. */
wv_array *llama_logits(wv_scope *s, llama *model, wv_array *tokens, int64_t position);

/* Queues the step that replaces the token in a slot by the likeliest next one. */
wv_status llama_decode(llama *model, wv_array **token, int64_t position);

#endif
