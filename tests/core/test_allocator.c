/* The caching allocator, over a backend that only keeps accounts. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/buffer.h"
#include "checks.h"

#define KIB ((size_t)1 << 10)
#define MEMORY (1024 * KIB)

/* A larger device gives token addresses, so that huge sizes can be tried. */
#define REAL_LIMIT (64 * MEMORY)

typedef struct {
  wvi_device device;
  size_t available; /* what it really hands out, as when another process has the rest */
  _Atomic size_t used, calls;
} mock;

static wv_status mock_allocate(wvi_device *device, size_t bytes, void **out_memory) {
  mock *self = (mock *)device;
  self->calls++;
  if (self->used + bytes > self->available) return WVI_FAIL(WV_ERR_MEMORY, "full");
  self->used += bytes;
  *out_memory = malloc(device->memory_bytes <= REAL_LIMIT ? bytes : 1);
  return WV_OK;
}

static void mock_free(wvi_device *device, void *memory, size_t bytes) {
  ((mock *)device)->used -= bytes;
  free(memory);
}

static wv_status mock_copy(wvi_device *device, void *to, const void *from, size_t bytes) {
  memcpy(to, from, bytes);
  return WV_OK;
}

/* Devices are never freed, so each test takes new ones. */
static mock *new_mock(size_t memory_bytes, bool host_memory) {
  static const wvi_backend backend = {
      .allocate = mock_allocate, .free = mock_free, .upload = mock_copy, .download = mock_copy};
  static mock mocks[48];
  static size_t count;
  mock *self = &mocks[count++];
  self->device.backend = &backend;
  self->device.host_memory = host_memory;
  self->device.memory_bytes = self->available = memory_bytes;
  memcpy(self->device.name, "mock", sizeof "mock");
  assert_ok(wvi_allocator_create(&self->device));
  return self;
}

static wvi_buffer *take(mock *from, size_t bytes) {
  wvi_buffer *buffer = NULL;
  assert_ok(wvi_buffer_create(&from->device, bytes, &buffer));
  assert_int_equal(buffer->bytes, bytes);
  return buffer;
}

static int64_t stat_of(mock *self, wv_stat_id which) { return self->device.stats[which]; }

static void a_large_buffer_wastes_under_a_hundredth(void **state) {
  mock *vast = new_mock((size_t)1 << 62, false);
  for (size_t bytes = 1; bytes < (size_t)1 << 58;
       bytes += bytes < 64 * KIB ? 61 + bytes / 512 : bytes / 3 * 2) {
    wvi_buffer *buffer = take(vast, bytes);
    assert_int_equal(buffer->capacity % 64, 0);
    assert_in_range(buffer->capacity - bytes, 0, bytes <= 8 * KIB ? 63 : bytes / 100);
    assert_int_equal(stat_of(vast, WV_STAT_BYTES_ACTIVE), buffer->capacity);
    wvi_buffer_release(buffer);
  }
}

static void a_card_reuses_memory_by_address_whatever_the_order_of_freeing(void **state) {
  mock *card = new_mock(MEMORY, false);
  char *first_taken[3];
  for (int round = 0; round < 5; round++) {
    wvi_buffer *buffers[3];
    for (int i = 0; i < 3; i++) buffers[i] = take(card, 100 * KIB);
    for (int i = 0; i < 3; i++) {
      if (round == 1) first_taken[i] = buffers[i]->memory;
      if (round > 1) assert_ptr_equal(buffers[i]->memory, first_taken[i]);
    }
    for (int i = 0; i < 3; i++) wvi_buffer_release(buffers[(round % 2 ? i + round : 5 - i) % 3]);
  }
  assert_int_equal(card->calls, 3);
}

static void the_host_reuses_the_latest_freed_first(void **state) {
  mock *card = new_mock(MEMORY, true);
  wvi_buffer *first = take(card, 100 * KIB), *second = take(card, 100 * KIB), *other = take(card, 50 * KIB);
  const char *older = first->memory, *newer = second->memory;
  wvi_buffer_release(first);
  wvi_buffer_release(second);
  wvi_buffer_release(other);
  first = take(card, 100 * KIB - 1);
  second = take(card, 100 * KIB);
  assert_ptr_equal(first->memory, newer);
  assert_ptr_equal(second->memory, older);
  assert_int_equal(card->calls, 3);
  wvi_buffer_release(first);
  wvi_buffer_release(second);
}

