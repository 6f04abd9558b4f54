/* A kept plan never gives a stale answer, and a loop whose sizes move seldom needs a new one. */
#include <stdlib.h>
#include <string.h>

#include "bench/llama.h"
#include "checks.h"
#include "core/lock.h"
#include "core/plan/planner.h"
#include "tests/support/operators.h"

#define FLOATS(...) VECTOR(float, WV_FLOAT32, __VA_ARGS__)

static int64_t plans_made(void) { return wv_stat(NULL, WV_STAT_PLANS_MADE); }

static void results_of_one_plan_share_nothing(void **state) {
  wv_array *first = wv_multiply(s, FLOATS(1), wv_int(s, 2)),
           *second = wv_multiply(s, FLOATS(5), wv_int(s, 2));
  assert_values(first, 2);
  assert_values(second, 10);
  assert_values(first, 2);
}

static void a_slice_may_grow_shrink_and_vanish(void **state) {
  wv_array *ones = wv_ones(s, WV_DIMS(512, 1), WV_FLOAT32);
  assert_ok(wv_eval(&ones, 1));
  const int64_t lengths[] = {256, 512, 1, 0, 300, 301, 512, 2};
  for (size_t i = 0; i < COUNT_OF(lengths); i++) {
    const int64_t n = lengths[i];
    assert_values(wv_matmul(s, wv_ones(s, WV_DIMS(n), WV_FLOAT32), wv_slice(s, ones, 0, 0, n, 1)), (double)n);
  }
}

static void a_queue_drops_its_first_and_appends(void **state) {
  wv_array *queue = NULL;
  wv_assign(&queue, FLOATS(0, 0, 0));
  for (int x = 1; x <= 4; x++) {
    wv_scope *step = wv_scope_open(NULL);
    wv_array *last = wv_full(step, WV_DIMS(1), x, WV_FLOAT32);
    wv_assign(&queue, wv_concatenate(step, WV_ARRAYS(wv_slice(step, queue, 0, 1, 3, 1), last), 0));
    wv_scope_close(step);
    assert_ok(wv_eval(&queue, 1));
  }
  assert_values(queue, 2, 3, 4);
  wv_assign(&queue, NULL);
}

/* The row that is read is far from the one that is written, then next to it, and then overlaps it. */
static void an_update_is_in_place_only_where_its_offset_allows(void **state) {
  for (int64_t to = 12; to >= 0; to--) {
    wv_array *table = NULL;
    wv_scope *step = wv_scope_open(NULL);
    wv_assign(&table, wv_arange_int(step, 0, 16384, 1, WV_INT32));
    wv_scope_close(step);
    assert_ok(wv_eval(&table, 1));
    step = wv_scope_open(NULL);
    wv_assign(&table, wv_slice_update(step, table, wv_negative(step, wv_slice(step, table, 0, 0, 4096, 1)),
                                      WV_DIMS(1000 * to)));
    wv_scope_close(step);
    assert_ok(wv_eval(&table, 1));
    assert_values(wv_sum(s, wv_slice(s, table, 0, 1000 * to, 1000 * to + 4096, 1), WV_ALL_AXES, false),
                  -4096 * 4095 / 2.0);
    wv_assign(&table, NULL);
  }
}

/* One token at a time gives the logits that all at once do. */
static void a_growing_cache_needs_few_plans(void **state) {
  enum { TOKENS = 1000, WORDS = 16 };
  const int count = strcmp(wv_scope_device(s), "cpu") == 0 ? TOKENS : 40;
  static float together[TOKENS][WORDS], alone[WORDS];
  llama model;
  assert_ok(llama_open(&model, (llama_shape){"test", 2, 32, 4, 2, 48, WORDS, false}, NULL, WV_FLOAT32, 1024));
  wv_array *tokens = wv_random_randint(s, wv_random_key(s, 1), 0, WORDS, WV_DIMS(count), WV_INT32);
  wv_scope *step = wv_scope_open(NULL);
  assert_ok(wv_eval(&tokens, 1));
  assert_ok(wv_read(llama_logits(step, &model, tokens, 0), together, (size_t)count * WORDS, WV_FLOAT32));
  wv_scope_close(step);
  const int64_t before = plans_made();
  for (int at = 0; at < count; at++) {
    step = wv_scope_open(NULL);
    wv_array *logits = wv_retain(llama_logits(step, &model, wv_slice(step, tokens, 0, at, at + 1, 1), at));
    wv_scope_close(step);
    assert_ok(wv_read(logits, alone, WORDS, WV_FLOAT32));
    wv_release(logits);
    for (int i = 0; i < WORDS; i++) assert_float_equal(alone[i], together[at][i], 1e-4);
  }
  assert_in_range(plans_made() - before, 1, 12);
  llama_close(&model);
}

