/* Every reduction for each dtype, and every shape of reduction for each element size. */
#include "tests/conformance/twin.h"

static bool needs_elements(fold_id fold) {
  return fold == FOLD_MAX || fold == FOLD_MIN || fold == FOLD_ARGMAX || fold == FOLD_ARGMIN;
}

static void check_all_folds(twin *a, wv_dims axes, bool keepdims) {
  const bool empty = rows_along(a->shape, axes).length == 0;
  for (fold_id fold = 0; fold < FOLD_COUNT; fold++) {
    if ((fold == FOLD_LOGSUMEXP && is_complex(a->dtype)) || (empty && needs_elements(fold)) ||
        ((fold == FOLD_ARGMAX || fold == FOLD_ARGMIN) && axes.n != 1))
      continue;
    expect(twin_fold_ddof(fold, a, axes, keepdims, fold == FOLD_STD));
  }
  if (axes.n == 1 && !is_complex(a->dtype) && !settings.thrifty) {
    expect(twin_softmax(false, a, (int)axes.at[0]));
    expect(twin_softmax(true, a, (int)axes.at[0]));
  }
  settle();
}

/* Never zero, and near 1 if inexact, so that a product stays in range. */
static number sample_factor(wv_dtype dtype) {
  if (!is_inexact(dtype)) return dtype == WV_BOOL ? 1 : wrapped(dtype, integer_of(sample_any(dtype)) | 1);
  return rounded(dtype, (one_in(2) ? 1 : -1) + sample_moderate(dtype) / 12);
}

/* Rows of factors; of zeros, with one exception or none; of one special value; and with special values put
 * in. */
static number element_of_row(wv_dtype dtype, int64_t row, bool marked) {
  const int specials = special_count(dtype);
  const real edges[] = {dtypes[dtype].lowest, dtypes[dtype].highest, -0.0, NAN, INFINITY, -INFINITY};
  switch (row % 8) {
  case 0: return sample_factor(dtype);
  case 1: return marked ? 0 : sample_factor(dtype);
  case 2: return marked && one_in(2) ? sample_factor(dtype) : 0;
  case 3: return edges[row / 8 % (is_inexact(dtype) ? 6 : 2)];
  case 4: return marked ? special_value(dtype, (int)random_between(0, specials - 1)) : sample_factor(dtype);
  case 5:
    return is_inexact(dtype) && (marked || one_in(30)) ? edges[random_between(2, 5)] : sample_whole(dtype);
  case 6: return sample_any(dtype);
  default: return sample_moderate(dtype);
  }
}

static void every_fold(case_key key) {
  const wv_dims axes = WV_DIMS(key.index), shape = key.index ? WV_DIMS(96, 37) : WV_DIMS(37, 96);
  twin *a = twin_new(key.dtype, shape, "input");
  const row_set rows = rows_along(shape, axes);
  for (int64_t r = 0; r < rows.count; r++) {
    const int64_t mark = random_between(0, rows.length - 1);
    for (int64_t e = 0; e < rows.length; e++)
      a->at[rows.starts[r] + rows.steps[e]].value = element_of_row(key.dtype, r, e == mark);
  }
  check_all_folds(twin_upload(a, DENSE), axes, key.dtype % 2);
}

static void degenerate(case_key key) {
  twin *none = twin_input(key.dtype, WV_DIMS(0, 4), sample_whole, DENSE);
  check_all_folds(none, WV_DIMS(0), false);
  check_all_folds(none, WV_DIMS(1), true);
  check_all_folds(none, WV_ALL_AXES, false);
  twin *column = twin_input(key.dtype, WV_DIMS(9, 1), sample_moderate, DENSE);
  check_all_folds(column, WV_DIMS(1), false);
  check_all_folds(column, WV_NO_DIMS, false);
  check_all_folds(twin_input(key.dtype, WV_NO_DIMS, sample_moderate, DENSE), WV_ALL_AXES, true);
}