static void counters_follow_the_last_reference(void **state) {
  mock *card = new_mock(MEMORY, false);
  wvi_buffer *a = wvi_buffer_retain(take(card, 4 * KIB)), *b = take(card, KIB), *nothing = take(card, 0);
  assert_null(nothing->memory);
  wvi_buffer_release(nothing);
  wvi_buffer_release(NULL);
  wvi_buffer_release(a);
  assert_int_equal(stat_of(card, WV_STAT_BYTES_ACTIVE), 5 * KIB);
  wvi_buffer_release(a);
  assert_int_equal(stat_of(card, WV_STAT_BYTES_ACTIVE), KIB);
  assert_int_equal(stat_of(card, WV_STAT_BYTES_CACHED), 4 * KIB);
  assert_int_equal(stat_of(card, WV_STAT_BYTES_PEAK), 5 * KIB);
  wvi_allocator_reset_peak(&card->device);
  assert_int_equal(stat_of(card, WV_STAT_BYTES_PEAK), KIB);
  wvi_buffer_release(b);
}

static void the_oldest_leave_a_full_cache(void **state) {
  mock *card = new_mock(MEMORY, false);
  wvi_buffer *buffers[] = {take(card, 200 * KIB), take(card, 220 * KIB), take(card, 180 * KIB)};
  for (size_t i = 0; i < COUNT_OF(buffers); i++) wvi_buffer_release(buffers[i]);
  assert_int_equal(stat_of(card, WV_STAT_BYTES_CACHED), 400 * KIB);
  assert_int_equal(card->used, 400 * KIB);

  mock *host = new_mock(MEMORY, true);
  wvi_buffer_release(take(host, KIB));
  wvi_buffer_release(take(host, 300 * KIB));
  assert_int_equal(host->used, KIB);
}

static void the_cache_gives_way_before_memory_is_full(void **state) {
  mock *host = new_mock(MEMORY, true);
  wvi_buffer_release(take(host, 200 * KIB));
  wvi_buffer *large = take(host, 700 * KIB);
  assert_int_equal(host->used, 700 * KIB);
  wvi_buffer_release(large);
}

static void a_refusal_empties_the_cache_and_tries_again(void **state) {
  mock *card = new_mock(MEMORY, false);
  card->available = 300 * KIB;
  wvi_buffer_release(take(card, 200 * KIB));
  wvi_buffer *held = take(card, 250 * KIB), *refused = held;
  assert_int_equal(card->calls, 3);
  assert_int_equal(stat_of(card, WV_STAT_BYTES_CACHED), 0);
  assert_fails(wvi_buffer_create(&card->device, 100000, &refused), WV_ERR_MEMORY,
               "out of memory on mock: 100000 bytes are needed, and 256000 of its 1048576 are in use");
  assert_null(refused);
  wvi_buffer_release(held);
}

static void more_than_the_device_has_is_refused_at_once(void **state) {
  mock *card = new_mock(MEMORY, false);
  wvi_buffer_release(take(card, KIB));
  wvi_buffer *buffer;
  assert_fails(wvi_buffer_create(&card->device, MEMORY + 1, &buffer), WV_ERR_MEMORY,
               "*1048577 bytes*1048576*");
  assert_fails(wvi_buffer_create(&card->device, SIZE_MAX, &buffer), WV_ERR_MEMORY,
               "*18446744073709551615 bytes*");
  assert_int_equal(card->calls, 1);
  assert_int_equal(stat_of(card, WV_STAT_BYTES_CACHED), KIB);
}

static void the_memory_limit_counts_active_and_cached_bytes(void **state) {
  mock *card = new_mock(MEMORY, false);
  wvi_buffer *held = take(card, 100 * KIB), *refused;
  wvi_buffer_release(take(card, 60 * KIB));
  wvi_buffer_release(take(card, 50 * KIB));
  wvi_allocator_set_limit(&card->device, WV_STAT_MEMORY_LIMIT, 160 * KIB);
  assert_int_equal(card->used, 150 * KIB);
  assert_fails(wvi_buffer_create(&card->device, 61 * KIB, &refused), WV_ERR_MEMORY,
               "out of memory on mock: 62464 bytes are needed, and 102400 of its limit of 163840 are in use");
  wvi_buffer *last = take(card, 60 * KIB);
  assert_int_equal(card->used, 160 * KIB);
  wvi_allocator_set_limit(&card->device, WV_STAT_MEMORY_LIMIT, 0);
  wvi_buffer_release(last);
  assert_int_equal(card->used, 100 * KIB);
  wvi_buffer_release(held);
  assert_int_equal(card->used, 0);
}

