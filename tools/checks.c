#include "tools/checks.h"

#include <stdlib.h>
#include <string.h>

#include "backend/kernel/kernel.h"

/* Coarse values are multiples of 1/8, whose sums are exact in any order. Wild ones are any bit pattern. */
typedef enum { COARSE, FINE, WILD } grain;

static uint64_t next_random(trial *t) {
  t->random ^= t->random << 13;
  t->random ^= t->random >> 7;
  t->random ^= t->random << 17;
  return t->random;
}

/* Writes a value that is zero or within float16's normal range, dropping the bits that do not fit. */
static void store_float(char *to, wv_dtype dtype, double value) {
  const float single = (float)value;
  uint32_t bits;
  memcpy(&bits, &single, sizeof bits);
  uint16_t half = (uint16_t)(bits >> 16);
  if (dtype == WV_FLOAT16 && value != 0)
    half = (uint16_t)((half & 0x8000U) | (((bits & 0x7fffffffU) >> 13) - ((127U - 15U) << 10)));
  const void *forms[] = {[2] = &half, [4] = &single, [8] = &value};
  memcpy(to, forms[wv_dtype_size(dtype)], wv_dtype_size(dtype));
}

/* Unless they are wild, floats lie within (-4, 4) and integers within (-32, 32). */
static void store_random(trial *t, char *to, wv_dtype dtype, grain kind) {
  const uint64_t bits = next_random(t);
  const int64_t small = (int64_t)(bits % 63) - 31;
  if (dtype == WV_BOOL)
    *to = (char)(small > 0);
  else if (kind == WILD)
    memcpy(to, &bits, wv_dtype_size(dtype));
  else if (dtype < WV_FLOAT16)
    memcpy(to, &small, wv_dtype_size(dtype));
  else
    store_float(to, dtype, (double)small / 8 + (kind == FINE ? 0x1p-10 + (double)(bits >> 11) * 0x1p-57 : 0));
}

static wv_array *random_array(trial *t, wv_dims shape, grain kind) {
  const wv_dtype dtype = t->check->dtype;
  wv_dtype part = dtype;
  if (dtype == WV_COMPLEX64) part = WV_FLOAT32;
  if (dtype == WV_COMPLEX128) part = WV_FLOAT64;
  size_t bytes = wv_dtype_size(dtype);
  for (int i = 0; i < shape.n; i++) bytes *= (size_t)shape.at[i];
  char *data = malloc(bytes);
  for (size_t at = 0; data && at < bytes; at += wv_dtype_size(part)) store_random(t, data + at, part, kind);
  wv_array *array = wv_from_host(t->scope, data, shape, dtype);
  free(data);
  return array;
}

static wv_array *input(trial *t, grain kind) { return random_array(t, t->check->shape, kind); }

static void add_result(trial *t, const char *label, wv_array *result) {
  t->labels[t->count] = label;
  t->results[t->count++] = result;
}

/* Leaves out an op that does not take the dtype. */
static void add_if_defined(trial *t, const char *label, wv_array *result) {
  if (wv_status_of(result) != WV_ERR_DTYPE) add_result(t, label, result);
}

typedef struct {
  const char *name;
  wvi_operand_rule rule;
  int effort;
  wv_array *(*unary)(wv_scope *, wv_array *);
  wv_array *(*binary)(wv_scope *, wv_array *, wv_array *);
} elementwise_op;

