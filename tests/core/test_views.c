/* Views: their shapes, values and strides, which are NumPy's, and that they copy nothing. */
#include "checks.h"

static void views_of_stored_arrays_share_memory(void **state) {
  wv_array *a = counting(WV_DIMS(2, 3, 4));
  const int64_t bytes = wv_stat("cpu", WV_STAT_BYTES_ACTIVE), kernels = wv_stat("cpu", WV_STAT_KERNELS_RUN);
  const struct {
    wv_array *view;
    wv_dims shape, strides;
  } cases[] = {
      {a, WV_DIMS(2, 3, 4), WV_DIMS(12, 4, 1)},
      {wv_reshape(s, a, WV_DIMS(-1, 6)), WV_DIMS(4, 6), WV_DIMS(6, 1)},
      {wv_flatten(s, a, 0, -1), WV_DIMS(24), WV_DIMS(1)},
      {wv_flatten(s, a, 0, 1), WV_DIMS(6, 4), WV_DIMS(4, 1)},
      {wv_transpose(s, a, WV_ALL_AXES), WV_DIMS(4, 3, 2), WV_DIMS(1, 4, 12)},
      {wv_transpose(s, a, WV_DIMS(1, -1, 0)), WV_DIMS(3, 4, 2), WV_DIMS(4, 1, 12)},
      {wv_swapaxes(s, a, 0, -2), WV_DIMS(3, 2, 4), WV_DIMS(4, 12, 1)},
      {wv_moveaxis(s, a, 0, -1), WV_DIMS(3, 4, 2), WV_DIMS(4, 1, 12)},
      {wv_moveaxis(s, a, 2, 0), WV_DIMS(4, 2, 3), WV_DIMS(1, 12, 4)},
      {wv_slice(s, a, 2, 1, WV_NONE, 2), WV_DIMS(2, 3, 2), WV_DIMS(12, 4, 2)},
      {wv_slice(s, a, 1, WV_NONE, WV_NONE, -2), WV_DIMS(2, 2, 4), WV_DIMS(12, -8, 1)},
      {wv_flip(s, a, WV_DIMS(0, 2)), WV_DIMS(2, 3, 4), WV_DIMS(-12, 4, -1)},
      {wv_broadcast_to(s, a, WV_DIMS(5, 2, 3, 4)), WV_DIMS(5, 2, 3, 4), WV_DIMS(0, 12, 4, 1)},
      {wv_broadcast_to(s, wv_slice(s, a, 1, 1, 2, 1), WV_DIMS(2, 7, 4)), WV_DIMS(2, 7, 4), WV_DIMS(12, 0, 1)},
      {wv_reshape(s, wv_slice(s, a, 2, 0, 2, 1), WV_DIMS(6, 2)), WV_DIMS(6, 2), WV_DIMS(4, 1)},
      {wv_reshape(s, wv_flip(s, a, WV_ALL_AXES), WV_DIMS(4, 6)), WV_DIMS(4, 6), WV_DIMS(-6, -1)},
      {wv_contiguous(s, a), WV_DIMS(2, 3, 4), WV_DIMS(12, 4, 1)},
      {wv_view(s, a, WV_INT16), WV_DIMS(2, 3, 8), WV_DIMS(24, 8, 1)},
      {wv_view(s, a, WV_FLOAT64), WV_DIMS(2, 3, 2), WV_DIMS(6, 2, 1)},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    assert_shape(cases[i].view, cases[i].shape);
    assert_strides(cases[i].view, cases[i].strides);
  }
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_ACTIVE), bytes);
  assert_int_equal(wv_stat("cpu", WV_STAT_KERNELS_RUN), kernels);
}

static void a_copy_is_made_where_strides_cannot_serve(void **state) {
  wv_array *turned = wv_transpose(s, counting(WV_DIMS(2, 3)), WV_ALL_AXES);
  assert_values(wv_reshape(s, turned, WV_DIMS(2, 3)), 0, 3, 1, 4, 2, 5);
  assert_strides(wv_contiguous(s, turned), WV_DIMS(2, 1));
  assert_strides(wv_contiguous(s, wv_zeros(s, WV_DIMS(2, 3), WV_INT8)), WV_DIMS(3, 1));
}

static void views_compose(void **state) {
  wv_array *rest = wv_reshape(s, wv_slice(s, counting(WV_DIMS(7)), 0, 1, WV_NONE, 1), WV_DIMS(2, 3));
  assert_values(wv_slice(s, rest, 1, 0, 2, 1), 1, 2, 4, 5);
  assert_values(wv_flip(s, wv_swapaxes(s, rest, 0, 1), WV_DIMS(0)), 3, 6, 2, 5, 1, 4);
}

