/* What the conformance table cannot see of the assembly ops and random numbers: memory, and bad input. */
#include "checks.h"

enum { SIDE = 256, STATE_BYTES = SIDE * SIDE * 4 };

typedef wv_array *step_function(wv_scope *in, wv_array *state, int64_t step);

/* Runs the loop of the API's rules on a square of ones. Returns the most bytes that it took beyond that. */
static int64_t run_loop(step_function *next, wv_array **state) {
  wv_assign(state, wv_contiguous(s, wv_ones(s, WV_DIMS(SIDE, SIDE), WV_INT32)));
  assert_ok(wv_eval(state, 1));
  int64_t most = 0;
  for (int64_t step = 1; step < 6; step++) {
    const int64_t before = wv_stat(NULL, WV_STAT_BYTES_ACTIVE);
    assert_ok(wv_reset_peak(NULL));
    wv_scope *in = wv_scope_open(NULL);
    wv_assign(state, next(in, *state, step));
    assert_ok(wv_scope_close(in));
    assert_ok(wv_eval(state, 1));
    /* The first step's input still belongs to s. */
    const int64_t taken = wv_stat(NULL, WV_STAT_BYTES_PEAK) - before;
    if (step > 1 && taken > most) most = taken;
  }
  return most;
}

static wv_array *line(wv_scope *in, wv_array *a, int axis, int64_t index) {
  return wv_slice(in, a, axis, index, index + 1, 1);
}

static wv_array *constant_row(wv_scope *in, wv_array *state, int64_t step) {
  return wv_slice_update(in, state, wv_full(in, WV_DIMS(SIDE), (double)(1 << step), WV_INT32),
                         WV_DIMS(step, 0));
}

static wv_array *row_from_the_host(wv_scope *in, wv_array *state, int64_t step) {
  wv_scope *host = wv_scope_open("cpu");
  wv_array *row =
      wv_hold(in, wv_left_shift(host, wv_ones(host, WV_DIMS(SIDE), WV_INT32), wv_int(host, step)));
  assert_ok(wv_scope_close(host));
  return wv_slice_update(in, state, row, WV_DIMS(step, 0));
}

static wv_array *row_from_the_last(wv_scope *in, wv_array *state, int64_t step) {
  return wv_slice_update(in, state, wv_multiply(in, line(in, state, 0, step - 1), wv_int(in, 2)),
                         WV_DIMS(step, 0));
}

static wv_array *row_from_itself(wv_scope *in, wv_array *state, int64_t step) {
  return wv_slice_update(in, state, wv_left_shift(in, line(in, state, 0, step), wv_int(in, step)),
                         WV_DIMS(step, 0));
}

static wv_array *column_from_the_last(wv_scope *in, wv_array *state, int64_t step) {
  return wv_slice_update(in, state, wv_multiply(in, line(in, state, 1, step - 1), wv_int(in, 2)),
                         WV_DIMS(0, step));
}

static void a_loop_does_not_copy_its_state(void **unused) {
  step_function *const steps[] = {constant_row, row_from_the_host, row_from_the_last, row_from_itself,
                                  column_from_the_last};
  for (size_t i = 0; i < COUNT_OF(steps); i++) {
    wv_array *state = NULL;
    assert_in_range(run_loop(steps[i], &state), 0, STATE_BYTES / 16);
    const int along = steps[i] == column_from_the_last;
    assert_values(wv_slice(s, line(s, state, !along, SIDE - 1), along, 0, 7, 1), 1, 2, 4, 8, 16, 32, 1);
    wv_assign(&state, NULL);
  }
}

/* Each moves the whole square by one place and adds 1, so that it reads what it overwrites. */
static wv_array *shift_down(wv_scope *in, wv_array *state, int64_t step) {
  return wv_slice_update(in, state, wv_add(in, wv_slice(in, state, 0, 0, -1, 1), wv_int(in, 1)),
                         WV_DIMS(1, 0));
}

static wv_array *shift_right(wv_scope *in, wv_array *state, int64_t step) {
  return wv_slice_update(in, state, wv_add(in, wv_slice(in, state, 1, 0, -1, 1), wv_int(in, 1)),
                         WV_DIMS(0, 1));
}

static void an_update_reads_the_old_values(void **unused) {
  for (int along = 0; along < 2; along++) {
    wv_array *state = NULL;
    (void)run_loop(along ? shift_right : shift_down, &state);
    wv_array *edge = line(s, state, !along, SIDE - 1);
    assert_values(wv_slice(s, edge, along, 0, 7, 1), 1, 2, 3, 4, 5, 6, 6);
    assert_values(wv_max(s, state, WV_ALL_AXES, false), 6);
    wv_assign(&state, NULL);
  }
}

