/* Custom kernels on a GPU. */
#include "kernels.h"

static const wv_kernel scale = {.name = "scale",
                                .inputs = "x, factor",
                                .outputs = "y",
                                .source = "for (i64 i = grid_rank(); i < y_size; i += grid_size())\n"
                                          "  store(y, i, x_size ? load(x, i) * (x_type)factor : -1);\n"};

static wv_array *scaled(wv_array *x, double factor, int64_t blocks, int threads) {
  return launch(&scale, WV_ARRAYS(x, wv_float(s, factor)), wv_shape(x), wv_dtype_of(x), blocks, threads);
}

static void sizes_scalars_and_blocks_compile_nothing(void **state) {
  const int64_t run = wv_stat(NULL, WV_STAT_KERNELS_RUN);
  wv_array *first = scaled(counting(WV_DIMS(3)), 2, 1, 64);
  assert_int_equal(wv_stat(NULL, WV_STAT_KERNELS_RUN), run);
  assert_values(first, 0, 2, 4);
  const int64_t loaded = wv_stat(NULL, WV_STAT_KERNELS_LOADED);
  assert_values(scaled(scaled(counting(WV_DIMS(4)), 3, 5, 64), -1, 2, 64), 0, -3, -6, -9);
  assert_values(launch(&scale, WV_ARRAYS(counting(WV_DIMS(0)), wv_float(s, 1)), WV_DIMS(2), WV_INT32, 1, 64),
                -1, -1);
  assert_ok(wv_eval(WV_ARRAYS(scaled(counting(WV_DIMS(0)), 1, 0, 64))));
  assert_int_equal(wv_stat(NULL, WV_STAT_KERNELS_LOADED), loaded);
  assert_values(scaled(wv_flip(s, first, WV_DIMS(0)), 1, 1, 64), 4, 2, 0);
}

static void the_text_is_copied_and_tells_kernels_apart(void **state) {
  char source[] = "y[0] = 1;";
  const wv_kernel k = {.name = "same", .outputs = "y", .source = source};
  wv_array *one = launch(&k, NULL, 0, WV_NO_DIMS, WV_INT8, 1, 1);
  source[7] = '2';
  wv_array *two = launch(&k, NULL, 0, WV_NO_DIMS, WV_INT8, 1, 1);
  assert_ok(wv_eval(WV_ARRAYS(one, two)));
  assert_values(one, 1);
  assert_values(two, 2);
}

static void the_most_parameters_fit(void **state) {
  char names[256] = "";
  wv_array *inputs[31];
  for (int i = 0; i < 31; i++) inputs[i] = VECTOR(int32_t, WV_INT32, i);
  for (int i = 0; i < 30; i++) sprintf(names + strlen(names), "x%d,", i);
  const wv_kernel k = {
      "many", names, "y", "y[0] += 100 * x1[0] + x29[0];", NULL, WV_KERNEL_ZEROED | WV_KERNEL_STRIDED};
  assert_values(launch(&k, inputs, 30, WV_DIMS(1), WV_INT32, 1, 1), 129);
  inputs[0] = counting(WV_DIMS(1, 1, 1));
  assert_error(launch(&k, inputs, 30, WV_DIMS(1), WV_INT32, 1, 1), WV_ERR_ARGUMENT,
               "many: the arguments take 1024 bytes*");
  sprintf(names + strlen(names), "last");
  assert_error(launch(&k, inputs, 31, WV_DIMS(1), WV_INT32, 1, 1), WV_ERR_ARGUMENT,
               "many: there are more than 31 inputs and outputs");
}

static void the_grid_must_fit_the_card(void **state) {
  wv_array *x = counting(WV_DIMS(3));
  assert_error(scaled(x, 1, 1, 0), WV_ERR_ARGUMENT, "scale: a block on * has from 1 to 1024 threads, not 0");
  assert_error(scaled(x, 1, 1, 1025), WV_ERR_ARGUMENT, "*threads, not 1025");
  assert_error(scaled(x, 1, 0, 64), WV_ERR_ARGUMENT,
               "scale: a grid on * has from 1 to * blocks of 64 threads, not 0");
  assert_error(scaled(x, 1, 1 << 24, 256), WV_ERR_ARGUMENT,
               "*from 1 to 16777215 blocks of 256 threads, not 16777216");
  assert_error(scaled(x, 1, INT64_C(1) << 31, 1), WV_ERR_ARGUMENT, "*not 2147483648");
}

