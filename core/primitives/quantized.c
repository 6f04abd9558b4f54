/* The descriptors of quantising, of dequantising and of a packed product. */
#include "backend/routines/quantized.h"

#include "core/ops/matmul.h"
#include "core/ops/quantize.h"
#include "core/transforms/rules.h"

static wv_quantization format_of(const wv_array *node) {
  return ((const wvi_format_params *)node->params)->format;
}

const wvi_primitive wvi_quantize_primitive = {
    .forms = {wvi_cpu_quantize, wvi_gpu_quantize},
    .rules = &(const wvi_rules){.vmap = wvi_leading_axis_vmap},
};

/* Only the second input can have a gradient, and it stands for the same values. */
static wv_array *dequantize_vjp(const wvi_pullback *p, int which) { return (void)which, p->cotangent; }

/* A new node, since the parameters name the bytes. The formula may have a batch of other values in place of
 * the array that those bytes came from. */
static wv_array *dequantize_vmap(const wvi_batching *b) {
  if (b->input_count > 1 && wvi_is_batched(b, 1)) return wvi_behind_unread(b->in[1]);
  return wvi_dequantize(b->call, b->in[0], format_of(b->node), b->node->dtype, NULL);
}

const wvi_primitive wvi_dequantize_primitive = {
    .forms = {wvi_cpu_dequantize, wvi_gpu_dequantize},
    .rules = &(const wvi_rules){.vjp = dequantize_vjp, .vmap = dequantize_vmap},
    .read_inputs = 1,
};

/* After the two inputs that a product reads come the values of its second operand, and those of its first if
 * that is packed. */
enum { B_VALUES = 2, A_VALUES };

static wv_array *factor(wv_array *const *in, int count, bool is_second) {
  return is_second          ? wvi_behind_unread(in[B_VALUES])
         : count > A_VALUES ? wvi_behind_unread(in[A_VALUES])
                            : in[0];
}

static wv_array *product_vjp(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  const bool is_second = which == B_VALUES;
  const wv_dtype dtype = ((const wvi_packed_product_params *)p->out->params)->dtype;
  wv_array *other = wv_swapaxes(call.scope, factor(p->in, p->input_count, !is_second), -1, -2);
  wv_array *g = wvi_cast(call, p->cotangent, dtype);
  return wvi_matmul(call, is_second ? other : g, is_second ? g : other, dtype);
}

static wv_array *product_vmap(const wvi_batching *b) {
  const wv_dtype dtype = ((const wvi_packed_product_params *)b->node->params)->dtype;
  wv_array *out =
      wvi_matmul(b->call, factor(b->in, b->input_count, false), factor(b->in, b->input_count, true), dtype);
  return wvi_cast(b->call, out, WV_FLOAT32);
}

const wvi_primitive wvi_packed_product_primitive = {
    .forms = {wvi_cpu_packed_product, wvi_gpu_packed_product},
    .joined_forms = {wvi_cpu_packed_products, wvi_gpu_packed_products},
    .takes_store_program[WVI_GPU_FORM] = true,
    .rules = &(const wvi_rules){.vjp = product_vjp, .vmap = product_vmap},
    .read_inputs = 2,
};