#define FUNCTIONS_1(function) function, NULL
#define FUNCTIONS_2(function) NULL, function
#define OP(NAME, name, arity, rule, result, effort, ...)                                                     \
  {#name, WVI_##rule, effort, FUNCTIONS_##arity(wv_##name)},
static const elementwise_op elementwise_ops[] = {
#include "backend/kernel/elementwise.def"
};
#undef OP

enum { OP_COUNT = sizeof elementwise_ops / sizeof *elementwise_ops, LIGHT_EFFORT = 2 };
_Static_assert(OP_COUNT + 2 <= MAX_RESULTS, "a trial holds every elementwise op");

static void add_ops(trial *t, int max_effort) {
  const bool floating = t->check->dtype >= WV_FLOAT16;
  wv_array *a = input(t, FINE);
  wv_array *b = input(t, FINE);
  for (const elementwise_op *op = elementwise_ops; op < elementwise_ops + OP_COUNT; op++) {
    /* On integers these are a cast followed by the float32 op, and both are checked elsewhere. */
    if (op->effort > max_effort || (op->rule == WVI_FLOATING && !floating)) continue;
    add_if_defined(t, op->name, op->unary ? op->unary(t->scope, a) : op->binary(t->scope, a, b));
  }
  add_result(t, "where", wv_where(t->scope, wv_less(t->scope, b, a), a, b));
  add_result(t, "nan_to_num", wv_nan_to_num(t->scope, a));
}

static void every_op(trial *t) { add_ops(t, UINT8_MAX); }
static void light_ops(trial *t) { add_ops(t, LIGHT_EFFORT); }

static void casts(trial *t) {
  wv_array *a = input(t, WILD);
  for (wv_dtype to = WV_BOOL; to <= WV_COMPLEX128; to++)
    add_result(t, wv_dtype_name(to), wv_astype(t->scope, a, to));
}

/* Subnormals, infinities and NaN among them. */
static void ieee_arithmetic(trial *t) {
  wv_scope *s = t->scope;
  wv_array *a = input(t, WILD);
  wv_array *b = input(t, WILD);
  add_result(t, "add", wv_add(s, a, b));
  add_result(t, "multiply", wv_multiply(s, a, b));
  add_result(t, "divide", wv_divide(s, a, b));
  add_result(t, "sqrt", wv_sqrt(s, a));
  add_result(t, "maximum", wv_maximum(s, a, b));
}

static void flat_map(trial *t) {
  wv_array *a = input(t, COARSE);
  add_result(t, "add", wv_add(t->scope, a, input(t, COARSE)));
}

/* The second operand has size 1 along the check's axes. */
static void broadcast_map(trial *t) {
  wv_dims shape = t->check->shape;
  for (int i = 0; i < t->check->axes.n; i++) shape.at[t->check->axes.at[i]] = 1;
  wv_array *a = input(t, COARSE);
  add_result(t, "add", wv_add(t->scope, a, random_array(t, shape, COARSE)));
}

static void strided_map(trial *t) {
  wv_scope *s = t->scope;
  wv_array *a = wv_slice(s, input(t, COARSE), -1, 0, WV_NONE, 3);
  add_result(t, "add", wv_add(s, a, wv_flip(s, a, WV_DIMS(0, -1))));
}

static void transposed_map(trial *t) {
  wv_scope *s = t->scope;
  wv_array *a = wv_transpose(s, input(t, COARSE), t->check->axes);
  add_result(t, "add", wv_contiguous(s, wv_add(s, a, random_array(t, wv_shape(a), COARSE))));
}

static void misaligned_map(trial *t) {
  wv_scope *s = t->scope;
  wv_array *a = input(t, COARSE);
  add_result(t, "subtract", wv_subtract(s, wv_slice(s, a, -1, 1, WV_NONE, 1), wv_slice(s, a, -1, 0, -1, 1)));
}

static void rolled(trial *t) {
  wv_scope *s = t->scope;
  wv_array *x = input(t, COARSE);
  add_result(t, "roll", wv_subtract(s, wv_roll(s, wv_roll(s, x, 5, 0), -1, 1), x));
}

/* Its last axis is the array and its negative, in turn. */
static void stacked(trial *t) {
  wv_array *x = input(t, COARSE);
  add_result(t, "stack", wv_stack(t->scope, WV_ARRAYS(x, wv_negative(t->scope, x)), -1));
}

static void ranges(trial *t) {
  const int64_t *sizes = t->check->shape.at;
  add_result(t, "arange", wv_arange(t->scope, -7, (double)sizes[1], 1, t->check->dtype));
  add_result(t, "eye", wv_eye(t->scope, sizes[0], sizes[1], 1, t->check->dtype));
}

static void folds(trial *t) {
  wv_array *a = input(t, COARSE);
  add_result(t, "sum", wv_sum(t->scope, a, t->check->axes, false));
  add_result(t, "max", wv_max(t->scope, a, t->check->axes, false));
}

/* The factors are signs, so that the product is exact. */
static void other_folds(trial *t) {
  wv_scope *s = t->scope;
  const wv_dims axes = t->check->axes;
  wv_array *a = input(t, COARSE);
  wv_array *positive = wv_greater(s, a, wv_zeros_like(s, a));
  add_result(t, "min", wv_min(s, a, axes, false));
  add_result(t, "prod",
             wv_prod(s, wv_where(s, positive, wv_ones_like(s, a), wv_full_like(s, a, -1)), axes, false));
  add_result(t, "any", wv_any(s, positive, axes, false));
  add_result(t, "all", wv_all(s, a, axes, false));
}

static void indexing(trial *t) {
  wv_array *a = input(t, COARSE);
  wv_array *indices = wv_astype(t->scope, random_array(t, WV_DIMS(t->check->shape.at[0]), COARSE), WV_INT32);
  add_result(t, "take", wv_take(t->scope, a, indices, 0));
  add_result(t, "scatter_add", wv_scatter_add(t->scope, a, indices, a, 0, WV_SCATTER_SHARED));
  add_result(t, "atomic scatter_add", wv_scatter_add(t->scope, a, indices, a, 0, WV_SCATTER_ATOMIC));
  add_result(t, "atomic scatter_max", wv_scatter_max(t->scope, a, indices, a, 0, WV_SCATTER_ATOMIC));
}

static void exclusive_scatter(trial *t) {
  wv_scope *s = t->scope;
  wv_array *a = input(t, COARSE);
  wv_array *reversed = wv_arange(s, (double)t->check->shape.at[0] - 1, -1, -1, WV_INT32);
  add_result(t, "exclusive scatter_add", wv_scatter_add(s, a, reversed, a, 0, WV_SCATTER_EXCLUSIVE));
}

static void arg_folds(trial *t) {
  wv_array *a = input(t, FINE);
  add_result(t, "argmax", wv_argmax(t->scope, a, (int)t->check->axes.at[0], false));
  add_result(t, "argmin", wv_argmin(t->scope, a, (int)t->check->axes.at[0], false));
}

static void softmax(trial *t) {
  add_result(t, "softmax", wv_softmax(t->scope, input(t, FINE), (int)t->check->axes.at[0]));
}

/* With so many operands, even a short row does not fit in registers. */
static void softmax_of_sum(trial *t) {
  wv_array *sum = input(t, COARSE);
  for (int i = 0; i < 7; i++) sum = wv_add(t->scope, sum, input(t, COARSE));
  add_result(t, "softmax", wv_softmax(t->scope, sum, (int)t->check->axes.at[0]));
}

static void logsumexp(trial *t) {
  add_result(t, "logsumexp", wv_logsumexp(t->scope, input(t, FINE), t->check->axes, false));
}

static void layer_norm(trial *t) {
  wv_scope *s = t->scope;
  wv_array *x = input(t, COARSE);
  wv_array *d = wv_subtract(s, x, wv_mean(s, x, t->check->axes, true));
  wv_array *variance = wv_mean(s, wv_square(s, d), t->check->axes, true);
  add_result(t, "layer norm", wv_multiply(s, d, wv_rsqrt(s, wv_add(s, variance, wv_float(s, 1e-5)))));
}

static void scans(trial *t) {
  add_result(t, "cumsum", wv_cumsum(t->scope, input(t, COARSE), (int)t->check->axes.at[0], false, true));
}

static void sorts(trial *t) { add_result(t, "sort", wv_sort(t->scope, input(t, FINE), -1)); }

static void argsorts(trial *t) { add_result(t, "argsort", wv_argsort(t->scope, input(t, FINE), -1)); }

static void selections(trial *t) {
  wv_scope *s = t->scope;
  wv_array *a = input(t, COARSE), *mask = wv_greater(s, input(t, COARSE), wv_int(s, 0));
  add_result(t, "masked_select", wv_masked_select(s, a, mask));
  add_result(t, "argwhere", wv_argwhere(s, mask));
}

static void searches(trial *t) {
  wv_scope *s = t->scope;
  wv_array *sorted = wv_arange(s, -3, 3, 1.0 / 1024, t->check->dtype), *values = input(t, COARSE);
  add_result(t, "searchsorted", wv_searchsorted(s, sorted, values, false));
  add_result(t, "short searchsorted",
             wv_searchsorted(s, wv_slice(s, sorted, 0, 0, WV_NONE, 16), values, true));
}

static void distinct(trial *t) {
  add_result(t, "unique", wv_unique(t->scope, wv_square(t->scope, input(t, COARSE)), NULL, NULL, NULL));
}

/* As `product`, with the weights quantised along their rows in the format that is the first of the axes. If
 * the second is 1, so is the other operand, in 8 bits; if it is 2, the rows lie across k. */
static void quantized_product(trial *t) {
  wv_scope *s = t->scope;
  const int64_t m = t->check->shape.at[0], k = t->check->shape.at[1], n = t->check->shape.at[2];
  const wv_quantization format = (wv_quantization)t->check->axes.at[0];
  const bool rounds = t->check->axes.at[1] == 1, across = t->check->axes.at[1] == 2;
  wv_array *a = wv_abs(s, random_array(t, WV_DIMS(m, k), COARSE));
  /* Sums that cancel would show how each device rounds the weights. */
  wv_array *weights = random_array(t, across ? WV_DIMS(k, n) : WV_DIMS(n, k), COARSE);
  wv_array *bytes = wv_quantize(s, wv_add(s, weights, wv_float(s, 2)), format);
  wv_array *b = wv_dequantize(s, bytes, format, t->check->dtype);
  if (rounds) a = wv_dequantize(s, wv_quantize(s, a, WV_Q8_0), WV_Q8_0, t->check->dtype);
  add_result(t, "quantize", bytes);
  add_result(t, "dequantize", b);
  add_result(t, "matmul", across ? wv_matmul(s, a, b) : wv_inner(s, a, b));
}

/* The check's shape is (m, k, n). With an axis of 0, the second operand is a transposed view. */
static void product(trial *t) {
  wv_scope *s = t->scope;
  const int64_t m = t->check->shape.at[0], k = t->check->shape.at[1], n = t->check->shape.at[2];
  wv_array *a = random_array(t, WV_DIMS(m, k), COARSE);
  wv_array *b = t->check->axes.n ? wv_swapaxes(s, random_array(t, WV_DIMS(n, k), COARSE), 0, 1)
                                 : random_array(t, WV_DIMS(k, n), COARSE);
  add_result(t, "matmul", wv_matmul(s, a, b));
}

/* The check's shape is that of x, and its axes are the outputs, the groups, the stride and whether to take
 * the gradients, among which is a transposed convolution. */
static void convolution(trial *t) {
  wv_scope *s = t->scope;
  const int64_t outputs = t->check->axes.at[0], groups = t->check->axes.at[1];
  wv_array *x = input(t, COARSE), *grads[2];
  wv_dims shape = t->check->shape;
  for (int d = 0; d < shape.n; d++)
    shape.at[d] = d == 0 ? outputs : d < shape.n - 1 ? 3 : shape.at[d] / groups;
  wv_array *weight = random_array(t, shape, COARSE);
  wv_array *y = wv_conv(s, x, weight, WV_DIMS(t->check->axes.at[2]), WV_DIMS(1), WV_DIMS(1), groups);
  add_result(t, "conv", y);
  if (!t->check->axes.at[3]) return;
  wv_array *cotangent = random_array(t, wv_shape(y), COARSE);
  (void)wv_vjp(s, &y, &cotangent, 1, WV_ARRAYS(x, weight), grads);
  add_result(t, "its gradient for x", grads[0]);
  add_result(t, "its gradient for the weight", grads[1]);
}

/* Causal attention and its gradients. The check's shape is that of the queries, and its axes are the heads of
 * the keys, their number, and whether there is a mask. */
static void attention(trial *t) {
  wv_scope *s = t->scope;
  const wv_dims of_keys = WV_DIMS(t->check->axes.at[0], t->check->axes.at[1], t->check->shape.at[2]);
  wv_array *in[3], *mask = NULL, *grads[3];
  for (int i = 0; i < 3; i++) in[i] = random_array(t, i ? of_keys : t->check->shape, COARSE);
  if (t->check->axes.at[2])
    mask =
        wv_greater(s, random_array(t, WV_DIMS(t->check->shape.at[1], of_keys.at[1]), COARSE), wv_int(s, -2));
  wv_array *y = wv_attention(s, in[0], in[1], in[2], mask, 0.015625, true), *cotangent = input(t, COARSE);
  (void)wv_vjp(s, &y, &cotangent, 1, in, 3, grads);
  add_result(t, "attention", y);
  add_result(t, "its gradient for the queries", grads[0]);
  add_result(t, "its gradient for the keys", grads[1]);
  add_result(t, "its gradient for the values", grads[2]);
}

static void max_pool(trial *t) {
  wv_array *x = input(t, COARSE), *direction = input(t, COARSE), *tangent;
  wv_array *y = wv_max_pool(t->scope, x, WV_DIMS(3), WV_DIMS(2), WV_DIMS(1));
  add_result(t, "max_pool", y);
  if (t->check->flags & CHECK_QUICK) return;
  (void)wv_jvp(t->scope, &y, 1, &x, &direction, 1, &tangent);
  add_result(t, "its tangent", tangent);
}

/* No vendor's library reads a matrix that is dense along neither axis, so this gets a generated kernel at any
 * size. */
static void strided_product(trial *t) {
  wv_scope *s = t->scope;
  const int64_t m = t->check->shape.at[0], k = t->check->shape.at[1], n = t->check->shape.at[2];
  wv_array *a = wv_slice(s, random_array(t, WV_DIMS(m, 2 * k), COARSE), 1, 0, WV_NONE, 2);
  add_result(t, "matmul", wv_matmul(s, a, random_array(t, WV_DIMS(k, n), COARSE)));
}

/* The tiles run the bias and the activation as their store program. */
static void dense_layer(trial *t) {
  wv_scope *s = t->scope;
  const int64_t m = t->check->shape.at[0], k = t->check->shape.at[1], n = t->check->shape.at[2];
  wv_array *a = wv_slice(s, random_array(t, WV_DIMS(m, 2 * k), COARSE), 1, 0, WV_NONE, 2);
  wv_array *bias = random_array(t, WV_DIMS(n), COARSE);
  add_result(t, "relu", wv_relu(s, wv_add(s, wv_matmul(s, a, random_array(t, WV_DIMS(k, n), COARSE)), bias)));
}

/* Well-conditioned matrices of the check's shape, whose singular values are far apart. */
static wv_array *regular_matrices(trial *t) {
  wv_scope *s = t->scope;
  const char *device = wv_scope_device(s);
  const int64_t n = t->check->shape.at[1];
  (void)wv_scope_use(s, "cpu");
  wv_array *diagonal = wv_arange(s, 8 * (double)n, 24 * (double)n, 16, WV_FLOAT32);
  wv_array *a = wv_add(s, input(t, COARSE), wv_multiply(s, wv_eye(s, n, n, 0, WV_FLOAT32), diagonal));
  (void)wv_scope_use(s, device);
  return wv_to_device(s, a);
}

static void solves(trial *t) {
  add_result(t, "solve",
             wv_solve(t->scope, wv_flip(t->scope, regular_matrices(t), WV_DIMS(1)), input(t, COARSE)));
}

/* The signs of vectors are up to whoever finds them, so the CPU multiplies them out. */
static void factorizations(trial *t) {
  wv_scope *s = t->scope;
  wv_array *a = regular_matrices(t), *upper, *q, *r, *values, *vectors, *u, *sizes, *vh;
  solves(t);
  add_result(t, "solve_triangular", wv_solve_triangular(s, a, input(t, COARSE), true, false));
  add_result(t, "cholesky", wv_cholesky(s, a, true));
  wv_lu(s, wv_flip(s, a, WV_DIMS(1)), NULL, NULL, &upper);
  add_result(t, "lu", upper);
  wv_qr(s, a, false, &q, &r);
  wv_eigh(s, a, &values, &vectors);
  wv_svd(s, a, false, &u, &sizes, &vh);
  (void)wv_scope_use(s, "cpu");
  add_result(t, "qr", wv_sum(s, wv_matmul(s, q, r), WV_DIMS(2), false));
  add_result(t, "eigh",
             wv_matmul(s, wv_square(s, wv_abs(s, vectors)), wv_expand_dims(s, values, WV_DIMS(2))));
  add_result(
      t, "svd",
      wv_matmul(s, wv_multiply(s, u, wv_matrix_transpose(s, vh)), wv_expand_dims(s, sizes, WV_DIMS(2))));
}

/* The CPU runs no custom kernels, so there the built-in op stands for it. */
static void custom_kernel(trial *t) {
  static const wv_kernel row_max = {
      .name = "row_max",
      .inputs = "x",
      .outputs = "top",
      .source = "const f32 most = block_max(x[blockIdx.x * blockDim.x + threadIdx.x]);\n"
                "if (threadIdx.x == 0) top[blockIdx.x] = most;\n"};
  wv_scope *s = t->scope;
  const int64_t *sizes = t->check->shape.at;
  wv_array *a = input(t, FINE), *top = NULL;
  if (strcmp(wv_scope_device(s), "cpu") == 0)
    top = wv_max(s, a, WV_DIMS(1), false);
  else
    wv_custom_kernel(s, &row_max, WV_ARRAYS(a), &(wv_output){WV_DIMS(sizes[0]), WV_FLOAT32}, 1, sizes[0],
                     (int)sizes[1], &top);
  add_result(t, "row_max", top);
}

/* These three are scaled, so that their elements have about one size. */
static void fourier(trial *t) {
  wv_array *a = input(t, FINE);
  add_result(t, "ifft", wv_ifft(t->scope, a, WV_NO_DIMS, t->check->axes));
  add_result(t, "irfft", wv_irfft(t->scope, a, WV_NO_DIMS, t->check->axes));
  add_result(t, "ihfft", wv_ihfft(t->scope, wv_real(t->scope, a), WV_NO_DIMS, t->check->axes));
}

enum { QUICK = CHECK_QUICK, EXACT = CHECK_EXACT, BLAS = CHECK_BLAS, SOLVER = CHECK_SOLVER };

/* clang-format off */
const check checks[] = {
    {"flat map", flat_map, WV_FLOAT32, QUICK | EXACT, {1, {40003}}, {0}},
    {"flat map", flat_map, WV_UINT8, EXACT, {1, {1500007}}, {0}},
    {"broadcast map", broadcast_map, WV_BFLOAT16, QUICK | EXACT, {2, {37, 512}}, {1, {0}}},
    {"broadcast map", broadcast_map, WV_FLOAT16, QUICK | EXACT, {4, {6, 5, 31, 127}}, {2, {1, 3}}},
    {"strided map", strided_map, WV_INT32, QUICK | EXACT, {3, {7, 11, 200}}, {0}},
    {"transposed map", transposed_map, WV_FLOAT32, QUICK | EXACT, {2, {132, 200}}, {2, {1, 0}}},
    {"transposed map", transposed_map, WV_BFLOAT16, EXACT, {4, {5, 64, 28, 28}}, {4, {0, 2, 3, 1}}},
    {"transposed map", transposed_map, WV_FLOAT32, QUICK | EXACT, {3, {3, 150, 151}}, {3, {2, 1, 0}}},
    {"transposed map", transposed_map, WV_COMPLEX128, EXACT, {2, {301, 203}}, {2, {1, 0}}},
    {"misaligned map", misaligned_map, WV_INT16, QUICK | EXACT, {1, {10001}}, {0}},
    {"misaligned map", misaligned_map, WV_FLOAT32, QUICK | EXACT, {2, {70, 1001}}, {0}},
    {"interleaved map", stacked, WV_INT8, QUICK | EXACT, {1, {(1 << 19) + 3}}, {0}},
    {"joined maps", rolled, WV_FLOAT32, QUICK | EXACT, {2, {37, 300}}, {0}},
    {"ranges", ranges, WV_FLOAT32, EXACT, {2, {33, 1001}}, {0}},

    {"whole-array reduction", folds, WV_FLOAT32, QUICK | EXACT, {1, {100003}}, {1, {0}}},
    {"whole-array reduction", folds, WV_INT8, EXACT, {1, {4000037}}, {1, {0}}},
    {"long-row reduction", folds, WV_BFLOAT16, QUICK | EXACT, {2, {37, 1024}}, {1, {1}}},
    {"long-row reduction", folds, WV_FLOAT64, EXACT, {2, {3, 200001}}, {1, {1}}},
    {"long-row reduction", other_folds, WV_INT64, EXACT, {2, {700, 333}}, {1, {1}}},
    {"short-row reduction", folds, WV_FLOAT32, QUICK | EXACT, {2, {3001, 12}}, {1, {1}}},
    {"short-row reduction", other_folds, WV_FLOAT16, EXACT, {2, {50001, 3}}, {1, {1}}},
    {"column reduction", folds, WV_FLOAT16, QUICK | EXACT, {2, {301, 128}}, {1, {0}}},
    {"column reduction", folds, WV_INT32, QUICK | EXACT, {2, {4001, 24}}, {1, {0}}},
    {"column reduction", folds, WV_COMPLEX64, EXACT, {2, {30001, 7}}, {1, {0}}},
    {"column reduction", other_folds, WV_FLOAT32, EXACT, {2, {9, 40000}}, {1, {0}}},
    {"scattered reduction", folds, WV_FLOAT32, QUICK | EXACT, {4, {9, 6, 20, 20}}, {3, {0, 2, 3}}},
    {"scattered reduction", folds, WV_UINT16, EXACT, {4, {31, 7, 33, 24}}, {2, {0, 2}}},
    {"arg reduction", arg_folds, WV_FLOAT16, QUICK | EXACT, {2, {9, 3200}}, {1, {1}}},
    {"arg reduction", arg_folds, WV_FLOAT64, EXACT, {1, {500009}}, {1, {0}}},
    {"arg reduction", arg_folds, WV_INT32, EXACT, {2, {1001, 96}}, {1, {0}}},
    {"logsumexp", logsumexp, WV_FLOAT32, 0, {2, {5, 100000}}, {1, {1}}},

    {"held row", softmax, WV_BFLOAT16, QUICK, {2, {19, 2048}}, {1, {1}}},
    {"held row", layer_norm, WV_FLOAT32, 0, {2, {501, 768}}, {1, {1}}},
    {"held row", softmax, WV_FLOAT32, 0, {2, {5001, 10}}, {1, {1}}},
    {"streaming row", layer_norm, WV_FLOAT64, QUICK, {2, {2, 30001}}, {1, {1}}},
    {"unfused row", softmax, WV_FLOAT32, 0, {2, {2, 50001}}, {1, {1}}},
    {"unfused row", layer_norm, WV_FLOAT64, 0, {2, {9, 40000}}, {1, {1}}},
    {"row across columns", softmax, WV_FLOAT32, QUICK, {2, {200, 130}}, {1, {0}}},
    {"row across columns", softmax_of_sum, WV_FLOAT64, QUICK, {2, {256, 80}}, {1, {0}}},
    {"row across columns", softmax, WV_FLOAT32, 0, {2, {300, 520}}, {1, {0}}},
    {"row across columns", layer_norm, WV_FLOAT16, 0, {2, {20000, 24}}, {1, {0}}},

    {"indexing", indexing, WV_FLOAT32, QUICK | EXACT, {2, {3001, 20}}, {0}},
    {"indexing", exclusive_scatter, WV_INT32, QUICK | EXACT, {2, {301, 20}}, {0}},

    {"fused scan", scans, WV_FLOAT32, QUICK | EXACT, {2, {9, 1300}}, {1, {1}}},
    {"row scan", scans, WV_INT32, QUICK | EXACT, {2, {37, 300}}, {1, {1}}},
    {"row scan", scans, WV_FLOAT32, QUICK | EXACT, {1, {40003}}, {1, {0}}},
    {"row scan", scans, WV_FLOAT64, EXACT, {1, {5000011}}, {1, {0}}},
    {"row scan", scans, WV_INT32, QUICK | EXACT, {1, {40003}}, {1, {0}}},
    {"row scan", scans, WV_INT64, EXACT, {1, {5000011}}, {1, {0}}},
    {"column scan", scans, WV_INT32, QUICK | EXACT, {2, {20, 300}}, {1, {0}}},
    {"column scan", scans, WV_FLOAT32, QUICK | EXACT, {2, {1001, 70}}, {1, {0}}},

    {"short sort", sorts, WV_FLOAT32, QUICK | EXACT, {2, {101, 12}}, {0}},
    {"short sort", argsorts, WV_BFLOAT16, QUICK | EXACT, {2, {5, 1000}}, {0}},
    {"long sort", sorts, WV_INT16, QUICK | EXACT, {1, {270001}}, {0}},
    {"long sort", sorts, WV_FLOAT32, QUICK | EXACT, {1, {9001}}, {0}},
    {"long sort", argsorts, WV_FLOAT64, EXACT, {1, {2000003}}, {0}},
    {"long sort", argsorts, WV_FLOAT32, EXACT, {2, {3, 100003}}, {0}},
    {"long sort", sorts, WV_INT32, EXACT, {2, {700, 4200}}, {0}},

    {"selection", selections, WV_FLOAT32, QUICK | EXACT, {1, {9001}}, {0}},
    {"selection", distinct, WV_INT64, EXACT, {1, {300007}}, {0}},
    {"search", searches, WV_FLOAT32, QUICK | EXACT, {1, {3001}}, {0}},

    {"thin product", product, WV_FLOAT32, QUICK | EXACT, {3, {2, 1000, 70}}, {0}},
    {"thin product", product, WV_BFLOAT16, QUICK | EXACT, {3, {3, 1000, 70}}, {1, {0}}},
    {"tiled product", product, WV_FLOAT32, QUICK | EXACT, {3, {330, 21, 270}}, {0}},
    {"tiled product", product, WV_INT32, EXACT, {3, {330, 70, 270}}, {1, {0}}},
    {"tiled product", product, WV_FLOAT16, QUICK, {3, {330, 40, 270}}, {1, {0}}},
    {"tiled product", product, WV_BFLOAT16, 0, {3, {330, 72, 270}}, {0}},
    {"tiled product", strided_product, WV_BFLOAT16, 0, {3, {2400, 40, 2200}}, {0}},
    {"product with a bias", dense_layer, WV_FLOAT32, EXACT, {3, {330, 40, 264}}, {0}},
    {"product with a bias", dense_layer, WV_BFLOAT16, 0, {3, {330, 40, 264}}, {0}},
    {"library product", product, WV_FLOAT16, BLAS, {3, {264, 136, 256}}, {1, {0}}},
    {"library product", product, WV_BFLOAT16, QUICK | BLAS, {3, {264, 136, 256}}, {0}},
    {"library product", product, WV_FLOAT32, BLAS | EXACT, {3, {264, 136, 256}}, {0}},
    {"library product", product, WV_FLOAT64, BLAS | EXACT, {3, {264, 136, 256}}, {1, {0}}},
    {"library product", product, WV_COMPLEX64, BLAS | EXACT, {3, {264, 136, 256}}, {0}},
    {"library product", product, WV_COMPLEX128, BLAS | EXACT, {3, {264, 136, 256}}, {1, {0}}},
    {"quantised product", quantized_product, WV_FLOAT16, QUICK, {3, {1, 512, 70}}, {2, {WV_Q4_K, 0}}},
    {"quantised product", quantized_product, WV_FLOAT16, QUICK, {3, {70, 512, 70}}, {2, {WV_Q4_K, 0}}},
    {"quantised product", quantized_product, WV_FLOAT32, QUICK, {3, {3, 160, 70}}, {2, {WV_Q8_0, 1}}},
    {"quantised product", quantized_product, WV_FLOAT32, QUICK, {3, {70, 40, 96}}, {2, {WV_Q8_0, 2}}},
    {"quantised product", quantized_product, WV_FLOAT32, CHECK_ON_CARD, {3, {5, 2304, 35}}, {2, {WV_Q4_0, 1}}},
    {"quantised product", quantized_product, WV_BFLOAT16, CHECK_ON_CARD, {3, {50, 96, 35}}, {2, {WV_Q5_1, 0}}},
    {"quantised product", quantized_product, WV_FLOAT32, CHECK_ON_CARD, {3, {1, 768, 35}}, {2, {WV_Q6_K, 1}}},

    {"convolution", convolution, WV_FLOAT32, QUICK | EXACT, {4, {1, 7, 9, 8}}, {4, {12, 1, 1, 1}}},
    {"convolution", convolution, WV_FLOAT16, QUICK, {4, {1, 7, 9, 8}}, {4, {16, 1, 1, 0}}},
    {"convolution", convolution, WV_FLOAT32, QUICK | EXACT, {4, {1, 5, 6, 8}}, {4, {8, 8, 1, 0}}},
    {"convolution", convolution, WV_FLOAT32, CHECK_ON_CARD | EXACT, {4, {2, 25, 21, 3}}, {4, {70, 1, 2, 1}}},
    {"convolution", convolution, WV_BFLOAT16, CHECK_ON_CARD, {5, {1, 3, 20, 21, 16}}, {4, {144, 2, 2, 1}}},
    {"convolution", convolution, WV_BFLOAT16, CHECK_ON_CARD, {4, {2, 25, 21, 40}}, {4, {40, 40, 2, 1}}},
    {"attention", attention, WV_FLOAT32, QUICK, {3, {2, 9, 16}}, {3, {1, 70, 0}}},
    {"attention", attention, WV_FLOAT16, QUICK, {3, {2, 9, 16}}, {3, {1, 70, 0}}},
    {"attention", attention, WV_BFLOAT16, CHECK_ON_CARD | CHECK_CANCELS, {3, {4, 150, 128}}, {3, {2, 170, 1}}},
    {"attention", attention, WV_FLOAT16, CHECK_ON_CARD, {3, {8, 1, 64}}, {3, {2, 1500, 0}}},
    {"max pool", max_pool, WV_FLOAT32, QUICK | EXACT, {4, {2, 9, 11, 8}}, {0}},
    {"max pool", max_pool, WV_FLOAT16, CHECK_ON_CARD | EXACT, {4, {2, 90, 111, 3}}, {0}},

    {"Fourier transform", fourier, WV_COMPLEX64, QUICK | CHECK_FFT, {3, {3, 12, 33}}, {2, {1, 2}}},
    {"Fourier transform", fourier, WV_COMPLEX128, CHECK_FFT, {2, {257, 40}}, {1, {0}}},
    {"small solves", solves, WV_FLOAT32, QUICK | EXACT, {3, {301, 4, 4}}, {0}},
    {"small solves", solves, WV_FLOAT64, QUICK | EXACT, {3, {301, 8, 8}}, {0}},
    {"small factors", factorizations, WV_FLOAT32, CHECK_ON_CARD, {3, {301, 3, 3}}, {0}},
    {"library factors", factorizations, WV_FLOAT32, QUICK | SOLVER, {3, {2, 12, 12}}, {0}},
    {"library factors", factorizations, WV_COMPLEX128, SOLVER, {3, {2, 12, 12}}, {0}},

    {"custom kernel", custom_kernel, WV_FLOAT32, QUICK | EXACT, {2, {3, 256}}, {0}},

    {"IEEE arithmetic", ieee_arithmetic, WV_FLOAT32, QUICK | EXACT, {1, {20000}}, {0}},
    {"IEEE arithmetic", ieee_arithmetic, WV_FLOAT64, EXACT, {1, {100000}}, {0}},
    {"casts", casts, WV_FLOAT32, EXACT, {1, {20000}}, {0}},
    {"casts", casts, WV_FLOAT64, EXACT, {1, {20000}}, {0}},
    {"casts", casts, WV_INT64, EXACT, {1, {20000}}, {0}},
    {"casts", casts, WV_FLOAT16, EXACT, {1, {20000}}, {0}},

    {"every op", every_op, WV_BOOL, 0, {1, {1001}}, {0}},
    {"every op", every_op, WV_INT8, 0, {1, {1001}}, {0}},
    {"every op", every_op, WV_INT32, 0, {1, {1001}}, {0}},
    {"every op", every_op, WV_UINT64, 0, {1, {1001}}, {0}},
    {"every op", every_op, WV_BFLOAT16, 0, {1, {1001}}, {0}},
    {"every op", every_op, WV_FLOAT32, 0, {1, {1001}}, {0}},
    {"every op", every_op, WV_FLOAT64, 0, {1, {1001}}, {0}},
    {"every op", every_op, WV_COMPLEX64, 0, {1, {1001}}, {0}},
    {"light ops", light_ops, WV_UINT32, 0, {1, {1001}}, {0}},
    {"light ops", light_ops, WV_FLOAT16, 0, {1, {1001}}, {0}},
    {"light ops", light_ops, WV_COMPLEX128, 0, {1, {1001}}, {0}},
};
/* clang-format on */

const size_t check_count = sizeof checks / sizeof *checks;

wv_status trial_run(trial *t, const check *c, const char *device) {
  *t = (trial){.check = c, .scope = wv_scope_open(device), .random = UINT64_C(0x9e3779b97f4a7c15)};
  c->build(t);
  return wv_eval(t->results, t->count);
}
