/* take and take_along_axis. */
#include <string.h>

#include "tests/conformance/indexed.h"
#include "tests/conformance/twin_routines.h"

twin *random_indices(wv_dtype dtype, wv_dims shape, int64_t size, layout how) {
  twin *t = twin_new(dtype, shape, "indices");
  const int64_t low = (int64_t)fmaxl(dtypes[dtype].lowest, (real)-size);
  const int64_t high = (int64_t)fminl(dtypes[dtype].highest, (real)(size - 1));
  for (int64_t i = 0; i < t->size; i++) t->at[i].value = (real)random_between(low, high);
  return twin_upload(t, how);
}

static int64_t place_in_axis(const twin *indices, int64_t i, int64_t size) {
  return ((int64_t)creall(indices->at[i].value) + size) % size;
}

selection selected_slices(wv_dims table, const twin *indices, int axis) {
  selection out = {.shape = WV_NO_DIMS};
  int64_t inner = 1;
  axis = (axis + table.n) % table.n;
  for (int d = 0; d < table.n; d++) {
    if (d != axis) out.shape.at[out.shape.n++] = table.at[d];
    for (int k = 0; d == axis && k < indices->shape.n; k++)
      out.shape.at[out.shape.n++] = indices->shape.at[k];
    if (d > axis) inner *= table.at[d];
  }
  const int64_t count = volume(out.shape), size = table.at[axis];
  out.places = scratch(count, sizeof *out.places);
  for (int64_t i = 0; i < count; i++) {
    const int64_t outer = i / inner / indices->size, which = i / inner % indices->size;
    out.places[i] = (outer * size + place_in_axis(indices, which, size)) * inner + i % inner;
  }
  return out;
}

selection selected_along(wv_dims table, const twin *indices, int axis) {
  selection out = {.shape = indices->shape};
  wv_dims strides = dense_strides(table);
  axis = (axis + table.n) % table.n;
  const int64_t axis_stride = strides.at[axis];
  for (int d = 0; d < table.n; d++) {
    if (d == axis || table.at[d] == 1)
      strides.at[d] = 0;
    else
      out.shape.at[d] = table.at[d];
  }
  out.places = strided_places(out.shape, 0, strides);
  const int64_t *which = broadcast_places(indices, out.shape), count = volume(out.shape);
  for (int64_t i = 0; i < count; i++)
    out.places[i] += axis_stride * place_in_axis(indices, which[i], table.at[axis]);
  return out;
}

twin *twin_take(bool along, twin *a, twin *indices, int axis) {
  const selection chosen = (along ? selected_along : selected_slices)(a->shape, indices, axis);
  twin *t = twin_new(a->dtype, chosen.shape, "%s %d", along ? "take_along_axis" : "take", axis);
  for (int64_t i = 0; i < t->size; i++) t->at[i] = a->at[chosen.places[i]];
  t->array = (along ? wv_take_along_axis : wv_take)(scope, a->array, indices->array, axis);
  t->inputs[0] = a;
  t->inputs[1] = indices;
  return t;
}

static void check_take(bool along, twin *a, twin *indices, int axis) {
  verify(twin_take(along, a, indices, axis));
}

