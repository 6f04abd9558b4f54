/* Arrays with more points than 32 bits can count, or than a grid has threads. The card runs only the first
 * and the last block of each grid, and its memory takes up room only where they write. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <weave/weave.h>

#include <cmocka.h>

/* Blocks take a power of two of points. So the first block has the middle of an array, and the last its end.
 * At 256 threads each, the last block's ranks start above 2^31. */
#define MAX_BLOCKS "12582912" /* 3 * 2^22 */
#define LENGTH ((int64_t)3 << 38)

enum { PROBE = 16, MODULUS = 251 };

static int64_t residue(int64_t i) { return i % MODULUS; }

static int64_t largest_residue(int64_t i) {
  const int64_t a = residue(i), b = residue(i + 1), c = residue(i + 2);
  return a > b ? a : b > c ? b : c;
}

static void check_probes(wv_scope *s, wv_array *a, int64_t (*expected)(int64_t)) {
  if (wv_eval(WV_ARRAYS(a)) != WV_OK) fail_msg("%s", wv_last_error());
  const int64_t starts[] = {0, LENGTH / 2, LENGTH - PROBE};
  for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
    uint8_t values[PROBE];
    assert_int_equal(wv_read(wv_slice(s, a, 0, starts[i], starts[i] + PROBE, 1), values, PROBE, WV_UINT8),
                     WV_OK);
    for (int64_t at = starts[i]; at < starts[i] + PROBE; at++)
      if (values[at - starts[i]] != expected(at))
        fail_msg("element %lld: got %d, wanted %d", (long long)at, values[at - starts[i]], (int)expected(at));
  }
  wv_scope_close(s);
}

static wv_array *range(wv_scope *s, int64_t count) { return wv_arange(s, 0, (double)count, 1, WV_INT64); }

static wv_array *residues(wv_scope *s, wv_array *a) {
  return wv_astype(s, wv_remainder(s, a, wv_int(s, MODULUS)), WV_UINT8);
}

static void a_map_reaches_its_last_element(void **state) {
  (void)state;
  wv_scope *s = wv_scope_open("rocm");
  check_probes(s, residues(s, range(s, LENGTH)), residue);
}

static void a_reduction_reaches_its_last_row(void **state) {
  (void)state;
  wv_scope *s = wv_scope_open("rocm");
  wv_array *rows = wv_add(s, wv_reshape(s, range(s, LENGTH), WV_DIMS(LENGTH, 1)), range(s, 3));
  check_probes(s, wv_max(s, residues(s, rows), WV_DIMS(1), false), largest_residue);
}

int main(void) {
  setenv("HIPSIM_MAX_BLOCKS", MAX_BLOCKS, 1);
  setenv("HIPSIM_END_BLOCKS", "1", 1);
  setenv("HIPSIM_MEMORY_MB", "4000000", 1);
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_map_reaches_its_last_element),
                                     cmocka_unit_test(a_reduction_reaches_its_last_row)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
