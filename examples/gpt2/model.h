/* GPT-2: its weights, its cache of keys and values, and its forward pass. */
#ifndef GPT2_MODEL_H
#define GPT2_MODEL_H

#include <weave/weave.h>

/* A linear layer, whose weight is (in, out), or a layer norm. */
typedef struct {
  wv_array *weight, *bias;
} layer;

typedef struct {
  layer attention_norm, qkv, attention_out;
  layer mlp_norm, mlp_in, mlp_out;
  wv_array *cache; /* (2, heads, capacity, width / heads): the keys and the values */
} block;

typedef struct {
  int64_t width, heads, depth, context, vocabulary;
  int64_t end_of_text; /* a token, or -1 */
  double epsilon;
  wv_array *token_embedding;    /* (vocabulary, width) */
  wv_array *position_embedding; /* (context, width) */
  block *blocks;
  layer final_norm;
  int64_t position; /* the tokens that the cache holds */
} model;

/* Reads config.json and model.safetensors from a folder into a zeroed model; s owns the weights. On failure
 * it says why on stderr. Either way, model_free follows. */
bool model_load(wv_scope *s, const char *folder, model *m);
void model_free(model *m);

/* Empties the cache, and gives it room for this many tokens. */
wv_status model_start(model *m, int64_t capacity);

/* Adds tokens to the cache, and gives the logits (last, vocabulary) of what follows each of the last ones.
 * Close s before evaluating them, so that nothing can see the old cache and it is updated in place. */
wv_array *model_forward(wv_scope *s, model *m, wv_array *tokens, int64_t last);

#endif