static const struct {
  const char *name;
  bool along;
  wv_dims table, indices;
  int axis;
} forms[] = {
    {"vector", false, {1, {300}}, {1, {4099}}, 0},
    {"rows", false, {2, {50, 96}}, {2, {7, 31}}, 0},
    {"odd_rows", false, {2, {200, 7}}, {1, {333}}, -2},
    {"long_odd_rows", false, {2, {40, 301}}, {1, {257}}, 0},
    {"columns", false, {2, {9, 130}}, {2, {3, 100}}, -1},
    {"middle", false, {3, {3, 11, 6}}, {1, {17}}, 1},
    {"one_index", false, {3, {5, 4, 6}}, {0, {0}}, 1},
    {"one_long_row", false, {2, {2, 140001}}, {0, {0}}, 0},
    {"many", false, {2, {1000, 3}}, {1, {30011}}, 0},
    {"axis_of_one", false, {2, {1, 8}}, {1, {5}}, 0},
    {"along_last", true, {2, {33, 70}}, {2, {33, 41}}, -1},
    {"along_first", true, {2, {12, 65}}, {2, {30, 65}}, 0},
    {"along_one_each", true, {2, {300, 10}}, {2, {300, 1}}, 1},
    {"along_broadcast", true, {4, {1, 5, 9, 4}}, {4, {3, 1, 6, 4}}, 2},
    {"along_rank_16",
     true,
     {16, {2, 1, 2, 1, 2, 1, 2, 5, 2, 1, 2, 1, 2, 1, 2, 1}},
     {16, {1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 1}},
     7},
};

static void form(case_key key) {
  const int axis = forms[key.index].axis;
  const wv_dims table = forms[key.index].table;
  check_take(forms[key.index].along, twin_input(key.dtype, table, sample_any, key.variant),
             random_indices(index_dtype(key.index + key.variant), forms[key.index].indices,
                            table.at[(axis + table.n) % table.n], key.variant * 5 % (PADDED + 1)),
             axis);
}

/* A take as a step of each kind of kernel. */
enum { NEGATED, TURNED, FOLDED, FOLDED_FIRST, FOLDED_LAST, CENTRED, BY_ROW, READERS };
static const char *const reader_names[READERS] = {"negated",     "turned",  "folded", "folded_first",
                                                  "folded_last", "centred", "by_row"};

static twin *read_by(int reader, twin *a) {
  wv_dims dims = a->shape;
  switch (reader) {
  case TURNED:
    for (int d = 0; d < dims.n; d++) dims.at[d] = dims.n - 1 - d;
    return twin_map(OP_NEGATIVE, twin_transpose(a, dims), NULL);
  case FOLDED: return twin_fold(FOLD_SUM, a, WV_ALL_AXES, false);
  case FOLDED_FIRST: return twin_fold(FOLD_SUM, a, WV_DIMS(0), false);
  case FOLDED_LAST: return twin_fold(FOLD_ARGMAX, a, WV_DIMS(a->shape.n - 1), false);
  case CENTRED: return twin_map(OP_SUBTRACT, a, twin_fold(FOLD_MAX, a, WV_DIMS(a->shape.n - 1), true));
  case BY_ROW: {
    twin *row = twin_input(a->dtype, WV_DIMS(5), sample_whole, DENSE);
    return twin_fold(FOLD_MAX, twin_map(OP_MINIMUM, twin_reshape(a, WV_DIMS(a->size, 1)), row), WV_DIMS(1),
                     false);
  }
  default: return twin_map(OP_NEGATIVE, a, NULL);
  }
}

/* With sound indices, and then with one that is out of range. */
static void fused(case_key key) {
  const int axis = forms[key.index].axis, reader = key.variant % READERS, how = key.variant / READERS;
  const bool along = forms[key.index].along;
  const wv_dims shape = forms[key.index].table;
  const int64_t size = shape.at[(axis + shape.n) % shape.n];
  const layout of_indices = (layout)(how * 5 % (PADDED + 1));
  twin *table = twin_input(key.dtype, shape, sample_whole, (layout)how);
  twin *indices =
      random_indices(index_dtype(key.index + key.variant), forms[key.index].indices, size, of_indices);
  twin *taken = twin_take(along, table, indices, axis);
  verify(read_by(reader, taken));
  if ((real)size > dtypes[indices->dtype].highest) return;

  indices->at[random_between(0, indices->size - 1)].value = (real)size;
  twin_upload(indices, of_indices);
  taken->array = (along ? wv_take_along_axis : wv_take)(scope, table->array, indices->array, axis);
  const wv_status status = wv_eval(WV_ARRAYS(read_by(reader, taken)->array));
  const char *message = text_of("%s: index %d is out of range for size %d",
                                along ? "take_along_axis" : "take", (int)size, (int)size);
  if (status != WV_ERR_INDEX || strcmp(wv_last_error(), message) != 0)
    report("status %d, not \"%s\"", status, message);
  (void)wv_scope_close(scope);
  scope = wv_scope_open(settings.device);
}

