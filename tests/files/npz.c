/* .npz archives. */
#include "files.h"

#define PATH "a.npz"

static wv_dict *load_bytes(const small_file *file) {
  write_file(PATH, file->at, file->count);
  return wv_load_npz(s, PATH, NULL);
}

static void loads_what_numpy_saved(void **state) {
  const char *paths[] = {FIXTURE("stored.npz"), FIXTURE("deflated.npz"), FIXTURE("fortran_big_endian.npz"),
                         FIXTURE("zip64.npz"), FIXTURE("streamed.npz")};
  for (size_t i = 0; i < COUNT_OF(paths); i++) {
    const wv_dict *d = wv_load_npz(s, paths[i], NULL);
    assert_every_dtype(d, WV_BFLOAT16);
    assert_string_equal(wv_dict_name(d, 1), "int8");
  }
  assert_odd_names(wv_load_npz(s, FIXTURE("names.npz"), NULL));
}

static void an_archive_may_be_empty(void **state) {
  const wv_dict *d = wv_load_npz(s, FIXTURE("empty.npz"), NULL);
  assert_int_equal(wv_dict_count(d), 0);
  assert_ok(wv_save_npz(d, PATH, false));
  const small_file ours = read_file(PATH), theirs = read_file(FIXTURE("empty.npz"));
  assert_int_equal(ours.count, theirs.count);
  assert_memory_equal(ours.at, theirs.at, ours.count);
}

static void what_is_saved_comes_back(void **state) {
  size_t sizes[2];
  for (int compress = 0; compress < 2; compress++) {
    assert_ok(wv_save_npz(wv_load_npz(s, FIXTURE("names.npz"), NULL), PATH, compress));
    assert_odd_names(wv_load_npz(s, PATH, NULL));
    assert_int_equal(files_here(), 1);
    assert_ok(wv_save_npz(wv_load_npz(s, FIXTURE("fortran_big_endian.npz"), NULL), PATH, compress));
    assert_every_dtype(wv_load_npz(s, PATH, NULL), WV_BFLOAT16);
    sizes[compress] = read_file(PATH).count;
  }
  assert_true(sizes[1] < sizes[0]);
}

static void names_are_marked_as_utf8_and_nothing_else_is(void **state) {
  const char header_like[30] = "PK\3\4", *name = "PK\1\2 is how this long name starts, and é.";
  wv_array *a = wv_from_host(s, header_like, WV_DIMS(30), WV_UINT8);
  wv_dict *d = wv_dict_new(s);
  wv_dict_set(d, "é\1", a);
  assert_ok(wv_save_npz(d, PATH, false));
  const small_file file = read_file(PATH);
  const char *entry = memmem(file.at, file.count, BYTES("PK\1\2"));
  assert_true(file.at[7] & entry[9] & 8);
  assert_same(wv_dict_get(s, wv_load_npz(s, PATH, NULL), "é\1"), a);

  assert_int_equal(strlen(name) + strlen(".npy"), 46);
  wv_dict_set(d, name, a);
  assert_ok(wv_save_npz(d, PATH, false));
  assert_same(wv_dict_get(s, wv_load_npz(s, PATH, NULL), name), a);
}

static void what_the_format_cannot_hold_is_refused(void **state) {
  assert_fails(wv_save_npz(holding(wv_ones(s, WV_DIMS(1), WV_BFLOAT16)), PATH, false), WV_ERR_DTYPE,
               "save_npz: 'a': the format has no bfloat16*");
  static char long_name[65533];
  wv_dict *d = wv_dict_new(s);
  wv_dict_set(d, memset(long_name, 'x', sizeof long_name - 1), wv_int(s, 1));
  assert_fails(wv_save_npz(d, PATH, false), WV_ERR_ARGUMENT, "*the name is too long*");
  assert_int_equal(files_here(), 0);
}

