/* The descriptors of a convolution and of a max pool. */
#include "core/ops/convolution.h"

#include "core/transforms/rules.h"

enum { RANK = WVI_CONV_RANK };

static const wvi_conv_params *params_of(const wv_array *node) {
  return (const wvi_conv_params *)node->params;
}

/* The node's own convolution, of other inputs. */
static wv_array *again(wvi_call call, const wv_array *node, wv_array *first, wv_array *second,
                       const int64_t *shape) {
  const wvi_conv_params *params = params_of(node);
  wv_array *arrays[3] = {NULL, NULL, NULL};
  arrays[wvi_input_role(params->result, 0)] = first;
  arrays[wvi_input_role(params->result, 1)] = second;
  return wvi_conv_node(call, &params->geometry, arrays, params->result, node->dtype, shape);
}

static wv_array *vjp(const wvi_pullback *p, int which) {
  const wvi_conv_params *params = params_of(p->out);
  wv_array *arrays[3];
  arrays[params->result] = p->cotangent;
  for (int i = 0; i < 2; i++) arrays[wvi_input_role(params->result, i)] = p->in[i];
  return wvi_conv_node(p->call, &params->geometry, arrays, wvi_input_role(params->result, which),
                       p->out->dtype, wvi_shape(p->in[which]));
}

static wv_array *jvp(const wvi_pushforward *p) {
  const wvi_call call = p->at.call;
  const wv_array *out = p->at.out;
  wv_array *left = p->tangents[0] ? again(call, out, p->tangents[0], p->at.in[1], wvi_shape(out)) : NULL;
  if (!p->tangents[1]) return left;
  return wvi_accumulate(call, left, again(call, out, p->at.in[0], p->tangents[1], wvi_shape(out)));
}

/* A batch joins the axis that just the batched arrays have. These are its places in each role, by the role
 * that is not batched: the outputs, the examples or the channels. If all are, it joins the groups. */
static const int joined_axes[4][3] = {
    [WVI_IMAGE] = {-1, 1, 5}, [WVI_FILTER] = {0, -1, 0}, [WVI_FEATURES] = {5, 5, -1}, {4, 0, 4}};

static wv_array *joined(const wvi_batching *b, wv_array *batch, int axis) {
  wv_dims shape = {.n = RANK};
  for (int d = 0; d < RANK; d++) shape.at[d] = wvi_shape(batch)[1 + d];
  shape.at[axis] *= b->size;
  return wvi_reshape(b->call, wv_moveaxis(b->call.scope, batch, 0, axis), RANK, shape.at);
}

static wv_array *conv_vmap(const wvi_batching *b) {
  const wvi_conv_role result = params_of(b->node)->result;
  const int *axes = joined_axes[b->batched == 3 ? 3 : wvi_input_role(result, wvi_is_batched(b, 0))];
  wv_array *in[2];
  for (int i = 0; i < 2; i++)
    in[i] = wvi_is_batched(b, i) ? joined(b, b->in[i], axes[wvi_input_role(result, i)]) : b->in[i];
  const int axis = axes[result];
  int64_t shape[RANK], apart[RANK + 1];
  for (int d = 0; d < RANK; d++) shape[d] = apart[d + (d >= axis)] = wvi_shape(b->node)[d];
  apart[axis] = b->size;
  if (__builtin_mul_overflow(shape[axis], b->size, &shape[axis]))
    return WVI_REFUSE(b->call, WV_ERR_SHAPE, "the result is too large: it has 2^63 elements or more");
  wv_array *out = wvi_reshape(b->call, again(b->call, b->node, in[0], in[1], shape), RANK + 1, apart);
  return wv_moveaxis(b->call.scope, out, axis, 0);
}

static const wvi_pool_params *pool_of(const wv_array *node) { return (const wvi_pool_params *)node->params; }

static wv_array *places_of_maxima(const wvi_pullback *p) {
  return wvi_max_pool_node(p->call, pool_of(p->out), p->in[0], WV_INT64, wvi_shape(p->out));
}

/* Where each of a pool's maxima came from, as a row-major position in the image. */
static wv_array *winners(const wvi_pullback *p) {
  const wvi_call call = p->call;
  const int64_t batch = wv_dim(p->out, 0), channels = wv_dim(p->out, RANK - 2);
  wv_array *examples = wvi_positions(call, RANK, (int64_t[]){batch, 1, 1, 1, 1, 1});
  wv_array *starts = ADD(MUL(examples, wv_int(call.scope, p->in[0]->size / batch)),
                         wvi_positions(call, 2, (int64_t[]){channels, 1}));
  return ADD(MUL(places_of_maxima(p), wv_int(call.scope, channels)), starts);
}

/* Whether each element of the image is in exactly one window. */
static bool windows_tile(const wvi_pullback *p) {
  const wvi_pool_params *pool = pool_of(p->out);
  for (int i = 0; i < WVI_SPATIAL_AXES; i++)
    if (pool->geometry.padding[i] || pool->geometry.stride[i] != pool->taps[i] ||
        wv_dim(p->in[0], 1 + i) % pool->taps[i])
      return false;
  return true;
}

/* Each element then asks its window whether it was the maximum, which needs no scatter. */
static wv_array *tiled_pool_vjp(const wvi_pullback *p) {
  const wvi_call call = p->call;
  const int64_t *out = wvi_shape(p->out), *taps = pool_of(p->out)->taps;
  const int64_t windows[] = {out[0], out[1], 1, out[2], 1, out[3], 1, out[4]};
  const int64_t elements[] = {out[1], taps[0], out[2], taps[1], out[3], taps[2], 1};
  wv_array *wins =
      OP2(EQUAL, wvi_reshape(call, places_of_maxima(p), 8, windows), wvi_positions(call, 7, elements));
  return wvi_reshape(call, WHERE(wins, wvi_reshape(call, p->cotangent, 8, windows), NUM(0)), RANK,
                     wvi_shape(p->in[0]));
}

static wv_array *pool_vjp(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  if (windows_tile(p)) return tiled_pool_vjp(p);
  wv_array *zeros = wvi_full(call, 1, &p->in[which]->size, 0, p->out->dtype);
  wv_array *sums = wv_scatter_add(call.scope, zeros, winners(p), p->cotangent, 0, WV_SCATTER_SHARED);
  return wvi_reshape(call, sums, RANK, wvi_shape(p->in[which]));
}

static wv_array *pool_jvp(const wvi_pushforward *p) {
  const wvi_call call = p->at.call;
  return wv_take(call.scope, wvi_reshape(call, p->tangents[0], 1, &p->tangents[0]->size), winners(&p->at), 0);
}

static wv_array *pool_vmap(const wvi_batching *b) {
  wv_array *image = joined(b, b->in[0], 0);
  WVI_CHECK_INPUTS(b->call, image);
  wv_dims shape = wv_shape(b->node);
  shape.at[0] = wvi_shape(image)[0];
  return wvi_max_pool_node(b->call, pool_of(b->node), image, b->node->dtype, shape.at);
}

const wvi_primitive wvi_conv_primitive = {
    .forms = {wvi_cpu_conv, wvi_gpu_conv},
    .takes_store_program[WVI_GPU_FORM] = true,
    .rules = &(const wvi_rules){.vjp = vjp, .jvp = jvp, .vmap = conv_vmap},
};

const wvi_primitive wvi_max_pool_primitive = {
    .forms = {wvi_cpu_max_pool, wvi_gpu_max_pool},
    .rules = &(const wvi_rules){.vjp = pool_vjp, .jvp = pool_jvp, .vmap = pool_vmap},
};