static void every_axis_set(case_key key) {
  twin *a = twin_input(key.dtype, WV_DIMS(3, 4, 2, 5), sample_factor, key.index);
  for (int set = 1; set < 16; set++) {
    wv_dims axes = {0};
    for (int d = 3; d >= 0; d--)
      if (set >> d & 1) axes.at[axes.n++] = set % 3 ? d : d - 4;
    check_all_folds(a, axes, set % 2);
  }
}

/* A GPU has its own kernels for short rows and few columns from 65536 elements up, and shares a row between
 * blocks from about 16384. */
typedef struct {
  const char *name;
  wv_dims shape, axes;
  layout how;
  int broadcast; /* 1 + the axis along which the input repeats */
} family;

static const family families[] = {
    {"whole_65", {1, {65}}, {1, {0}}, DENSE, 0},
    {"whole_4097", {1, {4097}}, {1, {0}}, OFFSET, 0},
    {"whole_140001", {1, {140001}}, {1, {0}}, DENSE, 0},
    {"whole_padded", {2, {259, 257}}, {-1, {0}}, PADDED, 0},
    {"long_rows_16384", {2, {5, 16384}}, {1, {1}}, DENSE, 0},
    {"long_rows_30001", {2, {3, 30001}}, {1, {1}}, DENSE, 0},
    {"short_rows_2", {2, {32771, 2}}, {1, {1}}, DENSE, 0},
    {"short_rows_3", {2, {21851, 3}}, {1, {1}}, DENSE, 0},
    {"short_rows_7", {2, {9371, 7}}, {1, {1}}, DENSE, 0},
    {"short_rows_12", {2, {5471, 12}}, {1, {1}}, DENSE, 0},
    {"short_rows_33", {2, {1987, 33}}, {1, {1}}, DENSE, 0},
    {"rows_64", {2, {1031, 64}}, {1, {1}}, DENSE, 0},
    {"rows_301", {2, {223, 301}}, {1, {1}}, DENSE, 0},
    {"rows_4099", {2, {17, 4099}}, {1, {1}}, DENSE, 0},
    {"rows_reversed", {2, {67, 130}}, {1, {1}}, REVERSED, 0},
    {"rows_stepped", {2, {67, 129}}, {1, {-1}}, STEPPED, 0},
    {"columns_2", {2, {32771, 2}}, {1, {0}}, DENSE, 0},
    {"columns_3", {2, {21851, 3}}, {1, {0}}, DENSE, 0},
    {"columns_7", {2, {9371, 7}}, {1, {0}}, DENSE, 0},
    {"columns_12", {2, {5471, 12}}, {1, {0}}, DENSE, 0},
    {"columns_33", {2, {1987, 33}}, {1, {0}}, DENSE, 0},
    {"columns_100", {2, {659, 100}}, {1, {0}}, DENSE, 0},
    {"columns_257", {2, {257, 257}}, {1, {0}}, DENSE, 0},
    {"columns_22000", {2, {3, 22000}}, {1, {0}}, DENSE, 0},
    {"columns_reversed", {2, {130, 64}}, {1, {0}}, REVERSED, 0},
    {"middle_axis", {3, {7, 301, 32}}, {1, {1}}, DENSE, 0},
    {"outer_axes", {3, {41, 5, 331}}, {2, {0, 2}}, DENSE, 0},
    {"scattered_axes", {5, {5, 13, 3, 17, 6}}, {2, {1, 3}}, DENSE, 0},
    {"broadcast_along_row", {2, {37, 300}}, {1, {1}}, DENSE, 2},
    {"broadcast_across_rows", {2, {37, 300}}, {1, {1}}, DENSE, 1},
    {"broadcast_whole", {2, {67, 300}}, {-1, {0}}, DENSE, 1},
};

/* The ends of a row, and either side of where a vector, a wave, a block or a share of the row ends. */
static int64_t place_in_class(int64_t turn, int64_t length) {
  const int64_t places[] = {length - 1, 0, length / 2, length - 2, 64, 1, 31, 255, 1024, 16383, 63, 32, 4096};
  const int64_t which = turn % (COUNT_OF(places) + 4);
  return which < COUNT_OF(places) ? (places[which] + length) % length : random_between(0, length - 1);
}

