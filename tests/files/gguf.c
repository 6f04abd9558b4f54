/* GGUF files, against those that the gguf package wrote; see gguf_fixtures.py. */
#include <stdio.h>

#include "files.h"

#define GIVEN(name) GGUF_FIXTURES "/" name ".gguf"
#define PART(number) "split-0000" #number "-of-00003"

static const wv_dtype dtypes[] = {WV_INT8,    WV_INT16,   WV_INT32,   WV_INT64,
                                  WV_FLOAT16, WV_FLOAT32, WV_FLOAT64, WV_BFLOAT16};

/* The least of each signed integer, and the most of each unsigned one. */
static const struct {
  wv_dtype dtype;
  int64_t bits;
} integers[] = {{WV_UINT8, -1},  {WV_INT8, INT8_MIN},   {WV_UINT16, -1}, {WV_INT16, INT16_MIN},
                {WV_UINT32, -1}, {WV_INT32, INT32_MIN}, {WV_UINT64, -1}, {WV_INT64, INT64_MIN}};

static wv_array *integer(size_t i) {
  return wv_from_host(s, &integers[i].bits, WV_NO_DIMS, integers[i].dtype);
}

static wv_array *table(void) { return wv_add(s, counting(WV_DIMS(2, 3)), wv_int(s, 1)); }

static void assert_same_file(const char *path, const char *other) {
  FILE *files[] = {fopen(path, "rb"), fopen(other, "rb")};
  assert_true(files[0] && files[1]);
  for (int byte = 0; byte != EOF;) assert_int_equal(byte = fgetc(files[0]), fgetc(files[1]));
  fclose(files[0]), fclose(files[1]);
}

static void every_type_loads(void **state) {
  const wv_dict *d = wv_load_gguf(s, GIVEN("dtypes"), NULL);
  assert_ok(wv_dict_status(d));
  for (size_t i = 0; i < COUNT_OF(dtypes); i++)
    assert_sample(wv_dict_get(s, d, wv_dtype_name(dtypes[i])), dtypes[i]);
  assert_values(wv_dict_get(s, d, "of 3"), 3, 4, 5);
  assert_values(wv_dict_get(s, d, "of 5"), 5, 6, 7, 8, 9);
  assert_values(wv_dict_get(s, d, "of 1"), 1);
  for (size_t i = 0; i < COUNT_OF(integers); i++)
    assert_same(wv_dict_metadata_array(s, d, wv_dtype_name(integers[i].dtype)), integer(i));
  assert_true(wv_dict_metadata_number(d, "float32", 0) == 0.1F &&
              wv_dict_metadata_number(d, "float64", 0) == 0.1);
  assert_true(wv_dict_metadata_number(d, "bool", 0) == 1);
  assert_string_equal(wv_dict_metadata(d, "text"), "naïve");
  assert_string_equal(wv_dict_metadata_strings(d, "words", NULL)[2], "wéft");
  assert_same(wv_dict_metadata_array(s, d, "table"), table());
}

static void a_save_has_the_bytes_of_the_gguf_package(void **state) {
  wv_dict *d = wv_dict_new(s);
  wv_dict_set_metadata(d, "general.architecture", "loom");
  wv_dict_set_metadata_number(d, "general.alignment", 64, WV_UINT32);
  for (size_t i = 0; i < COUNT_OF(integers); i++)
    wv_dict_set_metadata_array(d, wv_dtype_name(integers[i].dtype), integer(i));
  wv_dict_set_metadata_number(d, "float32", 0.1, WV_FLOAT32);
  wv_dict_set_metadata_number(d, "float64", 0.1, WV_FLOAT64);
  wv_dict_set_metadata_number(d, "bool", true, WV_BOOL);
  wv_dict_set_metadata(d, "text", "naïve");
  wv_dict_set_metadata_strings(d, "words", (const char *[]){"warp", "", "wéft"}, 3);
  wv_dict_set_metadata_array(d, "table", table());
  wv_dict_set(d, "of 3", wv_arange(s, 3, 6, 1, WV_FLOAT32));
  wv_dict_set(d, "of 5", wv_arange(s, 5, 10, 1, WV_FLOAT32));
  wv_dict_set(d, "of 1", wv_ones(s, WV_DIMS(1), WV_FLOAT32));
  wv_array *sample = wv_reshape(s, VECTOR(int8_t, WV_INT8, 0, 1, 2, 100, 126, 127), WV_DIMS(2, 3));
  for (size_t i = 0; i < COUNT_OF(dtypes); i++)
    wv_dict_set(d, wv_dtype_name(dtypes[i]), wv_astype(s, sample, dtypes[i]));
  assert_ok(wv_save_gguf(d, "a"));
  assert_same_file("a", GIVEN("dtypes"));
}

