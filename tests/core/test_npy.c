/* .npy files. The expected bytes are those of numpy.save. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "checks.h"

#define PATH "a.npy"
#define HEADER(descr, order, shape) "{'descr': " descr ", 'fortran_order': " order ", 'shape': " shape ", }\n"
#define BYTES(text) text, sizeof(text) - 1

static void write_file(const void *bytes, size_t count) {
  FILE *file = fopen(PATH, "wb");
  assert_non_null(file);
  assert_int_equal(fwrite(bytes, 1, count, file), count);
  assert_int_equal(fclose(file), 0);
}

static size_t read_file(char *bytes, size_t capacity) {
  FILE *file = fopen(PATH, "rb");
  assert_non_null(file);
  const size_t count = fread(bytes, 1, capacity, file);
  assert_int_equal(fclose(file), 0);
  return count;
}

static wv_array *load_bytes(const void *bytes, size_t count) {
  write_file(bytes, count);
  return wv_load_npy(s, PATH);
}

static wv_array *load_version(int version, const char *header, const void *data, size_t count) {
  char bytes[512] = "\x93NUMPY";
  const size_t start = version == 1 ? 10 : 12, length = strlen(header);
  bytes[6] = (char)version;
  bytes[8] = (char)length;
  memcpy(bytes + start, header, length + 1);
  memcpy(bytes + start + length, data, count);
  return load_bytes(bytes, start + length + count);
}

#define load(...) load_version(1, __VA_ARGS__)

static int files_here(void) {
  DIR *folder = opendir(".");
  int count = -2;
  while (folder && readdir(folder)) count++;
  if (folder) closedir(folder);
  return count;
}

static void saves_what_numpy_saves(void **state) {
  const struct {
    wv_array *array;
    const char *dictionary, *data;
    size_t count;
  } cases[] = {
      {wv_transpose(s, wv_astype(s, counting(WV_DIMS(2, 3)), WV_INT8), WV_ALL_AXES),
       "{'descr': '|i1', 'fortran_order': False, 'shape': (3, 2), }", BYTES("\0\3\1\4\2\5")},
      {wv_ones(s, WV_DIMS(2), WV_BOOL), "{'descr': '|b1', 'fortran_order': False, 'shape': (2,), }",
       BYTES("\1\1")},
      {wv_complex(s, 1, -2), "{'descr': '<c8', 'fortran_order': False, 'shape': (), }",
       BYTES("\0\0\x80\x3f\0\0\0\xc0")},
      {wv_ones(s, WV_DIMS(0, 3), WV_FLOAT16), "{'descr': '<f2', 'fortran_order': False, 'shape': (0, 3), }",
       BYTES("")},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char got[256], header[119];
    (void)snprintf(header, sizeof header, "%-117s\n", cases[i].dictionary);
    assert_ok(wv_save_npy(cases[i].array, PATH));
    assert_int_equal(read_file(got, sizeof got), 128 + cases[i].count);
    assert_memory_equal(got, "\x93NUMPY\1\0\x76\0", 10);
    assert_memory_equal(got + 10, header, 118);
    assert_memory_equal(got + 128, cases[i].data, cases[i].count);
  }
}

static void every_dtype_and_shape_comes_back(void **state) {
  const wv_dims shapes[] = {WV_NO_DIMS, WV_DIMS(0, 3), WV_DIMS(5),
                            WV_DIMS(2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3)};
  for (wv_dtype dtype = WV_BOOL; dtype <= WV_COMPLEX128; dtype++)
    for (size_t i = 0; i < COUNT_OF(shapes) && dtype != WV_BFLOAT16; i++) {
      wv_array *a = wv_astype(s, counting(shapes[i]), dtype);
      assert_ok(wv_save_npy(a, PATH));
      wv_array *back = wv_load_npy(s, PATH);
      write_file(BYTES("the file may change at once"));
      assert_dtype(back, dtype);
      assert_values(wv_array_equal(s, a, back, false), true);
    }
  assert_fails(wv_save_npy(wv_ones(s, WV_DIMS(1), WV_BFLOAT16), PATH), WV_ERR_DTYPE,
               "save_npy: the format has no bfloat16*");
}

static void a_file_of_several_pieces_comes_back(void **state) {
  wv_array *a = wv_slice(s, counting(WV_DIMS(1100003)), 0, 2, WV_NONE, 1);
  assert_ok(wv_save_npy(a, PATH));
  assert_values(wv_array_equal(s, a, wv_load_npy(s, PATH), false), true);
}

static void loads_every_version_and_layout(void **state) {
  for (int version = 1; version <= 3; version++)
    assert_values(load_version(version, HEADER("'<f8'", "False", "(1,)"), BYTES("\0\0\0\0\0\0\xf8\x3f")),
                  1.5);
  wv_array *fortran = load(HEADER("'|u1'", "True", "(2, 3)"), BYTES("\1\2\3\4\5\6"));
  assert_values(fortran, 1, 3, 5, 2, 4, 6);
  assert_strides(fortran, WV_DIMS(1, 2));
  assert_values(load(HEADER("'>i2'", "False", "(2,)"), BYTES("\1\2\xff\xfe")), 258, -2);
  assert_values(
      wv_view(s, load(HEADER("'>c8'", "False", "(1,)"), BYTES("\x3f\x80\0\0\xc0\0\0\0")), WV_FLOAT32), 1, -2);
  assert_values(wv_view(s, load(HEADER("'|b1'", "False", "(3,)"), BYTES("\0\1\7")), WV_UINT8), 0, 1, 1);
  assert_values(load(HEADER("'|u1'", "False", "()"), BYTES("\7\x93NUMPY and another array")), 7);
}

static void headers_may_be_written_in_other_ways(void **state) {
  const char *headers[] = {
      "{'shape':(1,2),'fortran_order':False,'descr':'u1'}",
      " { \"descr\" : \"=u1\" ,\n\t\"fortran_order\" : False , \"shape\" : ( 1 , 2 , ) , }    \r\n",
      "{u'descr': u'<u1', u'fortran_order': False, u'shape': (1L, 2L)}\n",
  };
  for (size_t i = 0; i < COUNT_OF(headers); i++) {
    wv_array *a = load(headers[i], BYTES("\3\4"));
    assert_values(a, 3, 4);
    assert_shape(a, WV_DIMS(1, 2));
  }
}

static void bad_headers_are_refused_before_memory_is_taken(void **state) {
  const struct {
    const char *header;
    wv_status status;
    const char *message;
  } cases[] = {
      {HEADER("'<U3'", "False", "(1,)"), WV_ERR_DTYPE, "load_npy: a.npy: dtype '<U3' is not supported"},
      {HEADER("'|O'", "False", "(1,)"), WV_ERR_DTYPE, "*dtype '|O' is not supported"},
      {HEADER("'<f16'", "False", "(1,)"), WV_ERR_DTYPE, "*dtype '<f16' is not supported"},
      {HEADER("''", "False", "(1,)"), WV_ERR_DTYPE, "*dtype '' is not supported"},
      {HEADER("[('x', '<i4')]", "False", "(1,)"), WV_ERR_DTYPE, "*structured dtypes are not supported"},
      {HEADER("'<i4'", "False", "(1000000000,)"), WV_ERR_FORMAT,
       "*truncated: shape (1000000000,) of int32 needs 4000000000 bytes, but 4 follow the header"},
      {HEADER("'<i2'", "False", "(1,)"), WV_ERR_FORMAT,
       "*too long: shape (1,) of int16 needs 2 bytes, but 4 follow the header"},
      {HEADER("'<i4'", "False", "(4611686018427387905,)"), WV_ERR_FORMAT, "*is too large*"},
      {HEADER("'<i4'", "False", "(18446744073709551617,)"), WV_ERR_FORMAT,
       "*should have a size that fits int64 at \"1844*"},
      {HEADER("'<i4'", "False", "(-1,)"), WV_ERR_FORMAT, "*should have a size at \"-1,), }\""},
      {HEADER("'<i4'", "False", "(1 1)"), WV_ERR_FORMAT, "*should have ',' or ')' at \"1), }\""},
      {HEADER("'<i4'", "False", "1"), WV_ERR_FORMAT, "*should have a tuple at*"},
      {HEADER("'<i4'", "False", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)"), WV_ERR_SHAPE,
       "*17 axes are too many*"},
      {HEADER("'<i4'", "0", "(1,)"), WV_ERR_FORMAT, "*should have True or False at*"},
      {HEADER("'<i4'", "False", "(1,), 'shape': ()"), WV_ERR_FORMAT, "*the header has 'shape' twice"},
      {HEADER("'<i4'", "False", "(1,), 'colour': 3"), WV_ERR_FORMAT,
       "*the header has an unknown key 'colour'"},
      {HEADER("'<i4'", "False", "(1,)") "x", WV_ERR_FORMAT, "*should have nothing more at \"x\""},
      {"{'descr': '<i4', 'shape': (1,)}", WV_ERR_FORMAT, "*the header lacks 'fortran_order'"},
      {"{'descr': '<i4", WV_ERR_FORMAT, "*should have a string at \"'<i4\""},
      {"", WV_ERR_FORMAT, "*the header ends where it should have '{'"},
  };
  assert_ok(wv_reset_peak("cpu"));
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    assert_error(load(cases[i].header, BYTES("\1\0\0\0")), cases[i].status, cases[i].message);
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_PEAK), 0);
}

static void other_files_are_refused(void **state) {
  assert_error(wv_load_npy(s, "absent.npy"), WV_ERR_IO,
               "load_npy: absent.npy: cannot open: No such file or directory");
  assert_error(wv_load_npy(s, "."), WV_ERR_IO, "load_npy: .: not a regular file");
  assert_error(load_bytes(BYTES("1,2,3\n4,5,6\n")), WV_ERR_FORMAT,
               "*not a .npy file: the magic string is missing");
  assert_error(load_bytes(BYTES("PK\3\4\0\0\0\0")), WV_ERR_FORMAT, "*a zip archive such as .npz");
  assert_error(load_version(4, "{}", BYTES("")), WV_ERR_FORMAT,
               "*version 4.0 of the format is not supported");
  assert_error(load_bytes(BYTES("\x93NUMPY\2\0\xff\xff\xff\xff{}")), WV_ERR_FORMAT,
               "*truncated: the header needs 4294967295 bytes, but only 2 are left");
}

static void a_file_cut_anywhere_is_refused(void **state) {
  char whole[256];
  assert_ok(wv_save_npy(counting(WV_DIMS(2, 2)), PATH));
  const size_t size = read_file(whole, sizeof whole);
  for (size_t length = 0; length < size; length++)
    assert_error(load_bytes(whole, length), WV_ERR_FORMAT, "load_npy: a.npy: truncated: *");
}

static void a_failed_save_keeps_the_old_file(void **state) {
  assert_ok(wv_save_npy(wv_int(s, 7), PATH));
  wv_array *large = counting(WV_DIMS(1000));
  struct rlimit limit;
  assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
  (void)signal(SIGXFSZ, SIG_IGN);
  assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, limit.rlim_max}), 0);
  const wv_status status = wv_save_npy(large, PATH);
  assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
  assert_fails(status, WV_ERR_IO, "save_npy: a.npy: cannot write: File too large");
  assert_values(wv_load_npy(s, PATH), 7);
  assert_fails(wv_save_npy(large, "absent/a.npy"), WV_ERR_IO,
               "save_npy: absent/a.npy: cannot create: No such file*");
  assert_fails(wv_save_npy(large, "."), WV_ERR_IO, "save_npy: .: cannot create: Is a directory");
  assert_int_equal(files_here(), 1);
}

static void a_save_follows_links_keeps_permissions_and_feeds_pipes(void **state) {
  struct stat facts;
  write_file(BYTES("old"));
  assert_int_equal(chmod(PATH, 0600) | symlink(PATH, "link") | mkfifo("pipe", 0600), 0);
  assert_ok(wv_save_npy(wv_int(s, 7), "link"));
  assert_values(wv_load_npy(s, PATH), 7);
  assert_int_equal(stat(PATH, &facts), 0);
  assert_int_equal(facts.st_mode & 0777, 0600);

  assert_error(wv_load_npy(s, "pipe"), WV_ERR_IO, "load_npy: pipe: not a regular file");
  const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
  assert_ok(wv_save_npy(wv_int(s, 7), "pipe"));
  char bytes[256];
  assert_int_equal(read(reader, bytes, sizeof bytes), 132);
  assert_int_equal(close(reader) | unlink("link") | unlink("pipe"), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(saves_what_numpy_saves),
      SCOPED_TEST(every_dtype_and_shape_comes_back),
      SCOPED_TEST(a_file_of_several_pieces_comes_back),
      SCOPED_TEST(loads_every_version_and_layout),
      SCOPED_TEST(headers_may_be_written_in_other_ways),
      SCOPED_TEST(bad_headers_are_refused_before_memory_is_taken),
      SCOPED_TEST(other_files_are_refused),
      SCOPED_TEST(a_file_cut_anywhere_is_refused),
      SCOPED_TEST(a_failed_save_keeps_the_old_file),
      SCOPED_TEST(a_save_follows_links_keeps_permissions_and_feeds_pipes),
  };
  char folder[] = "npy-XXXXXX";
  if (!mkdtemp(folder) || chdir(folder) != 0) return 1;
  const int failures = cmocka_run_group_tests(tests, NULL, NULL);
  return (unlink(PATH) | chdir("..") | rmdir(folder)) != 0 || failures;
}