/* Random programs. The seed decides the ops, and the variation their sizes, offsets, scalars and shared
 * inputs. */

typedef struct {
  wv_scope *in;
  uint64_t seed, variation;
  int64_t rows, columns;
  wv_array *values[32];
  int count;
} builder;

static int64_t below(uint64_t *state, int64_t limit) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (int64_t)((*state >> 33) % (uint64_t)limit);
}

static wv_array *earlier(builder *b) { return b->values[below(&b->seed, b->count)]; }

/* A stored array that is larger than the part used, as a cache is. */
static wv_array *input(builder *b) {
  const int64_t spare = below(&b->seed, 2) ? 0 : 1 + below(&b->variation, 3),
                first = below(&b->variation, spare + 1);
  const size_t size = (size_t)((b->rows + spare) * b->columns);
  int32_t *data = test_malloc(size * sizeof *data);
  for (size_t i = 0; i < size; i++) data[i] = (int32_t)below(&b->variation, 7) - 3;
  wv_array *whole = wv_from_host(b->in, data, WV_DIMS(b->rows + spare, b->columns), WV_INT32);
  test_free(data);
  return wv_slice(b->in, whole, 0, first, first + b->rows, 1);
}

/* Into an axis of this length, from either end. */
static wv_array *indices(builder *b, wv_dims shape, int64_t length) {
  static int16_t data[64 * 64];
  const int64_t size = shape.at[0] * (shape.n > 1 ? shape.at[1] : 1);
  for (int64_t i = 0; i < size; i++) data[i] = (int16_t)(below(&b->variation, 2 * length) - length);
  return wv_from_host(b->in, data, shape, WV_INT16);
}

/* Every value has the same shape. */
static wv_array *random_op(builder *b) {
  wv_scope *in = b->in;
  wv_array *x = earlier(b), *y = earlier(b), *scalar = wv_int(in, below(&b->variation, 5));
  const int axis = (int)below(&b->seed, 2);
  const int64_t length = wv_dim(x, axis), at = below(&b->variation, length),
                other = below(&b->variation, length);
  wv_array *line = wv_slice(in, y, axis, at, at + 1, 1);
  switch (below(&b->seed, 23)) {
  case 0: return wv_add(in, x, wv_multiply(in, y, scalar));
  case 1: return wv_subtract(in, x, wv_max(in, y, WV_DIMS(axis), true));
  case 2: return wv_bitwise_xor(in, x, line);
  case 3: return wv_slice_update(in, x, wv_negative(in, line), axis ? WV_DIMS(0, other) : WV_DIMS(other, 0));
  case 4: return wv_add(in, x, wv_reshape(in, wv_transpose(in, y, WV_ALL_AXES), wv_shape(x)));
  case 5: return wv_roll(in, wv_abs(in, x), 1 + at % 2, axis);
  case 6: return wv_flip(in, wv_power(in, x, wv_int(in, 3)), WV_DIMS(axis));
  case 7: return wv_add(in, x, wv_matmul(in, wv_matmul(in, line, wv_transpose(in, line, WV_ALL_AXES)), line));
  case 8: return wv_minimum(in, x, wv_add(in, line, wv_slice(in, y, axis, other, other + 1, 1)));
  case 9: return wv_astype(in, wv_cumsum(in, x, axis, false, true), WV_INT32);
  case 10: return wv_add(in, x, wv_min(in, wv_slice(in, y, axis, 0, at + 1, 1), WV_DIMS(axis), true));
  case 11: return wv_add(in, x, wv_view(in, wv_view(in, y, WV_UINT16), WV_INT32));
  case 12: return wv_add(in, x, wv_take(in, y, indices(b, WV_DIMS(length), length), axis));
  case 13: return wv_negative(in, wv_take_along_axis(in, y, indices(b, wv_shape(x), length), axis));
  case 14:
    return wv_add(in, x,
                  wv_max(in, wv_take(in, y, indices(b, WV_DIMS(at + 1), length), axis), WV_DIMS(axis), true));
  case 15: {
    wv_array *parts[] = {wv_slice(in, y, axis, at, length, 1),
                         wv_negative(in, wv_slice(in, x, axis, 0, at, 1))};
    return wv_add(in, y, wv_concatenate(in, parts, 2, axis));
  }
  case 16: {
    wv_array *wide = wv_pad(in, x, WV_DIMS(1), WV_DIMS(2, 1), scalar);
    return wv_slice(in, wv_slice(in, wide, 0, at % 4, at % 4 + b->rows, 1), 1, other % 3,
                    other % 3 + b->columns, 1);
  }
  case 17: return wv_slice(in, wv_concatenate(in, WV_ARRAYS(x, y, line), axis), axis, 2 * length, 0, -2);
  case 19: {
    wv_array *weight = wv_reshape(in, wv_slice(in, y, 0, 0, 1, 1), WV_DIMS(-1));
    return wv_astype(in, wv_sign(in, wv_silu(in, wv_rms_norm(in, wv_sign(in, x), wv_sign(in, weight), 1))),
                     WV_INT32);
  }
  case 20: {
    wv_array *row =
        wv_sign(in, wv_reshape(in, wv_slice(in, x, 0, at % b->rows, at % b->rows + 1, 1), WV_DIMS(-1)));
    wv_array *column =
        wv_inner(in, wv_astype(in, row, WV_FLOAT32), wv_astype(in, wv_sign(in, y), WV_FLOAT32));
    return wv_add(in, x, wv_astype(in, wv_reshape(in, column, WV_DIMS(-1, 1)), WV_INT32));
  }
  case 21: {
    wv_array *parts[3], *signs = wv_astype(in, wv_sign(in, x), WV_FLOAT32);
    wv_scan(in, &signs, 1, axis, false, true, &moments, parts);
    return wv_add(in, y, wv_astype(in, parts[0], WV_INT32));
  }
  case 18: return wv_max(in, wv_stack(in, WV_ARRAYS(x, wv_roll(in, y, other, axis)), 0), WV_DIMS(0), false);
  default: return below(&b->variation, 8) ? input(b) : wv_slice(in, x, 0, 0, b->rows, 1);
  }
}

