/* Updates that read other slices of their own array, with any steps, against plain C. The argument is the
 * number of programs. A GPU compiles a kernel for each, so it takes a sample. */
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "tests/support/reference.h"

enum { ROWS = 12, COLUMNS = 300 };

/* first, first + step, and so on. */
typedef struct {
  int first, step, count;
} range;

static int32_t before[ROWS][COLUMNS], expected[ROWS][COLUMNS], got[ROWS][COLUMNS];
static uint64_t seed;
static int programs;

static int below(int limit) {
  seed = seed * 6364136223846793005U + 1442695040888963407U;
  return (int)((seed >> 33) % (uint64_t)limit);
}

static range random_range(int size, int count) {
  const int step = count > 1 && below(2) ? 1 + below((size - 1) / (count - 1)) % 3 : 1;
  const int span = step * (count - 1), first = below(size - span);
  return below(4) ? (range){first, step, count} : (range){first + span, -step, count};
}

static int at(range r, int i) { return r.first + i % r.count * r.step; }
static long stop(range r) { return r.step > 0 ? at(r, r.count - 1) + 1 : at(r, r.count - 1) - 1 - COLUMNS; }

#define KEY(rows, columns)                                                                                   \
  "%d:%ld:%d, %d:%ld:%d", (rows).first, stop(rows) + ((rows).step < 0) * (COLUMNS - ROWS), (rows).step,      \
      (columns).first, stop(columns), (columns).step

/* u[rows, columns] += u[other_rows, other_columns], which is broadcast, or summed along each row. Returns
 * whether that took one kernel. */
static bool run_program(void) {
  const bool folds = below(2);
  const range rows = random_range(ROWS, 1 + below(ROWS / 2)),
              columns = random_range(COLUMNS, folds ? 1 : 1 + below(COLUMNS / 2)),
              other_rows = below(2) ? rows : random_range(ROWS, below(2) ? rows.count : 1),
              other_columns = random_range(COLUMNS, folds      ? 2 + below(COLUMNS - 1)
                                                    : below(2) ? columns.count
                                                               : 1);
  memcpy(expected, before, sizeof before);
  for (int i = 0; i < rows.count; i++)
    for (int j = 0; j < (folds ? other_columns : columns).count; j++)
      expected[at(rows, i)][at(columns, j)] += before[at(other_rows, i)][at(other_columns, j)];

  wv_scope *in = wv_scope_open(NULL);
  wv_array *u = wv_from_host(in, before, WV_DIMS(ROWS, COLUMNS), WV_INT32);
  wv_array *term = wv_index(in, u, KEY(other_rows, other_columns));
  if (folds) term = wv_astype(in, wv_sum(in, term, WV_DIMS(1), true), WV_INT32);
  u = wv_retain(
      wv_index_update(in, u, wv_add(in, wv_index(in, u, KEY(rows, columns)), term), KEY(rows, columns)));
  assert_ok(wv_scope_close(in));
  const int64_t kernels = wv_stat(NULL, WV_STAT_KERNELS_RUN);
  assert_ok(wv_read(u, got, (size_t)ROWS * COLUMNS, WV_INT32));
  wv_release(u);
  assert_memory_equal(got, expected, sizeof got);
  return wv_stat(NULL, WV_STAT_KERNELS_RUN) == kernels + 1;
}

static void an_update_sees_the_old_values(void **state) {
  for (int i = 0; i < ROWS * COLUMNS; i++) before[i / COLUMNS][i % COLUMNS] = below(1 << 20);
  int in_place = 0;
  for (int i = 0; i < programs; i++) in_place += run_program();
  assert_in_range(in_place, programs / 2, programs - 1);
}

int main(int argc, char **argv) {
  if (argc != 2 || reference_register() != WV_OK) return EXIT_FAILURE;
  if (!wv_device_available(NULL)) return SKIPPED;
  programs = (int)strtol(argv[1], NULL, 10);
  const struct CMUnitTest tests[] = {DEVICE_TEST(an_update_sees_the_old_values)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