static void quantised_tensors_stay_packed_and_are_saved_as_they_came(void **state) {
  const wv_dict *d = wv_load_gguf(s, GIVEN("blocks"), NULL);
  const int64_t loaded = wv_stat(NULL, WV_STAT_BYTES_ACTIVE);
  wv_quantization format = WV_Q4_0;
  wv_array *weights = wv_dict_get(s, d, "Q5_K");
  assert_shape(weights, WV_DIMS(3, 256));
  assert_dtype(weights, WV_FLOAT32);
  assert_shape(wv_packed(s, weights, &format), WV_DIMS(3, 176));
  assert_int_equal(format, WV_Q5_K);
  assert_ok(wv_save_gguf(d, "a"));
  assert_int_equal(wv_stat(NULL, WV_STAT_BYTES_ACTIVE), loaded);
  assert_same_file("a", GIVEN("blocks"));
  assert_same(weights, wv_dict_get(s, d, "Q5_K values"));
  assert_ok(wv_save_gguf(d, "a"));
  assert_same_file("a", GIVEN("blocks"));
}

static bool is_not_lacking(const char *name, void *unused) {
  return !strstr(name, "2_K") && !strstr(name, "IQ");
}

static void a_lacking_format_is_refused_by_name(void **state) {
  const wv_dict *d = wv_load_gguf(s, GIVEN("mixed"), NULL);
  assert_error(wv_dict_get(s, d, "Q2_K"), WV_ERR_DTYPE,
               "load_gguf: *: 'Q2_K': the type Q2_K is not supported");
  assert_error(wv_dict_get(s, d, "IQ4_NL"), WV_ERR_DTYPE, "*the type IQ4_NL is not supported");
  assert_sample(wv_dict_get(s, d, "good"), WV_INT32);
  assert_fails(wv_save_gguf(d, "a"), WV_ERR_DTYPE, "*Q2_K is not supported");
  small_file file = read_file(GIVEN("mixed"));
  patch(&file, BYTES("\2\0\0\0\0\0\0\0\x0a"), "\2\0\0\0\0\0\0\0\x63");
  write_file("a", file.at, file.count);
  assert_error(wv_dict_get(s, wv_load_gguf(s, "a", NULL), "Q2_K"), WV_ERR_DTYPE, "*the type 99 is not known");
}

static void metadata_without_a_getter_is_saved_too(void **state) {
  const wv_dict *d = wv_load_gguf(s, GIVEN("mixed"), &(wv_load_options){.keep = is_not_lacking});
  assert_int_equal(wv_dict_count(d), 2);
  assert_error(wv_dict_metadata_array(s, d, "ragged"), WV_ERR_SHAPE,
               "*the lists of 'ragged' differ in length or type");
  assert_null(wv_dict_metadata_strings(d, "phrases", NULL));
  assert_ok(wv_save_gguf(d, "a"));
  const small_file ours = read_file("a"), theirs = read_file(GIVEN("mixed"));
  const char *end = (const char *)memmem(theirs.at, theirs.count, BYTES("a\0b")) + 3;
  assert_memory_equal(ours.at + 16, theirs.at + 16, end - theirs.at - 16);
}

static void copy_parts(void) {
  copy_file(GIVEN(PART(1)), PART(1) ".gguf");
  copy_file(GIVEN(PART(2)), PART(2) ".gguf");
  copy_file(GIVEN(PART(3)), PART(3) ".gguf");
}

static wv_status load_split(void) { return wv_dict_status(wv_load_gguf(s, PART(1) ".gguf", NULL)); }

static void patch_file(const char *path, const char *old, size_t count, const char *replacement) {
  small_file file = read_file(path);
  patch(&file, old, count, replacement);
  write_file(path, file.at, file.count);
}

