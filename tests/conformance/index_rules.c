/* What the indexing ops promise beside their values: errors that stick, and the memory that they take. */
#include <inttypes.h>
#include <string.h>

#include "tests/conformance/indexed.h"

enum { SIZE = 10, COUNT = 700, TAKE = MODES, ALONG, PUT, WAYS };

static const char *const op_names[WAYS] = {"scatter_add", "scatter_add",     "scatter_add",
                                           "take",        "take_along_axis", "put_along_axis"};

/* The first ways are scatter_add's modes. */
static wv_array *indexed(int way, wv_array *a, wv_array *indices) {
  if (way == TAKE || way == ALONG) return (way == TAKE ? wv_take : wv_take_along_axis)(scope, a, indices, 0);
  wv_array *updates = wv_ones(scope, wv_shape(indices), wv_dtype_of(a));
  return way == PUT ? wv_put_along_axis(scope, a, indices, updates, 0)
                    : wv_scatter_add(scope, a, indices, updates, 0, (wv_scatter_mode)way);
}

static wv_array *table(void) { return twin_input(WV_FLOAT32, WV_DIMS(SIZE), sample_whole, DENSE)->array; }

static wv_array *indices_with(wv_dtype dtype, real bad) {
  twin *t = random_indices(dtype, WV_DIMS(COUNT), SIZE, DENSE);
  t->at[random_between(0, COUNT - 1)].value = bad;
  return twin_upload(t, DENSE)->array;
}

static void expect_fault(const char *what, wv_status status, int way, real bad) {
  const char *message = text_of("%s: index %.0Lf is out of range for size %d", op_names[way], bad, SIZE);
  if (status != WV_ERR_INDEX || strcmp(wv_last_error(), message) != 0)
    report("%s gave status %d and \"%s\", not \"%s\"", what, status, status ? wv_last_error() : "", message);
}

/* A scope may remember the error, and the harness wants none. */
static void drop_scope(void) {
  (void)wv_scope_close(scope);
  scope = wv_scope_open(settings.device);
}

static void out_of_range(case_key key) {
  const dtype_facts *type = &dtypes[key.dtype];
  /* The last is in range if only its low 32 bits are read. */
  const real bad[] = {SIZE, -SIZE - 1, type->highest, type->lowest, 0x1p32L + 1};
  for (int i = 0; i < COUNT_OF(bad); i++) {
    if (bad[i] < type->lowest || bad[i] > type->highest || bad[i] == 0) continue;
    twin *a = twin_input(WV_FLOAT32, WV_DIMS(SIZE), sample_whole, DENSE);
    expect_fault("eval", wv_eval(WV_ARRAYS(indexed(key.index, a->array, indices_with(key.dtype, bad[i])))),
                 key.index, bad[i]);
    verify(a);
  }
  drop_scope();
}

static void sticks(case_key key) {
  const int way = key.index;
  wv_scope *s = scope;
  twin *sound = twin_input(WV_FLOAT32, WV_DIMS(SIZE), sample_whole, DENSE);
  wv_array *result = indexed(way, table(), indices_with(WV_INT64, 12));
  wv_array *with_it = wv_negative(s, result);
  twin *beside = twin_map(OP_NEGATIVE, sound, NULL);
  const wv_status status = (key.variant ? wv_eval_async : wv_eval)(WV_ARRAYS(result, with_it, beside->array));
  if (!key.variant || status != WV_OK) expect_fault("the first evaluation", status, way, 12);
  /* Queued before anything has waited for the check. */
  wv_array *queued = indexed(TAKE, with_it, indices_with(WV_INT64, 0));
  (void)wv_eval_async(WV_ARRAYS(queued));

  verify(beside);
  (void)succeeded(wv_eval(WV_ARRAYS(indexed(way, sound->array, indices_with(WV_INT64, 0)))),
                  "the next caller");
  (void)succeeded(wv_synchronize(settings.device), "synchronize");

  double value = 0;
  expect_fault("a later item", wv_item(wv_slice(s, result, 0, 0, 1, 1), &value), way, 12);
  wv_array *const dependants[] = {result, with_it, queued, wv_negative(s, with_it), result};
  for (int i = 0; i < COUNT_OF(dependants); i++)
    expect_fault(text_of("dependant %d", i), wv_eval(&dependants[i], 1), way, 12);
  (void)succeeded(wv_scope_use(s, "cpu"), "scope_use");
  expect_fault("a dependant on the CPU", wv_eval(WV_ARRAYS(wv_negative(s, queued))), way, 12);
  drop_scope();
}

