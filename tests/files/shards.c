/* Which files a sharded save may overwrite or delete, and which it must. */
#include <glob.h>
#include <limits.h>

#include "checkpoints.h"

static void assert_text(const char *path, const char *text) {
  const small_file file = read_file(path);
  assert_int_equal(file.count, strlen(text));
  assert_memory_equal(file.at, text, file.count);
}

static void save_thrice(const char *path) {
  for (int value = 7; value <= 9; value++) {
    assert_ok(save_value(path, value));
    assert_int_equal(value_of(path), value);
  }
}

static void new_shards_replace_the_old_ones(void **state) {
  const wv_dict *d = wv_load_safetensors(s, FIXTURE("dtypes.safetensors"), NULL);
  const struct {
    size_t shard_bytes;
    int shards;
    const char *last;
  } saves[] = {{200, 2, "model-00002-of-00002.safetensors"},
               {200, 2, "model.*-00002-of-00002.safetensors"},
               {0, 16, "model.*-00016-of-00016.safetensors"},
               {SIZE_MAX, 1, "model.*-00001-of-00001.safetensors"}};
  for (size_t i = 0; i < COUNT_OF(saves); i++) {
    assert_ok(wv_save_safetensors_sharded(d, "./" INDEX, saves[i].shard_bytes));
    assert_int_equal(files_here(), saves[i].shards + 1);
    glob_t last;
    assert_int_equal(glob(saves[i].last, 0, NULL, &last), 0);
    assert_metadata(wv_load_safetensors(s, last.gl_pathv[0], NULL));
    globfree(&last);
    assert_every_dtype(wv_load_safetensors(s, INDEX, NULL), WV_COMPLEX128);
    assert_metadata(wv_load_safetensors(s, INDEX, NULL));
  }
  assert_ok(wv_save_safetensors_sharded(wv_dict_new(s), INDEX, 0));
  assert_int_equal(files_here(), 1);
}

static int copy(const char *from, const char *to) {
  copy_file(from, to);
  return 0;
}

static int hard_link(const char *from, const char *to) {
  (void)unlink(to);
  return link(from, to);
}

static void a_renamed_or_copied_index_keeps_its_shards(void **state) {
  int (*const ways[])(const char *, const char *) = {rename, copy, hard_link};
  const char *names[] = {"best.index.json", INDEX ".bak", ".best"};
  for (size_t way = 0; way < COUNT_OF(ways); way++)
    for (size_t i = 0; i < COUNT_OF(names); i++) {
      assert_ok(save_value(INDEX, 0));
      for (int value = 0; value < 4; value++) { /* each new best leaves the last one's shards dead */
        assert_int_equal(ways[way](INDEX, names[i]), 0);
        assert_ok(save_value(INDEX, value + 1));
        assert_int_equal(value_of(names[i]), value);
        assert_int_equal(value_of(INDEX), value + 1);
        assert_int_equal(files_here(), 2 * SET + 1); /* and the journal */
      }
      assert_int_equal(unlink(names[i]), 0);
      assert_ok(save_value(INDEX, 5));
      assert_int_equal(files_here(), SET);
      remove_everything();
    }
}

static void a_save_over_the_copy_spares_the_original(void **state) {
  assert_ok(save_value(INDEX, 1));
  copy_file(INDEX, "best.json");
  save_thrice("best.json");
  assert_int_equal(value_of(INDEX), 1);
  assert_ok(save_value(INDEX, 2));
  assert_ok(save_value("best.json", 3));
  assert_int_equal(files_here(), 2 * SET);
}

static void an_index_that_was_moved_away_may_come_back(void **state) {
  assert_int_equal(mkdir("away", 0777), 0);
  assert_ok(save_value(INDEX, 1));
  assert_int_equal(rename(INDEX, "away/index"), 0);
  save_thrice(INDEX);
  assert_int_equal(rename("away/index", INDEX), 0);
  assert_int_equal(value_of(INDEX), 1);
}

