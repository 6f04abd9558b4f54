/* Dictionaries, apart from any file. */
#include <math.h>

#include "files.h"

static void entries_keep_their_order(void **state) {
  wv_dict *d = wv_dict_new(s);
  char name[16];
  for (int i = 0; i < 100; i++) {
    (void)snprintf(name, sizeof name, "w%d", 99 - i);
    assert_ok(wv_dict_set(d, name, wv_int(s, i)));
  }
  assert_ok(wv_dict_set(d, "w99", wv_int(s, -1)));
  assert_true(wv_dict_remove(d, "w98"));
  assert_false(wv_dict_remove(d, "w98") || wv_dict_has(d, "w98"));
  assert_int_equal(wv_dict_count(d), 99);
  assert_string_equal(wv_dict_name(d, 0), "w99");
  assert_string_equal(wv_dict_name(d, 1), "w97");
  assert_string_equal(wv_dict_name(d, 98), "w0");
  assert_null(wv_dict_name(d, 99));
  assert_values(wv_dict_get(s, d, "w99"), -1);
  assert_values(wv_dict_get(s, d, "w0"), 99);
}

static void a_missing_name_is_an_error_array(void **state) {
  assert_error(wv_dict_get(s, wv_dict_new(s), "b"), WV_ERR_ARGUMENT,
               "dict_get: no array is named 'b': there are none");
  assert_error(wv_exp(s, wv_dict_get(s, holding(wv_int(s, 1)), "b")), WV_ERR_ARGUMENT,
               "dict_get: no array is named 'b': the first of 1 is 'a'");
}

static void an_entry_lives_as_long_as_it_has_an_owner(void **state) {
  assert_ok(wv_save_safetensors(holding(wv_ones(s, WV_DIMS(1024), WV_UINT8)), "a"));
  const int64_t before = wv_stat("cpu", WV_STAT_BYTES_ACTIVE);
  wv_scope *loader = wv_scope_open("cpu");
  wv_dict *first = wv_load_safetensors(loader, "a", NULL), *second = wv_load_safetensors(loader, "a", NULL);
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_ACTIVE), before + 2048);
  assert_true(wv_dict_remove(first, "a"));
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_ACTIVE), before + 1024);
  wv_array *kept = wv_dict_get(s, second, "a");
  assert_ok(wv_scope_close(loader));
  assert_values(wv_sum(s, kept, WV_ALL_AXES, false), 1024);
}

static void metadata_is_set_and_removed(void **state) {
  wv_dict *d = wv_dict_new(s);
  assert_ok(wv_dict_set_metadata(d, "b", "1"));
  assert_ok(wv_dict_set_metadata(d, "a", "2"));
  assert_ok(wv_dict_set_metadata(d, "b", wv_dict_metadata(d, "b")));
  assert_string_equal(wv_dict_metadata(d, wv_dict_metadata_key(d, 0)), "1");
  assert_ok(wv_dict_set_metadata(d, wv_dict_metadata_key(d, 0), NULL));
  assert_null(wv_dict_metadata(d, "b"));
  assert_string_equal(wv_dict_metadata_key(d, 0), "a");
  assert_null(wv_dict_metadata_key(d, 1));
}

