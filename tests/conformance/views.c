/* Permutations that move data, and the view ops against the four that define them. */
#include "tests/conformance/twin.h"

#include <string.h>

/* A GPU has its own kernels for thin matrices from 65536 elements up. */
static const wv_dims matrices[] = {{2, {2, 3}},     {2, {31, 2}},    {2, {64, 128}},  {2, {65, 67}},
                                   {2, {256, 260}}, {2, {257, 259}}, {2, {2, 32771}}, {2, {3, 21851}},
                                   {2, {12, 5471}}, {2, {32771, 2}}, {2, {21851, 3}}, {2, {9371, 7}}};
static const wv_dims solids[] = {
    {3, {32, 48, 44}}, {3, {33, 47, 45}}, {3, {3, 150, 151}}, {3, {150, 151, 3}}};
static const wv_dims hypersolids[] = {{4, {8, 34, 4, 64}}, {4, {7, 33, 5, 19}}, {4, {3, 101, 2, 111}}};

static void check_permutation(wv_dtype dtype, wv_dims shape, wv_dims order, bool with_sum) {
  twin *turned = twin_transpose(twin_input(dtype, shape, sample_moderate, DENSE), order);
  verify(twin_contiguous(turned));
  if (with_sum) verify(twin_map(OP_ADD, twin_input(dtype, turned->shape, sample_whole, DENSE), turned));
}

static void matrix(case_key key) {
  check_permutation(key.dtype, matrices[key.index], WV_DIMS(1, 0),
                    key.dtype == WV_FLOAT32 || !settings.thrifty);
}

/* The permutation at this place in lexicographic order. */
static wv_dims nth_order(int rank, int place) {
  wv_dims order = {.n = rank};
  for (int d = rank - 1; d >= 0; d--) {
    order.at[d] = place % (rank - d);
    place /= rank - d;
    for (int later = d + 1; later < rank; later++) order.at[later] += order.at[later] >= order.at[d];
  }
  return order;
}

static void solid(case_key key) {
  check_permutation(key.dtype, solids[key.index], nth_order(3, key.variant), key.index == 1);
}

static void hypersolid(case_key key) {
  check_permutation(key.dtype, hypersolids[key.index], nth_order(4, key.variant), false);
}

static void named_views(case_key key) {
  twin *a = twin_input(key.dtype, WV_DIMS(2, 6, 1, 5), sample_any, key.index);
  wv_array *x = a->array, *parts[3];
  verify(twin_claim("flatten", wv_flatten(scope, x, 1, -1), twin_reshape(a, WV_DIMS(2, 30))));
  verify(twin_claim("reshape", wv_reshape(scope, x, WV_DIMS(4, -1, 3)), twin_reshape(a, WV_DIMS(4, 5, 3))));
  verify(twin_claim("swapaxes", wv_swapaxes(scope, x, -1, 1), twin_transpose(a, WV_DIMS(0, 3, 2, 1))));
  verify(twin_claim("moveaxis", wv_moveaxis(scope, x, 0, -1), twin_transpose(a, WV_DIMS(1, 2, 3, 0))));
  verify(twin_claim("squeeze", wv_squeeze(scope, x, WV_ALL_AXES), twin_reshape(a, WV_DIMS(2, 6, 5))));
  verify(twin_claim("expand_dims", wv_expand_dims(scope, x, WV_DIMS(-1, 0)),
                    twin_reshape(a, WV_DIMS(1, 2, 6, 1, 5, 1))));
  verify(twin_claim("flip", wv_flip(scope, x, WV_DIMS(0, -1)), twin_flip(twin_flip(a, 0), 3)));
  (void)succeeded(wv_split(scope, x, 3, 1, parts), "split");
  for (int64_t i = 0; i < 3; i++)
    verify(twin_claim("split", parts[i], twin_slice(a, 1, 2 * i, 2 * i + 2, 1)));
  const int64_t cuts[] = {0, 1, -1, 5};
  (void)succeeded(wv_split_at(scope, x, cuts + 1, 2, -1, parts), "split_at");
  for (int i = 0; i < 3; i++)
    verify(twin_claim("split_at", parts[i], twin_slice(a, 3, cuts[i], cuts[i + 1], 1)));
}

