/* A model of the Llama family: its weights, its cache of keys and values, and its forward pass. */
#ifndef LLAMA_MODEL_H
#define LLAMA_MODEL_H

#include <weave/weave.h>

typedef struct {
  wv_array *weight;          /* (out, in) */
  wv_array *bias;            /* or NULL */
  wv_array *lora_a, *lora_b; /* an adapter's (rank, in) and (out, rank), with its scale; or NULL */
} layer;

typedef struct {
  wv_array *attention_norm, *mlp_norm;
  layer query, key, value, attention_out;
  layer gate, up, down;
  wv_array *keys, *values; /* slots: the cache, of (key heads, capacity, head width) */
} block;

typedef struct {
  int64_t width, hidden, depth, heads, key_heads, head_width, context, vocabulary;
  double epsilon;
  bool interleaved;      /* whether rotary pairs are neighbours, as in GGUF, or half a head apart */
  wv_array *frequencies; /* of the pairs */
  wv_array *embedding, *final_norm, *output;
  block *blocks;

  wv_dtype dtype, cache_dtype; /* of the activations, and of the cache */
  bool rounds_activations;     /* to 8 bits, where they meet quantised weights */
  bool has_checkpoints;        /* a gradient computes each block again */
  int64_t position;            /* the tokens that the cache holds */
} model;

/* Empties the cache, and gives it room for this many tokens. */
wv_status model_start(model *m, int64_t capacity);

/* Adds tokens to the cache, and gives the logits (last, vocabulary) of what follows each of the last ones.
 * Close s before evaluating them, so that nothing can see the old cache and it is updated in place. Before
 * model_start there is no cache, as in training, and the tokens see only each other. */
wv_array *model_forward(wv_scope *s, model *m, wv_array *tokens, int64_t last);

/* Adds all but the last of a long text's tokens to the cache, a part at a time to bound the memory. Returns
 * how many are left for model_forward, or 0 on failure. */
int64_t model_read_ahead(model *m, const int64_t *tokens, int64_t count);

#endif