static void metadata_has_numbers_arrays_and_strings(void **state) {
  wv_dict *d = holding(wv_int(s, 1));
  assert_ok(wv_dict_set_metadata(d, "text", "7"));
  assert_ok(wv_dict_set_metadata_number(d, "small", -7, WV_INT8));
  assert_ok(wv_dict_set_metadata_number(d, "rounded", 0.1, WV_FLOAT32));
  assert_ok(wv_dict_set_metadata_array(d, "exact",
                                       wv_squeeze(s, VECTOR(uint64_t, WV_UINT64, UINT64_MAX), WV_DIMS(0))));
  assert_ok(wv_dict_set_metadata_array(d, "table", wv_transpose(s, counting(WV_DIMS(2, 3)), WV_ALL_AXES)));
  assert_ok(wv_dict_set_metadata_array(d, "none", wv_zeros(s, WV_DIMS(0), WV_BOOL)));
  assert_ok(wv_dict_set_metadata_strings(d, "words", (const char *[]){"warp", "", "weft"}, 3));
  assert_ok(wv_dict_set_metadata_strings(d, "silence", NULL, 0));

  assert_true(wv_dict_metadata_number(d, "small", 0) == -7 &&
              wv_dict_metadata_number(d, "rounded", 0) == 0.1F);
  assert_true(wv_dict_metadata_number(d, "text", 1) == 1 && wv_dict_metadata_number(d, "table", 2) == 2);
  assert_dtype(wv_dict_metadata_array(s, d, "small"), WV_INT8);
  uint64_t exact = 0;
  assert_ok(wv_read(wv_dict_metadata_array(s, d, "exact"), &exact, 1, WV_UINT64));
  assert_true(exact == UINT64_MAX);
  assert_shape(wv_dict_metadata_array(s, d, "table"), WV_DIMS(3, 2));
  assert_values(wv_dict_metadata_array(s, d, "table"), 0, 3, 1, 4, 2, 5);
  assert_shape(wv_dict_metadata_array(s, d, "none"), WV_DIMS(0));
  size_t count = 9;
  assert_true(wv_dict_metadata_strings(d, "silence", &count) && count == 0);
  const char *const *words = wv_dict_metadata_strings(d, "words", &count);
  assert_true(count == 3 && !strcmp(words[0], "warp") && !*words[1] && !strcmp(words[2], "weft"));
  assert_true(!wv_dict_metadata_strings(d, "text", &count) && count == 0 && !wv_dict_metadata(d, "small"));

  assert_ok(wv_save_safetensors(d, "a"));
  const wv_dict *loaded = wv_load_safetensors(s, "a", NULL);
  assert_string_equal(wv_dict_metadata(loaded, "text"), "7");
  assert_null(wv_dict_metadata_key(loaded, 1));
  assert_error(wv_dict_metadata_array(s, d, "words"), WV_ERR_DTYPE, "*'words' does not hold numbers");
  assert_error(wv_dict_metadata_array(s, d, "b"), WV_ERR_ARGUMENT, "*no metadata has the key 'b'");
}

static void metadata_refuses_what_it_cannot_hold(void **state) {
  const struct {
    double value;
    wv_dtype dtype;
  } unfit[] = {{-1, WV_UINT32}, {0.5, WV_INT32},    {256, WV_UINT8},    {2, WV_BOOL},
               {NAN, WV_INT64}, {0x1p63, WV_INT64}, {0x1p64, WV_UINT64}};
  for (size_t i = 0; i < COUNT_OF(unfit); i++)
    assert_fails(wv_dict_set_metadata_number(wv_dict_new(s), "a", unfit[i].value, unfit[i].dtype),
                 WV_ERR_ARGUMENT, "dict_set_metadata_number: * cannot hold *");
  assert_fails(wv_dict_set_metadata_number(wv_dict_new(s), "a", 1, WV_FLOAT16), WV_ERR_DTYPE,
               "*metadata has no float16");
  assert_fails(wv_dict_set_metadata_array(wv_dict_new(s), "a", wv_zeros(s, WV_DIMS(0, 3), WV_INT8)),
               WV_ERR_SHAPE, "*");
  assert_fails(wv_dict_set_metadata_array(wv_dict_new(s), "a", NULL), WV_ERR_ARGUMENT, "*the array is NULL");
  assert_fails(wv_dict_set_metadata_strings(wv_dict_new(s), "a", NULL, 1), WV_ERR_ARGUMENT, "*is NULL");
  assert_fails(wv_dict_set_metadata_strings(wv_dict_new(s), "a", (const char *[]){"\xff"}, 1),
               WV_ERR_ARGUMENT, "*the value is not UTF-8");
  assert_error(wv_dict_metadata_array(s, NULL, "a"), WV_ERR_ARGUMENT, "*the dictionary is NULL");
  assert_true(wv_dict_metadata_number(NULL, "a", 3) == 3 && !wv_dict_metadata_strings(NULL, "a", NULL));
}

static void a_failed_change_fails_the_save(void **state) {
  const char *not_utf8[] = {"\xe9t\xe9",        "\x80",     "\xc0\xaf", "\xed\xa0\x80",
                            "\xf4\x90\x80\x80", "\xe2\x82", "\xff"};
  for (size_t i = 0; i < COUNT_OF(not_utf8); i++) {
    wv_dict *d = holding(wv_int(s, 1));
    assert_ok(wv_dict_set(d, "\xf4\x8f\xbf\xbf\xe2\x82\xac\xc2\x80", wv_int(s, 1)));
    assert_fails(wv_dict_set(d, not_utf8[i], wv_int(s, 1)), WV_ERR_ARGUMENT,
                 "dict_set: the name is not UTF-8");
    assert_fails(wv_save_safetensors(d, "a"), WV_ERR_ARGUMENT, "dict_set: the name is not UTF-8");
    assert_fails(wv_dict_set_metadata(wv_dict_new(s), "key", not_utf8[i]), WV_ERR_ARGUMENT,
                 "dict_set_metadata: the value is not UTF-8");
  }
  wv_dict *d = holding(wv_reshape(s, wv_int(s, 1), WV_DIMS(2)));
  for (int f = 0; f < FORMAT_COUNT; f++) assert_fails(formats[f].save(d, "a"), WV_ERR_SHAPE, "reshape: *");
  assert_int_equal(files_here(), 0);
}