static void slices(case_key key) {
  static const int64_t bounds[] = {WV_NONE, -9, -7, -3, -1, 0, 2, 6, 7, 9}, steps[] = {WV_NONE, 2, 9, -1, -3};
  twin *a = twin_input(key.dtype, WV_DIMS(7), sample_any, DENSE);
  for (int i = 0; i < COUNT_OF(bounds); i++)
    for (int j = 0; j < COUNT_OF(bounds); j++)
      for (int k = 0; k < COUNT_OF(steps); k++) verify(twin_slice(a, 0, bounds[i], bounds[j], steps[k]));
}

/* Of a stored array, of one off alignment, and of a result that is not computed yet. */
static void reinterpretations(case_key key) {
  for (wv_dtype to = WV_INT8; to < DTYPE_COUNT; to++) {
    if (settings.thrifty && to % 5 != key.dtype % 5) continue;
    twin *a = twin_input(key.dtype, WV_DIMS(3, 32), sample_moderate, DENSE);
    verify(twin_view(a, to));
    verify(twin_view(twin_map(OP_SQUARE, twin_input(key.dtype, a->shape, sample_whole, DENSE), NULL), to));
    verify(twin_view(twin_upload(a, to % 2 ? OFFSET : TRANSPOSED), to));
  }
}

static void round_trip(case_key key) {
  twin *a = twin_input(key.dtype, WV_DIMS(5, 33), sample_any, key.index);
  twin *turned = twin_flip(a, 0);
  (void)succeeded(wv_scope_use(scope, strcmp(settings.device, "cpu") ? "cpu" : "reference"), "scope_use");
  twin *away = twin_claim("to_device", wv_to_device(scope, turned->array), turned);
  twin *made_away = twin_map(OP_BITWISE_XOR, away, a);
  (void)succeeded(wv_scope_use(scope, settings.device), "scope_use");
  verify(twin_map(OP_SUBTRACT, made_away, turned));
  verify(twin_claim("to_device", wv_to_device(scope, away->array), turned));
}

static void add_permutation_cases(void) {
  for (int i = 0; i < COUNT_OF(matrices); i++)
    for (int size = 0; size < SIZE_CLASSES; size++) {
      const wv_dtype dtype = dtype_of_size_class(size, 0);
      add_case(small_if(size == i % SIZE_CLASSES), matrix, (case_key){dtype, i, 0}, "permute/2d/%dx%d/%s",
               (int)matrices[i].at[0], (int)matrices[i].at[1], dtypes[dtype].name);
    }
  for (int order = 1; order < 6; order++)
    for (int i = 0; i < COUNT_OF(solids); i++)
      add_case(small_if(order % 4 == i), solid, (case_key){dtype_of_size_class(order + i, 0), i, order},
               "permute/3d/order_%d/shape_%d", order, i);
  for (int order = 1; order < 24; order++)
    for (int i = 0; i < COUNT_OF(hypersolids); i++)
      if (i == order % 3 || (i == 1 && !settings.thrifty))
        add_case(small_if(order % 3 == 1), hypersolid,
                 (case_key){dtype_of_size_class(order + i, 0), i, order}, "permute/4d/order_%d/shape_%d",
                 order, i);
}

void add_view_cases(void) {
  add_permutation_cases();
  add_case(ALSO_SMALL, slices, (case_key){.dtype = WV_INT32}, "view/slices");
  for (int how = DENSE; how <= PADDED; how++) {
    if (settings.thrifty && how != TRANSPOSED) continue;
    add_case(ALSO_SMALL, named_views, (case_key){WV_INT16, how, 0}, "view/named/%s", layout_names[how]);
    add_case(ALSO_SMALL, round_trip, (case_key){WV_INT16, how, 0}, "view/to_device/%s", layout_names[how]);
  }
  for (wv_dtype dtype = WV_INT8; dtype <= WV_FLOAT64; dtype++)
    if (!settings.thrifty || dtype % 4 == 1)
      add_case(small_if(dtype == WV_FLOAT16), reinterpretations, (case_key){.dtype = dtype},
               "view/reinterpret/%s", dtypes[dtype].name);
}
