/* Masks, distinct elements, searches, and indexing by several arrays. */
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/indexed.h"
#include "tests/conformance/sort.h"

/* Many equal values, and the special ones. */
static number sample_mixed(wv_dtype dtype) { return one_in(2) ? sample_whole(dtype) : sample_any(dtype); }

static twin *claim(const char *what, wv_array *array, twin *values, int64_t count) {
  values->size = values->shape.at[0] ? values->size / values->shape.at[0] * count : 0;
  values->shape.at[0] = count;
  return twin_claim(what, array, values);
}

/* The mask covers `rank` axes. One in `rarity` of its elements is true; none if that is 0. */
static void check_mask(wv_dtype dtype, wv_dims shape, int rank, int rarity, layout how) {
  wv_dims leading = shape, result = {1 + shape.n - rank, {0}};
  leading.n = rank;
  result.at[0] = volume(leading);
  for (int d = rank; d < shape.n; d++) result.at[1 + d - rank] = shape.at[d];
  twin *a = twin_input(dtype, shape, sample_any, how), *mask = twin_new(WV_BOOL, leading, "mask");
  twin *chosen = twin_new(dtype, result, "chosen"),
       *points = twin_new(WV_INT64, WV_DIMS(mask->size, rank), "points");
  int64_t count = 0;
  for (int64_t i = 0; i < mask->size; i++) {
    if (!rarity || !one_in(rarity)) continue;
    mask->at[i].value = 1;
    const int64_t inner = a->size / mask->size;
    for (int64_t k = 0; k < inner; k++) chosen->at[count * inner + k] = a->at[i * inner + k];
    for (int64_t d = rank - 1, rest = i; d >= 0; rest /= shape.at[d--])
      points->at[count * rank + d].value = (real)(rest % shape.at[d]);
    count++;
  }
  twin_upload(mask, how);
  verify(claim("masked_select", wv_masked_select(scope, a->array, mask->array), chosen, count));
  verify(claim("argwhere", wv_argwhere(scope, mask->array), points, count));
}

static void masks(case_key key) {
  check_mask(key.dtype, WV_DIMS(7001), 1, 2, (layout)key.variant);
  if (settings.thrifty && key.dtype != WV_FLOAT32) return;
  check_mask(key.dtype, WV_DIMS(4096), 1, 1, DENSE);
  check_mask(key.dtype, WV_DIMS(5, 6, 7), 2, 3, (layout)key.variant);
  check_mask(key.dtype, WV_DIMS(9001), 1, 11, DENSE);
  check_mask(key.dtype, WV_DIMS(500), 1, 0, DENSE);
  check_mask(key.dtype, WV_DIMS(3, 0), 2, 1, DENSE);
  check_mask(key.dtype, WV_DIMS(3, 0), 1, 1, DENSE);
  if (!settings.thrifty) check_mask(key.dtype, WV_DIMS(3), 0, 1, DENSE);
}

/* Enough for several threads. */
static void long_masks(case_key key) {
  check_mask(key.dtype, WV_DIMS(140001), 1, 2, DENSE);
  check_mask(key.dtype, WV_DIMS(140001), 1, 9000, OFFSET);
}

/* A span of several tiles, whose counts a GPU's threads take turns to add up. */
static void longest_mask(case_key key) {
  enum { LENGTH = 2048 * 2048 + 5000, EVERY = 1021 };
  wv_array *mask = wv_logical_not(
      scope, wv_remainder(scope, wv_arange_int(scope, 0, LENGTH, 1, key.dtype), wv_int(scope, EVERY)));
  twin *points = twin_new(WV_INT64, WV_DIMS((LENGTH + EVERY - 1) / EVERY, 1), "points");
  for (int64_t i = 0; i < points->size; i++) points->at[i].value = (real)(i * EVERY);
  verify(twin_claim("argwhere", wv_argwhere(scope, mask), points));
}

static void check_unique(twin *a) {
  twin *values = twin_new(a->dtype, WV_DIMS(a->size), "values"),
       *inverse = twin_new(WV_INT64, a->shape, "inverse");
  twin *first = twin_new(WV_INT64, WV_DIMS(a->size), "first"),
       *counts = twin_new(WV_INT64, WV_DIMS(a->size), "counts");
  /* Each turn takes the least of the elements that are left, and all that are alike. */
  bool *taken = scratch(a->size, sizeof *taken);
  int64_t count = 0;
  for (int64_t left = a->size; left > 0; count++) {
    int64_t least = -1;
    for (int64_t i = 0; i < a->size; i++)
      if (!taken[i] && (least < 0 || compare_values(a->at[i].value, a->at[least].value) < 0)) least = i;
    values->at[count] = a->at[least];
    first->at[count].value = (real)least;
    for (int64_t i = 0; i < a->size; i++) {
      const number x = a->at[i].value, y = a->at[least].value;
      if (x != y && !(has_nan(x) && has_nan(y))) continue;
      taken[i] = true, left--;
      inverse->at[i].value = (real)count;
      counts->at[count].value += 1;
    }
  }
  wv_array *got[3];
  verify(claim("unique", wv_unique(scope, a->array, &got[0], &got[1], &got[2]), values, count));
  expect(twin_claim("unique alone", wv_unique(scope, a->array, NULL, NULL, NULL), values));
  expect(claim("first", got[0], first, count));
  expect(twin_claim("inverse", got[1], inverse));
  expect(claim("counts", got[2], counts, count));
}

