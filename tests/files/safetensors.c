/* safetensors files, single and sharded. */
#include "files.h"

#define PATH "a.safetensors"
#define INDEX "model.safetensors.index.json"
#define SHARD_1 "model-00001-of-00002.safetensors"
#define SHARD_2 "model-00002-of-00002.safetensors"
#define TENSOR(name, dtype, shape, offsets)                                                                  \
  "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"

static wv_dict *load(const char *header, const void *data, size_t count) {
  small_file file;
  const uint64_t length = strlen(header);
  memcpy(file.at, &length, 8);
  memcpy(file.at + 8, header, length + 1);
  memcpy(file.at + 8 + length, data, count);
  write_file(PATH, file.at, 8 + length + count);
  return wv_load_safetensors(s, PATH, NULL);
}

static void copy_here(const char *from, const char *to, size_t missing_bytes) {
  const small_file file = read_file(from);
  write_file(to, file.at, file.count - missing_bytes);
}

static void loads_what_the_package_saved(void **state) {
  const char *paths[] = {FIXTURE("dtypes.safetensors"), FIXTURE(INDEX)};
  for (size_t i = 0; i < COUNT_OF(paths); i++) {
    const wv_dict *d = wv_load_safetensors(s, paths[i], NULL);
    assert_every_dtype(d, WV_COMPLEX128);
    assert_metadata(d);
  }
  assert_odd_names(wv_load_safetensors(s, FIXTURE("names.safetensors"), NULL));
}

static void saves_what_the_package_saves(void **state) {
  const char *paths[] = {FIXTURE("dtypes.safetensors"), FIXTURE(SHARD_1)};
  for (size_t i = 0; i < COUNT_OF(paths); i++) {
    assert_ok(wv_save_safetensors(wv_load_safetensors(s, paths[i], NULL), PATH));
    const small_file ours = read_file(PATH), theirs = read_file(paths[i]);
    assert_int_equal(ours.count, theirs.count);
    assert_memory_equal(ours.at, theirs.at, ours.count);
  }
  assert_ok(wv_save_safetensors(wv_load_safetensors(s, FIXTURE("names.safetensors"), NULL), PATH));
  assert_odd_names(wv_load_safetensors(s, PATH, NULL));
}

static void the_header_keeps_the_order_and_the_data_is_aligned(void **state) {
  wv_dict *d = holding(VECTOR(uint8_t, WV_UINT8, 1, 2, 3));
  wv_dict_set(d, "b", VECTOR(int16_t, WV_INT16, 4));
  assert_ok(wv_save_safetensors(d, PATH));
  const char expected[] = "\x70\0\0\0\0\0\0\0{" TENSOR("a", "U8", "3", "2,5") "," TENSOR(
      "b", "I16", "1", "0,2") "}      \4\0\1\2\3";
  const small_file file = read_file(PATH);
  assert_int_equal(file.count, sizeof expected - 1);
  assert_memory_equal(file.at, expected, file.count);
  assert_string_equal(wv_dict_name(wv_load_safetensors(s, PATH, NULL), 0), "a");
}

static void what_the_format_cannot_hold_is_refused(void **state) {
  assert_fails(wv_save_safetensors(holding(wv_ones(s, WV_DIMS(1), WV_COMPLEX128)), PATH), WV_ERR_DTYPE,
               "save_safetensors: 'a': the format has no complex128; use .npz");
  wv_dict *d = wv_dict_new(s);
  wv_dict_set(d, "__metadata__", wv_int(s, 1));
  assert_fails(wv_save_safetensors(d, PATH), WV_ERR_ARGUMENT, "*keeps this name for the metadata");
  assert_int_equal(files_here(), 0);
}

static void loads_unaligned_tensors_and_other_writers_json(void **state) {
  const wv_dict *d =
      load(" {\n\"\\u00e9\" : {\"data_offsets\": [1, 9], \"shape\": [], \"dtype\": \"F64\", \"more\": 1},\n"
           "\"__metadata__\": null," TENSOR("b", "BOOL", "1", "0,1") "}",
           BYTES("\7\0\0\0\0\0\0\xf8\x3f"));
  assert_values(wv_dict_get(s, d, "é"), 1.5);
  assert_values(wv_view(s, wv_dict_get(s, d, "b"), WV_UINT8), 1);
  assert_ok(wv_dict_status(load("{}", BYTES(""))));
}

