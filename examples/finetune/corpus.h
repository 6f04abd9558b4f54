/* A text as sequences of tokens to train on. Each pass takes them in a new order. */
#ifndef FINETUNE_CORPUS_H
#define FINETUNE_CORPUS_H

#include "tokenizer.h"

typedef struct {
  int64_t length; /* of a sequence, which predicts as many tokens */
  int64_t start;  /* the token that takes the first place of each, or -1 */
  bool in_order;  /* it is never shuffled */
  uint64_t seed;

  int64_t *tokens, *order;
  int64_t count; /* of the sequences; what is left over is dropped */
  int64_t pass;  /* that `order` is for */
  uint64_t hash; /* of the tokens */
} corpus;

/* Fills in all but the first four members. On failure it says why on stderr. In any case, corpus_free
 * follows. */
bool corpus_load(corpus *c, const tokenizer *t, const char *file);
void corpus_free(corpus *c);

/* The tokens of a sequence, and those that follow each. `number` goes on through all passes. */
void corpus_sequence(wv_scope *s, corpus *c, int64_t number, wv_array **tokens, wv_array **next);

#endif
