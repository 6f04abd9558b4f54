#include "workloads.h"

#include <string.h>

#include "second_set.h"

static wv_array *times(wv_scope *s, double factor, wv_array *a) {
  return wv_multiply(s, wv_float(s, factor), a);
}

static wv_array *plus(wv_scope *s, wv_array *a, double term) { return wv_add(s, a, wv_float(s, term)); }

static void add(wv_scope *s, wv_array *const *in, wv_array **out) { out[0] = wv_add(s, in[0], in[1]); }

static void multiply_add(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_add(s, wv_multiply(s, in[0], in[1]), in[2]);
}

static void transpose_add(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_contiguous(s, wv_add(s, wv_transpose(s, in[0], WV_ALL_AXES), in[1]));
}

static void nchw_to_nhwc(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_contiguous(s, wv_transpose(s, in[0], WV_DIMS(0, 2, 3, 1)));
}

static void gelu(wv_scope *s, wv_array *const *in, wv_array **out) {
  wv_array *y = wv_add(s, wv_multiply(s, in[0], in[1]), in[2]);
  wv_array *cube = wv_multiply(s, wv_multiply(s, y, y), y);
  wv_array *t = wv_tanh(s, times(s, 0.7978845608, wv_add(s, y, times(s, 0.044715, cube))));
  out[0] = wv_multiply(s, times(s, 0.5, y), plus(s, t, 1));
}

static void complex_abs(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_abs(s, wv_add(s, wv_multiply(s, in[0], in[1]), in[0]));
}

/* (w, g, m, v) to (w, m, v). */
static void adam(wv_scope *s, wv_array *const *in, wv_array **out) {
  wv_array *w = in[0], *g = in[1];
  wv_array *m = wv_add(s, times(s, 0.9, in[2]), times(s, 0.1, g));
  wv_array *v = wv_add(s, times(s, 0.999, wv_abs(s, in[3])), times(s, 0.001, wv_square(s, g)));
  out[0] = wv_subtract(s, w, wv_divide(s, times(s, 0.001, m), plus(s, wv_sqrt(s, v), 1e-8)));
  out[1] = m;
  out[2] = v;
}

static void sum_all(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_sum(s, in[0], WV_ALL_AXES, false);
}

static void sum_rows(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_sum(s, in[0], WV_DIMS(1), false);
}

static void sum_cols(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_sum(s, in[0], WV_DIMS(0), false);
}

static void sum_nhw(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_sum(s, in[0], WV_DIMS(0, 2, 3), false);
}

static void argmax(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_argmax(s, in[0], 1, false);
}

static void cumsum(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_cumsum(s, in[0], 0, false, true);
}

static void sort(wv_scope *s, wv_array *const *in, wv_array **out) { out[0] = wv_sort(s, in[0], 0); }

static void matmul(wv_scope *s, wv_array *const *in, wv_array **out) { out[0] = wv_matmul(s, in[0], in[1]); }

static void softmax(wv_scope *s, wv_array *const *in, wv_array **out) {
  wv_array *e = wv_exp(s, wv_subtract(s, in[0], wv_max(s, in[0], WV_DIMS(-1), true)));
  out[0] = wv_divide(s, e, wv_sum(s, e, WV_DIMS(-1), true));
}

static void layernorm(wv_scope *s, wv_array *const *in, wv_array **out) {
  wv_array *d = wv_subtract(s, in[0], wv_mean(s, in[0], WV_DIMS(-1), true));
  wv_array *deviation = wv_sqrt(s, plus(s, wv_mean(s, wv_square(s, d), WV_DIMS(-1), true), 1e-5));
  out[0] = wv_add(s, wv_multiply(s, wv_divide(s, d, deviation), in[1]), in[2]);
}

void bench_nearest(wv_scope *s, wv_array *const *in, wv_array **out) {
  wv_array *d = wv_subtract(s, wv_expand_dims(s, in[0], WV_DIMS(1)), in[1]);
  out[0] = wv_argmin(s, wv_sum(s, wv_square(s, d), WV_DIMS(2), false), 1, false);
}