static void plant(twin *a, const row_set *rows, int64_t row, int64_t turn, number value) {
  const int64_t first = place_in_class(turn, rows->length);
  a->at[rows->starts[row] + rows->steps[first]].value = value;
  if (turn % 3) a->at[rows->starts[row] + rows->steps[random_between(first, rows->length - 1)]].value = value;
}

/* Small whole numbers, so that a sum shows any element that is lost or counted twice. Each row gets extremes,
 * alone or tied, and every third of an inexact dtype gets NaNs. */
static twin *planted_input(wv_dtype dtype, wv_dims shape, wv_dims axes, int64_t round) {
  const bool is_signed = dtypes[dtype].lowest < 0;
  twin *a = twin_sampled(dtype, shape, sample_whole);
  for (int64_t i = 0; i < a->size && !is_signed; i++) a->at[i].value += 1;
  const row_set rows = rows_along(shape, axes);
  for (int64_t r = 0; r < rows.count; r++) {
    const int64_t turn = round * rows.count + r;
    plant(a, &rows, r, turn + 1, is_signed ? -9 : 0);
    plant(a, &rows, r, turn, 9);
    if (is_inexact(dtype) && turn % 3 == 1) plant(a, &rows, r, turn / 3, NAN);
  }
  return a;
}

static void check_family(const family *f, wv_dtype dtype, int round) {
  wv_dims stored = f->shape;
  if (f->broadcast) stored.at[f->broadcast - 1] = 1;
  twin *a = twin_upload(planted_input(dtype, stored, f->axes, round), f->how);
  if (f->broadcast) a = twin_broadcast(a, f->shape);
  /* A fold on its own may take another path than several together. */
  expect(twin_fold(FOLD_SUM, a, f->axes, false));
  if (dtype == WV_FLOAT32 || !settings.thrifty) settle();
  expect(twin_fold(FOLD_MAX, a, f->axes, false));
  expect(twin_fold(FOLD_MIN, a, f->axes, false));
  if (f->axes.n == 1) expect(twin_fold(dtype % 2 ? FOLD_ARGMAX : FOLD_ARGMIN, a, f->axes, false));
  if (f->axes.n != 1 || dtypes[dtype].size == 1) expect(twin_fold(FOLD_ALL, a, f->axes, false));
  start_afresh();
}

/* With few rows, several rounds reach the classes of places. */
static void one_family(case_key key) {
  const family *f = &families[key.index];
  const int64_t rows = rows_along(f->shape, f->axes).count;
  const int64_t affordable = (settings.small            ? 20000
                              : key.dtype == WV_FLOAT32 ? 1000000
                                                        : 150000) /
                             volume(f->shape);
  for (int round = 0; round == 0 || (round * rows < 48 && round <= affordable); round++)
    check_family(f, key.dtype, round);
}

/* Equal terms make the errors of a careless order add up. */
static void long_sums(case_key key) {
  const int64_t length = settings.small ? 40000 : 300000;
  const wv_dims shapes[] = {WV_DIMS(length), WV_DIMS(length, 3), WV_DIMS(length / 20, 40)};
  twin *a = twin_new(key.dtype, shapes[key.index], "input");
  const number tenth = rounded(key.dtype, number_of(0.1L, 0.7L));
  for (int64_t i = 0; i < a->size; i++) a->at[i].value = tenth;
  expect(twin_fold(FOLD_SUM, twin_upload(a, DENSE), WV_DIMS(0), false));
  expect(twin_fold(FOLD_MEAN, a, WV_DIMS(0), false));
}

static number sample_sign(wv_dtype dtype) {
  if (!is_inexact(dtype)) return sample_factor(dtype);
  const real size = one_in(4000) ? 2 : one_in(4000) ? 0.5 : 1;
  return (one_in(2) ? size : -size) * (is_complex(dtype) && one_in(2) ? I : 1);
}