/* With `eager`, each op is computed by itself. The results are retained. */
static void build(uint64_t seed, uint64_t variation, bool eager, wv_array *results[2]) {
  builder b = {.in = wv_scope_open(NULL),
               .seed = seed * 0x9e3779b97f4a7c15U,
               .variation = variation * 0x9e3779b97f4a7c15U};
  const int64_t base = below(&b.seed, 4) ? 1 : 40;
  b.rows = below(&b.seed, 2) ? 6 : base + below(&b.variation, 9);
  b.columns = below(&b.seed, 2) ? 4 : base + below(&b.variation, 9);
  b.values[b.count++] = input(&b);
  for (int64_t steps = 1 + below(&b.seed, 12); steps > 0; steps--) {
    wv_array *made = random_op(&b);
    b.values[b.count++] = made;
    if (eager) assert_ok(wv_eval(&made, 1));
  }
  results[0] = wv_retain(b.values[b.count - 1]);
  results[1] = wv_retain(wv_sum(b.in, earlier(&b), WV_DIMS(0), false));
  assert_ok(wv_scope_close(b.in));
}

#define SAME(field) (a->field == b->field)
#define SAME_LIST(field, count) (memcmp(a->field, b->field, (size_t)(count) * sizeof *a->field) == 0)

static bool same_binding(const wvi_binding *a, const wvi_binding *b) {
  return SAME(slot) && SAME(overwrites) && SAME(offset) && SAME(written);
}

static bool same_table(const wvi_table *a, const wvi_table *b, int rank) {
  return SAME(axis_size) && SAME(axis_stride) && SAME(number) && SAME_LIST(result_strides, rank);
}

static bool same_launch(const wvi_launch *a, const wvi_launch *b) {
  const int rank = wvi_kernel_rank(a->kernel);
  bool same = wvi_kernel_bytes(a->kernel) == wvi_kernel_bytes(b->kernel) &&
              memcmp(a->kernel, b->kernel, wvi_kernel_bytes(a->kernel)) == 0 && SAME(in_place) &&
              SAME(joins) && SAME_LIST(sizes, rank);
  for (int i = 0; same && i < a->kernel->operand_count; i++)
    same = SAME(operands[i].first) && SAME_LIST(operands[i].strides, rank) &&
           (!a->operands[i].table || same_table(a->operands[i].table, b->operands[i].table, rank));
  return same;
}

