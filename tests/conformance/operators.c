/* Users' operators in reductions, scans and merges, against what each means in plain C. */
#include "tests/support/operators.h"

#include "tests/conformance/twin.h"

/* An operator, its inputs, and its apply on the oracle's numbers. */
typedef struct {
  const wv_operator *op;
  wv_dtype inputs[WV_MAX_PARTS], dtypes[WV_MAX_PARTS];
  sampler *sample;
  number identity[WV_MAX_PARTS];
  void (*apply)(number *state, const number *x);
  real tolerance; /* for the parts after the first, relative to their size plus one */
} subject;

static void plain_sum(number *state, const number *x) { state[0] += x[0]; }

static void plain_moments(number *state, const number *x) {
  const real count = creall(state[0]) + 1, gap = creall(x[0] - state[1]);
  state[0] = count;
  state[1] += gap / count;
  state[2] += gap * gap * (count - 1) / count;
}

static void plain_best(number *state, const number *x) {
  if (creall(x[0]) > creall(state[0]) || (x[0] == state[0] && creall(x[1]) < creall(state[1])))
    state[0] = x[0], state[1] = x[1];
}

static void plain_summary(number *state, const number *x) {
  const int value = (int)creall(x[0]);
  state[0] = ((int)creall(state[0]) ^ value) & 255;
  if (value < creall(state[1])) state[1] = value;
  state[2] = wrapped(WV_INT64, integer_of(state[2]) + (value & 1));
  if (!value) state[3] = 1;
}

static void plain_product(number *state, const number *x) {
  uint32_t a[4], b[4];
  for (int i = 0; i < 4; i++) a[i] = (uint32_t)creall(state[i]), b[i] = (uint32_t)creall(x[i]);
  state[0] = a[0] * b[0] + a[1] * b[2], state[1] = a[0] * b[1] + a[1] * b[3];
  state[2] = a[2] * b[0] + a[3] * b[2], state[3] = a[2] * b[1] + a[3] * b[3];
}

static void plain_range(number *state, const number *x) {
  state[0] = fminl(creall(state[0]), creall(x[0]));
  state[1] = fmaxl(creall(state[1]), creall(x[0]));
}

static number sample_with_gaps(wv_dtype dtype) { return one_in(9) ? NAN : sample_moderate(dtype); }

enum { SUM, MOMENTS, BEST, SUMMARY, MATRICES, WIDE_INT8, WIDE_BFLOAT16, RANGE, NARROW_SUM };

static const subject subjects[] = {
    {&traced_sum, {WV_FLOAT32}, {WV_FLOAT32}, sample_whole, {0}, plain_sum, 0},
    {&moments,
     {WV_BFLOAT16},
     {WV_FLOAT32, WV_FLOAT32, WV_FLOAT32},
     sample_moderate,
     {0},
     plain_moments,
     1e-5},
    {&best_place,
     {WV_FLOAT32, WV_INT32},
     {WV_FLOAT32, WV_INT64},
     sample_whole,
     {-INFINITY, INT64_MAX},
     plain_best,
     0},
    {&summary,
     {WV_INT16},
     {WV_UINT8, WV_INT16, WV_INT64, WV_BOOL},
     sample_any,
     {0, INT16_MAX},
     plain_summary,
     0},
    {&matrix_product,
     {WV_UINT32, WV_UINT32, WV_UINT32, WV_UINT32},
     {WV_UINT32, WV_UINT32, WV_UINT32, WV_UINT32},
     sample_any,
     {1, 0, 0, 1},
     plain_product,
     0},
    {&widening_sum, {WV_INT8}, {WV_INT32}, sample_any, {0}, plain_sum, 0},
    {&widening_sum, {WV_BFLOAT16}, {WV_FLOAT32}, sample_whole, {0}, plain_sum, 0},
    /* These two are for the CPU's chains. */
    {&traced_range,
     {WV_FLOAT32},
     {WV_FLOAT32, WV_FLOAT32},
     sample_with_gaps,
     {INFINITY, -INFINITY},
     plain_range,
     0},
    {&traced_sum, {WV_FLOAT16}, {WV_FLOAT16}, sample_whole, {0}, plain_sum, 0},
};

typedef struct {
  twin *twins[WV_MAX_PARTS];
  wv_array *arrays[WV_MAX_PARTS];
} tuple;

