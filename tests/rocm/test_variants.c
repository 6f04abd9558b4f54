/* What the variant for each kind of shape must achieve, on cards that need not exist. */
#include <string.h>

#include "backend/registry.h"
#include "backend/rocm/arguments.h"
#include "tests/core/checks.h"

static wvi_card card = {.wave_size = 64,
                        .compute_units = 104,
                        .max_threads = 1024,
                        .shared_bytes = 32768,
                        .max_blocks = INT32_MAX};
static wvi_variant variant;
static wvi_geometry geometry;

static wv_status allocate(wvi_device *device, size_t bytes, void **out_memory) {
  static _Alignas(256) char nowhere;
  *out_memory = &nowhere;
  return WV_OK;
}

static void release(wvi_device *device, void *memory, size_t bytes) {}

/* Chooses, checks the card's limits, and runs nothing. */
static wv_status choose(wvi_device *device, const wvi_launch *launch) {
  wvi_arguments arguments;
  wvi_choose_variant(launch, &card, &variant, &geometry);
  wvi_pack_arguments(launch, &variant, &geometry, 1, &arguments);
  assert_in_range(arguments.size, 8, WVI_MAX_ARGUMENT_BYTES);
  assert_in_range(wvi_block_threads(&variant), 1, card.max_threads);
  if (launch->kernel->reduced_rank)
    assert_in_range(wvi_shared_bytes(launch->kernel, &variant, card.wave_size), 0, card.shared_bytes - 64);
  if (variant.split) assert_in_range(geometry.blocks, 2, WVI_MAX_SPLIT_BLOCKS);
  if (!variant.wide)
    assert_int_equal(wvi_grid_for(&card, geometry.blocks, wvi_block_threads(&variant)), geometry.blocks);
  return WV_OK;
}

static void choose_for(wv_array *a) { assert_ok(wv_eval(WV_ARRAYS(a))); }

static wv_array *stored(wv_dims shape, wv_dtype dtype) {
  assert_ok(wv_scope_use(s, "chooser"));
  wv_array *a = wv_ones(s, shape, dtype);
  choose_for(a);
  return a;
}

/* The card has work for every compute unit, and the first so many operands move 16 bytes at a time. */
static void assert_streams(int operands) {
  assert_true(geometry.blocks >= card.compute_units);
  for (int i = 0; i < operands; i++) {
    assert_int_not_equal(variant.access[i].mode, WVI_EACH);
    assert_int_equal(variant.access[i].chunk, 16);
  }
}

static void choose_for_sum(wv_dims shape, wv_dims axes, wv_dtype dtype) {
  choose_for(wv_sum(s, stored(shape, dtype), axes, false));
  assert_streams(1);
}

static void a_reduction_fills_the_card_with_wide_loads(void **state) {
  choose_for_sum(WV_DIMS(1 << 26), WV_ALL_AXES, WV_FLOAT32);
  choose_for_sum(WV_DIMS(512, 64, 56, 56), WV_DIMS(0, 2, 3), WV_FLOAT32);
  /* Neighbouring lanes read neighbouring memory, and many rows need no merge between blocks. */
  choose_for_sum(WV_DIMS(1 << 16, 1024), WV_DIMS(0), WV_BFLOAT16);
  assert_true(variant.across_rows);
  choose_for_sum(WV_DIMS(1 << 16, 1024), WV_DIMS(1), WV_BFLOAT16);
  assert_false(variant.across_rows || variant.split);
  /* A short row needs no merge between threads. */
  choose_for_sum(WV_DIMS(1 << 20, 12), WV_DIMS(1), WV_FLOAT32);
  assert_int_equal(variant.threads_b, 1);
  /* A row of several passes is read once. */
  choose_for(wv_softmax(s, stored(WV_DIMS(4096, 2048), WV_BFLOAT16), 1));
  assert_streams(2);
  assert_int_equal(variant.family, WVI_FOLD_HELD);
}

static void a_map_fills_the_card_with_wide_accesses(void **state) {
  wv_array *even = stored(WV_DIMS(4096, 512), WV_FLOAT16), *odd = stored(WV_DIMS(4096, 127), WV_FLOAT16);
  choose_for(wv_add(s, even, stored(WV_DIMS(512), WV_FLOAT16)));
  assert_streams(3);
  assert_false(variant.wide);
  choose_for(wv_add(s, odd, stored(WV_DIMS(127), WV_FLOAT16)));
  assert_streams(1);
  choose_for(wv_negative(s, wv_transpose(s, even, WV_ALL_AXES)));
  assert_streams(2);
  /* Runs of three elements are too short for that, so they go through LDS. */
  choose_for(wv_contiguous(s, wv_swapaxes(s, stored(WV_DIMS(512, 512, 3), WV_FLOAT32), 0, 1)));
  assert_true(variant.access[0].staged);
  choose_for(wv_negative(s, stored(WV_DIMS(INT64_C(1) << 32), WV_INT8)));
  assert_streams(2);
  assert_true(variant.wide);
}

static void every_shape_stays_within_a_small_card(void **state) {
  static const int64_t lengths[] = {2, 3, 7, 12, 16, 33, 100, 257, 1000, 4097, 32768, 50257};
  static const wv_dtype dtypes[] = {WV_INT8, WV_FLOAT16, WV_FLOAT64, WV_COMPLEX128};
  const wvi_card usual = card;
  for (int n = 0; n < 4 * 12 * 12; n++) {
    card.wave_size = n % 2 ? 32 : 64;
    card.max_threads = n % 3 ? 256 : 1024;
    card.max_blocks = n % 5 ? INT32_MAX : 7;
    wv_array *x = stored(WV_DIMS(lengths[n / 4 % 12], 3, lengths[n / 48]), dtypes[n % 4]);
    for (int axis = 0; axis < 3; axis++) {
      choose_for(wv_argmax(s, x, axis, false));
      choose_for(wv_subtract(s, x, wv_max(s, x, WV_DIMS(axis), true)));
      choose_for(wv_contiguous(s, wv_swapaxes(s, x, axis, (axis + 1) % 3)));
    }
  }
  card = usual;
}

static void the_most_operands_of_any_rank_fit_the_arguments(void **state) {
  for (int rank = 1; rank <= WV_MAX_DIMS; rank++) {
    wv_dims shape = {rank, {0}};
    for (int d = 0; d < rank; d++) shape.at[d] = d ? 2 : INT64_C(1) << 32;
    wv_array *total = stored(shape, WV_INT8);
    for (int i = 0; i < 70; i++)
      total = wv_add(s, total, wv_flip(s, stored(shape, WV_INT8), WV_DIMS(i % rank)));
    choose_for(wv_sum(s, total, WV_ALL_AXES, false));
    assert_true(variant.wide);
  }
}

int main(void) {
  static const wvi_backend backend = {
      .allocate = allocate, .free = release, .run = choose, .max_fused_row = 32768};
  static wvi_device device = {.backend = &backend, .name = "chooser", .memory_bytes = SIZE_MAX / 2};
  if (wvi_device_add(&device) != WV_OK) return 1;
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(a_reduction_fills_the_card_with_wide_loads),
      SCOPED_TEST(a_map_fills_the_card_with_wide_accesses),
      SCOPED_TEST(every_shape_stays_within_a_small_card),
      SCOPED_TEST(the_most_operands_of_any_rank_fit_the_arguments),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
