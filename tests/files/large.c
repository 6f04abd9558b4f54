/* Files over 4 GB, with an entry that starts beyond 2^32. It takes 5 GB of disk and 9 GB of memory. */
#include "files.h"

#define WORDS ((INT64_C(1) << 29) + 1000003)

/* Rises by one every 1024 elements, which deflates quickly. */
static wv_array *steps(wv_scope *in) {
  return wv_floor_divide(in, wv_arange(in, 0, (double)WORDS, 1, WV_INT64), wv_int(in, 1024));
}

static void round_trip(const file_format *f) {
  wv_dict *d = holding(steps(s));
  wv_dict_set(d, "after", counting(WV_DIMS(3)));
  assert_ok(f->save(d, f->path));
  const wv_dict *back = f->load(s, f->path, NULL);
  wv_array *a = wv_dict_get(s, back, "a");
  assert_shape(a, WV_DIMS(WORDS));
  assert_values(wv_array_equal(s, a, steps(s), false), true);
  assert_values(wv_slice(s, a, 0, -1, WV_NONE, 1), 525264);
  if (f != formats + NPY) assert_values(wv_dict_get(s, back, "after"), 0, 1, 2);
}

static void npy(void **state) { round_trip(formats + NPY); }
static void stored_npz(void **state) { round_trip(formats + NPZ); }
static void deflated_npz(void **state) { round_trip(formats + NPZ_DEFLATED); }
static void safetensors(void **state) { round_trip(formats + SAFETENSORS); }

int test_large(void) {
  const struct CMUnitTest tests[] = {
      FILE_TEST(npy),
      FILE_TEST(stored_npz),
      FILE_TEST(deflated_npz),
      FILE_TEST(safetensors),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
