/* Products too large for a sum of each element: those that go to a vendor's library or to many threads, and
 * those past the limits of grids and of 32-bit indices. Each operand repeats along its rows and its columns
 * with a prime period, so the result does too, and one period of it has every sum. */
#include "tests/conformance/twin.h"

#include <inttypes.h>

enum { ROWS = 13, DEPTH = 11, COLUMNS = 17, BATCHES = 3, CHUNK = 1 << 21, MOST_CHUNKS = 40 };

/* From -1 to 1, with an imaginary part if the dtype has one. */
static number sample_unit(wv_dtype dtype) {
  return number_of(random_between(dtypes[dtype].lowest < 0 ? -1 : 0, 1),
                   is_complex(dtype) ? random_between(-1, 1) : 0);
}

static wv_array *repeated(wv_array *a, int axis, int64_t size) {
  wv_array *places = wv_arange(scope, 0, (double)size, 1, WV_INT64);
  return wv_take(scope, a, wv_remainder(scope, places, wv_int(scope, wv_dim(a, axis))), axis);
}

/* Stored with its axes in the given order, which is its own inverse. */
static wv_array *spread(twin *period, wv_dims shape, wv_dims order) {
  wv_array *a = wv_transpose(scope, period->array, order);
  for (int axis = 0; axis < 3; axis++) a = repeated(a, axis, shape.at[order.at[axis]]);
  return wv_transpose(scope, a, order);
}

typedef struct {
  int64_t batches, m, k, n;
} extents;

/* A result of many chunks is sampled, up to its last one. */
static void compare(wv_array *c, extents e, const twin *a, const twin *b) {
  const wv_dtype dtype = wv_dtype_of(c);
  double complex *wanted = scratch(BATCHES * ROWS * COLUMNS, sizeof *wanted);
  for (int i = 0; i < BATCHES * ROWS * COLUMNS; i++) {
    number sum = 0;
    for (int k = 0; k < DEPTH; k++) {
      const int64_t times = (e.k + DEPTH - 1 - k) / DEPTH;
      sum += times * a->at[i / COLUMNS * DEPTH + k].value *
             b->at[(i / COLUMNS / ROWS * DEPTH + k) * COLUMNS + i % COLUMNS].value;
    }
    wanted[i] = (double complex)(is_inexact(dtype) ? rounded(dtype, sum) : wrapped(dtype, integer_of(sum)));
  }
  double complex *got = scratch(wv_size(c) < CHUNK ? wv_size(c) : CHUNK, sizeof *got);
  const int64_t last = (wv_size(c) - 1) / CHUNK, step = last / MOST_CHUNKS + 1;
  for (int64_t chunk = 0; chunk < last + step; chunk += step) {
    const int64_t first = (chunk < last ? chunk : last) * CHUNK;
    int64_t batch = first / e.n / e.m, row = first / e.n % e.m, column = first % e.n;
    wv_array *part = wv_slice(scope, wv_flatten(scope, c, 0, -1), 0, first, first + CHUNK, 1);
    if (!succeeded(wv_read(part, got, (size_t)wv_size(part), WV_COMPLEX128), "matmul")) return;
    for (int64_t i = 0, count = wv_size(part); i < count; i++) {
      const double complex right = wanted[(batch % BATCHES * ROWS + row % ROWS) * COLUMNS + column % COLUMNS];
      if (got[i] != right) {
        report("matmul at (%" PRId64 ",%" PRId64 ",%" PRId64 "): got %g, wanted %g", batch, row, column,
               creal(got[i]), creal(right));
        return;
      }
      if (++column == e.n && (column = 0, ++row == e.m)) row = 0, batch++;
    }
  }
}

static void check_product(wv_dtype dtype, extents e, wv_dims a_order, wv_dims b_order) {
  twin *a = twin_input(dtype, WV_DIMS(BATCHES, ROWS, DEPTH), sample_unit, DENSE);
  twin *b = twin_input(dtype, WV_DIMS(BATCHES, DEPTH, COLUMNS), sample_unit, DENSE);
  wv_array *c = wv_matmul(scope, spread(a, WV_DIMS(e.batches, e.m, e.k), a_order),
                          spread(b, WV_DIMS(e.batches, e.k, e.n), b_order));
  const wv_status status = wv_eval(WV_ARRAYS(c));
  if (status == WV_ERR_MEMORY)
    skip_case("the device has too little memory");
  else if (succeeded(status, "matmul"))
    compare(c, e, a, b);
}

static const struct {
  const char *name;
  extents e;
} sizes[] = {{"medium", {1, 200, 330, 136}},
             {"batch", {4, 131, 250, 133}},
             {"deep", {1, 33, 9001, 40}},
             {"many_blocks", {1, 900, 801, 811}},
             {"row", {2, 1, 1500, 2100}},
             {"rows", {1, 3, 5000, 700}},
             /* Only on request. */
             {"grid", {1, 4, 4, 65537 * INT64_C(128)}},
             {"grid_of_tiles", {1, 8, 8, 65537 * INT64_C(128)}},
             {"tall", {1, 65537 * INT64_C(16), 8, 8}},
             {"many_matrices", {70001, 8, 8, 8}},
             {"2^31/result", {1, 46341, 5, 46349}},
             {"2^32/result", {1, 65537, 5, 65539}},
             {"2^32/row", {1, 1, 65537, 65552}},
             {"2^32/column", {1, 65537, 65552, 1}},
             {"2^32/tiles", {1, 65537, 65552, 8}},
             {"2^32/batch", {65537, 1, 256, 257}}};

enum { FOR_THE_LIBRARY = 3, ORDINARY = 6, FLOATING = 10 };

static void periodic(case_key key) {
  const wv_dims orders[] = {WV_DIMS(0, 1, 2), WV_DIMS(0, 2, 1), WV_DIMS(1, 0, 2)};
  check_product(key.dtype, sizes[key.index].e, orders[key.variant / 3], orders[key.variant % 3]);
}

static void add_periodic(int size, wv_dtype dtype, int orders) {
  add_case(FULL_ONLY, periodic, (case_key){dtype, size, orders}, "%smatmul/%s/%s/%c%c",
           size < ORDINARY ? "" : "large/", sizes[size].name, dtypes[dtype].name, "nti"[orders / 3],
           "nti"[orders % 3]);
}

void add_large_product_cases(void) {
  for (int size = 0; size < (settings.thrifty ? FOR_THE_LIBRARY - 1 : ORDINARY); size++)
    for (int dtype = WV_UINT64; dtype < DTYPE_COUNT; dtype++)
      if (!settings.thrifty || dtype == WV_FLOAT32)
        if (size != FOR_THE_LIBRARY || dtype == WV_FLOAT32 || dtype == WV_BFLOAT16)
          add_periodic(size, dtype, (size * 4 + dtype * 2) % 9);
  for (int size = ORDINARY; size < COUNT_OF(sizes); size++)
    add_periodic(size, size < FLOATING ? WV_FLOAT32 : WV_INT8, 0);
  add_periodic(FLOATING, WV_BFLOAT16, 0);
}
