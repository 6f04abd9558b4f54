/* The built-in scatters and put_along_axis, against a loop over the updates. */
#include <string.h>

#include "tests/conformance/indexed.h"
#include "tests/conformance/twin_routines.h"

static const struct {
  const char *name;
  wv_array *(*call)(wv_scope *, wv_array *, wv_array *, wv_array *, int, wv_scatter_mode);
  op_id op;
} kinds[SCATTER_KINDS] = {{"set", wv_scatter, OP_COUNT},          {"add", wv_scatter_add, OP_ADD},
                          {"prod", wv_scatter_prod, OP_MULTIPLY}, {"max", wv_scatter_max, OP_MAXIMUM},
                          {"min", wv_scatter_min, OP_MINIMUM},    {"put", NULL, OP_COUNT}};

const char *const mode_names[MODES] = {"shared", "exclusive", "atomic"};

static number sample_factor(wv_dtype dtype) {
  const number unit = is_complex(dtype) && one_in(3) ? I : one_in(4) ? -1 : 1;
  return converted(is_complex(dtype) ? WV_COMPLEX128 : WV_INT64, dtype, one_in(8) ? 2 * unit : unit);
}

static number sample_extreme(wv_dtype dtype) {
  return one_in(20) ? sample_any(dtype) : sample_moderate(dtype);
}

/* Sums and products of these are exact in any order. */
static sampler *sampler_of(scatter_kind how) {
  return how == SCATTER_ADD                         ? sample_whole
         : how == SCATTER_PROD                      ? sample_factor
         : how == SCATTER_MAX || how == SCATTER_MIN ? sample_extreme
                                                    : sample_any;
}

twin *distinct_indices(wv_dtype dtype, int64_t count, int64_t size) {
  twin *t = twin_new(dtype, WV_DIMS(count), "distinct indices");
  const int64_t first = random_between(0, size - 1), prime = 1000003;
  for (int64_t i = 0; i < count; i++)
    t->at[i].value = (real)((first + i * prime) % size - (dtypes[dtype].lowest < 0 && one_in(2) ? size : 0));
  return twin_upload(t, DENSE);
}

twin *twin_scatter(scatter_kind how, twin *a, twin *indices, twin *updates, int axis, wv_scatter_mode mode) {
  const selection chosen = (how == SCATTER_PUT ? selected_along : selected_slices)(a->shape, indices, axis);
  const int64_t *which = broadcast_places(updates, chosen.shape), count = volume(chosen.shape);
  const bool replaces = how == SCATTER_SET || how == SCATTER_PUT;
  const wv_dtype type = replaces ? a->dtype : widened(a->dtype);
  twin *t = twin_new(a->dtype, a->shape, "scatter %s %s %d", kinds[how].name, mode_names[mode], axis);
  memcpy(t->at, a->at, (size_t)a->size * sizeof *a->at);
  for (int64_t i = 0; i < count; i++) {
    answer *target = &t->at[chosen.places[i]];
    const number update = converted(updates->dtype, type, updates->at[which[i]].value);
    target->value = replaces ? update : oracle_map(kinds[how].op, type, target->value, update).value;
    target->any_signs = !replaces;
  }
  for (int64_t i = 0; is_half(a->dtype) && i < t->size; i++)
    t->at[i].value = rounded(a->dtype, t->at[i].value);
  t->array = how == SCATTER_PUT
                 ? wv_put_along_axis(scope, a->array, indices->array, updates->array, axis)
                 : kinds[how].call(scope, a->array, indices->array, updates->array, axis, mode);
  t->inputs[0] = a;
  t->inputs[1] = indices;
  t->inputs[2] = updates;
  return t;
}

/* Every op in every mode. 16-bit atomics round each sum, so a target gets few updates. */
static void op_and_mode(case_key key) {
  const scatter_kind how = (scatter_kind)key.index;
  const wv_scatter_mode mode = (wv_scatter_mode)key.variant;
  twin *indices = mode == WV_SCATTER_EXCLUSIVE ? distinct_indices(WV_INT64, 90, 101)
                                               : random_indices(WV_INT64, WV_DIMS(1100), 101, DENSE);
  for (int rows = 0; rows < (settings.thrifty ? 1 : 2); rows++) {
    const bool wide = rows != (key.index + key.variant) % 2;
    twin *a = twin_input(key.dtype, wide ? WV_DIMS(101, 16) : WV_DIMS(101), sampler_of(how), DENSE);
    twin *updates =
        twin_input(key.dtype, wide ? WV_DIMS(indices->size, 16) : indices->shape, sampler_of(how), DENSE);
    verify(twin_scatter(how, a, indices, updates, 0, mode));
  }
}

