#include "corpus.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"

bool corpus_load(corpus *c, const tokenizer *t, const char *file) {
  char *text = load_text(file);
  if (!text) return false;
  c->tokens = calloc(most_tokens(strlen(text)), sizeof *c->tokens);
  const int64_t count = c->tokens ? tokenizer_encode(t, text, c->tokens) : (complain("out of memory"), -1);
  free(text);
  if (count < 0) return false;
  if (count <= c->length)
    return REFUSE("%s has %" PRId64 " tokens, too few for a --length of %" PRId64, file, count, c->length);
  c->count = (count - 1) / c->length;
  c->pass = -1;
  /* FNV-1a, a token at a time. */
  c->hash = UINT64_C(0xcbf29ce484222325);
  for (int64_t i = 0; i < count; i++) c->hash = (c->hash ^ (uint64_t)c->tokens[i]) * UINT64_C(0x100000001b3);
  return (c->order = calloc((size_t)c->count, sizeof *c->order)) || REFUSE("out of memory");
}

void corpus_free(corpus *c) {
  free(c->tokens);
  free(c->order);
}

static wv_status start_pass(corpus *c, int64_t pass) {
  wv_scope *s = wv_scope_open("cpu");
  /* The adapter's keys count up from 0. */
  wv_array *key = wv_random_fold_in(s, wv_random_key(s, c->seed), ~(uint64_t)pass);
  wv_array *order =
      c->in_order ? wv_arange_int(s, 0, c->count, 1, WV_INT64) : wv_random_permutation(s, key, c->count);
  const wv_status status = wv_read(order, c->order, (size_t)c->count, WV_INT64);
  wv_scope_close(s);
  c->pass = status == WV_OK ? pass : -1;
  return status;
}

void corpus_sequence(wv_scope *s, corpus *c, int64_t number, wv_array **tokens, wv_array **next) {
  const wv_status status = number / c->count == c->pass ? WV_OK : start_pass(c, number / c->count);
  if (status != WV_OK) {
    *tokens = *next = wv_error_array(s, status, wv_last_error());
    return;
  }
  const int64_t *first = c->tokens + c->order[number % c->count] * c->length;
  *tokens = wv_from_host(s, first, WV_DIMS(c->length), WV_INT64);
  *next = wv_from_host(s, first + 1, WV_DIMS(c->length), WV_INT64);
  if (c->start >= 0) *tokens = wv_index_update(s, *tokens, wv_int(s, c->start), "0");
}