static void add_fused_cases(void) {
  static const wv_dtype types[] = {WV_FLOAT32, WV_BFLOAT16, WV_INT8, WV_INT64, WV_INT32};
  for (int i = 0; i < COUNT_OF(forms); i++)
    for (int variant = 0; variant < READERS * (PADDED + 1); variant++) {
      const int reader = variant % READERS, how = variant / READERS;
      if (reader == BY_ROW && forms[i].table.n == WV_MAX_DIMS) continue;
      if (settings.thrifty && ((i + reader) % 2 || how != (i + reader) / 2 % 2 * (1 + i % PADDED))) continue;
      const wv_dtype dtype = types[(i + variant) % COUNT_OF(types)];
      add_case(small_if(i == 1 && how == DENSE), fused, (case_key){dtype, i, variant},
               "take/fused/%s/%s/%s/%s", forms[i].name, reader_names[reader], layout_names[how],
               dtypes[dtype].name);
    }
}

/* Inputs that are broadcast, or not computed yet. */
static void lazy_inputs(case_key key) {
  twin *row = twin_input(key.dtype, WV_DIMS(12), sample_whole, DENSE);
  twin *indices = random_indices(WV_INT64, WV_DIMS(9), 5, DENSE);
  check_take(false, twin_broadcast(row, WV_DIMS(5, 12)), indices, 0);
  check_take(false, twin_map(OP_SQUARE, row, NULL), twin_map(OP_ADD, indices, indices), 0);
  check_take(false, row, twin_broadcast(indices, WV_DIMS(3, 9)), 0);
  check_take(false, row, twin_weak(KIND_INTEGER, -2), 0);
}

static void empty(case_key key) {
  twin *none = random_indices(WV_INT32, WV_DIMS(2, 0), 1, DENSE);
  twin *some = random_indices(WV_INT32, WV_DIMS(1, 2), 3, DENSE);
  for (int along = 0; along < 2; along++) {
    check_take(along, twin_input(key.dtype, WV_DIMS(2, 3), sample_any, DENSE), none, 1);
    check_take(along, twin_input(key.dtype, WV_DIMS(2, 0), sample_any, DENSE), none, 1);
    check_take(along, twin_input(key.dtype, WV_DIMS(0, 3), sample_any, DENSE), some, 1);
  }
}

static void byte_indices(case_key key) {
  wv_array *a = LISTED(key.dtype, WV_DIMS(3), 10, 20, 30)->array;
  wv_array *indices = LISTED(WV_UINT8, WV_DIMS(2), 2, 0)->array;
  verify(twin_claim("take", wv_take(scope, a, indices, 0), LISTED(key.dtype, WV_DIMS(2), 30, 10)));
}

void add_take_cases(void) {
  for (int i = 0; i < COUNT_OF(forms); i++)
    for (int how = DENSE; how <= PADDED; how++) {
      if (settings.thrifty && how != DENSE && how != 1 + i % PADDED) continue;
      const wv_dtype dtype = dtype_of_size_class((i + how) % SIZE_CLASSES, i);
      add_case(small_if(how == DENSE && i % 3 != 0), form, (case_key){dtype, i, how}, "take/%s/%s/%s",
               forms[i].name, layout_names[how], dtypes[dtype].name);
    }
  add_fused_cases();
  add_case(FULL_ONLY, lazy_inputs, (case_key){.dtype = WV_INT32}, "take/lazy_inputs");
  add_case(ALSO_SMALL, empty, (case_key){.dtype = WV_FLOAT32}, "take/empty");
  add_case(ALSO_SMALL, byte_indices, (case_key){.dtype = WV_INT32}, "take/byte_indices");
}
