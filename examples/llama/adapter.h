/* A LoRA adapter (Hu and others, 2021): a layer's weight W acts as W + scale B A, for thin matrices A and B.
 * Names and files are those of the peft package. On failure, each function here says why on stderr. */
#ifndef LLAMA_ADAPTER_H
#define LLAMA_ADAPTER_H

#include "model.h"

#define ADAPTER_WEIGHTS "adapter_model.safetensors"

typedef struct {
  wv_dict *weights;
  int64_t rank;
  double scale;
  unsigned targets; /* a bit for each kind of layer that it changes */
} adapter;

/* From names with commas between, such as "q_proj,v_proj", or "all". */
bool parse_targets(const char *text, unsigned *out);

/* Fills in the weights of one that changes nothing yet. s owns the dictionary. */
bool adapter_create(wv_scope *s, const model *m, uint64_t seed, adapter *a);

/* From a folder. s owns the dictionary. */
bool adapter_load(wv_scope *s, const char *folder, adapter *a);

/* `base` names the model that it is for. */
bool adapter_save(const adapter *a, const char *base, const char *folder);

/* Gives the model's layers the adapter's present weights, for as long as s is open. */
bool adapter_attach(wv_scope *s, const adapter *a, model *m);

/* Computes what the layers were given. */
bool adapter_compute(const model *m);

#endif
