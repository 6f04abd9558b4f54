/* wv_index and wv_index_update, on the default device.
 *
 * usage: test_keys RANDOM_KEYS */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/grad/differences.h"

static long random_keys;

static void keys_as_numpy_writes_them(void **state) {
  wv_array *a = counting(WV_DIMS(3, 2, 4));
  assert_shape(wv_index(s, a, "1:-1, ..., None, %d", 2), WV_DIMS(1, 2, 1));
  assert_values(wv_index(s, a, "1:-1, ..., None, %d", 2), 10, 14);
  assert_values(wv_index(s, a, " -1 , 0 , :: - 2 , "), 19, 17);
  assert_values(wv_index(s, a, "0,1,None:2:None"), 4, 5);
  assert_shape(wv_index(s, a, "np.newaxis, 0, newaxis"), WV_DIMS(1, 1, 2, 4));
  assert_shape(wv_index(s, a, "0, 0, ..., 0"), WV_NO_DIMS);
  assert_shape(wv_index(s, a, "%s", ""), WV_DIMS(3, 2, 4));
  assert_shape(wv_index(s, a, "2:1, 1"), WV_DIMS(0, 4));
  assert_shape(wv_index(s, wv_float(s, 2), "..., None"), WV_DIMS(1));
  assert_values(wv_index(s, a, "0, 0, -99999999999999999999999:99999999999999999999999:3"), 0, 3);
}

static void any_conversion_of_printf_will_do(void **state) {
  wv_array *a = counting(WV_DIMS(3, 40));
  assert_values(wv_index(s, a, "%" PRId64 ", %d:%ld", INT64_C(-1), 11, 13L), 91, 92);
  assert_values(wv_index(s, a, "%d, %zu:%lld:%hhu", 1, (size_t)10, 20LL, (unsigned char)5), 50, 55);
  assert_values(wv_index(s, a, "-%d, %+03d", -1, 7), 47);
  assert_values(wv_index(s, a, "%s, 1%d", "::2", 2), 12, 92);
  assert_values(wv_index(s, a, ":%" PRId64 ":-1, 0", WV_NONE), 80, 40, 0);
}

static void a_bad_key_is_pointed_at(void **state) {
  wv_array *a = counting(WV_DIMS(3, 4));
  assert_error(wv_index(s, a, "1, i"), WV_ERR_ARGUMENT,
               "index: expected an integer, a slice, None or ..., at column 4 of \"1, i\"");
  assert_error(wv_index(s, a, "[1, 2]"), WV_ERR_ARGUMENT,
               "index: a list of indices needs wv_take or wv_gather, at column 1 *");
  assert_error(wv_index(s, a, "0, %d", -5), WV_ERR_INDEX,
               "index: index -5 is out of range for axis 1 of shape (3,4), at column 4 of \"0, -5\"");
  assert_error(wv_index(s, a, "3"), WV_ERR_INDEX, "index: index 3 * column 1 *");
  assert_error(wv_index(s, a, "1:n"), WV_ERR_ARGUMENT, "index: expected a comma or the end, at column 3 *");
  assert_error(wv_index(s, a, "1 2"), WV_ERR_ARGUMENT, "* column 3 *");
  assert_error(wv_index(s, a, "1.5"), WV_ERR_ARGUMENT, "* column 2 *");
  assert_error(wv_index(s, a, ":::"), WV_ERR_ARGUMENT, "* column 3 *");
  assert_error(wv_index(s, a, "1,,"), WV_ERR_ARGUMENT, "* column 3 *");
  assert_error(wv_index(s, a, ":-"), WV_ERR_ARGUMENT, "* column 2 *");
  assert_error(wv_index(s, a, ":, ::0"), WV_ERR_ARGUMENT, "index: the step is 0, at column 4 *");
  assert_error(wv_index(s, a, "..., ..."), WV_ERR_ARGUMENT, "index: a second ellipsis, at column 6 *");
  assert_error(wv_index(s, a, "..., 0, 0, :"), WV_ERR_ARGUMENT,
               "index: too many indices for shape (3,4), at column 12 *");
  assert_error(wv_index(s, counting(WV_DIMS(0)), "0"), WV_ERR_INDEX, "* column 1 *");
  assert_error(wv_index(s, a, "%2000d", 1), WV_ERR_ARGUMENT, "index: the key has 2000 characters, *");
  char nones[40 * 5 + 1] = "";
  for (int i = 0; i < 40; i++) memcpy(nones + 5 * i, "None,", sizeof "None,");
  assert_error(wv_index(s, a, "%.75s", nones), WV_ERR_SHAPE,
               "index: the result would have more than 16 axes, *");
  assert_error(wv_index(s, a, "%s", nones), WV_ERR_ARGUMENT, "index: too many entries, *");
  wv_array *(*const unchecked)(wv_scope *, wv_array *, const char *, ...) = wv_index;
  assert_error(unchecked(s, a, NULL), WV_ERR_ARGUMENT, "index: the key is NULL");
  assert_error(wv_index(s, NULL, "0"), WV_ERR_ARGUMENT, "index: *NULL");
  assert_error(wv_index_update(s, a, NULL, "0"), WV_ERR_ARGUMENT, "index_update: *NULL");
  assert_error(wv_index_update(s, a, a, "x"), WV_ERR_ARGUMENT, "index_update: * column 1 *");
  assert_error(wv_index_update(s, a, a, "0"), WV_ERR_SHAPE,
               "index_update: shape (3,4) does not broadcast to (4,)");
  assert_error(wv_index_update(s, a, a, "0:0"), WV_ERR_SHAPE,
               "index_update: shape (3,4) does not broadcast to (0,4)");
  assert_error(wv_index_update(s, a, wv_int(s, INT64_MAX), "0"), WV_ERR_DTYPE, "index_update: *");
}

