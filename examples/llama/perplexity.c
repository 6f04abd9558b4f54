/* How well a model predicts a text: the measure of what quantising costs. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "chat.h"
#include "files.h"

/* The logits of so many tokens are made at once. */
#define PART 128

/* Adds the loss of each token that follows one of `count`. */
static wv_status add_losses(model *m, const int64_t *tokens, int64_t count, double *total) {
  wv_scope *s = wv_scope_open(wv_device_of(m->embedding));
  wv_array *logits = model_forward(s, m, wv_from_host(s, tokens, WV_DIMS(count), WV_INT64), count);
  wv_array *losses = wv_cross_entropy(s, wv_astype(s, logits, WV_FLOAT32),
                                      wv_from_host(s, tokens + 1, WV_DIMS(count), WV_INT64));
  wv_array *sum = wv_retain(wv_sum(s, losses, WV_ALL_AXES, false));
  wv_scope_close(s);
  double loss = 0;
  const wv_status status = wv_item(sum, &loss);
  wv_release(sum);
  *total += loss;
  return status;
}

/* It overwrites the first token of each piece with the model's start, if it has one. */
static bool print_of_tokens(const language_model *lm, int64_t *tokens, int64_t count) {
  double total = 0;
  model *m = lm->model;
  for (int64_t at = 0; at + 1 < count;) {
    m->position = at % lm->capacity;
    if (!m->position && lm->start >= 0) tokens[at] = lm->start;
    int64_t part = lm->capacity - m->position < PART ? lm->capacity - m->position : PART;
    if (part > count - 1 - at) part = count - 1 - at;
    if (add_losses(m, tokens + at, part, &total) != WV_OK) return REFUSE("%s", wv_last_error());
    at += part;
  }
  printf("perplexity: %.4f over %" PRId64 " tokens\n", exp(total / (double)(count - 1)), count - 1);
  return true;
}

bool print_perplexity(const language_model *lm, const char *file) {
  char *text = load_text(file);
  if (!text) return false;
  int64_t *tokens = calloc(most_tokens(strlen(text)), sizeof *tokens);
  const int64_t count =
      tokens ? tokenizer_encode(lm->tokenizer, text, tokens) : (complain("out of memory"), -1);
  const bool sound =
      count >= 0 && (count > 1 || REFUSE("%s is too short", file)) && print_of_tokens(lm, tokens, count);
  free(tokens);
  free(text);
  return sound;
}