static void a_held_array_keeps_its_values(void **unused) {
  wv_scope *in = wv_scope_open(NULL);
  wv_array *a = wv_retain(wv_from_host(in, (int32_t[]){1, 2, 3}, WV_DIMS(3), WV_INT32));
  wv_array *b = wv_retain(wv_slice_update(in, a, wv_int(in, 9), WV_DIMS(0)));
  assert_ok(wv_scope_close(in));
  assert_values(b, 9, 2, 3);
  assert_values(a, 1, 2, 3);
  wv_release(a);
  wv_release(b);
}

static void blocks_are_computed_into_their_places(void **unused) {
  wv_array *x = counting(WV_DIMS(SIDE, SIDE));
  wv_array *joined = wv_concatenate(s, WV_ARRAYS(wv_negative(s, x), wv_square(s, x), x), 1);
  const int64_t kernels = wv_stat(NULL, WV_STAT_KERNELS_RUN), bytes = wv_stat(NULL, WV_STAT_BYTES_ACTIVE);
  assert_ok(wv_reset_peak(NULL));
  assert_ok(wv_eval(&joined, 1));
  assert_int_equal(wv_stat(NULL, WV_STAT_KERNELS_RUN) - kernels, 1);
  assert_int_equal(wv_stat(NULL, WV_STAT_BYTES_PEAK) - bytes, 3 * STATE_BYTES);
}

static void lengths_do_not_wrap(void **unused) {
  wv_array *a = wv_ones(s, WV_DIMS(1 << 30), WV_INT8), *huge = wv_ones(s, WV_DIMS(INT64_C(1) << 62), WV_INT8);
  assert_shape(wv_concatenate(s, WV_ARRAYS(a, a, a), 0), WV_DIMS(3221225472));
  assert_error(wv_concatenate(s, WV_ARRAYS(huge, huge, huge, huge), 0), WV_ERR_SHAPE,
               "concatenate: *too large*");
  assert_error(wv_stack(s, WV_ARRAYS(huge, huge), 0), WV_ERR_SHAPE, "stack: *too large*");
  assert_error(wv_repeat(s, huge, 4, 0), WV_ERR_SHAPE, "repeat: *too large*");
  assert_error(wv_tile(s, a, WV_DIMS(INT64_C(1) << 40, 1)), WV_ERR_SHAPE, "tile: *too large*");
  assert_error(wv_pad(s, a, WV_DIMS(INT64_MAX), WV_DIMS(0), wv_int(s, 0)), WV_ERR_SHAPE, "pad: *too large*");
  wv_array *m = counting(WV_DIMS(2, 2));
  assert_shape(wv_diagonal(s, m, INT64_MIN, 0, 1), WV_DIMS(0));
  assert_values(wv_tril(s, m, INT64_MAX), 0, 1, 2, 3);
  assert_values(wv_roll(s, counting(WV_DIMS(3)), INT64_MIN, -1), 2, 0, 1);
}

static void weak_scalars_and_negative_places(void **unused) {
  wv_array *bytes = VECTOR(uint8_t, WV_UINT8, 1, 2, 3);
  wv_array *stacked = wv_stack(s, WV_ARRAYS(wv_int(s, 7), wv_max(s, bytes, WV_ALL_AXES, false)), -1);
  assert_dtype(stacked, WV_UINT8);
  assert_values(stacked, 7, 3);
  assert_values(wv_slice_update(s, bytes, wv_int(s, 255), WV_DIMS(-2)), 1, 255, 3);
  assert_values(wv_slice_update(s, bytes, wv_zeros(s, WV_DIMS(0), WV_INT8), WV_DIMS(3)), 1, 2, 3);
  assert_values(wv_pad(s, counting(WV_DIMS(1, 1)), WV_DIMS(1), WV_DIMS(0), wv_float(s, 5)), 5, 5, 5, 0);
  assert_error(wv_pad(s, bytes, WV_DIMS(1), WV_DIMS(1), wv_int(s, -1)), WV_ERR_DTYPE,
               "pad: -1 is out of range for uint8");
}

