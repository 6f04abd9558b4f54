/* The forward pass of GPT-2 (Radford and others, 2019). */
#include "model.h"

#include <math.h>

static wv_array *linear(wv_scope *s, layer l, wv_array *x) {
  return wv_add(s, wv_matmul(s, x, l.weight), l.bias);
}

static wv_array *norm(wv_scope *s, const model *m, layer l, wv_array *x) {
  return wv_layer_norm(s, x, l.weight, l.bias, m->epsilon);
}

static wv_array *rows(wv_scope *s, wv_array *a, int64_t start, int64_t stop) {
  return wv_slice(s, a, 0, start, stop, 1);
}

/* Each of the n new tokens looks at itself and at all before it. */
static wv_array *attention(wv_scope *s, const model *m, block *b, wv_array *x) {
  const int64_t n = wv_dim(x, 0), head_width = m->width / m->heads;
  wv_array *qkv = wv_reshape(s, linear(s, b->qkv, x), WV_DIMS(n, 3, m->heads, head_width));
  qkv = wv_transpose(s, qkv, WV_DIMS(1, 2, 0, 3));

  wv_assign(&b->cache, wv_slice_update(s, b->cache, rows(s, qkv, 1, 3), WV_DIMS(0, 0, m->position, 0)));
  wv_array *past = wv_slice(s, b->cache, 2, 0, m->position + n, 1);

  wv_array *queries = rows(s, qkv, 0, 1), *keys = rows(s, past, 0, 1), *values = rows(s, past, 1, 2);
  wv_array *heads =
      wv_scaled_dot_product_attention(s, queries, keys, values, 1 / sqrt((double)head_width), true);
  return linear(s, b->attention_out, wv_reshape(s, wv_swapaxes(s, heads, 1, 2), WV_DIMS(n, m->width)));
}

static wv_array *mlp(wv_scope *s, const block *b, wv_array *x) {
  return linear(s, b->mlp_out, wv_gelu_tanh(s, linear(s, b->mlp_in, x)));
}

wv_array *model_forward(wv_scope *s, model *m, wv_array *tokens, int64_t last) {
  const int64_t n = wv_dim(tokens, 0);
  wv_array *x = wv_add(s, wv_take(s, m->token_embedding, tokens, 0),
                       rows(s, m->position_embedding, m->position, m->position + n));
  for (block *b = m->blocks; b < m->blocks + m->depth; b++) {
    x = wv_add(s, x, attention(s, m, b, norm(s, m, b->attention_norm, x)));
    x = wv_add(s, x, mlp(s, b, norm(s, m, b->mlp_norm, x)));
  }
  m->position += n;
  x = norm(s, m, m->final_norm, rows(s, x, n - last, n));
  return wv_matmul(s, x, wv_transpose(s, m->token_embedding, WV_ALL_AXES));
}

wv_status model_start(model *m, int64_t capacity) {
  wv_scope *s = wv_scope_open(wv_device_of(m->token_embedding));
  const wv_dims shape = WV_DIMS(2, m->heads, capacity, m->width / m->heads);
  for (block *b = m->blocks; b < m->blocks + m->depth; b++)
    wv_assign(&b->cache, wv_zeros(s, shape, wv_dtype_of(m->token_embedding)));
  m->position = 0;
  return wv_scope_close(s);
}
