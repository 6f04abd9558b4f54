/* Custom kernels that between them use all that weave/custom.h promises. Each function runs one and checks
 * it. A test that only compiles them defines CHECK_VALUES first. */
#ifndef WEAVE_TESTS_INTEROP_KERNELS_H
#define WEAVE_TESTS_INTEROP_KERNELS_H

#include <math.h>

#include "lender.h"

#ifndef CHECK_VALUES
#define CHECK_VALUES assert_values
#endif

static wv_array *launch(const wv_kernel *k, wv_array *const *inputs, size_t count, wv_dims shape,
                        wv_dtype dtype, int64_t blocks, int threads) {
  wv_array *out = NULL;
  const wv_status status =
      wv_custom_kernel(s, k, inputs, count, &(wv_output){shape, dtype}, 1, blocks, threads, &out);
  assert_int_equal(status, wv_status_of(out));
  return out;
}

static void views_arrive_with_their_strides(void **state) {
  static const wv_kernel k = {.name = "layout",
                              .inputs = "x",
                              .outputs = "y, facts",
                              .flags = WV_KERNEL_STRIDED,
                              .source =
                                  "for (i64 idx = grid_rank(); idx < x_size; idx += grid_size())\n"
                                  "  y[elem_to_loc(y, idx)] = x[elem_to_loc(x, idx)];\n"
                                  "for (int d = 0; d < x_ndim && grid_rank() == 0; d++)\n"
                                  "  facts[d] = x_shape[d], facts[facts_strides[0] + d] = x_strides[d];"};
  wv_array *x = wv_flip(s, wv_transpose(s, counting(WV_DIMS(2, 3)), WV_ALL_AXES), WV_DIMS(0)), *out[2];
  const wv_output outputs[] = {{WV_DIMS(3, 2), WV_INT8}, {WV_DIMS(2, 2), WV_INT64}};
  assert_ok(wv_custom_kernel(s, &k, &x, 1, outputs, 2, 2, 2, out));
  CHECK_VALUES(out[0], 2, 5, 1, 4, 0, 3);
  CHECK_VALUES(out[1], 3, 2, -1, 3);
}

static void values_convert_and_scalars_are_exact(void **state) {
  static const wv_kernel k = {
      .name = "mix",
      .inputs = "h,b , z, real, whole, pair",
      .outputs = "g, t, w",
      .header = "static __device__ __forceinline__ h_type twice(h_type R) { return 2 * R; }",
      .source = "const int i = threadIdx.x;\n"
                "store(g, i, twice(load(h, i)) + load(b, i) + "
                "f32_of_f16(f16_of_f32(f32_of_bf16(bf16_of_f32(0)))));\n"
                "store(t, i, 256 * i);\n"
                "const c64 first = load(z, 0);\n"
                "w[i] = i ? real + pair.im + first.im : (f64)(whole % 1000);"};
  wv_scope *host = wv_scope_open("cpu");
  wv_array *pairs = wv_from_host(host, (float[]){1.5F, 0, 128, 0}, WV_DIMS(2, 2), WV_FLOAT32), *out[3];
  wv_array *inputs[] = {wv_slice(host, wv_astype(host, pairs, WV_FLOAT16), 1, 0, 1, 1),
                        VECTOR(uint16_t, WV_BFLOAT16, 0x3f80, 0x4040),
                        wv_from_host(s, (float[]){0, 4}, WV_NO_DIMS, WV_COMPLEX64),
                        wv_float(s, 0.1),
                        wv_int(s, INT64_MAX),
                        wv_complex(s, 0, 2)};
  const wv_output outputs[] = {{WV_DIMS(2), WV_BFLOAT16}, {WV_DIMS(2), WV_BOOL}, {WV_DIMS(2), WV_FLOAT64}};
  assert_ok(wv_custom_kernel(s, &k, inputs, 6, outputs, 3, 1, 2, out));
  CHECK_VALUES(out[0], 4, 260);
  CHECK_VALUES(out[1], 0, 1);
  CHECK_VALUES(out[2], 807, 0.1 + 2 + 4);
  assert_ok(wv_scope_close(host));
}