static void bad_assembly_is_named(void **unused) {
  wv_array *a = counting(WV_DIMS(2, 3)), *b = counting(WV_DIMS(3, 2)), *v = counting(WV_DIMS(2));
  assert_error(wv_concatenate(s, &a, 0, 0), WV_ERR_ARGUMENT, "concatenate: there are no arrays");
  assert_error(wv_stack(s, NULL, 2, 0), WV_ERR_ARGUMENT, "stack: the list of 2 arrays is NULL");
  assert_error(wv_concatenate(s, WV_ARRAYS(a, b), 0), WV_ERR_SHAPE,
               "concatenate: shapes (2,3) and (3,2) differ in more than axis 0");
  assert_error(wv_stack(s, WV_ARRAYS(a, v), 0), WV_ERR_SHAPE, "stack: shapes (2,3) and (2,) differ");
  assert_error(wv_slice_update(s, a, v, WV_DIMS(1, 2)), WV_ERR_INDEX,
               "slice_update: shape (2,) from (1,2) on does not fit in shape (2,3)");
  assert_error(wv_slice_update(s, a, v, WV_DIMS(-3, 0)), WV_ERR_INDEX, "slice_update: *does not fit*");
  assert_error(wv_slice_update(s, a, v, WV_DIMS(0)), WV_ERR_ARGUMENT,
               "slice_update: the start has 1 entries, but shape (2,3) has 2 axes");
  assert_error(wv_slice_update(s, v, a, WV_DIMS(0)), WV_ERR_SHAPE,
               "slice_update: shape (2,3) has more axes than (2,)");
  assert_error(wv_pad(s, a, WV_DIMS(1, -1), WV_DIMS(0), v), WV_ERR_ARGUMENT, "pad: width -1 is negative");
  assert_error(wv_pad(s, a, WV_DIMS(1), WV_DIMS(0, 0, 0), v), WV_ERR_ARGUMENT,
               "pad: 3 widths do not go with shape (2,3)");
  assert_error(wv_tile(s, a, WV_DIMS(-1)), WV_ERR_ARGUMENT, "tile: count -1 is negative");
  assert_error(wv_triu(s, v, 0), WV_ERR_SHAPE, "triu: shape (2,) has fewer than 2 axes");
  assert_error(wv_diagonal(s, a, 0, 1, -1), WV_ERR_ARGUMENT, "diagonal: both axes are 1");
}

static void bad_draws_are_named(void **unused) {
  wv_array *key = wv_random_key(s, 1), *keys[2];
  const wv_dims one = WV_DIMS(1);
  assert_error(wv_random_normal(s, wv_int(s, 1), one, WV_FLOAT32), WV_ERR_DTYPE,
               "random_normal: a key is uint64, not int32");
  assert_fails(wv_random_split(s, wv_reshape(s, key, one), 2, keys), WV_ERR_SHAPE,
               "random_split: a key has no axes, not shape (1,)");
  assert_error(keys[1], WV_ERR_SHAPE, "random_split: *");
  assert_fails(wv_random_split(s, key, 2, NULL), WV_ERR_ARGUMENT,
               "random_split: the list for the keys is NULL");
  assert_error(wv_random_bits(s, key, one, WV_INT32), WV_ERR_DTYPE, "random_bits: not defined for int32");
  assert_error(wv_random_uniform(s, key, 0, 1e5, one, WV_FLOAT16), WV_ERR_ARGUMENT,
               "random_uniform: cannot draw float16 from 0 up to 100000");
  assert_error(wv_random_uniform(s, key, 1, 0, one, WV_FLOAT32), WV_ERR_ARGUMENT,
               "random_uniform: cannot draw*");
  assert_error(wv_random_randint(s, key, 0, 257, one, WV_UINT8), WV_ERR_ARGUMENT,
               "random_randint: cannot draw uint8 from 0 up to 257");
  assert_error(wv_random_randint(s, key, 3, 3, one, WV_INT8), WV_ERR_ARGUMENT,
               "random_randint: cannot draw*");
  assert_error(wv_random_bernoulli(s, key, counting(WV_DIMS(2)), one), WV_ERR_SHAPE,
               "random_bernoulli: shape (2,) does not broadcast to (1,)");
  assert_error(wv_random_categorical(s, key, counting(WV_DIMS(2, 0)), 1), WV_ERR_SHAPE,
               "random_categorical: axis 1 of shape (2,0) is empty");
  assert_error(wv_random_permutation(s, key, -1), WV_ERR_SHAPE, "random_permutation: *");
  assert_error(wv_random_normal(s, key, (wv_dims){.n = 17}, WV_FLOAT32), WV_ERR_SHAPE, "random_normal: *");
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(a_loop_does_not_copy_its_state),
                                     DEVICE_TEST(an_update_reads_the_old_values),
                                     DEVICE_TEST(a_held_array_keeps_its_values),
                                     DEVICE_TEST(blocks_are_computed_into_their_places),
                                     DEVICE_TEST(lengths_do_not_wrap),
                                     DEVICE_TEST(weak_scalars_and_negative_places),
                                     DEVICE_TEST(bad_assembly_is_named),
                                     DEVICE_TEST(bad_draws_are_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