static void other_entries_are_error_arrays(void **state) {
  const wv_dict *d = wv_load_safetensors(s, FIXTURE("mixed.safetensors"), NULL);
  assert_null(wv_scope_error(s));
  assert_sample(wv_dict_get(s, d, "good"), WV_INT32);
  assert_error(wv_dict_get(s, d, "float8"), WV_ERR_DTYPE,
               "load_safetensors: *mixed.safetensors: 'float8': dtype 'F8_E4M3' is not supported");
  assert_error(wv_dict_get(s, d, "deep"), WV_ERR_SHAPE, "*17 axes are too many*");
}

static void bad_headers_are_refused_before_memory_is_taken(void **state) {
  static char deep[4200] = "{\"a\":";
  memset(deep + 5, '[', sizeof deep - 6);
  const char *cases[][2] = {
      {"{" TENSOR("a", "U8", "4", "0,4") "," TENSOR("b", "U8", "9000000000", "4,9000000004") "}",
       "*truncated: the data needs 9000000004 bytes, but only 4 are left"},
      {"{" TENSOR("a", "U8", "3", "0,3") "}", "*too long: the data needs 3 bytes, but 4 follow the header"},
      {"{" TENSOR("a", "F32", "2", "0,4") "}",
       "*'a': shape (2,) of float32 needs 8 bytes, but data_offsets span 4"},
      {"{" TENSOR("a", "U8", "3", "0,3") "," TENSOR("b", "U8", "2", "2,4") "}",
       "*'b' starts at 2, but the data before it ends at 3"},
      {"{" TENSOR("a", "U8", "3", "1,4") "}", "*'a' starts at 1, but the data before it ends at 0"},
      {"{" TENSOR("a", "F32", "4611686018427387905", "0,4") "}", "*is too large*"},
      {"{" TENSOR("a", "U8", "18446744073709551620", "0,4") "}", "*not valid JSON: too big integer*"},
      {"{" TENSOR("a", "U8", "-2,-2", "0,4") "}", "*shape should be a list of sizes"},
      {"{" TENSOR("a", "U8", "4.0", "0,4") "}", "*shape should be a list of sizes"},
      {"{" TENSOR("a", "U8", "4", "4,0") "}", "*data_offsets should be*"},
      {"{" TENSOR("a", "U8", "4", "0,4,4") "}", "*data_offsets should be*"},
      {"{" TENSOR("a", "U8", "2", "0,2") "," TENSOR("a", "U8", "2", "2,4") "}", "*duplicate object key*"},
      {"{\"a\":3}", "*'a': dtype should be a string"},
      {"{\"__metadata__\":3}", "*the metadata should be an object"},
      {"{\"\xff\":3}", "*not valid JSON*"},
      {"{} x", "*not valid JSON*"},
      {" []", "*the header is not a JSON object"},
      {deep, "*maximum parsing depth reached*"},
  };
  assert_ok(wv_reset_peak("cpu"));
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    assert_fails(wv_dict_status(load(cases[i][0], BYTES("\1\2\3\4"))), WV_ERR_FORMAT, cases[i][1]);
  write_file(PATH, BYTES("\1\xe1\xf5\5\0\0\0\0{}"));
  assert_fails(wv_dict_status(wv_load_safetensors(s, PATH, NULL)), WV_ERR_FORMAT,
               "*a header of 100000001 bytes is too long: the limit is 100000000");
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_PEAK), 0);
}

static bool is_named(const char *name, void *wanted) { return strcmp(name, wanted) == 0; }