static bool same_task(const wvi_task *a, const wvi_task *b) {
  bool same = SAME(kind) && SAME(relation) && SAME(binding_count) && SAME(updated) && SAME(constant_count) &&
              SAME(check_count);
  for (int i = 0; same && i < a->check_count; i++) same = SAME(checks[i].source);
  for (int i = 0; same && i < a->binding_count; i++) same = same_binding(&a->bindings[i], &b->bindings[i]);
  for (int i = 0; same && i < a->constant_count; i++)
    same = SAME(constants[i].source) && SAME(constants[i].dtype);
  for (int i = 0; same && a->kind == WVI_TASK_ROUTINE && i < wvi_operand_count(a); i++)
    same = SAME(tensors[i].rank) && SAME_LIST(tensors[i].shape, a->tensors[i].rank) &&
           SAME_LIST(tensors[i].strides, a->tensors[i].rank);
  return same && (a->kind != WVI_TASK_KERNEL || same_launch(&a->launch, &b->launch));
}

static int merged_by_chance;

static bool is_the_fresh_plan(const wvi_planner *p, void *kept) {
  const wvi_plan *a = p->plan, *b = kept;
  if (a->value_count < b->value_count) return ++merged_by_chance;
  bool same = SAME(task_count) && SAME(slot_count) && SAME(result_count);
  for (int32_t i = 0; same && i < a->task_count; i++) same = same_task(a->order[i], b->order[i]);
  for (int32_t i = 0; same && i < a->slot_count; i++)
    same = SAME(slots[i].bytes) && SAME(slots[i].kept) && SAME(slots[i].last_task);
  for (int32_t i = 0; same && i < a->result_count; i++)
    same = SAME(results[i].slot) && SAME(results[i].offset);
  return same;
}

static void give_up_claims(const wvi_plan *plan) {
  for (int32_t i = 0; i < plan->slot_count; i++) wvi_buffer_release(plan->slots[i].buffer);
  for (int32_t i = 0; i < plan->result_count; i++) {
    plan->results[i].node->busy = false;
    wv_release(plan->results[i].node);
  }
}

static void assert_same_values(wv_array *a, wv_array *b) {
  static int64_t got[2][64 * 64];
  assert_ok(wv_read(a, got[0], (size_t)wv_size(a), WV_INT64));
  assert_ok(wv_read(b, got[1], (size_t)wv_size(a), WV_INT64));
  assert_memory_equal(got[0], got[1], (size_t)wv_size(a) * sizeof(int64_t));
}

static void a_refitted_plan_is_the_one_that_planning_afresh_gives(void **state) {
  enum { PROGRAMS = 1500, VARIATIONS = 16 };
  int refitted = 0;
  for (uint64_t seed = 1; seed <= PROGRAMS; seed++) {
    for (uint64_t variation = 1; variation <= VARIATIONS; variation++) {
      wv_array *lazy[2], *eager[2];
      build(seed, variation, false, lazy);
      wvi_plan *plan = NULL;
      wvi_lock();
      const bool planned = wvi_plan_get(lazy, 2, &plan) == WV_OK && plan;
      if (planned) give_up_claims(plan);
      const bool same = planned && wvi_plan_inspect(lazy, 2, is_the_fresh_plan, plan);
      if (planned) {
        refitted += plan->refitted_parts.bytes > 0;
        wvi_plan_release(plan);
      }
      wvi_unlock();
      if (!same) fail_msg("program %d, variation %d", (int)seed, (int)variation);
      assert_ok(wv_eval(lazy, 2));
      build(seed, variation, true, eager);
      for (int i = 0; i < 2; i++) {
        assert_same_values(lazy[i], eager[i]);
        wv_release(lazy[i]);
        wv_release(eager[i]);
      }
    }
  }
  assert_in_range(refitted - merged_by_chance, PROGRAMS * VARIATIONS / 6, PROGRAMS * VARIATIONS);
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(results_of_one_plan_share_nothing),
                                     DEVICE_TEST(a_slice_may_grow_shrink_and_vanish),
                                     DEVICE_TEST(a_queue_drops_its_first_and_appends),
                                     DEVICE_TEST(an_update_is_in_place_only_where_its_offset_allows),
                                     DEVICE_TEST(a_growing_cache_needs_few_plans),
                                     DEVICE_TEST(a_refitted_plan_is_the_one_that_planning_afresh_gives)};
  /* On a GPU the random programs would compile thousands of kernels, and plan no differently. */
  const char *device = getenv("WEAVE_DEVICE");
  if (!device || strcmp(device, "cpu") != 0) cmocka_set_skip_filter("a_refitted_*");
  return cmocka_run_group_tests(tests, NULL, NULL);
}