static void a_split_file_loads_whole_or_not_at_all(void **state) {
  const wv_dict *d = wv_load_gguf(s, GIVEN(PART(1)), NULL);
  assert_int_equal(wv_dict_count(d), 5);
  for (size_t i = 0; i < 5; i++) assert_values(wv_dict_get(s, d, (char[]){(char)('a' + i), 0}), i, i);
  assert_string_equal(wv_dict_metadata(d, "general.architecture"), "loom");
  assert_null(wv_dict_metadata_key(d, 1));

  assert_fails(wv_dict_status(wv_load_gguf(s, GIVEN(PART(2)), NULL)), WV_ERR_FORMAT,
               "*it is part 2 of 3; load the first*");
  copy_file(GIVEN(PART(1)), "a");
  assert_fails(wv_dict_status(wv_load_gguf(s, "a", NULL)), WV_ERR_FORMAT,
               "*should end in -00001-of-00003.gguf");
  copy_parts();
  assert_int_equal(rename(PART(2) ".gguf", PART(3) ".gguf"), 0);
  assert_fails(load_split(), WV_ERR_IO, "*: " PART(2) ".gguf: cannot open: *");
  copy_file(GIVEN(PART(2)), PART(2) ".gguf");
  assert_fails(load_split(), WV_ERR_FORMAT, "*: " PART(3) ".gguf: it is not part 3 of 3");
  copy_parts();
  patch_file(PART(3) ".gguf", BYTES("\1\0\0\0\0\0\0\0e"), "\1\0\0\0\0\0\0\0a");
  assert_fails(load_split(), WV_ERR_FORMAT, "*: " PART(3) ".gguf: 'a' is in an earlier part too");
  copy_parts();
  patch_file(PART(1) ".gguf", BYTES("tensors.count\5\0\0\0\5"), "tensors.count\5\0\0\0\6");
  assert_fails(load_split(), WV_ERR_FORMAT, "*the parts have 5 tensors, not 6");
}

static void parts_are_saved_by_their_keys(void **state) {
  const char *paths[] = {PART(1) ".gguf", PART(2) ".gguf", PART(3) ".gguf"};
  for (int part = 0; part < 3; part++) {
    wv_dict *d = wv_dict_new(s);
    if (!part) wv_dict_set_metadata(d, "general.architecture", "loom");
    wv_dict_set_metadata_number(d, "split.no", part, WV_UINT16);
    wv_dict_set_metadata_number(d, "split.count", 3, WV_UINT16);
    wv_dict_set_metadata_number(d, "split.tensors.count", 5, WV_INT32);
    for (int i = 2 * part; i < 2 * part + 2 && i < 5; i++)
      wv_dict_set(d, (char[]){(char)('a' + i), 0}, wv_full(s, WV_DIMS(2), i, WV_INT32));
    assert_ok(wv_save_gguf(d, paths[part]));
  }
  assert_same_file(paths[0], GIVEN(PART(1)));
  assert_same_file(paths[2], GIVEN(PART(3)));
}