static void requests_that_fit_only_alone_are_refused_together(void **state) {
  mock *host = new_mock(MEMORY, true);
  host->available = SIZE_MAX; /* it overcommits */
  wvi_buffer *held = take(host, 600 * KIB), *refused;
  assert_fails(wvi_buffer_create(&host->device, 600 * KIB, &refused), WV_ERR_MEMORY,
               "out of memory on mock*");
  wvi_allocator_set_limit(&host->device, WV_STAT_MEMORY_LIMIT, INT64_MAX);
  wvi_buffer_release(take(host, 2 * MEMORY));
  wvi_buffer_release(held);
}

#define MIB (1024 * KIB)
#define VAST ((size_t)1 << 40)

static size_t random_size(uint64_t *seed, size_t most) {
  *seed = *seed * 6364136223846793005U + 1442695040888963407U;
  return 1 + (*seed >> 33) % most;
}

static void sizes_that_never_repeat_do_not_pile_up(void **state) {
  for (int host = 0; host < 2; host++) {
    mock *device = new_mock(VAST, host);
    uint64_t seed = 1;
    for (int i = 0; i < 4000; i++) {
      wvi_buffer_release(take(device, random_size(&seed, 16 * MIB)));
      assert_in_range(device->used, 1, 64 * MIB);
    }
    /* A trim forgets that peak. */
    wvi_allocator_trim(&device->device);
    for (int i = 0; i < 400; i++) wvi_buffer_release(take(device, random_size(&seed, 2 * MIB)));
    assert_in_range(device->used, 1, 8 * MIB);
  }
}

/* Each layer's result is made from the one before. Training keeps them all, and makes their gradients in
 * reverse. */
static void run_layers(mock *device, size_t batch, bool trains) {
  static const size_t widths[] = {3, 64, 61, 128, 40, 250, 17, 96, 200, 33, 150, 77, 10};
  wvi_buffer *results[COUNT_OF(widths)], *gradient = NULL;
  for (size_t i = 0; i < COUNT_OF(widths); i++) {
    results[i] = take(device, batch * widths[i] * KIB);
    if (!trains && i > 0) wvi_buffer_release(results[i - 1]);
  }
  for (size_t i = COUNT_OF(widths) - 1; trains && i-- > 0;) {
    wvi_buffer *earlier = take(device, results[i]->bytes);
    wvi_buffer_release(gradient);
    wvi_buffer_release(results[i]);
    gradient = earlier;
  }
  wvi_buffer_release(gradient);
  wvi_buffer_release(results[COUNT_OF(widths) - 1]);
}

static void a_steady_loop_allocates_only_in_its_first_step(void **state) {
  for (int trains = 0; trains < 2; trains++) {
    mock *card = new_mock(VAST, false);
    run_layers(card, 100, trains);
    const size_t calls = card->calls;
    for (int step = 0; step < 10; step++) {
      wvi_allocator_reset_peak(&card->device);
      run_layers(card, 100, trains);
    }
    assert_int_equal(card->calls, calls);
  }
}

/* Their buffers together are dozens of times the peak. */
static void a_loop_over_many_batch_sizes_settles_too(void **state) {
  for (int way = 0; way < 4; way++) {
    mock *card = new_mock(VAST, false);
    size_t calls = 0;
    for (int epoch = 0; epoch < 8; epoch++) {
      if (epoch == 5) calls = card->calls;
      for (size_t i = 0; i < 100; i++) run_layers(card, 1 + (way % 2 ? i : i * 37 % 100), way / 2);
      assert_in_range(card->used, 1, 4 * stat_of(card, WV_STAT_BYTES_PEAK));
    }
    assert_int_equal(card->calls, calls);
  }
}

static void rounding_up_gives_way_to_memory_that_is_needed(void **state) {
  mock *card = new_mock(VAST, false);
  for (size_t i = 0; i < 8; i++) wvi_buffer_release(take(card, (9 + i) * MIB));
  wvi_buffer *kept[20];
  for (size_t i = 0; i < COUNT_OF(kept); i++) kept[i] = take(card, 9 * MIB);
  assert_int_equal(kept[0]->capacity, 16 * MIB);
  assert_in_range(stat_of(card, WV_STAT_BYTES_ACTIVE), 1, (COUNT_OF(kept) * 9 + 16) * MIB);
  for (size_t i = 0; i < COUNT_OF(kept); i++) wvi_buffer_release(kept[i]);

  wvi_allocator_set_limit(&card->device, WV_STAT_CACHE_LIMIT, 0);
  card->available = 9 * MIB;
  wvi_buffer_release(take(card, 9 * MIB));
  card->available = VAST;
  wvi_allocator_set_limit(&card->device, WV_STAT_MEMORY_LIMIT, 9 * MIB);
  wvi_buffer_release(take(card, 9 * MIB));
}