static const struct {
  const char *name;
  scatter_kind how;
  wv_dims table, indices, updates;
  int axis;
} forms[] = {
    {"rows", SCATTER_ADD, {2, {40, 136}}, {2, {7, 43}}, {3, {7, 43, 136}}, 0},
    {"odd_rows", SCATTER_SET, {2, {20, 7}}, {1, {333}}, {2, {333, 7}}, -2},
    {"columns", SCATTER_ADD, {2, {9, 30}}, {1, {300}}, {2, {9, 300}}, -1},
    {"middle", SCATTER_MAX, {3, {3, 11, 6}}, {1, {170}}, {3, {3, 170, 6}}, 1},
    {"one_index", SCATTER_ADD, {3, {5, 4, 6}}, {0, {0}}, {2, {5, 6}}, 1},
    {"scalar", SCATTER_ADD, {2, {10, 5}}, {1, {200}}, {0, {0}}, 0},
    {"partly_broadcast", SCATTER_ADD, {2, {10, 4}}, {2, {30, 5}}, {2, {5, 1}}, 0},
    {"axis_of_one", SCATTER_ADD, {2, {1, 8}}, {1, {100}}, {2, {100, 8}}, 0},
    {"few_into_many", SCATTER_ADD, {2, {500, 24}}, {1, {20}}, {2, {20, 24}}, 0},
    {"long_rows", SCATTER_ADD, {2, {5, 4100}}, {1, {33}}, {2, {33, 4100}}, 0},
    {"many_rows", SCATTER_SET, {2, {300, 32}}, {1, {4000}}, {2, {4000, 32}}, 0},
    {"put_last", SCATTER_PUT, {2, {33, 20}}, {2, {33, 41}}, {2, {33, 41}}, -1},
    {"put_first", SCATTER_PUT, {2, {12, 65}}, {2, {30, 65}}, {1, {65}}, 0},
    {"put_one_each", SCATTER_PUT, {2, {300, 10}}, {2, {300, 1}}, {0, {0}}, 1},
    {"put_broadcast", SCATTER_PUT, {4, {1, 5, 9, 4}}, {4, {3, 1, 6, 4}}, {4, {3, 5, 6, 4}}, 2},
    {"put_rank_16",
     SCATTER_PUT,
     {16, {2, 1, 2, 1, 2, 1, 2, 5, 2, 1, 2, 1, 2, 1, 2, 1}},
     {16, {1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 1}},
     {4, {2, 2, 2, 1}},
     7},
};

static void form(case_key key) {
  const scatter_kind how = forms[key.index].how;
  const int axis = forms[key.index].axis;
  const wv_dims table = forms[key.index].table;
  verify(twin_scatter(
      how, twin_input(key.dtype, table, sampler_of(how), key.variant),
      random_indices(index_dtype(key.index + key.variant), forms[key.index].indices,
                     table.at[(axis + table.n) % table.n], key.variant * 5 % (PADDED + 1)),
      twin_input(key.dtype, forms[key.index].updates, sampler_of(how), key.variant * 7 % (PADDED + 1)), axis,
      WV_SCATTER_SHARED));
}

twin *skewed_indices(wv_dtype dtype, int64_t count, int64_t size) {
  twin *t = twin_new(dtype, WV_DIMS(count), "skewed indices");
  for (int64_t i = 0; i < count; i++)
    t->at[i].value = (real)(one_in(4) ? random_between(0, size - 1) >> random_between(0, 6) : size / 2);
  return twin_upload(t, DENSE);
}

/* Segments of every length, up to one that spans three levels of chunks. The larger count takes a GPU several
 * passes. A 16-bit sum that was rounded on the way would be far off. */
