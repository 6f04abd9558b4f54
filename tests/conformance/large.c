/* Arrays of more than 2^31 and 2^32 elements. They are made on the device, and every element is checked. */
#include "tests/conformance/twin.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { PERIOD = 251, CHUNK = 1 << 26 };

/* Just past each limit, with rows of whole vectors and without. */
static const struct {
  const char *name;
  int64_t rows, columns;
} sizes[] = {{"2^31", 8193, 262144}, {"2^32", 65537, 65539}};

/* The host promises memory that it lacks, so it is asked first. */
bool computed_with(wv_array *array, int64_t other_bytes, const char *what) {
  const int64_t free_bytes =
      sysconf(_SC_PHYS_PAGES) / 4 * 3 * sysconf(_SC_PAGESIZE) - wv_stat("cpu", WV_STAT_BYTES_ACTIVE);
  const bool fits =
      settings.gpu || wv_size(array) * dtypes[wv_dtype_of(array)].size + other_bytes < free_bytes;
  const wv_status status = fits ? wv_eval(WV_ARRAYS(array)) : WV_ERR_MEMORY;
  if (status != WV_ERR_MEMORY) return succeeded(status, what);
  skip_case("the device has too little memory");
  return false;
}

static bool computed(wv_array *array, const char *what) { return computed_with(array, 0, what); }

static uint8_t *ramp(int64_t count, int slope) {
  uint8_t *values = scratch(count, 1);
  for (int64_t i = 0; i < count; i++) values[i] = (uint8_t)(i % PERIOD * slope % PERIOD / 2);
  return values;
}

/* The uint8 matrix down[row] + across[column]. A prime period shows an index that has wrapped. */
typedef struct {
  int64_t rows, columns;
  uint8_t *down, *across;
  wv_array *array;
} matrix;

static matrix lazy_matrix(int size) {
  matrix m = {sizes[size].rows, sizes[size].columns, ramp(sizes[size].rows, 2), ramp(sizes[size].columns, 7),
              NULL};
  m.array = wv_add(scope, wv_from_host(scope, m.down, WV_DIMS(m.rows, 1), WV_UINT8),
                   wv_from_host(scope, m.across, WV_DIMS(m.columns), WV_UINT8));
  return m;
}

/* Whether the array is factor * m + offset. It is read a slice at a time. */
static void check_matrix(const char *what, wv_array *array, const matrix *m, int factor, int offset) {
  if (!computed(array, what)) return;
  const int64_t step = CHUNK / m->columns;
  uint8_t *got = scratch(CHUNK, 1), *wanted = scratch(m->columns, 1);
  for (int64_t first = 0; first < m->rows; first += step) {
    wv_array *part = wv_slice(scope, array, 0, first, first + step, 1);
    if (!succeeded(wv_read(part, got, (size_t)wv_size(part), WV_UINT8), what)) return;
    for (int64_t r = 0; r < wv_dim(part, 0); r++) {
      const uint8_t *row = got + r * m->columns, *across = m->across;
      const int down = m->down[first + r];
      for (int64_t c = 0, end = m->columns; c < end; c++)
        wanted[c] = (uint8_t)(factor * (down + across[c]) + offset);
      if (memcmp(row, wanted, (size_t)m->columns) == 0) continue;
      int64_t c = 0;
      while (row[c] == wanted[c]) c++;
      report("%s at (%" PRId64 ",%" PRId64 "): got %d, wanted %d", what, first + r, c, row[c], wanted[c]);
      return;
    }
  }
}

static void fill(case_key key) {
  const matrix m = lazy_matrix(key.index);
  check_matrix("full", wv_full_like(scope, m.array, 7), &m, 0, 7);
}

static void broadcast(case_key key) {
  const matrix m = lazy_matrix(key.index);
  check_matrix("column + row", m.array, &m, 1, 0);
}

static void map(case_key key) {
  const matrix m = lazy_matrix(key.index);
  if (computed(m.array, "input")) check_matrix("x + x", wv_add(scope, m.array, m.array), &m, 2, 0);
}

static void reverse(case_key key) {
  const matrix m = lazy_matrix(key.index);
  wv_array *backwards = wv_contiguous(scope, wv_flip(scope, m.array, WV_ALL_AXES));
  if (!computed(backwards, "input")) return;
  check_matrix("flip", wv_contiguous(scope, wv_flip(scope, backwards, WV_ALL_AXES)), &m, 1, 0);
}

static void transpose(case_key key) {
  const matrix m = lazy_matrix(key.index), turned = {m.columns, m.rows, m.across, m.down, NULL};
  if (!computed(m.array, "input")) return;
  check_matrix("transpose", wv_contiguous(scope, wv_transpose(scope, m.array, WV_ALL_AXES)), &turned, 1, 0);
}

static int64_t total(const uint8_t *values, int64_t count) {
  int64_t sum = 0;
  for (int64_t i = 0; i < count; i++) sum += values[i];
  return sum;
}

static void check_sums(wv_array *sums, const uint8_t *kept, int64_t count, const uint8_t *summed,
                       int64_t length) {
  twin *t = twin_new(WV_UINT64, WV_DIMS(count), "sum");
  const int64_t shared = total(summed, length);
  for (int64_t i = 0; i < count; i++) t->at[i].value = (real)(kept[i] * length + shared);
  t->array = sums;
  verify(t);
}

