/* Files that released versions wrote, from the fixtures' arrays. They load for ever: never remake them. */
#include "checkpoints.h"

#define V0_1(name) RELEASED "/0.1.0/" name

/* The second was saved twice, which gave its shards the other of that version's two names. */
static const char *const sets[][3] = {
    {INDEX, "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"},
    {"twice.safetensors.index.json", "twice.b-00001-of-00002.safetensors",
     "twice.b-00002-of-00002.safetensors"}};

static void copy_set(const char *const set[3]) {
  for (int i = 0; i < 3; i++) {
    char path[sizeof RELEASED + 64];
    (void)snprintf(path, sizeof path, V0_1("%s"), set[i]);
    copy_file(path, set[i]);
  }
}

static void assert_whole(const char *path) {
  const wv_dict *d = wv_load_safetensors(s, path, NULL);
  assert_every_dtype(d, WV_COMPLEX128);
  assert_metadata(d);
}

static void they_load_whole(void **state) {
  assert_sample(wv_load_npy(s, V0_1("array.npy")), WV_FLOAT32);
  assert_every_dtype(wv_load_npz(s, V0_1("stored.npz"), NULL), WV_BFLOAT16);
  assert_every_dtype(wv_load_npz(s, V0_1("compressed.npz"), NULL), WV_BFLOAT16);
  assert_whole(V0_1("single.safetensors"));
  assert_whole(V0_1(INDEX));
  assert_whole(V0_1("twice.safetensors.index.json"));
}

static void a_save_over_their_shards_deletes_them(void **state) {
  for (size_t i = 0; i < COUNT_OF(sets); i++) {
    copy_set(sets[i]);
    assert_ok(save_shards(sets[i][0], 1, 2));
    assert_int_equal(value_of(sets[i][0]), 1);
    assert_int_equal(files_here(), 3);
    remove_everything();
  }
}

static void a_renamed_or_copied_index_keeps_them(void **state) {
  for (size_t i = 0; i < COUNT_OF(sets); i++)
    for (int renamed = 0; renamed <= 1; renamed++) {
      copy_set(sets[i]);
      copy_file(sets[i][0], "best.index.json");
      if (renamed) assert_int_equal(unlink(sets[i][0]), 0);
      for (int value = 0; value < 3; value++) assert_ok(save_shards(sets[i][0], value, 2));
      assert_int_equal(value_of(sets[i][0]), 2);
      assert_whole("best.index.json");
      remove_everything();
    }
}

/* Through a link, that version put the shards beside the link, and left older ones beside the target. */
static void a_save_through_a_link_still_loads(void **state) {
  assert_int_equal(mkdir("far", 0777), 0);
  assert_ok(save_shards("far/" INDEX, 1, 2));
  copy_set(sets[0]);
  assert_int_equal(rename(INDEX, "far/" INDEX), 0);
  assert_int_equal(symlink("far/" INDEX, INDEX), 0);
  assert_whole(INDEX);
  assert_ok(save_value(INDEX, 2));
  assert_int_equal(value_of(INDEX), 2);
  assert_int_equal(value_of("far/" INDEX), 2);
}

int test_released(void) {
  const struct CMUnitTest tests[] = {
      FILE_TEST(they_load_whole),
      FILE_TEST(a_save_over_their_shards_deletes_them),
      FILE_TEST(a_renamed_or_copied_index_keeps_them),
      FILE_TEST(a_save_through_a_link_still_loads),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