static void distinct(case_key key) {
  check_unique(twin_input(key.dtype, WV_DIMS(9, 31), sample_mixed, (layout)key.variant));
  check_unique(twin_input(key.dtype, WV_DIMS(2, 0), sample_mixed, DENSE));
  if (!settings.thrifty) check_unique(twin_input(key.dtype, WV_NO_DIMS, sample_mixed, DENSE));
}

/* A GPU skips the passes for bytes that never vary. */
static void narrow_integers(case_key key) {
  static const uint64_t varying[] = {
      0, 0x0103, 0x010103, 0x0100000100, 0x8000000080000001, 0x0101010101010100};
  for (int v = 0; v < COUNT_OF(varying); v++) {
    twin *a = twin_new(key.dtype, WV_DIMS(4500), "input");
    for (int64_t i = 0; i < a->size; i++) {
      const uint64_t bits =
          (uint64_t)random_between(0, UINT32_MAX) << 32 | (uint64_t)random_between(0, UINT32_MAX);
      /* In one case only the last element tells that a byte varies. */
      a->at[i].value =
          wrapped(key.dtype, 0x4040404040404040 ^ (bits & varying[v]) ^ (v == 1 && i == a->size - 1) << 24);
    }
    check_unique(twin_upload(a, DENSE));
    settle();
  }
}

static void only_counts_come_to_the_host(case_key key) {
  wv_array *a = twin_input(key.dtype, WV_DIMS(9, 31), sample_mixed, DENSE)->array, *extra = NULL;
  const int64_t before = wv_stat(settings.device, WV_STAT_BYTES_COPIED);
  wv_array *values = wv_unique(scope, a, NULL, NULL, &extra);
  if (!succeeded(wv_eval(WV_ARRAYS(values, extra, wv_argwhere(scope, a))), "eval")) return;
  const int64_t copied = wv_stat(settings.device, WV_STAT_BYTES_COPIED) - before;
  if (copied != 2 * sizeof(int64_t)) report("%d bytes were copied for two counts", (int)copied);
}

static int compare_answers(const void *a, const void *b) {
  return compare_values(((const answer *)a)->value, ((const answer *)b)->value);
}

static twin *sorted_rows(wv_dtype dtype, wv_dims shape, layout how) {
  twin *t = twin_sampled(dtype, shape, sample_mixed);
  const int64_t length = shape.at[shape.n - 1];
  for (int64_t i = 0; i < t->size; i += length)
    qsort(t->at + i, (size_t)length, sizeof *t->at, compare_answers);
  return twin_upload(t, t->size ? how : DENSE);
}

/* The values have a row for each sorted one, unless that is a vector. */
static void check_search(twin *sorted, twin *values) {
  const int64_t length = sorted->shape.at[sorted->shape.n - 1];
  twin *places[] = {twin_new(WV_INT64, values->shape, "left"), twin_new(WV_INT64, values->shape, "right")};
  twin *found = twin_new(WV_BOOL, values->shape, "found");
  for (int64_t i = 0; i < values->size; i++) {
    const answer *row = sorted->at + (sorted->shape.n == 1 ? 0 : i / values->shape.at[1] * length);
    for (int right = 0; right < 2; right++) {
      int64_t low = 0;
      for (int64_t high = length; low < high;)
        if (compare_values(row[(low + high) / 2].value, values->at[i].value) < right)
          low = (low + high) / 2 + 1;
        else
          high = (low + high) / 2;
      places[right]->at[i].value = (real)low;
    }
    found->at[i].value = places[0]->at[i].value != places[1]->at[i].value && !has_nan(values->at[i].value);
  }
  for (int right = 0; right < 2; right++)
    verify(twin_claim(text_of("searchsorted %s in %s %s", places[right]->what, dtypes[sorted->dtype].name,
                              dims_text(sorted->shape)),
                      wv_searchsorted(scope, sorted->array, values->array, right), places[right]));
  if (sorted->shape.n == 1 && (!settings.thrifty || (sorted->dtype == WV_FLOAT32 && length > 100)))
    verify(twin_claim("isin", wv_isin(scope, values->array, sorted->array), found));
}

/* With and without a tree, at lengths that just fill its levels and that just do not. */
static void searches(case_key key) {
  static const int64_t lengths[] = {777, 0, 1, 7, 15, 16, 255, 256, 4096};
  twin *many = twin_input(key.dtype, WV_DIMS(3, settings.thrifty ? 400 : 2900), sample_mixed, DENSE);
  twin *few = twin_input(key.dtype, WV_DIMS(70), sample_mixed, (layout)key.variant);
  for (int i = 0; i < COUNT_OF(lengths); i++) {
    twin *sorted = sorted_rows(key.dtype, WV_DIMS(lengths[i]), (layout)key.variant);
    if (i == 0 || key.dtype == WV_FLOAT32 || key.dtype == WV_INT64) check_search(sorted, many);
    check_search(sorted, few);
  }
  check_search(sorted_rows(key.dtype, WV_DIMS(3, 300), (layout)key.variant), many);
  check_search(sorted_rows(key.dtype, WV_DIMS(5), DENSE),
               twin_input(key.dtype, WV_DIMS(0, 2), sample_any, DENSE));
}

