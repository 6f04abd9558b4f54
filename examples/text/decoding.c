#include "decoding.h"

#include <math.h>
#include <string.h>
#include <time.h>

/* The logit of the least likely token that can be drawn. */
static wv_array *least_drawn(wv_scope *s, const sampling *how, wv_array *logits) {
  wv_array *sorted = wv_slice(s, wv_sort(s, logits, -1), -1, -how->top_k, INT64_MAX, 1);
  wv_array *likelier = wv_cumsum(s, wv_softmax(s, sorted, -1), -1, true, false);
  wv_array *left_out = wv_greater(s, likelier, wv_float(s, how->top_p < 1 ? how->top_p : INFINITY));
  return wv_min(s, wv_where(s, left_out, wv_float(s, INFINITY), sorted), WV_DIMS(-1), true);
}

/* A token (1) from logits (1, vocabulary). */
static wv_array *choose(wv_scope *s, const sampling *how, wv_array *logits, int64_t position) {
  if (how->temperature == 0) return wv_argmax(s, logits, -1, false);
  logits = wv_astype(s, logits, WV_FLOAT32);
  logits = wv_subtract(s, logits, wv_max(s, logits, WV_DIMS(-1), true));
  logits = wv_divide(s, logits, wv_float(s, fmax(how->temperature, 1e-30)));
  if (how->top_k < wv_dim(logits, -1) || how->top_p < 1)
    logits = wv_where(s, wv_less(s, logits, least_drawn(s, how, logits)), wv_float(s, -INFINITY), logits);
  wv_array *key = wv_random_fold_in(s, wv_random_key(s, (uint64_t)how->seed), (uint64_t)position);
  return wv_random_categorical(s, key, logits, -1);
}

/* Queues the token that follows `tokens`, and replaces them with it. */
static wv_status advance(const decoder *d, wv_array **tokens) {
  wv_scope *s = wv_scope_open(d->device);
  wv_array *logits = d->forward(s, d->model, *tokens);
  wv_assign(tokens, choose(s, &d->how, logits, *d->position));
  wv_scope_close(s);
  return wv_eval_async(tokens, 1);
}

int64_t next_tokens(const decoder *d, wv_array **tokens, int64_t most, int64_t out[MAX_BATCH]) {
  const int64_t count = strcmp(wv_device_of(*tokens), "cpu") == 0 ? 1 : most < MAX_BATCH ? most : MAX_BATCH;
  wv_array *queued[MAX_BATCH] = {NULL};
  wv_status status = WV_OK;
  for (int64_t i = 0; i < count && status == WV_OK; i++) {
    status = advance(d, tokens);
    queued[i] = wv_retain(*tokens);
  }
  for (int64_t i = 0; i < count; i++) {
    if (status == WV_OK) status = wv_read(queued[i], &out[i], 1, WV_INT64);
    wv_release(queued[i]);
  }
  return status == WV_OK ? count : 0;
}

double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