static void sum(case_key key) {
  const matrix m = lazy_matrix(key.index);
  if (!computed(m.array, "input")) return;
  check_sums(wv_sum(scope, m.array, WV_DIMS(1), false), m.down, m.rows, m.across, m.columns);
  check_sums(wv_sum(scope, m.array, WV_DIMS(0), false), m.across, m.columns, m.down, m.rows);
  const int64_t all = total(m.down, m.rows) * m.columns + total(m.across, m.columns) * m.rows;
  verify(twin_claim("sum of all", wv_sum(scope, m.array, WV_ALL_AXES, false),
                    LISTED(WV_UINT64, WV_NO_DIMS, (real)all)));
}

/* The peak comes twice, past the limit. Finding it takes indices of 64 bits in a map too. */
static void argmax(case_key key) {
  const int64_t count = sizes[key.index].rows * sizes[key.index].columns, peak = count - 1000;
  wv_array *index = wv_arange(scope, 0, (double)count, 1, WV_INT64);
  wv_array *marked = wv_logical_or(scope, wv_equal(scope, index, wv_int(scope, peak)),
                                   wv_equal(scope, index, wv_int(scope, count - 1)));
  wv_array *x = wv_astype(scope, marked, WV_UINT8);
  if (!computed(x, "input")) return;
  verify(twin_claim("argmax", wv_argmax(scope, x, 0, false), LISTED(WV_INT64, WV_NO_DIMS, (real)peak)));
  verify(twin_claim("sum", wv_sum(scope, x, WV_ALL_AXES, false), LISTED(WV_UINT64, WV_NO_DIMS, 2)));
}

/* Takes the rows in reverse, and then puts them back among the very ones that it took. */
static void take_and_scatter(case_key key) {
  const matrix m = lazy_matrix(key.index);
  matrix reversed = m;
  reversed.down = scratch(m.rows, 1);
  for (int64_t r = 0; r < m.rows; r++) reversed.down[r] = m.down[m.rows - 1 - r];
  wv_array *order = wv_arange(scope, -1, (double)(-1 - m.rows), -1, WV_INT64);
  wv_array *taken = wv_take(scope, m.array, order, 0);
  check_matrix("take", taken, &reversed, 1, 0);
  wv_array *ones = wv_ones(scope, wv_shape(taken), WV_UINT8);
  const wv_scatter_mode mode = key.index ? WV_SCATTER_SHARED : WV_SCATTER_EXCLUSIVE;
  check_matrix("scatter_add", wv_scatter_add(scope, ones, order, taken, 0, mode), &m, 1, 1);
}

/* Places past the limit, one of which has the low bits of another. */
static void far_indices(case_key key) {
  const int64_t count = sizes[key.index].rows * sizes[key.index].columns,
                far = (INT64_C(1) << (31 + key.index)) + 5;
  wv_array *indices = LISTED(WV_INT64, WV_DIMS(5), far, 5, -1, far, count - 1)->array;
  wv_array *updates = LISTED(WV_UINT8, WV_DIMS(5), 1, 2, 4, 8, 16)->array;
  wv_array *x = wv_scatter_add(scope, wv_zeros(scope, WV_DIMS(count), WV_UINT8), indices, updates, 0,
                               WV_SCATTER_SHARED);
  x = wv_scatter_add(scope, x, indices, updates, 0, WV_SCATTER_ATOMIC);
  if (!computed(x, "scatter_add")) return;
  verify(twin_claim("take", wv_take(scope, x, indices, 0), LISTED(WV_UINT8, WV_DIMS(5), 18, 4, 40, 18, 40)));
  verify(twin_claim("sum", wv_sum(scope, x, WV_ALL_AXES, false), LISTED(WV_UINT64, WV_NO_DIMS, 62)));
}

static void histogram(case_key key) {
  const matrix m = lazy_matrix(key.index);
  if (!computed(m.array, "input")) return;
  int64_t across[PERIOD] = {0};
  twin *counts = twin_new(WV_INT64, WV_DIMS(2 * PERIOD), "counts");
  for (int64_t c = 0; c < m.columns; c++) across[m.across[c]]++;
  for (int64_t r = 0; r < m.rows; r++)
    for (int value = 0; value < PERIOD; value++) counts->at[m.down[r] + value].value += (real)across[value];
  wv_array *zeros = wv_zeros(scope, counts->shape, WV_INT64);
  verify(twin_claim("histogram",
                    wv_scatter_add(scope, zeros, m.array, wv_int(scope, 1), 0, WV_SCATTER_SHARED), counts));
}

/* 2^31 elements exactly, whose byte offsets pass 2^32. */
static void float_ones(case_key key) {
  (void)key;
  const matrix m = {8192, 262144, scratch(8192, 1), scratch(262144, 1), NULL};
  wv_array *ones = wv_contiguous(scope, wv_ones(scope, WV_DIMS(m.rows, m.columns), WV_FLOAT32));
  if (!computed(ones, "ones")) return;
  check_matrix("ones + ones == 2", wv_equal(scope, wv_add(scope, ones, ones), wv_int(scope, 2)), &m, 0, 1);
}

void add_large_cases(void) {
  static const struct {
    const char *name;
    void (*run)(case_key);
  } kinds[] = {{"fill", fill},
               {"broadcast", broadcast},
               {"map", map},
               {"reverse", reverse},
               {"transpose", transpose},
               {"sum", sum},
               {"argmax", argmax},
               {"take_and_scatter", take_and_scatter},
               {"far_indices", far_indices},
               {"histogram", histogram}};
  for (int size = 0; size < COUNT_OF(sizes); size++)
    for (int i = 0; i < COUNT_OF(kinds); i++)
      add_case(FULL_ONLY, kinds[i].run, (case_key){.index = size}, "large/%s/%s", sizes[size].name,
               kinds[i].name);
  add_case(FULL_ONLY, float_ones, (case_key){0}, "large/2^31/float_ones");
}