static void skewed(case_key key) {
  const int64_t count = key.index, columns = key.variant;
  verify(twin_scatter(SCATTER_ADD, twin_input(key.dtype, WV_DIMS(200, columns), sample_whole, DENSE),
                      skewed_indices(WV_UINT8, count, 200),
                      twin_input(key.dtype, WV_DIMS(count, columns), sample_whole, DENSE), 0,
                      WV_SCATTER_SHARED));
}

static void mixed_dtypes(case_key key) {
  (void)key;
  static const struct {
    scatter_kind how;
    wv_dtype table, updates;
  } pairs[] = {{SCATTER_ADD, WV_INT32, WV_INT8},      {SCATTER_ADD, WV_FLOAT32, WV_BFLOAT16},
               {SCATTER_MAX, WV_INT16, WV_FLOAT64},   {SCATTER_ADD, WV_COMPLEX64, WV_BOOL},
               {SCATTER_MIN, WV_FLOAT64, WV_FLOAT16}, {SCATTER_SET, WV_FLOAT16, WV_FLOAT64},
               {SCATTER_ADD, WV_FLOAT16, WV_INT64},   {SCATTER_MAX, WV_FLOAT32, WV_COMPLEX64},
               {SCATTER_MAX, WV_BOOL, WV_INT16}};
  for (int i = 0; i < (settings.thrifty ? 3 : COUNT_OF(pairs)); i++) {
    const int64_t columns = i % 2 ? 1 : 1200;
    sampler *sample = sampler_of(pairs[i].how);
    verify(twin_scatter(pairs[i].how, twin_input(pairs[i].table, WV_DIMS(5, columns), sample, DENSE),
                        random_indices(WV_INT64, WV_DIMS(20), 5, DENSE),
                        twin_input(pairs[i].updates, WV_DIMS(20, columns), sample, DENSE), 0,
                        WV_SCATTER_SHARED));
  }
}

static void listed(case_key key) {
  wv_scope *s = scope;
  const wv_dtype dtype = key.dtype;
  wv_array *zeros = wv_zeros(s, WV_DIMS(5), dtype), *values = LISTED(dtype, WV_DIMS(3), 7, 8, 9)->array;
  wv_array *spread = LISTED(WV_INT64, WV_DIMS(3), 0, 2, 4)->array,
           *same = LISTED(WV_INT64, WV_DIMS(3), 1, -4, 1)->array;
  verify(twin_claim("spread", wv_scatter(s, zeros, spread, values, 0, WV_SCATTER_SHARED),
                    LISTED(dtype, WV_DIMS(5), 7, 0, 8, 0, 9)));
  verify(twin_claim("last wins", wv_scatter(s, zeros, same, values, 0, WV_SCATTER_ATOMIC),
                    LISTED(dtype, WV_DIMS(5), 0, 9, 0, 0, 0)));
  verify(twin_claim("counts", wv_scatter_add(s, zeros, same, wv_int(s, 1), 0, WV_SCATTER_SHARED),
                    LISTED(dtype, WV_DIMS(5), 0, 3, 0, 0, 0)));
  verify(twin_claim(
      "into itself",
      wv_scatter_add(s, values, LISTED(WV_INT64, WV_DIMS(3), 1, 2, 0)->array, values, 0, WV_SCATTER_SHARED),
      LISTED(dtype, WV_DIMS(3), 16, 15, 17)));
}

static void empty(case_key key) {
  twin *none = random_indices(WV_INT32, WV_DIMS(2, 0), 1, DENSE),
       *some = random_indices(WV_INT32, WV_DIMS(1, 2), 3, DENSE);
  twin *one = twin_input(key.dtype, WV_NO_DIMS, sample_whole, DENSE);
  for (scatter_kind how = SCATTER_SET; how < SCATTER_KINDS; how++) {
    verify(twin_scatter(how, twin_input(key.dtype, WV_DIMS(2, 3), sample_any, DENSE), none, one, 1,
                        WV_SCATTER_SHARED));
    verify(twin_scatter(how, twin_input(key.dtype, WV_DIMS(2, 0), sample_any, DENSE), none, one, 1,
                        WV_SCATTER_SHARED));
    verify(twin_scatter(how, twin_input(key.dtype, WV_DIMS(0, 3), sample_any, DENSE), some, one, 1,
                        WV_SCATTER_SHARED));
  }
}

