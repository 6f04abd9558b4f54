/* The library on two simulated cards, a gfx90a and a gfx1030. The argument is the version that HIP poses as.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <weave/weave.h>

#include <cmocka.h>

#include "backend/registry.h"
#include "backend/rocm/platform/platform.h"
#include "child.h"

enum { ROWS = 5, COLUMNS = 3001 };

static const char *posed_version;
static const char *const cards[] = {"rocm:0", "rocm:1"};

static int without_a_card(const void *unused) {
  (void)unused;
  setenv("HIPSIM_CARDS", "", 1);
  return wv_device_available("rocm") || !strstr(wv_last_error(), "hipErrorNoDevice") ||
         !wv_device_available("cpu");
}

/* The tests that fork come first, while HIP is still to be loaded. */
static void a_runtime_without_a_card_is_reported(void **state) {
  (void)state;
  assert_int_equal(run_in_child(without_a_card, NULL).exit_code, 0);
}

typedef struct {
  const char *cards, *best;
} machine;

static int choose_a_card(const void *argument) {
  const machine *m = argument;
  setenv("HIPSIM_CARDS", m->cards, 1);
  unsetenv("WEAVE_DEVICE");
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  const char *const names[][2] = {
      {"gpu", m->best}, {NULL, m->best}, {"rocm", "rocm:0"}, {"rocm:0", "rocm:0"}};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    wvi_device *device;
    if (wvi_device_find(names[i][0], &device) != WV_OK || strcmp(device->name, names[i][1]) != 0) return 1;
  }
  return 0;
}

/* The units are as HIP counts them, which on RDNA is in pairs. */
static void gpu_is_the_most_capable_card(void **state) {
  (void)state;
  static const machine machines[] = {
      {"gfx1036/1/integrated,gfx1201/32", "rocm:1"},   /* a Ryzen desktop with an RX 9070 XT */
      {"gfx1036/1,gfx1100/48", "rocm:1"},              /* ROCm 5 does not say which is integrated */
      {"gfx1150/8/integrated,gfx1034/6", "rocm:1"},    /* an 890M beside an RX 6400 */
      {"gfx1034/6,gfx1151/20/integrated", "rocm:1"},   /* that beside a Strix Halo */
      {"gfx906/60,gfx1100/48,gfx1030/36", "rocm:1"},   /* 60, 96 and 72 compute units */
      {"gfx90a/104,gfx90a/104,gfx1030/36", "rocm:0"}}; /* of equals, the first */
  for (size_t i = 0; i < sizeof machines / sizeof *machines; i++)
    if (run_in_child(choose_a_card, &machines[i]).exit_code != 0) fail_msg("among %s", machines[i].cards);
}

/* HIP reports 8 MB, and then gives more. */
static int allocate_beyond_the_report(const void *card) {
  setenv("HIPSIM_CARDS", card, 1);
  setenv("HIPSIM_MEMORY_MB", "8", 1);
  wv_scope *s = wv_scope_open("rocm");
  setenv("HIPSIM_MEMORY_MB", "64", 1);
  const void *zeros = calloc(9, 1 << 20);
  const wv_status status = wv_eval(WV_ARRAYS(wv_from_host(s, zeros, WV_DIMS(9 << 20), WV_UINT8)));
  wv_scope_close(s);
  free((void *)zeros);
  return (int)status;
}

static void an_integrated_card_may_take_more_than_it_reports(void **state) {
  (void)state;
  assert_int_equal(run_in_child(allocate_beyond_the_report, "gfx1151/20/integrated").exit_code, WV_OK);
  assert_int_equal(run_in_child(allocate_beyond_the_report, "gfx1100/48").exit_code, WV_ERR_MEMORY);
}

static void the_cards_are_described(void **state) {
  (void)state;
  for (int i = 0; i < 2; i++) {
    wvi_device *device;
    assert_int_equal(wvi_device_find(cards[i], &device), WV_OK);
    const wvi_gpu *gpu = wvi_gpu_of(device);
    assert_non_null(strstr(gpu->platform->version, posed_version));
    assert_string_equal(gpu->card.model, i ? "Simulated gfx1030" : "Simulated gfx90a");
    assert_string_equal(gpu->card.target, i ? "gfx1030" : "gfx90a:sramecc+:xnack-");
    assert_int_equal(gpu->card.wave_size, i ? 32 : 64);
    assert_int_equal(gpu->card.compute_units, 8);
    assert_int_equal(gpu->card.max_threads, 1024);
    assert_int_equal(gpu->card.shared_bytes, 65536);
    assert_int_equal(gpu->card.max_blocks, INT32_MAX);
    assert_int_equal(gpu->card.memory_bytes, (size_t)2048 << 20);
  }
  assert_false(wv_device_available("rocm:2"));
}