static void bad_calls_fill_every_result(void **state) {
  wv_array *x = counting(WV_DIMS(3)), *out[2] = {NULL, NULL};
#define REFUSE(change, message)                                                                              \
  do {                                                                                                       \
    wv_kernel k = scale;                                                                                     \
    k.change;                                                                                                \
    assert_error(launch(&k, WV_ARRAYS(x, x), WV_DIMS(3), WV_INT32, 1, 1), WV_ERR_ARGUMENT, message);         \
  } while (0)
  REFUSE(name = "two words", "custom_kernel: the kernel's name is not an identifier*");
  REFUSE(name = NULL, "custom_kernel: the kernel's name*");
  REFUSE(source = NULL, "scale: the source is NULL");
  REFUSE(flags = 4, "scale: the flags 0x4 are not known");
  REFUSE(inputs = "x", "scale: the kernel names 1 inputs, and is given 2");
  REFUSE(inputs = "x factor", "scale: the inputs \"x factor\" are not identifiers with commas between");
  REFUSE(inputs = "x, 2x", "*are not identifiers*");
  REFUSE(outputs = "x", "scale: the name x is used twice");
  REFUSE(outputs = NULL, "scale: the kernel names 0 outputs, and is given 1");
  assert_error(launch(NULL, NULL, 0, WV_DIMS(3), WV_INT32, 1, 1), WV_ERR_ARGUMENT,
               "custom_kernel: the kernel is NULL");
  assert_error(launch(&scale, NULL, 2, WV_DIMS(3), WV_INT32, 1, 1), WV_ERR_ARGUMENT,
               "scale: the list of inputs is NULL");
  assert_error(launch(&scale, WV_ARRAYS(x, NULL), WV_DIMS(3), WV_INT32, 1, 1), WV_ERR_ARGUMENT,
               "scale: array argument 2 is NULL");
  assert_error(launch(&scale, WV_ARRAYS(x, x), WV_DIMS(-3), WV_INT32, 1, 1), WV_ERR_SHAPE, "scale: *");
  assert_error(launch(&scale, WV_ARRAYS(x, x), WV_DIMS(3), (wv_dtype)99, 1, 1), WV_ERR_DTYPE,
               "scale: 99 is not a dtype");
  assert_fails(wv_custom_kernel(s, &scale, WV_ARRAYS(x, x), NULL, 1, 1, 1, out), WV_ERR_ARGUMENT,
               "scale: there are no outputs");
  assert_fails(wv_custom_kernel(s, &scale, WV_ARRAYS(x, x), NULL, 1, 1, 1, NULL), WV_ERR_ARGUMENT,
               "*results is NULL");

  const wv_kernel pair = {.name = "pair", .outputs = "a, b", .source = ""};
  const wv_output huge[] = {{WV_DIMS(3), WV_INT8}, {WV_DIMS(INT64_MAX / 3), WV_INT32}};
  assert_fails(wv_custom_kernel(NULL, &pair, NULL, 0, huge, 2, 1, 1, out), WV_ERR_ARGUMENT,
               "pair: the scope is NULL");
  assert_fails(wv_custom_kernel(s, &pair, NULL, 0, huge, 2, 1, 1, out), WV_ERR_SHAPE,
               "pair: shape (3074457345618258602,) of int32 is too large: its size in bytes overflows int64");
  wv_scope *host = wv_scope_open("cpu");
  assert_int_equal(wv_custom_kernel(host, &pair, NULL, 0, huge, 2, 1, 1, out), WV_ERR_DEVICE);
  for (int i = 0; i < 2; i++)
    assert_error(out[i], WV_ERR_DEVICE, "pair: a custom kernel needs a GPU, and the scope is on cpu");
  (void)wv_scope_close(host);
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(views_arrive_with_their_strides),
                                     DEVICE_TEST(values_convert_and_scalars_are_exact),
                                     DEVICE_TEST(threads_work_together),
                                     DEVICE_TEST(the_math_library_is_there),
                                     DEVICE_TEST(a_compile_error_has_the_users_line),
                                     DEVICE_TEST(sizes_scalars_and_blocks_compile_nothing),
                                     DEVICE_TEST(the_text_is_copied_and_tells_kernels_apart),
                                     DEVICE_TEST(the_most_parameters_fit),
                                     DEVICE_TEST(the_grid_must_fit_the_card),
                                     DEVICE_TEST(bad_calls_fill_every_result)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