static void an_index_never_loads_a_later_saves_shards(void **state) {
  assert_ok(save_shards(INDEX, 1, 1));
  const small_file old = read_file(INDEX);
  for (int value = 2; value < 6; value++) {
    assert_ok(save_shards(INDEX, value, 1));
    write_file("old.json", old.at, old.count);
    assert_int_equal(value_of("old.json"), UNLOADABLE);
    assert_int_equal(unlink("old.json"), 0);
  }
  remove_everything();
  write_file("old.json", old.at, old.count);
  assert_ok(save_shards(INDEX, 6, 1));
  assert_int_equal(value_of("old.json"), UNLOADABLE);
}

static void indexes_with_one_stem_do_not_meet(void **state) {
  const char *names[] = {INDEX, "model.json", "model.index.json", "model", "model.b.json"};
  const int count = (int)COUNT_OF(names);
  for (int value = 0; value < 3 * count; value++) {
    assert_ok(save_value(names[value % count], value));
    for (int back = 0; back < count && back <= value; back++)
      assert_int_equal(value_of(names[(value - back) % count]), value - back);
  }
  assert_int_equal(files_here(), count * SET);
}

static void other_files_under_the_shards_names_are_left_alone(void **state) {
  write_file(SECOND_SHARD, BYTES("mine"));
  save_thrice(INDEX);
  assert_text(SECOND_SHARD, "mine");
  assert_int_equal(files_here(), SET + 1);

  remove_everything();
  assert_int_equal(symlink("nowhere", FIRST_SHARD), 0);
  save_thrice(INDEX);
  assert_int_equal(access("nowhere", F_OK), -1);
  assert_int_equal(files_here(), SET + 1);

  remove_everything();
  assert_ok(save_value(INDEX, 1));
  write_file(FIRST_SHARD, BYTES("mine"));
  copy_file(FIXTURE("dtypes.safetensors"), SECOND_SHARD);
  save_thrice(INDEX);
  assert_text(FIRST_SHARD, "mine");
  assert_every_dtype(wv_load_safetensors(s, SECOND_SHARD, NULL), WV_COMPLEX128);
  assert_int_equal(files_here(), SET + 2);
}

static void a_file_that_took_a_listed_shards_name_is_left_alone(void **state) {
  assert_ok(save_value(INDEX, 1));
  copy_file(INDEX, "best.json");
  assert_ok(save_value(INDEX, 2));
  assert_int_equal(unlink("best.json"), 0);
  write_file(FIRST_SHARD, BYTES("mine"));
  save_thrice(INDEX);
  assert_text(FIRST_SHARD, "mine");
  assert_int_equal(files_here(), SET + 1);
}

static void a_file_under_the_journals_name_is_left_alone(void **state) {
  char name[64];
  (void)snprintf(name, sizeof name, "." INDEX ".journal-%u", (unsigned)geteuid());
  write_file(name, BYTES("mine"));
  save_thrice(INDEX);
  assert_text(name, "mine");
  assert_int_equal(files_here(), SET + 1);
}

static void copy_foreign_shards(void) {
  copy_file(FIXTURE("model-00001-of-00002.safetensors"), "model-00001-of-00002.safetensors");
  copy_file(FIXTURE("model-00002-of-00002.safetensors"), "model-00002-of-00002.safetensors");
}

static void another_programs_shards_outlive_their_index(void **state) {
  copy_foreign_shards();
  copy_file(FIXTURE(INDEX), INDEX);
  for (int value = 0; value < 3; value++) assert_ok(save_shards(INDEX, value, 2));
  assert_int_equal(value_of(INDEX), 2);
  assert_int_equal(files_here(), 5);
  copy_file(FIXTURE(INDEX), INDEX);
  assert_every_dtype(wv_load_safetensors(s, INDEX, NULL), WV_COMPLEX128);
}