static void other_entries_are_error_arrays(void **state) {
  const wv_dict *d = wv_load_npz(s, FIXTURE("mixed.npz"), NULL);
  assert_null(wv_scope_error(s));
  assert_int_equal(wv_dict_count(d), 8);
  assert_sample(wv_dict_get(s, d, "good"), WV_INT32);
  assert_error(wv_dict_get(s, d, "object"), WV_ERR_DTYPE, "load_npz: *mixed.npz: 'object': dtype '|O'*");
  assert_error(wv_dict_get(s, d, "strings"), WV_ERR_DTYPE, "*dtype '<U3'*");
  assert_error(wv_dict_get(s, d, "structured"), WV_ERR_DTYPE, "*(structured)*");
  assert_error(wv_dict_get(s, d, "datetime"), WV_ERR_DTYPE, "*(datetime64)*");
  assert_error(wv_dict_get(s, d, "bfloat16"), WV_ERR_DTYPE, "*2-byte void*void_is_bfloat16");
  assert_error(wv_dict_get(s, d, "deep"), WV_ERR_SHAPE, "*17 axes are too many*");
  assert_error(wv_dict_get(s, d, "notes/readme.txt"), WV_ERR_FORMAT, "*not a .npy file");
}

static bool starts_with_b(const char *name, void *calls) {
  ++*(int *)calls;
  return name[0] == 'b';
}

static void options_pick_entries_and_state_bfloat16(void **state) {
  int calls = 0;
  const wv_dict *d = wv_load_npz(s, FIXTURE("mixed.npz"), &(wv_load_options){starts_with_b, &calls, true});
  assert_int_equal(calls, 8);
  assert_int_equal(wv_dict_count(d), 1);
  assert_sample(wv_dict_get(s, d, "bfloat16"), WV_BFLOAT16);
}

static void changed_data_fails_the_checksum(void **state) {
  small_file file = read_file(FIXTURE("stored.npz"));
  patch(&file, BYTES("\0\1\2\x64\x7e\x7f"), "\0\1\2\x64\x7e\x7e");
  assert_fails(wv_dict_status(load_bytes(&file)), WV_ERR_FORMAT,
               "load_npz: a.npz: 'int8': *damaged: CRC error");

  file = read_file(FIXTURE("deflated.npz"));
  char *entry = memmem(file.at, file.count, BYTES("PK\1\2"));
  entry[16] ^= 1; /* the CRC, in the directory */
  assert_fails(wv_dict_status(load_bytes(&file)), WV_ERR_FORMAT, "*'bool': *damaged: CRC error");
}

static void false_sizes_are_refused_before_memory_is_taken(void **state) {
  small_file file = read_file(FIXTURE("stored.npz"));
  patch(&file, BYTES("(0, 3)"), "(9, 3)"); /* in the last member */
  assert_ok(wv_reset_peak("cpu"));
  assert_fails(wv_dict_status(load_bytes(&file)), WV_ERR_FORMAT, "*'empty': truncated: shape (9,3)*");

  enum { PACKED_SIZE = 20, SIZE = 24 };
  const struct {
    const char *path;
    int field;
    const char *message;
  } cases[] = {{FIXTURE("stored.npz"), PACKED_SIZE, "*its members are larger than the file"},
               {FIXTURE("stored.npz"), SIZE, "*a member of 134 bytes cannot hold 1073741958"},
               {FIXTURE("deflated.npz"), SIZE, "*cannot hold 1073741958"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    file = read_file(cases[i].path);
    char *entry = memmem(file.at, file.count, BYTES("PK\1\2"));
    entry[cases[i].field + 3] = 0x40;
    assert_fails(wv_dict_status(load_bytes(&file)), WV_ERR_FORMAT, cases[i].message);
  }
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_PEAK), 0);
}

int test_npz(void) {
  const struct CMUnitTest tests[] = {
      FILE_TEST(loads_what_numpy_saved),
      FILE_TEST(an_archive_may_be_empty),
      FILE_TEST(what_is_saved_comes_back),
      FILE_TEST(names_are_marked_as_utf8_and_nothing_else_is),
      FILE_TEST(what_the_format_cannot_hold_is_refused),
      FILE_TEST(other_entries_are_error_arrays),
      FILE_TEST(options_pick_entries_and_state_bfloat16),
      FILE_TEST(changed_data_fails_the_checksum),
      FILE_TEST(false_sizes_are_refused_before_memory_is_taken),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