static void copies_go_between_any_two_devices(void **state) {
  for (int hosts = 0; hosts < 3; hosts++) {
    /* Between two cards, more than is staged at once. */
    const size_t bytes = hosts ? 1000 : 33 * MEMORY + 5;
    mock *source = new_mock(REAL_LIMIT, hosts == 1), *target = new_mock(REAL_LIMIT, hosts == 2);
    wvi_buffer *from = take(source, bytes + 3), *to = take(target, bytes);
    for (size_t i = 0; i < from->bytes; i++) from->memory[i] = (char)(i % 251);
    assert_ok(wvi_buffer_copy(to, from, 3));
    assert_int_equal(memcmp(to->memory, from->memory + 3, bytes), 0);
    assert_int_equal(stat_of(source, WV_STAT_BYTES_COPIED), bytes);
    assert_int_equal(stat_of(target, WV_STAT_BYTES_COPIED), bytes);
    wvi_buffer_release(from);
    wvi_buffer_release(to);
  }
}

static _Atomic bool stop;

/* Returns NULL if a buffer was refused or shared. */
static void *churn(void *device) {
  for (size_t round = 0; round < 2000 || !stop; round++) {
    wvi_buffer *buffer;
    if (wvi_buffer_create(device, 64 * (1 + round % 3), &buffer) != WV_OK) return NULL;
    wvi_buffer **volatile *mark = (wvi_buffer * *volatile *)buffer->memory;
    *mark = &buffer;
    const bool alone = *mark == &buffer;
    wvi_buffer_release(buffer);
    if (!alone) return NULL;
  }
  return device;
}

/* A child that inherited a held lock would wait until its alarm. */
static void threads_and_forks_share_the_cache(void **state) {
  mock *card = new_mock(MEMORY, false);
  pthread_t threads[2];
  wvi_buffer *warm[3 * (COUNT_OF(threads) + 1)];
  for (size_t i = 0; i < COUNT_OF(warm); i++) warm[i] = take(card, 64 * (1 + i % 3));
  for (size_t i = 0; i < COUNT_OF(warm); i++) wvi_buffer_release(warm[i]);
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    assert_int_equal(pthread_create(&threads[i], NULL, churn, card), 0);
  int failures = 0;
  for (int i = 0; i < 20; i++) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      stop = true;
      _exit(churn(card) == NULL);
    }
    int status = -1;
    failures += child < 0 || waitpid(child, &status, 0) != child || status != 0;
  }
  stop = true;
  for (size_t i = 0; i < COUNT_OF(threads); i++) {
    void *result = NULL;
    pthread_join(threads[i], &result);
    failures += result == NULL;
  }
  assert_int_equal(failures, 0);
  assert_int_equal(stat_of(card, WV_STAT_BYTES_ACTIVE), 0);
  assert_int_equal(stat_of(card, WV_STAT_BYTES_CACHED), card->used);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(threads_and_forks_share_the_cache),
      cmocka_unit_test(a_large_buffer_wastes_under_a_hundredth),
      cmocka_unit_test(the_host_reuses_the_latest_freed_first),
      cmocka_unit_test(a_card_reuses_memory_by_address_whatever_the_order_of_freeing),
      cmocka_unit_test(counters_follow_the_last_reference),
      cmocka_unit_test(the_oldest_leave_a_full_cache),
      cmocka_unit_test(the_cache_gives_way_before_memory_is_full),
      cmocka_unit_test(a_refusal_empties_the_cache_and_tries_again),
      cmocka_unit_test(more_than_the_device_has_is_refused_at_once),
      cmocka_unit_test(the_memory_limit_counts_active_and_cached_bytes),
      cmocka_unit_test(requests_that_fit_only_alone_are_refused_together),
      cmocka_unit_test(sizes_that_never_repeat_do_not_pile_up),
      cmocka_unit_test(a_steady_loop_allocates_only_in_its_first_step),
      cmocka_unit_test(a_loop_over_many_batch_sizes_settles_too),
      cmocka_unit_test(rounding_up_gives_way_to_memory_that_is_needed),
      cmocka_unit_test(copies_go_between_any_two_devices),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