static void only_wanted_entries_and_shards_are_read(void **state) {
  copy_here(FIXTURE(INDEX), INDEX, 0);
  copy_here(FIXTURE(SHARD_1), SHARD_1, 0);
  const char *paths[] = {FIXTURE("dtypes.safetensors"), INDEX};
  for (size_t i = 0; i < COUNT_OF(paths); i++) {
    const int64_t before = wv_stat("cpu", WV_STAT_BYTES_COPIED);
    const wv_dict *d = wv_load_safetensors(s, paths[i], &(wv_load_options){is_named, "bfloat16", false});
    assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_COPIED) - before, 12);
    assert_int_equal(wv_dict_count(d), 1);
    assert_sample(wv_dict_get(s, d, "bfloat16"), WV_BFLOAT16);
  }
}

static void a_bad_set_of_shards_is_refused_before_memory_is_taken(void **state) {
  assert_ok(wv_reset_peak("cpu"));
  copy_here(FIXTURE(INDEX), INDEX, 0);
  copy_here(FIXTURE(SHARD_1), SHARD_1, 0);
  assert_fails(wv_dict_status(wv_load_safetensors(s, INDEX, NULL)), WV_ERR_IO,
               "load_safetensors: " INDEX ": " SHARD_2 ": cannot open: No such file or directory");
  copy_here(FIXTURE(SHARD_2), SHARD_2, 1);
  assert_fails(wv_dict_status(wv_load_safetensors(s, INDEX, NULL)), WV_ERR_FORMAT,
               "*" SHARD_2 ": truncated: *");
  const char *cases[][2] = {
      {"{\"weight_map\":{\"z\":\"" SHARD_1 "\"}}", "*the index puts 'z' here, but the shard lacks it"},
      {"{\"weight_map\":{\"z\":\"" INDEX "\"}}", "*not a safetensors file, but JSON text"},
      {"{\"weight_map\":{\"z\":\"../" SHARD_1 "\"}}",
       "*'z': its shard should be a file within the index's folder"},
      {"{\"weight_map\":{\"z\":\"a/../../b\"}}", "*within the index's folder"},
      {"{\"weight_map\":{\"z\":\"/" SHARD_1 "\"}}", "*within the index's folder"},
      {"{\"weight_map\":{\"z\":1}}", "*within the index's folder"},
      {"// best so far\n{\"weight_map\":{}}", "*an index with other text before its JSON*"},
      {"{\"n_layer\": 12}", "*JSON text without a weight_map"},
      {"{\"weight_map\":{", "*the index is not valid JSON*"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    write_file(INDEX, cases[i][0], strlen(cases[i][0]));
    assert_fails(wv_dict_status(wv_load_safetensors(s, INDEX, NULL)), WV_ERR_FORMAT, cases[i][1]);
  }
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_PEAK), 0);
}

static void an_index_may_be_saved_by_a_windows_editor(void **state) {
  copy_here(FIXTURE(SHARD_1), SHARD_1, 0);
  write_file(INDEX, BYTES("\xef\xbb\xbf{\r\n\"weight_map\":{\"bfloat16\":\"" SHARD_1 "\"}}\r\n"));
  assert_sample(wv_dict_get(s, wv_load_safetensors(s, INDEX, NULL), "bfloat16"), WV_BFLOAT16);
  write_file(INDEX, BYTES("\xff\xfe{\0\r\0\n\0}\0"));
  assert_fails(wv_dict_status(wv_load_safetensors(s, INDEX, NULL)), WV_ERR_FORMAT,
               "*UTF-16 text; an index must be saved as UTF-8");
}

int test_safetensors(void) {
  const struct CMUnitTest tests[] = {
      FILE_TEST(loads_what_the_package_saved),
      FILE_TEST(saves_what_the_package_saves),
      FILE_TEST(the_header_keeps_the_order_and_the_data_is_aligned),
      FILE_TEST(what_the_format_cannot_hold_is_refused),
      FILE_TEST(loads_unaligned_tensors_and_other_writers_json),
      FILE_TEST(other_entries_are_error_arrays),
      FILE_TEST(bad_headers_are_refused_before_memory_is_taken),
      FILE_TEST(only_wanted_entries_and_shards_are_read),
      FILE_TEST(a_bad_set_of_shards_is_refused_before_memory_is_taken),
      FILE_TEST(an_index_may_be_saved_by_a_windows_editor),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