static void threads_work_together(void **state) {
  static const wv_kernel k = {
      .name = "together",
      .outputs = "y",
      .flags = WV_KERNEL_ZEROED,
      .source =
          "__shared__ u32 count;\n"
          "const int t = threadIdx.x, lane = t % warpSize, n = warpSize;\n"
          "if (t == 0) count = 0;\n"
          "__syncthreads();\n"
          "atomicAdd(&count, 1U);\n"
          "const f32 nan = wave_max(lane == 3 ? NAN : INFINITY);\n"
          "const int good = (wave_sum(lane) == n * (n - 1) / 2) & (wave_max((u32)lane) == n - 1) & (nan != "
          "nan) &\n"
          "    (wave_min(-((i64)lane << 40)) == -((i64)(n - 1) << 40)) & (wave_xor((u64)t, 5) == (t ^ 5));\n"
          "const f64 sum = block_sum(t + 0.5), most = block_max((f32)t), fewest = block_min(7 - t);\n"
          "atomicAdd(y, (f64)good);\n"
          "if (t == 100 && blockIdx.x == gridDim.x - 1)\n"
          "  y[1] = sum, y[2] = most, y[3] = fewest, y[4] = count, y[5] = blockDim.x;"};
  /* What the result reuses is not zero. */
  wv_scope *before = wv_scope_open(wv_scope_device(s));
  assert_ok(
      wv_eval(WV_ARRAYS(wv_from_host(before, (double[]){1, 1, 1, 1, 1, 1, 1}, WV_DIMS(7), WV_FLOAT64))));
  assert_ok(wv_scope_close(before));
  CHECK_VALUES(launch(&k, NULL, 0, WV_DIMS(7), WV_FLOAT64, 3, 192), 3 * 192, 192 * 96, 191, -184, 192, 192,
               0);
}

/* clang-format off */
#define ONE_ARGUMENT(X) X(fabs) X(sqrt) X(exp) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan) X(asin) \
  X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(atanh) X(erf) X(floor) X(ceil) X(trunc) X(rint)
#define TWO_ARGUMENTS(X) X(copysign) X(fmax) X(fmin) X(fmod) X(hypot) X(atan2) X(pow)
/* clang-format on */

static void the_math_library_is_there(void **state) {
#define TEXT_1(name) "+" #name "(a) + " #name "f((f32)a)"
#define TEXT_2(name) "+" #name "(a, 3.0) + " #name "f((f32)a, 3.0F)"
#define VALUE_1(name) +name(0.75)
#define VALUE_2(name) +name(0.75, 3)
  static const wv_kernel k = {.name = "math",
                              .inputs = "a, expected",
                              .outputs = "y",
                              .source = "const f32 b = (f32)a;\n"
                                        "y[0] = fabs(acosh(1 + a) + acoshf(1 + b) + rsqrt(a) + rsqrtf(b) + "
                                        "fma(a, a, a) + fmaf(b, b, b)" ONE_ARGUMENT(TEXT_1)
                                            TWO_ARGUMENTS(TEXT_2) " - expected) < 1e-4;"};
  const double half = acosh(1.75) + 1 / sqrt(0.75) + 1.3125 ONE_ARGUMENT(VALUE_1) TWO_ARGUMENTS(VALUE_2);
  CHECK_VALUES(launch(&k, WV_ARRAYS(wv_float(s, 0.75), wv_float(s, 2 * half)), WV_NO_DIMS, WV_INT32, 1, 1),
               1);
}

/* Clang and gcc write name:3:, and NVRTC name(3). */
static void a_compile_error_has_the_users_line(void **state) {
  wv_kernel k = {
      .name = "typo", .outputs = "y", .header = "\n", .source = "int a = 1;\n\ny[0] = a + unheard_of;\n"};
  wv_array *y = launch(&k, NULL, 0, WV_DIMS(1), WV_INT32, 1, 1);
  assert_fails(wv_eval(&y, 1), WV_ERR_DEVICE, "*cannot compile custom_typo*typo[:(]3[:)]*unheard_of*");
  k.header = "// a comment\n__device__ int f(void) { return also_unknown; }";
  y = launch(&k, NULL, 0, WV_DIMS(1), WV_INT32, 1, 1);
  assert_fails(wv_eval(&y, 1), WV_ERR_DEVICE, "*typo.header[:(]2[:)]*also_unknown*");
}

#endif