static void a_failed_load_is_passed_on(void **state) {
  const char *message = "load_npz: absent: cannot open: No such file or directory";
  wv_dict *d = wv_load_npz(s, "absent", NULL);
  assert_string_equal(wv_scope_error(s), message);
  assert_fails(wv_dict_status(d), WV_ERR_IO, message);
  assert_error(wv_dict_get(s, d, "a"), WV_ERR_IO, message);
  assert_fails(wv_dict_set(d, "a", wv_int(s, 1)), WV_ERR_IO, message);
  assert_fails(wv_save_npz(d, "a", false), WV_ERR_IO, message);
  assert_int_equal(wv_dict_count(d), 0);

  wv_scope *nowhere = wv_scope_open("abacus");
  assert_fails(wv_dict_status(wv_load_npz(nowhere, FIXTURE("stored.npz"), NULL)),
               wv_scope_close(wv_scope_open("abacus")), "*no device \"abacus\"*");
  wv_scope_close(nowhere);
}

static void null_is_an_error(void **state) {
  wv_array *a = wv_int(s, 1);
  assert_fails(wv_dict_status(wv_dict_new(NULL)), WV_ERR_ARGUMENT, "*the scope is NULL");
  assert_fails(wv_dict_status(NULL), WV_ERR_ARGUMENT, "dict_status: the dictionary is NULL");
  assert_fails(wv_dict_set(NULL, "a", a), WV_ERR_ARGUMENT, "dict_set: the dictionary is NULL");
  assert_fails(wv_dict_set(wv_dict_new(s), NULL, a), WV_ERR_ARGUMENT, "dict_set: the name is NULL");
  assert_fails(wv_dict_set(wv_dict_new(s), "a", NULL), WV_ERR_ARGUMENT,
               "dict_set: the array for 'a' is NULL");
  assert_fails(wv_dict_set_metadata(NULL, "a", ""), WV_ERR_ARGUMENT,
               "dict_set_metadata: the dictionary is NULL");
  assert_fails(wv_dict_set_metadata(wv_dict_new(s), NULL, ""), WV_ERR_ARGUMENT,
               "dict_set_metadata: the key is NULL");
  assert_error(wv_dict_get(NULL, holding(a), "a"), WV_ERR_ARGUMENT, "*the scope is NULL");
  assert_error(wv_dict_get(s, NULL, "a"), WV_ERR_ARGUMENT, "dict_get: the dictionary is NULL");
  assert_error(wv_dict_get(s, holding(a), NULL), WV_ERR_ARGUMENT, "dict_get: the name is NULL");
  assert_false(wv_dict_has(NULL, "a") || wv_dict_has(holding(a), NULL) || wv_dict_count(NULL));
  assert_false(wv_dict_remove(NULL, "a") || wv_dict_remove(holding(a), NULL) || wv_dict_name(NULL, 0));
  assert_false(wv_dict_metadata(NULL, "a") || wv_dict_metadata(holding(a), NULL) ||
               wv_dict_metadata_key(NULL, 0));
  for (const file_format *f = formats; f < formats + FORMAT_COUNT; f++) {
    assert_error(reload(f, NULL), WV_ERR_ARGUMENT, "load_*: the path is NULL");
    assert_fails(wv_dict_status(f->load(NULL, "a", NULL)), WV_ERR_ARGUMENT, "*the scope is NULL");
    assert_fails(f->save(NULL, "a"), WV_ERR_ARGUMENT, "*: the dictionary is NULL");
    assert_fails(f->save(holding(a), NULL), WV_ERR_ARGUMENT, "save_*: the path is NULL");
  }
}

int test_dict(void) {
  const struct CMUnitTest tests[] = {
      FILE_TEST(entries_keep_their_order),
      FILE_TEST(a_missing_name_is_an_error_array),
      FILE_TEST(an_entry_lives_as_long_as_it_has_an_owner),
      FILE_TEST(metadata_is_set_and_removed),
      FILE_TEST(metadata_has_numbers_arrays_and_strings),
      FILE_TEST(metadata_refuses_what_it_cannot_hold),
      FILE_TEST(a_failed_change_fails_the_save),
      FILE_TEST(a_failed_load_is_passed_on),
      FILE_TEST(null_is_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