static void mixed_searches(case_key key) {
  for (wv_dtype other = WV_BOOL; other <= WV_FLOAT64; other++)
    if (!settings.thrifty || other == WV_FLOAT64)
      check_search(sorted_rows(key.dtype, WV_DIMS(90), DENSE),
                   twin_input(other, WV_DIMS(200), sample_mixed, DENSE));
}

static void several_indices(case_key key) {
  enum { OUTER = 3, ROWS = 5, COLUMNS = 7, INNER = 4, TALL = 6, WIDE = 9 };
  twin *a = twin_input(key.dtype, WV_DIMS(OUTER, ROWS, COLUMNS, INNER), sample_whole, (layout)key.variant);
  twin *i = random_indices(WV_INT8, WV_DIMS(TALL, 1), ROWS, DENSE),
       *j = random_indices(WV_UINT64, WV_DIMS(WIDE), COLUMNS, STEPPED);
  twin *updates = twin_input(key.dtype, WV_DIMS(TALL, WIDE, INNER), sample_whole, DENSE);
  twin *taken = twin_new(key.dtype, WV_DIMS(OUTER, TALL, WIDE, INNER), "taken");
  twin *set = twin_new(key.dtype, a->shape, "set"), *largest = twin_new(key.dtype, a->shape, "largest");
  for (int64_t k = 0; k < a->size; k++) set->at[k] = largest->at[k] = a->at[k];
  for (int64_t k = 0; k < taken->size; k++) {
    const int64_t row = ((int64_t)creall(i->at[k / INNER / WIDE % TALL].value) + ROWS) % ROWS;
    const int64_t column = (int64_t)creall(j->at[k / INNER % WIDE].value);
    const int64_t place = ((k / updates->size * ROWS + row) * COLUMNS + column) * INNER + k % INNER;
    taken->at[k] = a->at[place];
    set->at[place] = updates->at[k % updates->size];
    largest->at[place] = oracle_map(OP_MAXIMUM, key.dtype, largest->at[place].value, set->at[place].value);
    largest->at[place].any_signs = true;
  }
  wv_array *const indices[] = {i->array, j->array};
  expect(twin_claim("gather", wv_gather(scope, a->array, indices, 2, 1), taken));
  expect(twin_claim(
      "set", wv_scatter_nd(scope, a->array, indices, 2, updates->array, -3, NULL, WV_SCATTER_SHARED), set));
  if (!settings.thrifty)
    expect(twin_claim(
        "max",
        wv_scatter_nd(scope, a->array, indices, 2, updates->array, 1, wv_max_operator(), WV_SCATTER_SHARED),
        largest));
}

void add_selection_cases(void) {
  for (wv_dtype dtype = WV_BOOL; dtype <= WV_COMPLEX128; dtype++) {
    const char *name = dtypes[dtype].name;
    const bool common = dtype == WV_FLOAT32, all = !settings.thrifty || common;
    /* A GPU's kernels differ only by an element's size and kind. */
    const bool of_its_size =
        dtype == WV_INT8 || dtype == WV_BFLOAT16 || dtype == WV_INT64 || dtype == WV_COMPLEX128;
    const case_key key = {dtype, 0, settings.thrifty ? REVERSED : (int)dtype % (PADDED + 1)};
    if (all || of_its_size) add_case(small_if(common), masks, key, "select/masks/%s", name);
    if (all || of_its_size) add_case(small_if(common), searches, key, "select/search/%s", name);
    if (all) add_case(small_if(common), distinct, key, "select/unique/%s", name);
    if (all) add_case(FULL_ONLY, several_indices, key, "select/gather/%s", name);
    if (settings.thrifty ? dtype == WV_INT64 : !is_complex(dtype))
      add_case(FULL_ONLY, mixed_searches, key, "select/mixed_search/%s", name);
  }
  if (settings.gpu)
    add_case(FULL_ONLY, only_counts_come_to_the_host, (case_key){.dtype = WV_FLOAT32}, "select/copies");
  add_case(FULL_ONLY, narrow_integers, (case_key){.dtype = WV_INT64}, "select/narrow/int64");
  if (!settings.thrifty)
    add_case(FULL_ONLY, narrow_integers, (case_key){.dtype = WV_INT32}, "select/narrow/int32");
  add_case(FULL_ONLY, long_masks, (case_key){.dtype = WV_INT8}, "select/long_masks");
  if (strcmp(settings.device, "reference") != 0)
    add_case(FULL_ONLY, longest_mask, (case_key){.dtype = WV_INT32}, "select/longest_mask");
}
