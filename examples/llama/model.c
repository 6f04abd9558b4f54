/* The forward pass of Llama (Touvron and others, 2023). */
#include "model.h"

#include <math.h>

/* The most tokens in one pass. */
#define PART 256

static wv_array *linear(wv_scope *s, layer l, wv_array *x) {
  wv_array *y = wv_inner(s, x, l.weight);
  if (l.lora_a) y = wv_add(s, y, wv_inner(s, wv_inner(s, x, l.lora_a), l.lora_b));
  return l.bias ? wv_add(s, y, l.bias) : y;
}

/* The input of layers whose weights are like these. */
static wv_array *input_for(wv_scope *s, const model *m, wv_array *weight, wv_array *x) {
  if (!m->rounds_activations || !wv_packed(s, weight, NULL)) return x;
  return wv_dequantize(s, wv_quantize(s, x, WV_Q8_0), WV_Q8_0, m->dtype);
}

static wv_array *norm(wv_scope *s, const model *m, wv_array *weight, wv_array *x) {
  return wv_rms_norm(s, x, weight, m->epsilon);
}

/* From (tokens, heads * head width) to (heads, tokens, head width). */
static wv_array *by_heads(wv_scope *s, const model *m, wv_array *x) {
  return wv_swapaxes(s, wv_reshape(s, x, WV_DIMS(wv_dim(x, 0), -1, m->head_width)), 0, 1);
}

static wv_array *rotated(wv_scope *s, const model *m, wv_array *x, wv_array *positions) {
  return wv_rope_frequencies(s, by_heads(s, m, x), positions, m->frequencies, m->interleaved);
}

/* Puts new keys or values into their cache, and gives all that it holds. */
static wv_array *cached(wv_scope *s, const model *m, wv_array **cache, wv_array *x) {
  if (!*cache) return x;
  wv_assign(cache, wv_slice_update(s, *cache, x, WV_DIMS(0, m->position, 0)));
  return wv_slice(s, *cache, 1, 0, m->position + wv_dim(x, 1), 1);
}

static wv_array *attention(wv_scope *s, const model *m, block *b, wv_array *x, wv_array *positions) {
  x = input_for(s, m, b->query.weight, x);
  wv_array *queries = rotated(s, m, linear(s, b->query, x), positions);
  wv_array *keys = cached(s, m, &b->keys, rotated(s, m, linear(s, b->key, x), positions));
  wv_array *values = cached(s, m, &b->values, by_heads(s, m, linear(s, b->value, x)));
  wv_array *heads =
      wv_scaled_dot_product_attention(s, queries, keys, values, 1 / sqrt((double)m->head_width), true);
  x = wv_reshape(s, wv_swapaxes(s, heads, 0, 1), WV_DIMS(wv_dim(x, 0), -1));
  return linear(s, b->attention_out, input_for(s, m, b->attention_out.weight, x));
}

static wv_array *mlp(wv_scope *s, const model *m, const block *b, wv_array *x) {
  x = input_for(s, m, b->gate.weight, x);
  x = wv_multiply(s, wv_silu(s, linear(s, b->gate, x)), linear(s, b->up, x));
  return linear(s, b->down, input_for(s, m, b->down.weight, x));
}

wv_array *model_forward(wv_scope *s, model *m, wv_array *tokens, int64_t last) {
  const int64_t n = wv_dim(tokens, 0);
  wv_array *positions = wv_arange_int(s, m->position, m->position + n, 1, WV_INT32);
  wv_array *x = wv_astype(s, wv_take(s, m->embedding, tokens, 0), m->dtype);
  for (block *b = m->blocks; b < m->blocks + m->depth; b++) {
    wv_array *input = x;
    x = wv_add(s, x, attention(s, m, b, norm(s, m, b->attention_norm, x), positions));
    x = wv_add(s, x, mlp(s, m, b, norm(s, m, b->mlp_norm, x)));
    if (m->has_checkpoints) x = wv_checkpoint(s, x, &input, 1);
  }
  if (m->blocks->keys) m->position += n;
  x = norm(s, m, m->final_norm, wv_slice(s, x, 0, n - last, n, 1));
  return wv_inner(s, input_for(s, m, m->output, x), m->output);
}

int64_t model_read_ahead(model *m, const int64_t *tokens, int64_t count) {
  for (; count > PART; tokens += PART, count -= PART) {
    wv_scope *s = wv_scope_open(wv_device_of(m->embedding));
    (void)model_forward(s, m, wv_from_host(s, tokens, WV_DIMS(PART), WV_INT64), 1);
    const block *last = &m->blocks[m->depth - 1];
    if (wv_scope_close(s) != WV_OK || wv_eval_async(WV_ARRAYS(last->keys, last->values)) != WV_OK) return 0;
  }
  return count;
}

wv_status model_start(model *m, int64_t capacity) {
  wv_scope *s = wv_scope_open(wv_device_of(m->embedding));
  const wv_dims shape = WV_DIMS(m->key_heads, capacity, m->head_width);
  for (block *b = m->blocks; b < m->blocks + m->depth; b++) {
    wv_assign(&b->keys, wv_zeros(s, shape, m->cache_dtype));
    wv_assign(&b->values, wv_zeros(s, shape, m->cache_dtype));
  }
  m->position = 0;
  return wv_scope_close(s);
}