static void values_are_cast_and_broadcast(void **state) {
  wv_array *a = counting(WV_DIMS(2, 3));
  assert_values(wv_index_update(s, a, wv_float(s, 9.5), ":, ::2"), 9, 1, 9, 9, 4, 9);
  assert_values(wv_index_update(s, a, wv_index(s, a, "None, :1"), "1, ::-1"), 0, 1, 2, 2, 1, 0);
  assert_values(wv_index_update(s, a, wv_int(s, 7), "%d, %d", 1, -2), 0, 1, 2, 3, 7, 5);
  assert_values(a, 0, 1, 2, 3, 4, 5);
  assert_values(wv_index_update(s, wv_zeros(s, WV_DIMS(2), WV_FLOAT64), wv_float(s, 0.1), "0"), 0.1, 0);
}

static int below(int limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (int)((state >> 33) % (uint64_t)limit);
}

enum { RANK = 3, MOST = 5, SIZE = MOST * MOST * MOST };

/* Appends a random slice to a key, and lists the places that it passes, by walking as Python defines it. */
static int random_slice(char *key, int size, int *places) {
  const int step = below(2) ? 1 + below(3) : -1 - below(3), start = below(15) - 7, stop = below(15) - 7;
  const bool has_start = below(3), has_stop = below(3);
  sprintf(key + strlen(key), has_start ? "%d:" : ":", start);
  sprintf(key + strlen(key), has_stop ? "%d:" : ":", stop);
  sprintf(key + strlen(key), "%d,", step);
  int at = !has_start ? (step > 0 ? 0 : size - 1) : start < 0 ? start + size : start, count = 0;
  const int end = !has_stop ? (step > 0 ? size : -1) : stop < 0 ? stop + size : stop;
  at = step > 0 && at < 0 ? 0 : step < 0 && at >= size ? size - 1 : at;
  for (; at >= 0 && at < size && (step > 0 ? at < end : at > end); at += step) places[count++] = at;
  return count;
}