/* Sums that depend on their order. */
static void same_bits(case_key key) {
  const int64_t count = settings.thrifty ? 20000 : 300000;
  wv_array *a = twin_input(key.dtype, WV_DIMS(50), sample_moderate, DENSE)->array;
  wv_array *indices = skewed_indices(WV_INT64, count, 50)->array;
  wv_array *updates = twin_input(key.dtype, WV_DIMS(count), sample_moderate, DENSE)->array;
  const char *runs[2];
  for (int i = 0; i < 2; i++)
    runs[i] = bytes_of(wv_scatter_add(scope, a, indices, updates, 0, WV_SCATTER_SHARED), "scatter_add");
  if (runs[0] && runs[1] && memcmp(runs[0], runs[1], 50 * (size_t)dtypes[key.dtype].size) != 0)
    report("two runs differ");
}

/* A GPU compiles a kernel for each, so it takes one or two dtypes for each way of merging. */
static bool is_thrifty_choice(scatter_kind how, wv_scatter_mode mode, wv_dtype dtype) {
  static const uint16_t chosen[SCATTER_PUT][MODES] = {
      [SCATTER_SET] = {1 << WV_INT8, 1 << WV_COMPLEX128, 1 << WV_FLOAT32},
      [SCATTER_ADD] = {1 << WV_BOOL | 1 << WV_FLOAT32, 1 << WV_BFLOAT16,
                       1 << WV_INT8 | 1 << WV_INT64 | 1 << WV_FLOAT16 | 1 << WV_FLOAT32 | 1 << WV_COMPLEX64},
      [SCATTER_PROD] = {1 << WV_COMPLEX128, 1 << WV_INT16, 1 << WV_FLOAT64},
      [SCATTER_MAX] = {1 << WV_FLOAT16, 0, 1 << WV_INT32 | 1 << WV_FLOAT32},
      [SCATTER_MIN] = {1 << WV_UINT64, 1 << WV_FLOAT64, 1 << WV_UINT64}};
  return chosen[how][mode] >> dtype & 1;
}

void add_scatter_cases(void) {
  for (scatter_kind how = SCATTER_SET; how < SCATTER_PUT; how++)
    for (int mode = 0; mode < MODES; mode++)
      for (wv_dtype dtype = WV_BOOL; dtype < DTYPE_COUNT; dtype++) {
        const bool chosen = is_thrifty_choice(how, (wv_scatter_mode)mode, dtype);
        if (chosen || !settings.thrifty)
          add_case(small_if(chosen && how <= SCATTER_ADD), op_and_mode, (case_key){dtype, how, mode},
                   "scatter/%s/%s/%s", kinds[how].name, mode_names[mode], dtypes[dtype].name);
      }
  for (int i = 0; i < COUNT_OF(forms); i++)
    for (int how = DENSE; how <= PADDED; how++) {
      if (settings.thrifty && how != (i % 2 ? i % (PADDED + 1) : DENSE)) continue;
      const wv_dtype dtype = dtype_of_size_class((i + how + 3) % SIZE_CLASSES, i);
      add_case(small_if(how == DENSE && i % 4 == 2), form, (case_key){dtype, i, how}, "scatter/form/%s/%s/%s",
               forms[i].name, layout_names[how], dtypes[dtype].name);
    }
  add_case(ALSO_SMALL, skewed, (case_key){WV_BFLOAT16, 3000, 8}, "scatter/skewed/rows");
  add_case(FULL_ONLY, skewed, (case_key){WV_FLOAT32, 70001, 1}, "scatter/skewed/elements");
  add_case(FULL_ONLY, skewed, (case_key){WV_BFLOAT16, 140001, 1}, "scatter/skewed/passes");
  add_case(FULL_ONLY, mixed_dtypes, (case_key){0}, "scatter/mixed_dtypes");
  add_case(ALSO_SMALL, listed, (case_key){.dtype = WV_FLOAT32}, "scatter/listed");
  add_case(ALSO_SMALL, empty, (case_key){.dtype = WV_FLOAT32}, "scatter/empty");
  add_case(FULL_ONLY, same_bits, (case_key){.dtype = WV_FLOAT32}, "scatter/same_bits");
  add_scatter_operator_cases();
}