/* Loop state that nothing else can reach is updated where it lies. */
static void in_place(case_key key) {
  enum { ROWS = 4096, COLUMNS = 64, STEPS = 3 };
  wv_array *state = NULL;
  wv_assign(&state, wv_zeros(scope, WV_DIMS(ROWS, COLUMNS), WV_FLOAT32));
  for (int step = 0; step <= STEPS; step++) {
    start_afresh();
    wv_array *indices = LISTED(WV_INT64, WV_DIMS(2), step, -1)->array;
    wv_array *updates = wv_ones(scope, WV_DIMS(2, COLUMNS), WV_FLOAT32);
    wv_assign(&state, wv_scatter_add(scope, state, indices, updates, 0, (wv_scatter_mode)key.index));
    start_afresh();
    wv_reset_peak(settings.device);
    const int64_t before = wv_stat(settings.device, WV_STAT_BYTES_ACTIVE);
    (void)succeeded(wv_eval(WV_ARRAYS(state)), "eval");
    const int64_t more = wv_stat(settings.device, WV_STAT_BYTES_PEAK) - before;
    if (step > 0 && more >= (int64_t)ROWS * COLUMNS)
      report("step %d takes %" PRId64 " bytes more", step, more);
  }
  const float *got = (const float *)bytes_of(state, "state");
  for (int i = 0; got && i < ROWS * COLUMNS; i += 7)
    if (got[i] != (float)(i / COLUMNS <= STEPS ? 1 : i / COLUMNS == ROWS - 1 ? STEPS + 1 : 0))
      report("element %d is %g", i, got[i]);
  wv_assign(&state, NULL);
}

/* A histogram of bytes has the least input for each update. Its keys alone would take 16 times that. */
static void scratch_memory(case_key key) {
  enum { BINS = 200, FREE_BYTES = 3 << 19 };
  const int64_t count = key.index;
  uint8_t *bytes = scratch(count, 1);
  twin *counts = twin_new(WV_INT32, WV_DIMS(BINS), "counts");
  int32_t tally[BINS] = {0};
  for (int64_t i = 0; i < count; i++) tally[bytes[i] = (uint8_t)(i * i % 1009 % BINS)]++;
  for (int i = 0; i < BINS; i++) counts->at[i].value = tally[i];
  wv_array *indices = wv_from_host(scope, bytes, WV_DIMS(count), WV_UINT8);
  wv_reset_peak(settings.device);
  const int64_t before = wv_stat(settings.device, WV_STAT_BYTES_ACTIVE);
  verify(twin_claim("histogram",
                    wv_scatter_add(scope, wv_zeros(scope, WV_DIMS(BINS), WV_INT32), indices, wv_int(scope, 1),
                                   0, WV_SCATTER_SHARED),
                    counts));
  const int64_t more = wv_stat(settings.device, WV_STAT_BYTES_PEAK) - before;
  if (more > 2 * count + FREE_BYTES) report("%" PRId64 " bytes for %" PRId64 " of input", more, count);
}

void add_index_rule_cases(void) {
  for (int way = 0; way < WAYS; way++) {
    const char *name = way < MODES ? mode_names[way] : op_names[way];
    for (wv_dtype dtype = WV_INT8; dtype <= WV_UINT64; dtype++)
      if (!settings.thrifty || dtype == WV_INT64 || (way == TAKE && (dtype == WV_UINT64 || dtype == WV_INT8)))
        add_case(small_if(dtype == WV_INT64), out_of_range, (case_key){dtype, way, 0},
                 "index/out_of_range/%s/%s", name, dtypes[dtype].name);
    for (int async = 0; async < 2; async++)
      add_case(small_if(way == TAKE), sticks, (case_key){.index = way, .variant = async},
               "index/sticks/%s/%s", name, async ? "async" : "eval");
  }
  for (int mode = 0; mode < MODES; mode++)
    if (!settings.thrifty || mode == WV_SCATTER_SHARED)
      add_case(FULL_ONLY, in_place, (case_key){.index = mode}, "index/in_place/%s", mode_names[mode]);
  add_case(FULL_ONLY, scratch_memory, (case_key){.index = settings.thrifty ? 1 << 17 : 1 << 22},
           "index/scratch_memory");
}