/* Squares 0, 1, 2, ... on one card and sums the rows on the other. Returns NULL, or what went wrong. */
static void *square_then_sum(void *first_card) {
  const int first = *(int *)first_card;
  int64_t numbers[ROWS * COLUMNS], sums[ROWS], expected[ROWS] = {0};
  for (int64_t i = 0; i < (int64_t)ROWS * COLUMNS; i++) {
    numbers[i] = i;
    expected[i / COLUMNS] += i * i;
  }
  wv_scope *s = wv_scope_open(cards[first]);
  wv_array *squares = wv_square(s, wv_from_host(s, numbers, WV_DIMS(ROWS, COLUMNS), WV_INT64));
  wv_scope_use(s, cards[!first]);
  wv_array *result = wv_sum(s, squares, WV_DIMS(1), false);
  char *problem = wv_read(result, sums, ROWS, WV_INT64) != WV_OK     ? "the read failed"
                  : memcmp(sums, expected, sizeof sums) != 0         ? "wrong sums"
                  : strcmp(wv_device_of(result), cards[!first]) != 0 ? "wrong card"
                                                                     : NULL;
  wv_scope_close(s);
  return problem;
}

static void arrays_move_between_cards(void **state) {
  (void)state;
  for (int first = 0; first < 2; first++) {
    const int64_t before[] = {wv_stat(cards[0], WV_STAT_KERNELS_RUN), wv_stat(cards[1], WV_STAT_KERNELS_RUN)};
    const char *problem = square_then_sum(&first);
    if (problem) fail_msg("%s: %s", problem, wv_last_error());
    for (int i = 0; i < 2; i++) {
      assert_true(wv_stat(cards[i], WV_STAT_KERNELS_RUN) > before[i]);
      assert_int_equal(wv_stat(cards[i], WV_STAT_BYTES_ACTIVE), 0);
    }
  }
}

static void threads_share_the_cards(void **state) {
  (void)state;
  pthread_t threads[6];
  void *problems[6];
  int firsts[] = {0, 1};
  for (int i = 0; i < 6; i++)
    assert_int_equal(pthread_create(&threads[i], NULL, square_then_sum, &firsts[i % 2]), 0);
  for (int i = 0; i < 6; i++) pthread_join(threads[i], &problems[i]);
  for (int i = 0; i < 6; i++)
    if (problems[i]) fail_msg("%s", (const char *)problems[i]);
}

/* Large enough to go through page-locked pieces, and not a whole number of them. */
static void a_large_array_comes_back_unchanged(void **state) {
  (void)state;
  const size_t count = ((size_t)9 << 20) + 13;
  uint32_t *sent = test_malloc(count * sizeof *sent), *received = test_calloc(count, sizeof *received);
  for (size_t i = 0; i < count; i++) sent[i] = (uint32_t)i;
  wv_scope *s = wv_scope_open(cards[1]);
  assert_int_equal(
      wv_read(wv_from_host(s, sent, WV_DIMS((int64_t)count), WV_UINT32), received, count, WV_UINT32), WV_OK);
  assert_true(memcmp(sent, received, count * sizeof *sent) == 0);
  wv_scope_close(s);
  test_free(sent);
  test_free(received);
}

static wv_status store_megabytes(int64_t megabytes) {
  wv_scope *s = wv_scope_open(cards[0]);
  wv_status status = wv_eval(WV_ARRAYS(wv_arange(s, 0, (double)(megabytes << 17), 1, WV_INT64)));
  wv_scope_close(s);
  return status;
}

static void a_full_card_gives_an_error_and_cached_memory_makes_room(void **state) {
  (void)state;
  setenv("HIPSIM_MEMORY_MB", "8", 1);
  assert_int_equal(store_megabytes(9), WV_ERR_MEMORY);
  assert_int_equal(store_megabytes(3), WV_OK);
  assert_int_equal(store_megabytes(6), WV_OK);
  unsetenv("HIPSIM_MEMORY_MB");
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  posed_version = argv[1];
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_runtime_without_a_card_is_reported),
      cmocka_unit_test(gpu_is_the_most_capable_card),
      cmocka_unit_test(an_integrated_card_may_take_more_than_it_reports),
      cmocka_unit_test(the_cards_are_described),
      cmocka_unit_test(arrays_move_between_cards),
      cmocka_unit_test(threads_share_the_cards),
      cmocka_unit_test(a_large_array_comes_back_unchanged),
      cmocka_unit_test(a_full_card_gives_an_error_and_cached_memory_makes_room)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