static void tiny(wv_scope *s, wv_array *const *in, wv_array **out) {
  wv_array *x = in[0], *y = in[1];
  for (int step = 0; step < BENCH_TINY_STEPS; step++)
    x = wv_subtract(s, wv_tanh(s, plus(s, wv_multiply(s, x, y), 0.5)), y);
  out[0] = x;
}

static void embedding(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_take(s, in[0], in[1], 0);
}

static void scatter_add(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_scatter_add(s, in[0], in[1], in[2], 0, WV_SCATTER_SHARED);
}

enum { MI = 1 << 20, N = -1 /* in a shape: the side that depends on bench_size */ };

/* WV_DIMS is a compound literal, which cannot initialise a static table. */
/* clang-format off */
#define OPERAND(dtype, ...) {dtype, {(int)(sizeof((int[]){__VA_ARGS__}) / sizeof(int)), {__VA_ARGS__}}}
#define F16(...) OPERAND(WV_FLOAT16, __VA_ARGS__)
#define BF16(...) OPERAND(WV_BFLOAT16, __VA_ARGS__)
#define F32(...) OPERAND(WV_FLOAT32, __VA_ARGS__)
#define C64(...) OPERAND(WV_COMPLEX64, __VA_ARGS__)
#define I64(...) OPERAND(WV_INT64, __VA_ARGS__)

static const struct {
  int n[3]; /* N, by bench_size */
  bench_workload workload;
} table[BENCH_WORKLOADS] = {
    {{64 * MI, 8 * MI, 65536}, {"add", add, true, 2, 1, {F32(N), F32(N)}, {F32(N)}}},
    {{16384, 2048, 16},        {"bias", add, true, 2, 1, {BF16(N, 8192), BF16(8192)}, {BF16(N, 8192)}}},
    {{128, 16, 2},             {"broadcast4d", multiply_add, true, 3, 1,
                                {F16(N, 32, 255, 127), F16(N, 1, 255, 1), F16(1, 32, 1, 127)},
                                {F16(N, 32, 255, 127)}}},
    {{8192, 1024, 32},         {"transpose_add", transpose_add, true, 2, 1, {F32(8192, N), F32(N, 8192)},
                                {F32(N, 8192)}}},
    {{512, 64, 2},             {"nchw_to_nhwc", nchw_to_nhwc, true, 1, 1, {BF16(N, 64, 56, 56)},
                                {BF16(N, 56, 56, 64)}}},
    {{16384, 2048, 16},        {"gelu", gelu, true, 3, 1, {BF16(N, 8192), BF16(8192), BF16(8192)},
                                {BF16(N, 8192)}}},
    {{32 * MI, 4 * MI, 32768}, {"complex", complex_abs, true, 2, 1, {C64(N), C64(N)}, {F32(N)}}},
    {{32 * MI, 4 * MI, 32768}, {"adam", adam, true, 4, 3, {F32(N), F32(N), F32(N), F32(N)},
                                {F32(N), F32(N), F32(N)}}},
    {{128 * MI, 16 * MI, 131072}, {"sum_all", sum_all, true, 1, 1, {F32(N)}, {{WV_FLOAT32, {0, {0}}}}}},
    {{131072, 16384, 128},     {"sum_rows", sum_rows, true, 1, 1, {BF16(N, 1024)}, {BF16(N)}}},
    {{8 * MI, MI, 8192},       {"sum_short", sum_rows, true, 1, 1, {F32(N, 12)}, {F32(N)}}},
    {{131072, 16384, 128},     {"sum_cols", sum_cols, true, 1, 1, {BF16(N, 1024)}, {BF16(1024)}}},
    {{512, 64, 2},             {"sum_nhw", sum_nhw, true, 1, 1, {F32(N, 64, 56, 56)}, {F32(64)}}},
    {{4096, 512, 4},           {"argmax", argmax, true, 1, 1, {F16(N, 32000)}, {I64(N)}}},
    {{65536, 8192, 64},        {"softmax", softmax, true, 1, 1, {BF16(N, 2048)}, {BF16(N, 2048)}}},
    {{65536, 8192, 64},        {"layernorm", layernorm, true, 3, 1, {BF16(N, 2048), BF16(2048), BF16(2048)},
                                {BF16(N, 2048)}}},
    {{65536, 1024, 32},        {"nearest", bench_nearest, false, 2, 1, {F32(N, 16), F32(1024, 16)}, {I64(N)}}},
    {{1024, 1024, 1024},       {"tiny", tiny, false, 2, 1, {F32(N), F32(N)}, {F32(N)}}},
    {{64 * MI, 8 * MI, 65536}, {"cumsum", cumsum, false, 1, 1, {F32(N)}, {F32(N)}}},
    {{16 * MI, 2 * MI, 5000},  {"sort", sort, false, 1, 1, {F32(N)}, {F32(N)}}},
    {{4096, 1024, 70},         {"matmul", matmul, false, 2, 1, {BF16(N, N), BF16(N, N)}, {BF16(N, N)}}},
    {{4096, 256, 70},          {"matmul_f32", matmul, false, 2, 1, {F32(N, N), F32(N, N)}, {F32(N, N)}}},
    {{16384, 2048, 16},        {"matvec", matmul, false, 2, 1, {F32(N, 8192), F32(8192)}, {F32(N)}}},
    {{32768, 4096, 16},        {"vecmat", matmul, false, 2, 1, {BF16(N), BF16(N, 8192)}, {BF16(8192)}}},
    {{32768, 4096, 16},        {"embedding", embedding, false, 2, 1, {BF16(N, 2048), I64(4, N)},
                                {BF16(4, N, 2048)}}},
    {{4096, 512, 8},           {"scatter_add", scatter_add, false, 3, 1,
                                {F32(N, 1024), I64(32, N), F32(32, N, 1024)}, {F32(N, 1024)}}},
    {{16 * MI, 2 * MI, 8192},  {"scatter_bins", scatter_add, false, 3, 1, {F32(1024), I64(N), F32(N)},
                                {F32(1024)}}},
};
/* clang-format on */