static void long_products(case_key key) {
  const wv_dims shape = key.index ? WV_DIMS(2, 35001) : WV_DIMS(14001, 5);
  expect(twin_fold(FOLD_PROD, twin_input(key.dtype, shape, sample_sign, DENSE), WV_DIMS(key.index), false));
}

static void sixteen_axes(case_key key) {
  wv_dims shape = {.n = WV_MAX_DIMS}, alternate = {0};
  for (int d = 0; d < WV_MAX_DIMS; d++) shape.at[d] = 2;
  for (int d = 0; d < WV_MAX_DIMS; d += 2) alternate.at[alternate.n++] = d;
  twin *a = twin_input(key.dtype, shape, sample_any, DENSE);
  verify(twin_fold(FOLD_SUM, a, alternate, true));
  verify(
      twin_fold(FOLD_SUM, twin_map(OP_BITWISE_XOR, a, twin_transpose(a, WV_ALL_AXES)), WV_ALL_AXES, false));
}

/* The items of each set and their length: a GPU's thread takes several items, and threads or blocks share a
 * pair. */
static const int64_t pairs[][3] = {{70, 30, 37}, {3, 90, 256}, {5, 2, 9001}};

static void all_pairs(case_key key) {
  const int64_t *sizes = pairs[key.index];
  twin *gaps =
      twin_map(OP_SUBTRACT, twin_input(key.dtype, WV_DIMS(sizes[0], 1, sizes[2]), sample_whole, DENSE),
               twin_input(key.dtype, WV_DIMS(sizes[1], sizes[2]), sample_whole, DENSE));
  verify(twin_fold(key.index == 1 ? FOLD_ARGMAX : FOLD_SUM, gaps, WV_DIMS(2), false));
}

static void add_dtype_cases(wv_dtype dtype) {
  const char *name = dtypes[dtype].name;
  add_case(small_if(dtype % 2), every_fold, (case_key){dtype, -1, 0}, "reduce/%s/rows", name);
  add_case(small_if(dtype % 2 == 0), every_fold, (case_key){dtype, 0, 0}, "reduce/%s/columns", name);
  if (!settings.thrifty || dtype == WV_INT8 || dtype == WV_FLOAT16)
    add_case(small_if(dtype == WV_FLOAT16), degenerate, (case_key){.dtype = dtype}, "reduce/%s/degenerate",
             name);
  const int how = (int)dtype % (PADDED + 1);
  if (!settings.thrifty)
    add_case(ALSO_SMALL, every_axis_set, (case_key){dtype, how, 0}, "reduce/%s/axes_%s", name,
             layout_names[how]);
  for (int i = 0; i < 3 && is_inexact(dtype); i++)
    if (dtype == WV_FLOAT32 || i == (int)dtype % 3)
      add_case(small_if(dtype == WV_FLOAT32 && i < 2), long_sums, (case_key){dtype, i, 0},
               "reduce/%s/long_sum_%d", name, i);
  if (dtype % 2)
    add_case(small_if(dtype == WV_INT32), long_products, (case_key){dtype, (int)dtype / 2 % 2, 0},
             "reduce/%s/long_product", name);
}

void add_reduction_cases(void) {
  for (wv_dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) add_dtype_cases(dtype);
  for (int i = 0; i < COUNT_OF(pairs); i++)
    add_case(FULL_ONLY, all_pairs, (case_key){i ? WV_INT32 : WV_FLOAT32, i, 0}, "reduce/all_pairs/%d", i);
  add_case(FULL_ONLY, sixteen_axes, (case_key){.dtype = WV_INT16}, "reduce/int16/sixteen_axes");
  for (int i = 0; i < COUNT_OF(families); i++)
    for (int size = 0; size < SIZE_CLASSES; size++) {
      const wv_dtype dtype = dtype_of_size_class(size, i);
      add_case(small_if(size == i % SIZE_CLASSES), one_family, (case_key){dtype, i, 0}, "family/%s/%s",
               families[i].name, dtypes[dtype].name);
    }
}
