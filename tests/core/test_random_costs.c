/* Random loops of statements such as `a[box] = b[box] * c[row] + max(a[box])`, with scopes closed and arrays
 * read at random. Plain C runs each statement too, which gives the values, and what an eager library that
 * updates in place would move and hold. Weave must stay within a small factor of both. */
#include <string.h>

#include "checks.h"
#include "tests/support/meter.h"

enum { TABLES = 3, SIDE = 96, SIZE = sizeof(uint32_t), TABLE_BYTES = SIDE * SIDE * SIZE, PROGRAMS = 400 };

typedef struct {
  int table, first[2], shape[2];
} box;

static uint32_t tables[TABLES][SIDE][SIDE];
static wv_array *slots[TABLES];
static uint64_t seed;
static int64_t eager_bytes, largest_box;

static int below(int limit) {
  seed = seed * 6364136223846793005U + 1442695040888963407U;
  return (int)((seed >> 33) % (uint64_t)limit);
}

static box random_box(int rows, int columns) {
  const box b = {below(TABLES), {below(SIDE - rows + 1), below(SIDE - columns + 1)}, {rows, columns}};
  const int64_t bytes = (int64_t)rows * columns * SIZE;
  eager_bytes += 2 * bytes;
  if (bytes > largest_box) largest_box = bytes;
  return b;
}

static int random_side(bool may_be_long) { return !below(3) ? 1 : 1 + below(may_be_long ? SIDE : 6); }

static wv_array *view_of(wv_scope *in, box b) {
  return wv_index(in, slots[b.table], "%d:%d, %d:%d", b.first[0], b.first[0] + b.shape[0], b.first[1],
                  b.first[1] + b.shape[1]);
}

static uint32_t *at(box b, int i, int j) {
  return &tables[b.table][b.first[0] + i % b.shape[0]][b.first[1] + j % b.shape[1]];
}

static uint32_t max_of(box b) {
  uint32_t most = 0;
  for (int i = 0; i < b.shape[0] * b.shape[1]; i++)
    if (*at(b, i / b.shape[1], i) > most) most = *at(b, i / b.shape[1], i);
  return most;
}

/* A value that is made now, and used by a later statement, as a temporary row is in a swap. */
static struct {
  wv_array *array;
  uint32_t value;
} saved;

static void run_statement(wv_scope *in, bool is_large) {
  static uint32_t values[SIDE][SIDE];
  const bool is_tall = below(2);
  const int rows = random_side(is_large || is_tall), columns = random_side(is_large || !is_tall);
  const box to = random_box(rows, columns), a = random_box(rows, columns),
            b = random_box(below(2) ? rows : 1, below(2) ? columns : 1);
  wv_array *value = wv_add(in, wv_multiply(in, view_of(in, a), view_of(in, b)), wv_int(in, 1));
  uint32_t term = 1;
  if (saved.array && below(2)) value = wv_add(in, value, saved.array), term += saved.value;
  if (!below(3)) {
    const box folded = random_box(random_side(is_large), random_side(true));
    saved.array = wv_max(in, view_of(in, folded), WV_ALL_AXES, false);
    saved.value = max_of(folded);
  }
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) values[i][j] = *at(a, i, j) * *at(b, i, j) + term;
  for (int i = 0; i < rows; i++) memcpy(at(to, i, 0), values[i], (size_t)columns * SIZE);
  wv_assign(&slots[to.table], wv_slice_update(in, slots[to.table], value, WV_DIMS(to.first[0], to.first[1])));
}

static void read_box(wv_scope *in) {
  const box b = random_box(1, random_side(true));
  assert_values(wv_max(in, view_of(in, b), WV_ALL_AXES, false), max_of(b));
}

static void read_some(wv_scope *in) {
  const int first = below(TABLES), count = below(TABLES + 1);
  wv_array *arrays[TABLES] = {NULL};
  for (int i = 0; i < count; i++) arrays[i] = slots[(first + i) % TABLES];
  assert_ok(wv_eval(arrays, (size_t)count));
  if (!count) read_box(in);
}

