/* Sharded saves beside other saves and loads, in threads and in processes. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "checkpoints.h"

enum { SAVERS = 3, SAVES = 20, MANY_SHARDS = 40 };

/* In memory that child processes share. */
typedef struct {
  const char *paths[SAVERS];
  int saves, shards;
  atomic_int started, finished, failures;
} race;

static void *save_repeatedly(void *context) {
  race *r = context;
  const int saver = r->started++;
  while (r->started < SAVERS) sched_yield();
  for (int i = 0; i < r->saves; i++) r->failures += save_shards(r->paths[saver], saver, r->shards) != WV_OK;
  r->finished++;
  return NULL;
}

/* Each saver's value is its number. With `watched`, that path is loaded until they are done. */
static void run(race plan, bool in_threads, const char *watched) {
  race *r = mmap(NULL, sizeof *r, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  assert_true(r != MAP_FAILED);
  memcpy(r, &plan, sizeof plan);
  pthread_t threads[SAVERS];
  pid_t children[SAVERS];
  for (int i = 0; i < SAVERS; i++)
    if (in_threads)
      assert_int_equal(pthread_create(&threads[i], NULL, save_repeatedly, r), 0);
    else if ((children[i] = fork()) == 0)
      _exit(save_repeatedly(r) != NULL);
  int bad_loads = 0;
  while (watched && r->finished < SAVERS) bad_loads += value_of(watched) < 0;
  for (int i = 0; i < SAVERS; i++)
    assert_true(in_threads ? pthread_join(threads[i], NULL) == 0 : succeeds(children[i]));
  assert_int_equal(r->failures, 0);
  assert_int_equal(bad_loads, 0);
  munmap(r, sizeof *r);
}

static void saves_and_loads_of_one_index_are_whole(void **state) {
  assert_int_equal(symlink(INDEX, "link"), 0);
  for (int in_threads = 0; in_threads <= 1; in_threads++) {
    assert_ok(save_value(INDEX, SAVERS));
    run((race){.paths = {INDEX, "./" INDEX, "link"}, .saves = SAVES, .shards = SHARDS}, in_threads, INDEX);
    assert_in_range(value_of(INDEX), 0, SAVERS - 1);
    assert_int_equal(files_here(), SET + 1);
  }
}

static void first_saves_do_not_take_each_others_names(void **state) {
  for (int round = 0; round < 10; round++) {
    run((race){.paths = {INDEX, INDEX, "model.json"}, .saves = 1, .shards = SHARDS}, round % 2, NULL);
    assert_in_range(value_of(INDEX), 0, 1);
    assert_int_equal(value_of("model.json"), 2);
    assert_int_equal(files_here(), 2 * SET);
    remove_everything();
  }
}

/* The filter runs after the index is read and before any shard is opened. */
static bool save_meanwhile(const char *name, void *calls) {
  if (++*(int *)calls == 1) assert_ok(save_shards(INDEX, 2, SHARDS + 1));
  return strcmp(name, "w0") != 0;
}

static void a_load_that_is_overtaken_gives_the_new_save(void **state) {
  assert_ok(save_value(INDEX, 1));
  int calls = 0;
  const wv_dict *d = wv_load_safetensors(s, INDEX, &(wv_load_options){save_meanwhile, &calls, false});
  assert_int_equal(calls, SHARDS + 1);
  assert_int_equal(wv_dict_count(d), SHARDS);
  for (size_t i = 0; i < SHARDS; i++) assert_values(wv_dict_get(s, d, wv_dict_name(d, i)), 2, 2);
}

static void there_may_be_more_shards_than_descriptors(void **state) {
  struct rlimit limit;
  assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
  assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){MANY_SHARDS - 8, limit.rlim_max}), 0);
  assert_ok(save_shards(INDEX, SAVERS, MANY_SHARDS));
  run((race){.paths = {INDEX, INDEX, INDEX}, .saves = 2, .shards = MANY_SHARDS}, false, INDEX);

  int taken[MANY_SHARDS], count = 0; /* all but two: one for the index, and one for a shard */
  while ((taken[count] = dup(STDERR_FILENO)) >= 0) count++;
  for (int i = 0; i < 2 && count > 0; i++) close(taken[--count]);
  const int value = value_of(INDEX);
  while (count > 0) close(taken[--count]);
  assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
  assert_in_range(value, 0, SAVERS - 1);
}

int test_concurrency(void) {
  const struct CMUnitTest tests[] = {
      FILE_TEST(saves_and_loads_of_one_index_are_whole),
      FILE_TEST(first_saves_do_not_take_each_others_names),
      FILE_TEST(a_load_that_is_overtaken_gives_the_new_save),
      FILE_TEST(there_may_be_more_shards_than_descriptors),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