/* Matrices are odd on the diagonal and even in one corner, or their product would soon be 0. */
static tuple inputs_of(const subject *of, const wv_dtype *types, int count, wv_dims shape, layout how) {
  tuple in = {{NULL}, {NULL}};
  for (int p = 0; p < count; p++) {
    twin *t = in.twins[p] =
        twin_sampled(types[p], shape, p == 1 && of->op == &best_place ? sample_any : of->sample);
    for (int64_t i = 0; of->op == &matrix_product && p != 2 && i < t->size; i++)
      t->at[i].value = ((uint32_t)creall(t->at[i].value) & ~1U) | (p != 1);
    in.arrays[p] = twin_upload(t, how)->array;
  }
  return in;
}

static tuple results_of(const subject *of, const char *what, wv_dims shape) {
  tuple out = {{NULL}, {NULL}};
  for (int p = 0; p < of->op->parts; p++)
    out.twins[p] = twin_new(of->dtypes[p], shape, "%s by %s, part %d", what, of->op->name, p);
  return out;
}

static void apply_at(const subject *of, number *state, const tuple *in, int64_t at) {
  number x[WV_MAX_PARTS];
  for (int p = 0; p < of->op->arity; p++) x[p] = in->twins[p]->at[at].value;
  of->apply(state, x);
}

static void note(const subject *of, const tuple *out, int64_t at, const number *state) {
  for (int p = 0; p < of->op->parts; p++)
    out->twins[p]->at[at] =
        (answer){converted(is_inexact(of->dtypes[p]) ? WV_COMPLEX128 : WV_INT64, of->dtypes[p], state[p]),
                 p ? of->tolerance * (1 + magnitude(state[p])) : 0, true};
}

static void expect_parts(const subject *of, const tuple *out) {
  for (int p = 0; p < of->op->parts; p++) {
    out->twins[p]->array = out->arrays[p];
    expect(out->twins[p]);
  }
}

static tuple reduced(const subject *of, const tuple *in, wv_dims axes, bool keepdims) {
  const row_set rows = rows_along(in->twins[0]->shape, axes);
  tuple out = results_of(of, "reduce", keepdims ? rows.kept : rows.dropped);
  wv_reduce(scope, in->arrays, (size_t)of->op->arity, axes, keepdims, of->op, out.arrays);
  for (int64_t r = 0; r < rows.count; r++) {
    subject running = *of;
    for (int64_t e = 0; e < rows.length; e++)
      apply_at(of, running.identity, in, rows.starts[r] + rows.steps[e]);
    note(of, &out, r, running.identity);
  }
  for (int p = 0; p < of->op->parts; p++) out.twins[p]->array = out.arrays[p];
  return out;
}

static void check_reduce(const subject *of, wv_dims shape, wv_dims axes, layout how) {
  const tuple in = inputs_of(of, of->inputs, of->op->arity, shape, how),
              out = reduced(of, &in, axes, how % 2);
  expect_parts(of, &out);
  settle();
}

static const struct {
  const char *name;
  wv_dims shape, axes;
} reductions[] = {
    {"whole_70001", {1, {70001}}, {-1, {0}}},
    {"rows_5", {2, {900, 5}}, {1, {1}}},
    {"rows_100", {2, {37, 100}}, {1, {1}}},
    {"rows_4099", {2, {6, 4099}}, {1, {1}}},
    {"columns_37", {2, {37, 1100}}, {1, {0}}},
    {"columns_3001", {2, {3001, 33}}, {1, {0}}},
    {"scattered", {3, {20, 9, 70}}, {2, {0, 2}}},
    {"empty_axis", {2, {0, 3}}, {1, {0}}},
    {"one", {2, {3, 1}}, {1, {1}}},
    {"alternating", {15, {2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2}}, {8, {0, 2, 4, 6, 8, 10, 12, 14}}},
};

static void reduce(case_key key) {
  check_reduce(&subjects[key.index], reductions[key.variant].shape, reductions[key.variant].axes, DENSE);
}

static void reduce_layout(case_key key) {
  check_reduce(&subjects[key.index], WV_DIMS(30, 70), WV_DIMS(1), key.variant);
}

