#include "llama.h"

#include <math.h>

#define EPSILON 1e-5
#define ROPE_BASE 5e5

typedef struct {
  llama *model;
  wv_dtype dtype;
  uint64_t seed;
  wv_status status;
} maker;

static int64_t bytes_of(const wv_array *a) { return wv_size(a) * (int64_t)wv_dtype_size(wv_dtype_of(a)); }

static wv_array *random_array(maker *m, wv_dims shape, double low, double high) {
  wv_scope *s = m->model->weights;
  const bool quantizes = m->model->shape.is_quantized && shape.n == 2;
  wv_array *a = wv_random_uniform(s, wv_random_key(s, m->seed++), low, high, shape, m->dtype);
  if (quantizes) a = wv_quantize(s, a, WV_Q4_K);
  if (m->status == WV_OK) m->status = wv_eval_async(&a, 1);
  m->model->weight_bytes += bytes_of(a);
  return quantizes ? wv_dequantize(s, a, WV_Q4_K, m->dtype) : a;
}

static wv_array *matrix(maker *m, int64_t outputs, int64_t inputs) {
  const double bound = sqrt(3.0 / (double)inputs);
  return random_array(m, WV_DIMS(outputs, inputs), -bound, bound);
}

static void fill_cache(maker *m, wv_array **slot, wv_dims shape) {
  wv_scope *s = wv_scope_open(wv_scope_device(m->model->weights));
  wv_assign(slot, wv_random_uniform(s, wv_random_key(s, m->seed++), -1, 1, shape, m->dtype));
  wv_scope_close(s);
  if (m->status == WV_OK) m->status = wv_eval_async(slot, 1);
  m->model->cache_bytes += bytes_of(*slot);
}

wv_status llama_open(llama *model, llama_shape shape, const char *device, wv_dtype dtype, int64_t capacity) {
  *model = (llama){.shape = shape, .weights = wv_scope_open(device)};
  maker m = {model, dtype, 1, WV_OK};
  const int64_t width = shape.width, head = width / shape.heads;
  model->embedding = matrix(&m, shape.vocabulary, width);
  model->final_norm = random_array(&m, WV_DIMS(width), 0.5, 1.5);
  for (llama_layer *l = model->layers; l < model->layers + shape.layers; l++) {
    l->attention_norm = random_array(&m, WV_DIMS(width), 0.5, 1.5);
    l->query = matrix(&m, width, width);
    l->key = matrix(&m, shape.key_heads * head, width);
    l->value = matrix(&m, shape.key_heads * head, width);
    l->output = matrix(&m, width, width);
    l->mlp_norm = random_array(&m, WV_DIMS(width), 0.5, 1.5);
    l->gate = matrix(&m, shape.hidden, width);
    l->up = matrix(&m, shape.hidden, width);
    l->down = matrix(&m, width, shape.hidden);
    fill_cache(&m, &l->keys, WV_DIMS(shape.key_heads, capacity, head));
    fill_cache(&m, &l->values, WV_DIMS(shape.key_heads, capacity, head));
  }
  return m.status;
}

void llama_close(llama *model) {
  for (llama_layer *l = model->layers; l < model->layers + model->shape.layers; l++) {
    wv_assign(&l->keys, NULL);
    wv_assign(&l->values, NULL);
  }
  wv_scope_close(model->weights);
}

/* From (tokens, heads * size) to (heads, tokens, size). */
static wv_array *by_heads(wv_scope *s, wv_array *a, int64_t heads) {
  return wv_swapaxes(s, wv_reshape(s, a, WV_DIMS(wv_dim(a, 0), heads, -1)), 0, 1);
}

static wv_array *attend(wv_scope *s, const llama_shape *shape, llama_layer *l, wv_array *x,
                        wv_array *positions, int64_t first) {
  const int64_t count = wv_dim(x, 0);
  wv_array *queries =
      wv_rope(s, by_heads(s, wv_inner(s, x, l->query), shape->heads), positions, ROPE_BASE, false);
  wv_array *keys =
      wv_rope(s, by_heads(s, wv_inner(s, x, l->key), shape->key_heads), positions, ROPE_BASE, false);
  wv_array *values = by_heads(s, wv_inner(s, x, l->value), shape->key_heads);
  wv_assign(&l->keys, wv_slice_update(s, l->keys, keys, WV_DIMS(0, first, 0)));
  wv_assign(&l->values, wv_slice_update(s, l->values, values, WV_DIMS(0, first, 0)));
  wv_array *mixed = wv_scaled_dot_product_attention(s, queries, wv_slice(s, l->keys, 1, 0, first + count, 1),
                                                    wv_slice(s, l->values, 1, 0, first + count, 1),
                                                    1 / sqrt((double)wv_dim(queries, -1)), true);
  return wv_inner(s, wv_reshape(s, wv_swapaxes(s, mixed, 0, 1), WV_DIMS(count, -1)), l->output);
}

wv_array *llama_logits(wv_scope *s, llama *model, wv_array *tokens, int64_t position) {
  wv_array *positions = wv_arange(s, (double)position, (double)(position + wv_size(tokens)), 1, WV_INT32);
  wv_array *x = wv_take(s, model->embedding, tokens, 0);
  for (llama_layer *l = model->layers; l < model->layers + model->shape.layers; l++) {
    x = wv_add(
        s, x,
        attend(s, &model->shape, l, wv_rms_norm(s, x, l->attention_norm, EPSILON), positions, position));
    wv_array *h = wv_rms_norm(s, x, l->mlp_norm, EPSILON);
    h = wv_multiply(s, wv_silu(s, wv_inner(s, h, l->gate)), wv_inner(s, h, l->up));
    x = wv_add(s, x, wv_inner(s, h, l->down));
  }
  return wv_inner(s, wv_rms_norm(s, x, model->final_norm, EPSILON), model->embedding);
}

wv_status llama_decode(llama *model, wv_array **token, int64_t position) {
  wv_scope *s = wv_scope_open(wv_scope_device(model->weights));
  wv_assign(token, wv_argmax(s, llama_logits(s, model, *token, position), -1, false));
  wv_scope_close(s);
  return wv_eval_async(token, 1);
}