static void set_side(bench_operand *operands, size_t count, int side) {
  for (size_t i = 0; i < count; i++)
    for (int axis = 0; axis < operands[i].shape.n; axis++)
      if (operands[i].shape.at[axis] == N) operands[i].shape.at[axis] = side;
}

bench_workload bench_workload_at(size_t index, bench_size size) {
  if (index >= BENCH_WORKLOADS) return bench_second_set_at(index - BENCH_WORKLOADS, size);
  bench_workload workload = table[index].workload;
  set_side(workload.inputs, workload.input_count, table[index].n[size]);
  set_side(workload.outputs, workload.output_count, table[index].n[size]);
  /* Each device multiplies what it is built for, and the peers' BLAS on a CPU has no 16-bit floats. */
  if (size == BENCH_SIZE_CPU && strcmp(workload.name, "matmul") == 0)
    workload.inputs[0].dtype = workload.inputs[1].dtype = workload.outputs[0].dtype = WV_FLOAT32;
  return workload;
}

int64_t bench_elements(wv_dims shape) {
  int64_t count = 1;
  for (int axis = 0; axis < shape.n; axis++) count *= shape.at[axis];
  return count;
}

int64_t bench_operand_bytes(bench_operand operand) {
  return bench_elements(operand.shape) * (int64_t)wv_dtype_size(operand.dtype);
}

int64_t bench_workload_bytes(const bench_workload *workload) {
  int64_t bytes = 0;
  for (size_t i = 0; i < workload->input_count; i++) bytes += bench_operand_bytes(workload->inputs[i]);
  for (size_t i = 0; i < workload->output_count; i++) bytes += bench_operand_bytes(workload->outputs[i]);
  return bytes;
}