static void a_file_added_to_the_index_by_hand_is_left_alone(void **state) {
  assert_ok(save_value(INDEX, 1));
  small_file index = read_file(INDEX);
  patch(&index, BYTES("model-00001"), "other-00001");
  write_file(INDEX, index.at, index.count);
  assert_int_equal(rename(FIRST_SHARD, "other-00001-of-00003.safetensors"), 0);
  save_thrice(INDEX);
  assert_int_equal(value_of("other-00001-of-00003.safetensors"), 1);
  assert_int_equal(files_here(), SET + 1);
}

static void a_handwritten_or_damaged_index_keeps_its_shards(void **state) {
  assert_ok(save_value(INDEX, 1));
  assert_int_equal(symlink(SECOND_SHARD, "alias"), 0);
  write_file("part", BYTES("\xef\xbb\xbf{\"weight_map\":{\"w0\":\"./" FIRST_SHARD "\",\"w1\":\"alias\"}}"));
  save_thrice(INDEX);
  assert_int_equal(value_of("part"), 1);

  remove_everything();
  assert_ok(save_value(INDEX, 1));
  const small_file index = read_file(INDEX);
  write_file("best.json", index.at, index.count - 1);
  save_thrice(INDEX);
  write_file("best.json", index.at, index.count);
  assert_int_equal(value_of("best.json"), 1);
}

/* Hugging Face's cache keeps each file under its hash, and a folder of links with the real names. */
static void shards_may_lie_beside_a_link_to_the_index(void **state) {
  assert_int_equal(mkdir("blobs", 0777) | symlink("blobs/1", INDEX) | symlink(INDEX, "latest"), 0);
  copy_foreign_shards();
  copy_file(FIXTURE(INDEX), "blobs/1");
  assert_every_dtype(wv_load_safetensors(s, INDEX, NULL), WV_COMPLEX128);
  assert_every_dtype(wv_load_safetensors(s, "latest", NULL), WV_COMPLEX128);

  assert_ok(save_value("own.json", 1));
  assert_int_equal(rename("own.json", "blobs/2") | symlink("blobs/2", "own.json"), 0);
  assert_int_equal(value_of("own.json"), 1);
}

static void a_link_does_not_load_the_namesakes_beside_it(void **state) {
  assert_int_equal(mkdir("far", 0777) | symlink("far/" INDEX, "link.json"), 0);
  assert_ok(save_value(INDEX, 1));
  assert_ok(save_value("link.json", 2));
  assert_int_equal(value_of("link.json"), 2);
  assert_int_equal(value_of("far/" INDEX), 2);
  assert_int_equal(value_of(INDEX), 1);
}

static void an_index_may_have_the_longest_name(void **state) {
  char name[NAME_MAX + 1] = "";
  for (int i = 0; i < NAME_MAX; i += 3) memcpy(name + i, "数", sizeof "数");
  save_thrice(name);
  assert_int_equal(files_here(), SET);
}

int test_shards(void) {
  const struct CMUnitTest tests[] = {
      FILE_TEST(new_shards_replace_the_old_ones),
      FILE_TEST(a_renamed_or_copied_index_keeps_its_shards),
      FILE_TEST(a_save_over_the_copy_spares_the_original),
      FILE_TEST(an_index_that_was_moved_away_may_come_back),
      FILE_TEST(an_index_never_loads_a_later_saves_shards),
      FILE_TEST(indexes_with_one_stem_do_not_meet),
      FILE_TEST(other_files_under_the_shards_names_are_left_alone),
      FILE_TEST(a_file_that_took_a_listed_shards_name_is_left_alone),
      FILE_TEST(a_file_under_the_journals_name_is_left_alone),
      FILE_TEST(another_programs_shards_outlive_their_index),
      FILE_TEST(a_file_added_to_the_index_by_hand_is_left_alone),
      FILE_TEST(a_handwritten_or_damaged_index_keeps_its_shards),
      FILE_TEST(shards_may_lie_beside_a_link_to_the_index),
      FILE_TEST(a_link_does_not_load_the_namesakes_beside_it),
      FILE_TEST(an_index_may_have_the_longest_name),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