/* Without a scope for the whole loop, it opens its own. */
static void run_step(wv_scope *whole_loop, int most_statements, bool is_large, bool reads) {
  wv_scope *in = whole_loop ? whole_loop : wv_scope_open("cpu");
  saved.array = NULL;
  for (int left = 1 + below(most_statements); left > 0; left--) run_statement(in, is_large && below(2));
  if (whole_loop) {
    if (reads) read_box(in);
    return;
  }
  const bool reads_before_closing = below(2);
  if (!reads_before_closing) {
    assert_ok(wv_scope_close(in));
    in = wv_scope_open("cpu");
  }
  if (reads) read_some(in);
  assert_ok(wv_scope_close(in));
}

static void start_tables(uint64_t number) {
  seed = number * 0x9e3779b97f4a7c15U;
  wv_scope *in = wv_scope_open("cpu");
  for (int t = 0; t < TABLES; t++) {
    for (int i = 0; i < SIDE * SIDE; i++) tables[t][i / SIDE][i % SIDE] = (uint32_t)below(1 << 30);
    wv_assign(&slots[t], wv_from_host(in, tables[t], WV_DIMS(SIDE, SIDE), WV_UINT32));
  }
  assert_ok(wv_scope_close(in));
}

static void run_program(uint64_t number, bool in_one_scope) {
  static uint32_t got[SIDE][SIDE];
  start_tables(number);
  const int most_statements = 1 + below(2) * below(8), read_every = 1 + below(2) * below(20);
  const bool is_large = !below(4);
  eager_bytes = largest_box = 0;
  wv_scope *in = in_one_scope ? wv_scope_open("cpu") : NULL;
  meter_start();
  for (int step = 0; step < 40; step++) run_step(in, most_statements, is_large, !below(read_every));
  assert_ok(wv_eval(slots, TABLES));
  const meter_reading cost = meter_stop();
  if (in) assert_ok(wv_scope_close(in));
  for (int t = 0; t < TABLES; t++) {
    assert_ok(wv_read(slots[t], got, (size_t)SIDE * SIDE, WV_UINT32));
    wv_assign(&slots[t], NULL);
    assert_memory_equal(got, tables[t], sizeof got);
  }
  /* Many updates in the scope of a read may cost a second copy of each table, and their own temporaries. */
  int64_t most_held = 16 * largest_box + (most_statements > 1 ? (TABLES + 1) * TABLE_BYTES : 0);
  /* One scope has a handle on the first version of each table, so that is copied. */
  const int64_t copies = in_one_scope ? TABLES * TABLE_BYTES : 0;
  most_held += 2 * copies;
  if (cost.bytes_moved > 4 * eager_bytes + 2 * copies || cost.peak > most_held)
    fail_msg("program %d moves %.1f times the bytes, and holds %.1f times its largest box", (int)number,
             (double)cost.bytes_moved / (double)eager_bytes, (double)cost.peak / (double)largest_box);
}

static void random_loops_cost_what_eager_ones_do(void **state) {
  for (uint64_t number = 1; number <= PROGRAMS; number++)
    run_program(number, false), run_program(number, true);
}

/* Reads the versions that the scope still has, in any order, while the loop goes on. */
static void old_versions_keep_their_values(void **state) {
  enum { STEPS = 40 };
  for (uint64_t number = 1; number <= PROGRAMS / 4; number++) {
    wv_array *versions[STEPS];
    double sums[STEPS] = {0};
    start_tables(number);
    wv_scope *in = wv_scope_open("cpu");
    for (int step = 0; step < STEPS; step++) {
      run_step(in, 3, !below(8), below(4));
      const int t = below(TABLES), old = below(step + 1);
      versions[step] = wv_hold(in, slots[t]);
      for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) sums[step] += tables[t][i][j];
      if (!below(8)) assert_ok(wv_eval(&versions[old], 1));
      if (!below(3)) assert_values(wv_sum(in, versions[old], WV_ALL_AXES, false), sums[old]);
    }
    assert_ok(wv_scope_close(in));
    for (int t = 0; t < TABLES; t++) wv_assign(&slots[t], NULL);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {SCOPED_TEST(random_loops_cost_what_eager_ones_do),
                                     SCOPED_TEST(old_versions_keep_their_values)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