static void reduce_dtype(case_key key) {
  subject of = subjects[SUM];
  of.inputs[0] = of.dtypes[0] = key.dtype;
  check_reduce(&of, WV_DIMS(9, 300), WV_DIMS(1), DENSE);
  static const wv_operator *(*const built_in[])(void) = {wv_sum_operator, wv_prod_operator, wv_max_operator,
                                                         wv_min_operator};
  static const fold_id folds[] = {FOLD_SUM, FOLD_PROD, FOLD_MAX, FOLD_MIN};
  twin *a = twin_input(key.dtype, WV_DIMS(9, 7), sample_moderate, DENSE);
  for (int i = 0; i < COUNT_OF(folds); i++) {
    twin *t = twin_fold(folds[i], a, WV_DIMS(1), false);
    t->array = wv_reduce(scope, WV_ARRAYS(a->array), WV_DIMS(1), false, built_in[i](), NULL);
    expect(t);
  }
}

/* Enough elements for the CPU to read several runs of memory at once. */
static void reduce_big(case_key key) {
  const int64_t columns = key.index, rows = 2200000 / columns + 1;
  float *values = scratch(rows * columns, sizeof *values);
  twin *sums = twin_new(WV_FLOAT32, WV_DIMS(key.variant ? rows : columns), "sums");
  int *totals = scratch(sums->size, sizeof *totals);
  for (uint32_t i = 0; i < rows * columns; i++) {
    values[i] = (float)(i * 2654435761U >> 29) - 3;
    totals[key.variant ? i / columns : i % columns] += (int)values[i];
  }
  for (int64_t i = 0; i < sums->size; i++) sums->at[i] = (answer){totals[i], 0, true};
  wv_array *a = wv_from_host(scope, values, WV_DIMS(rows, columns), WV_FLOAT32);
  sums->array = wv_reduce(scope, WV_ARRAYS(a), WV_DIMS(key.variant), false, &traced_sum, NULL);
  verify(sums);
}

/* Two operators in one kernel, the second on elements that need the result of the first. */
static void reduce_twice(case_key key) {
  const wv_dims axes = WV_DIMS(key.variant);
  const tuple in = inputs_of(&subjects[BEST], subjects[BEST].inputs, 2,
                             key.variant ? WV_DIMS(11, key.index) : WV_DIMS(key.index, 11), DENSE);
  const tuple best = reduced(&subjects[BEST], &in, axes, true);
  twin *below = twin_map(OP_SUBTRACT, in.twins[0], best.twins[0]);
  const tuple sums = reduced(&subjects[SUM], &(tuple){{below}, {below->array}}, axes, true);
  verify(twin_map(OP_ADD, below, sums.twins[0]));
}

static const struct {
  const char *name;
  wv_dims shape;
  int axis;
} scans[] = {{"row_5001", {1, {5001}}, 0},
             {"rows_20", {2, {70, 20}}, 1},
             {"columns_700", {2, {700, 33}}, 0},
             {"row_140000", {1, {140000}}, 0}};

static void scan(case_key key) {
  const subject *of = &subjects[key.index];
  const wv_dims shape = scans[key.variant].shape;
  const int axis = scans[key.variant].axis;
  const bool reverse = (key.index + key.variant) % 2, inclusive = (key.index + key.variant) % 3;
  const tuple in = inputs_of(of, of->inputs, of->op->arity, shape, DENSE);
  tuple out = results_of(of, "scan", shape);
  wv_scan(scope, in.arrays, (size_t)of->op->arity, axis, reverse, inclusive, of->op, out.arrays);
  const row_set rows = rows_along(shape, WV_DIMS(axis));
  for (int64_t r = 0; r < rows.count; r++) {
    subject running = *of;
    for (int64_t e = 0; e < rows.length; e++) {
      const int64_t at = rows.starts[r] + rows.steps[reverse ? rows.length - 1 - e : e];
      if (!inclusive) note(of, &out, at, running.identity);
      apply_at(of, running.identity, &in, at);
      if (inclusive) note(of, &out, at, running.identity);
    }
  }
  expect_parts(of, &out);
}

/* With the place in the target of the region's first element, and its strides there. */
static const struct {
  const char *name;
  wv_dims target, values;
  wv_region region;
  int64_t first;
  wv_dims strides;
} merges[] = {
    {"strided", {1, {100}}, {1, {30}}, {.start = {1, {-3}}, .step = {1, {-3}}}, 97, {1, {-3}}},
    {"box", {3, {5, 6, 70}}, {3, {2, 3, 64}}, {.start = {3, {1, 2, 5}}}, 565, {3, {420, 70, 1}}},
    {"transposed", {2, {40, 50}}, {2, {20, 33}}, {{2, {7, 1}}, {2, {1, 2}}, {2, {1, 0}}}, 351, {2, {2, 50}}},
};