static void check_a_random_key(void) {
  const wv_dims shape = WV_DIMS(1 + below(MOST), 1 + below(MOST), 1 + below(MOST));
  const int skipped_from = below(RANK + 1), skipped_to = skipped_from + below(2);
  char key[200] = "";
  int places[RANK][MOST], counts[RANK];
  wv_dims picked = {0};
  for (int d = 0; d < RANK; d++) {
    const int size = (int)shape.at[d];
    if (below(5) == 0) sprintf(key + strlen(key), "None,"), picked.at[picked.n++] = 1;
    if (d == skipped_from) sprintf(key + strlen(key), "...,");
    if (d >= skipped_from && d < skipped_to) {
      for (counts[d] = 0; counts[d] < size; counts[d]++) places[d][counts[d]] = counts[d];
    } else if (below(3) == 0) {
      counts[d] = 1, places[d][0] = below(size);
      sprintf(key + strlen(key), "%d,", places[d][0] - below(2) * size);
      continue;
    } else {
      counts[d] = random_slice(key, size, places[d]);
    }
    picked.at[picked.n++] = counts[d];
  }
  wv_array *a = counting(shape), *read = wv_index(s, a, "%s", key);
  double elements[SIZE + 1], updated[SIZE];
  size_t count = 0;
  for (int i = 0; i < wv_size(a); i++) updated[i] = i;
  for (int i = 0; i < counts[0]; i++)
    for (int j = 0; j < counts[1]; j++)
      for (int k = 0; k < counts[2]; k++) {
        const int64_t at = (places[0][i] * shape.at[1] + places[1][j]) * shape.at[2] + places[2][k];
        updated[at] = -1 - (double)count, elements[count++] = (double)at;
      }
  assert_shape(read, picked);
  check_values(read, elements, count, key, 0);
  check_values(wv_index_update(s, a, wv_bitwise_invert(s, counting(picked)), "%s", key), updated,
               (size_t)wv_size(a), key, 0);
}

static void random_keys_pick_what_python_does(void **state) {
  for (long i = 0; i < random_keys; i++) check_a_random_key();
}

/* Each step reads elements that it also writes, of an array that nothing else holds. */
static void updates_in_a_loop_keep_their_plan(void **state) {
  enum { N = 64 };
  const char *device = wv_scope_device(s);
  wv_array *a = NULL;
  wv_scope *step = wv_scope_open(device);
  wv_assign(&a, wv_contiguous(step, wv_broadcast_to(step, counting(WV_DIMS(N)), WV_DIMS(N, N))));
  int64_t plans = 0;
  for (int i = 1; i < N; i++) {
    assert_ok(wv_scope_close(step));
    assert_ok(wv_eval(&a, 1));
    if (i == 4) plans = wv_stat(device, WV_STAT_PLANS_MADE);
    step = wv_scope_open(device);
    wv_assign(&a, wv_index_update(step, a,
                                  wv_add(step, wv_index(step, a, "%d", i - 1), wv_index(step, a, "%d", i)),
                                  "%d", i));
  }
  assert_ok(wv_scope_close(step));
  assert_in_range(wv_stat(device, WV_STAT_PLANS_MADE) - plans, 0, 2);
  assert_values(wv_index(s, a, "-1, :3"), 0, N, 2 * N);
  wv_assign(&a, wv_index_update(s, a, wv_index(s, a, "0"), "0, ::-1"));
  assert_values(wv_index(s, a, "0, ::21"), 63, 42, 21, 0);
  wv_assign(&a, NULL);
}

static wv_array *updated(wv_array *const *x, int variant) {
  static const char *const keys[] = {"1, None, ::-2", "::-1, 1::2", "..., 0, :2"};
  wv_array *part = wv_index(s, x[0], "%s", keys[variant]);
  return wv_index_update(s, x[0], wv_multiply(s, wv_sin(s, part), x[1]), "%s", keys[variant]);
}

static void gradients(void **state) {
  for (int variant = 0; variant < 3; variant++)
    CHECK(updated, variant, reals(WV_DIMS(3, 4)), reals(WV_DIMS(2)));
}

int main(int argc, char **argv) {
  if (argc != 2) return EXIT_FAILURE;
  random_keys = strtol(argv[1], NULL, 10);
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(keys_as_numpy_writes_them),
                                     DEVICE_TEST(any_conversion_of_printf_will_do),
                                     DEVICE_TEST(a_bad_key_is_pointed_at),
                                     DEVICE_TEST(values_are_cast_and_broadcast),
                                     DEVICE_TEST(random_keys_pick_what_python_does),
                                     DEVICE_TEST(updates_in_a_loop_keep_their_plan),
                                     SCOPED_TEST(gradients)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