static void damage_is_found_before_any_memory_is_taken(void **state) {
#define DAMAGE(old, new, message)                                                                            \
  { BYTES(old), new, message }
  const struct {
    const char *old;
    size_t count;
    const char *replacement, *message;
  } damages[] = {
      DAMAGE("GGUF", "GGML", "*not a GGUF file: it does not start with \"GGUF\""),
      DAMAGE("GGUF\3", "GGUF\1", "*GGUF version 1 is not supported, only 2 and 3"),
      DAMAGE("GGUF\3\0\0\0\x0b\0\0\0\0\0\0\0", "GGUF\3\0\0\0\0\0\0\0\0\0\0\x80",
             "*claims more than 100000000 bytes"),
      DAMAGE("GGUF\3\0\0\0\x0b\0", "GGUF\3\0\0\0\0\x10", "*truncated: the header needs * bytes*"),
      DAMAGE("text\x08\0\0\0\6\0\0\0\0", "text\x08\0\0\0\6\0\0\0\1", "*'text': the header claims more than*"),
      DAMAGE("words\x09\0\0\0\x08\0\0\0\3\0\0", "words\x09\0\0\0\x08\0\0\0\3\0\1", "*'words': truncated*"),
      DAMAGE("bool\7", "bool\x0d", "*'bool': there is no type 13"),
      DAMAGE("text", "bool", "*the key 'bool' comes twice"),
      DAMAGE("text", "te\xfft", "*a key is not UTF-8 without NUL"),
      DAMAGE("alignment\4\0\0\0\x40", "alignment\4\0\0\0\0",
             "*general.alignment should be a uint32, and a power of two"),
      DAMAGE("of 5", "of 3", "*the name 'of 3' comes twice"),
      DAMAGE("of 5\1", "of 5\x11", "*'of 5': it has 17 axes"),
      DAMAGE("of 5\1\0\0\0\5", "of 5\1\0\0\0\x11", "*'of 5' and 'of 1' overlap"),
      DAMAGE("of 5\1\0\0\0\5\0\0\0\0", "of 5\1\0\0\0\5\0\0\0\1",
             "*'of 5': truncated: its data ends at byte *"),
      DAMAGE("of 5\1\0\0\0\5\0\0\0\0\0\0\0", "of 5\1\0\0\0\5\0\0\0\0\0\0\x80", "*'of 5': *negative*"),
      DAMAGE("\5\0\0\0\0\0\0\0\0\0\0\0\x40", "\5\0\0\0\0\0\0\0\2\0\0\0\x40",
             "*(5,) are not whole blocks of Q4_0"),
      DAMAGE("\5\0\0\0\0\0\0\0\0\0\0\0\x40", "\5\0\0\0\0\0\0\0\0\0\0\0\x20",
             "*32 is not a multiple of the alignment 64"),
      DAMAGE("\5\0\0\0\0\0\0\0\0\0\0\0\x40\0\0\0\0\0\0\0",
             "\5\0\0\0\0\0\0\0\0\0\0\0\xc0\xff\xff\xff\xff\xff\xff\xff", "*lies beyond any file")};
  assert_ok(wv_reset_peak(NULL));
  for (size_t i = 0; i < COUNT_OF(damages); i++) {
    copy_file(GIVEN("dtypes"), "a");
    patch_file("a", damages[i].old, damages[i].count, damages[i].replacement);
    assert_fails(wv_dict_status(wv_load_gguf(s, "a", NULL)), WV_ERR_FORMAT, damages[i].message);
  }
  assert_int_equal(wv_stat(NULL, WV_STAT_BYTES_PEAK), 0);
  assert_fails(wv_dict_status(wv_load_gguf(s, GIVEN("big_endian"), NULL)), WV_ERR_FORMAT,
               "*a big-endian GGUF file*");
  assert_fails(wv_dict_status(wv_load_gguf(s, FIXTURE("stored.npz"), NULL)), WV_ERR_FORMAT,
               "*use wv_load_npz");

  small_file deep = {37, "GGUF\3\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0a\x09\0\0\0"};
  for (; deep.count < 4000; deep.count += 12) deep.at[deep.count] = 9, deep.at[deep.count + 4] = 1;
  write_file("a", deep.at, deep.count);
  assert_fails(wv_dict_status(wv_load_gguf(s, "a", NULL)), WV_ERR_FORMAT, "*lists nest more than 16 deep");
}

static void what_other_readers_refuse_is_not_saved(void **state) {
  wv_array *one = wv_ones(s, WV_DIMS(1), WV_INT8);
  assert_fails(wv_save_gguf(holding(wv_ones(s, WV_DIMS(18), WV_UINT8)), "a"), WV_ERR_DTYPE,
               "save_gguf: 'a': the format has no uint8; for packed bytes, save their wv_dequantize");
  assert_fails(wv_save_gguf(holding(wv_reshape(s, one, WV_DIMS(1, 1, 1, 1, 1))), "a"), WV_ERR_SHAPE,
               "*up to 4 axes");
  wv_dict *d = wv_dict_new(s);
  wv_dict_set(d, memset((char[65]){0}, 'n', 64), one);
  assert_fails(wv_save_gguf(d, "a"), WV_ERR_ARGUMENT, "*names of up to 63 bytes");
  wv_dict_set_metadata_number(d = holding(one), "general.alignment", 64, WV_INT32);
  assert_fails(wv_save_gguf(d, "a"), WV_ERR_ARGUMENT, "*should be a uint32, and a power of two");
  wv_dict_set_metadata(d = holding(one), "", "");
  assert_fails(wv_save_gguf(d, "a"), WV_ERR_ARGUMENT, "*no empty key");
  assert_int_equal(files_here(), 0);
}

int test_gguf(void) {
  const struct CMUnitTest tests[] = {FILE_TEST(every_type_loads),
                                     FILE_TEST(a_save_has_the_bytes_of_the_gguf_package),
                                     FILE_TEST(quantised_tensors_stay_packed_and_are_saved_as_they_came),
                                     FILE_TEST(a_lacking_format_is_refused_by_name),
                                     FILE_TEST(metadata_without_a_getter_is_saved_too),
                                     FILE_TEST(a_split_file_loads_whole_or_not_at_all),
                                     FILE_TEST(parts_are_saved_by_their_keys),
                                     FILE_TEST(damage_is_found_before_any_memory_is_taken),
                                     FILE_TEST(what_other_readers_refuse_is_not_saved)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
