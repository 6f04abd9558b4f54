/* From a language model's logits to the tokens that follow a text. */
#ifndef TEXT_DECODING_H
#define TEXT_DECODING_H

#include <weave/weave.h>

typedef struct {
  double temperature; /* 0 always takes the likeliest token */
  int64_t top_k;      /* only so many of the likeliest can be drawn */
  double top_p;       /* and of those, only as many as reach this probability together */
  int64_t seed;
} sampling;

typedef struct {
  const char *device;
  sampling how;
  void *model;
  /* Adds tokens to the model's cache, and gives the logits (1, vocabulary) of what follows. */
  wv_array *(*forward)(wv_scope *s, void *model, wv_array *tokens);
  const int64_t *position; /* the tokens in that cache */
} decoder;

#define MAX_BATCH 8

/* Reads the next tokens into `out`, and leaves the last of them in the slot `tokens`, in place of those that
 * the model has now seen. On a GPU that is a batch, of up to `most`, so that the host prepares one step while
 * the card runs another. Returns their number, or 0 on failure. */
int64_t next_tokens(const decoder *d, wv_array **tokens, int64_t most, int64_t out[MAX_BATCH]);

double seconds(void);

#endif