/* In fold form the values have the state's dtypes. That suits the subjects whose fold is their apply. */
static void merge(case_key key) {
  const subject *of = &subjects[key.index];
  const int which = key.variant / 2;
  const wv_merge_form form = key.variant % 2;
  const tuple target =
      inputs_of(of, of->dtypes, of->op->parts, merges[which].target, which == 1 ? PADDED : DENSE);
  const tuple in = inputs_of(of, form == WV_MERGE_FOLD ? of->dtypes : of->inputs, of->op->arity,
                             merges[which].values, DENSE);
  tuple out = results_of(of, "merge", merges[which].target);
  wv_merge(scope, target.arrays, (size_t)of->op->parts, in.arrays, (size_t)of->op->arity,
           merges[which].region, of->op, form, out.arrays);
  for (int p = 0; p < of->op->parts; p++) {
    for (int64_t i = 0; i < out.twins[p]->size; i++) out.twins[p]->at[i] = target.twins[p]->at[i];
  }
  const int64_t *places = strided_places(merges[which].values, merges[which].first, merges[which].strides);
  for (int64_t i = 0; i < in.twins[0]->size; i++) {
    number state[WV_MAX_PARTS];
    for (int p = 0; p < of->op->parts; p++) state[p] = target.twins[p]->at[places[i]].value;
    apply_at(of, state, &in, i);
    note(of, &out, places[i], state);
  }
  expect_parts(of, &out);
  settle();
  for (int p = 0; p < of->op->parts; p++) expect(target.twins[p]);
}

static int subject_count(void) { return settings.thrifty ? RANGE : COUNT_OF(subjects); }

static void add_reductions(void) {
  for (int which = 0; which < subject_count(); which++)
    for (int i = 0; which != MATRICES && i < COUNT_OF(reductions); i++)
      if (!settings.thrifty || (which < MATRICES ? which == (i + 2) % 4 : i == which))
        add_case(small_if(i % 2 == 0 && i < 8), reduce, (case_key){0, which, i}, "operator/reduce/%s_%s/%s",
                 subjects[which].op->name, dtypes[subjects[which].inputs[0]].name, reductions[i].name);
  for (int how = TRANSPOSED; how <= PADDED; how++)
    if (!settings.thrifty || how == REVERSED)
      add_case(FULL_ONLY, reduce_layout, (case_key){0, how % 2 ? MOMENTS : BEST, how}, "operator/reduce/%s",
               layout_names[how]);
  for (wv_dtype dtype = WV_INT8; dtype < DTYPE_COUNT; dtype++)
    if (!settings.thrifty || dtype == WV_COMPLEX128)
      add_case(FULL_ONLY, reduce_dtype, (case_key){dtype, 0, 0}, "operator/reduce/%s", dtypes[dtype].name);
  for (int i = 0; i < 3 && !settings.thrifty; i++)
    add_case(FULL_ONLY, reduce_big, (case_key){0, i / 2 ? 1 : 1003, i % 2}, "operator/reduce/big/%d", i);
  for (int axis = 0; axis < 2; axis++)
    for (int length = 200; length < 30000; length *= 50)
      if (!settings.thrifty || length == 200)
        add_case(small_if(axis && length == 200), reduce_twice, (case_key){0, length, axis},
                 "operator/reduce/twice/axis_%d/%d", axis, length);
}

void add_operator_cases(void) {
  add_reductions();
  for (int which = 0; which < subject_count(); which++) {
    const char *name = text_of("%s_%s", subjects[which].op->name, dtypes[subjects[which].inputs[0]].name);
    for (int i = 0; i < COUNT_OF(scans); i++)
      if ((which == MATRICES && (i < 3 || !settings.thrifty)) ||
          (settings.thrifty ? which && i == which % 3 : i < 3))
        add_case(small_if(which == MATRICES ? i == 0 : which == MOMENTS), scan, (case_key){0, which, i},
                 "operator/scan/%s/%s", name, scans[i].name);
    for (int i = 0; which != MOMENTS && which != RANGE && i < 2 * COUNT_OF(merges); i++)
      if ((which != SUMMARY || i % 2 == 0) && (!settings.thrifty || (which > SUMMARY && i == 3 * which % 5)))
        add_case(small_if(which == WIDE_INT8), merge, (case_key){0, which, i}, "operator/merge/%s/%s/%s",
                 name, merges[i / 2].name, i % 2 ? "fold" : "apply");
  }
}