static void axes_of_size_one_come_and_go(void **state) {
  wv_array *padded = wv_expand_dims(s, counting(WV_DIMS(2, 3)), WV_DIMS(-1, 0, 2));
  assert_shape(padded, WV_DIMS(1, 2, 1, 3, 1));
  assert_shape(wv_squeeze(s, padded, WV_DIMS(-1, 0)), WV_DIMS(2, 1, 3));
  assert_shape(wv_squeeze(s, padded, WV_NO_DIMS), WV_DIMS(1, 2, 1, 3, 1));
  assert_shape(wv_squeeze(s, padded, WV_ALL_AXES), WV_DIMS(2, 3));
  assert_values(wv_squeeze(s, padded, WV_ALL_AXES), 0, 1, 2, 3, 4, 5);
}

static void slices_are_pythons(void **state) {
  wv_array *a = counting(WV_DIMS(5));
  assert_values(wv_slice(s, a, 0, WV_NONE, WV_NONE, WV_NONE), 0, 1, 2, 3, 4);
  assert_values(wv_slice(s, a, 0, -2, 99, 1), 3, 4);
  assert_values(wv_slice(s, a, 0, -99, -3, 1), 0, 1);
  assert_values(wv_slice(s, a, 0, 1, 5, 3), 1, 4);
  assert_values(wv_slice(s, a, 0, 99, 0, -2), 4, 2);
  assert_values(wv_slice(s, a, 0, -3, WV_NONE, -1), 2, 1, 0);
  assert_values(wv_slice(s, a, 0, 1, -99, -1), 1, 0);
  assert_shape(wv_slice(s, a, 0, 3, 1, 1), WV_DIMS(0));
  assert_shape(wv_slice(s, a, 0, 4, -1, -1), WV_DIMS(0));
  assert_shape(wv_slice(s, a, 0, -99, WV_NONE, -1), WV_DIMS(0));
  wv_array *rows = counting(WV_DIMS(3, 2));
  assert_values(wv_slice(s, rows, 0, 1, INT64_MAX, INT64_MAX), 2, 3);
  assert_values(wv_slice(s, rows, 0, INT64_MAX, -INT64_MAX, -INT64_MAX), 4, 5);
}

static void splits_are_slices(void **state) {
  wv_array *a = counting(WV_DIMS(2, 4)), *parts[4];
  assert_ok(wv_split(s, a, 2, -1, parts));
  assert_values(parts[0], 0, 1, 4, 5);
  assert_values(parts[1], 2, 3, 6, 7);
  assert_ok(wv_split_at(s, a, (int64_t[]){-1, 2, 9}, 3, 1, parts));
  assert_values(parts[0], 0, 1, 2, 4, 5, 6);
  assert_shape(parts[1], WV_DIMS(2, 0));
  assert_values(parts[2], 2, 3, 6, 7);
  assert_shape(parts[3], WV_DIMS(2, 0));
  assert_ok(wv_split_at(s, a, NULL, 0, 0, parts));
  assert_shape(parts[0], WV_DIMS(2, 4));
}

static void view_reinterprets_bytes(void **state) {
  assert_values(wv_view(s, VECTOR(float, WV_FLOAT32, 1, -2), WV_UINT32), 0x3f800000, 0xc0000000);
  assert_values(wv_view(s, wv_float(s, 1), WV_INT32), 0x3f800000);
  assert_values(wv_view(s, wv_full(s, WV_DIMS(1), 3, WV_COMPLEX64), WV_FLOAT32), 3, 0);
  wv_array *truths = wv_view(s, VECTOR(int16_t, WV_INT16, 0, 0x0202), WV_BOOL);
  assert_values(wv_view(s, truths, WV_UINT8), 0, 0, 1, 1);
}

static void scalars_empty_arrays_and_the_highest_rank(void **state) {
  wv_array *scalar = wv_add(s, wv_int(s, 3), wv_int(s, 4)), *empty = counting(WV_DIMS(2, 0, 3));
  assert_shape(wv_flatten(s, scalar, 0, -1), WV_DIMS(1));
  assert_values(wv_flip(s, wv_transpose(s, scalar, WV_NO_DIMS), WV_ALL_AXES), 7);
  assert_values(wv_broadcast_to(s, scalar, WV_DIMS(2)), 7, 7);
  assert_shape(wv_reshape(s, empty, WV_DIMS(5, -1)), WV_DIMS(5, 0));
  assert_shape(wv_add(s, empty, wv_ones(s, WV_DIMS(1, 3), WV_INT8)), WV_DIMS(2, 0, 3));
  assert_ok(wv_read(wv_flip(s, empty, WV_ALL_AXES), NULL, 0, WV_INT32));
  wv_array *deep = counting(WV_DIMS(2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3));
  assert_values(wv_transpose(s, deep, WV_ALL_AXES), 0, 3, 1, 4, 2, 5);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(views_of_stored_arrays_share_memory),
      SCOPED_TEST(a_copy_is_made_where_strides_cannot_serve),
      SCOPED_TEST(views_compose),
      SCOPED_TEST(axes_of_size_one_come_and_go),
      SCOPED_TEST(slices_are_pythons),
      SCOPED_TEST(splits_are_slices),
      SCOPED_TEST(view_reinterprets_bytes),
      SCOPED_TEST(scalars_empty_arrays_and_the_highest_rank),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
