/* .npy files. The expected bytes are those of numpy.save. */
#include "files.h"

#define PATH "a.npy"
#define HEADER(descr, order, shape) "{'descr': " descr ", 'fortran_order': " order ", 'shape': " shape ", }\n"

static wv_array *load_bytes(const void *bytes, size_t count) {
  write_file(PATH, bytes, count);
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
    char header[119];
    (void)snprintf(header, sizeof header, "%-117s\n", cases[i].dictionary);
    assert_ok(wv_save_npy(cases[i].array, PATH));
    const small_file got = read_file(PATH);
    assert_int_equal(got.count, 128 + cases[i].count);
    assert_memory_equal(got.at, "\x93NUMPY\1\0\x76\0", 10);
    assert_memory_equal(got.at + 10, header, 118);
    assert_memory_equal(got.at + 128, cases[i].data, cases[i].count);
  }
}

static void loads_what_numpy_saved(void **state) {
  assert_sample(wv_load_npy(s, FIXTURE("version1.npy")), WV_FLOAT32);
  assert_sample(wv_load_npy(s, FIXTURE("version2.npy")), WV_FLOAT32);
  assert_sample(wv_load_npy(s, FIXTURE("version3.npy")), WV_FLOAT32);
  assert_sample(wv_load_npy(s, FIXTURE("fortran_big_endian.npy")), WV_COMPLEX128);
}

static void other_dtypes_are_named(void **state) {
  assert_error(
      wv_load_npy(s, FIXTURE("object.npy")), WV_ERR_DTYPE,
      "load_npy: *object.npy: dtype '|O' (Python objects, which are never unpickled) is not supported");
  assert_error(wv_load_npy(s, FIXTURE("strings.npy")), WV_ERR_DTYPE,
               "*dtype '<U3' (strings) is not supported");
  assert_error(wv_load_npy(s, FIXTURE("datetime.npy")), WV_ERR_DTYPE, "*dtype '<M8?D?' (datetime64) is not*");
  assert_error(wv_load_npy(s, FIXTURE("structured.npy")), WV_ERR_DTYPE,
               "*dtype ?('x', '<i4'), ('y', '<f8', (2,))? (structured) is not supported");
}

static void bfloat16_must_be_stated(void **state) {
  const char *path = FIXTURE("bfloat16.npy");
  assert_error(wv_load_npy(s, path), WV_ERR_DTYPE,
               "*dtype '?V2' is an ambiguous 2-byte void*wv_load_npy_as*");
  assert_sample(wv_load_npy_as(s, path, WV_BFLOAT16), WV_BFLOAT16);
  assert_error(wv_load_npy_as(s, path, WV_FLOAT32), WV_ERR_DTYPE, "load_npy_as: *2-byte void*");
  assert_sample(wv_load_npy_as(s, FIXTURE("version1.npy"), WV_FLOAT32), WV_FLOAT32);
  assert_error(wv_load_npy_as(s, FIXTURE("version1.npy"), WV_INT32), WV_ERR_DTYPE,
               "*it holds float32, not int32");
  assert_error(wv_load_npy_as(s, path, (wv_dtype)15), WV_ERR_DTYPE, "load_npy_as: 15 is not a dtype");
  assert_fails(wv_save_npy(wv_ones(s, WV_DIMS(1), WV_BFLOAT16), PATH), WV_ERR_DTYPE,
               "save_npy: the format has no bfloat16; use safetensors*");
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
      "{'descr': '|u1', 'fortran_order': False, 'shape': (1, 2), }          \n", /* padded to 16 bytes */
      "{'descr': 'B', 'fortran_order': False, 'shape': (1, 2)}",
      "{'descr': 'uint8', 'fortran_order': False, 'shape': (1, 2)}",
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
      {HEADER("'<f16'", "False", "(1,)"), WV_ERR_DTYPE, "*dtype '<f16' is not supported"},
      {HEADER("''", "False", "(1,)"), WV_ERR_DTYPE, "*dtype '' is not supported"},
      {HEADER("'|V4'", "False", "(1,)"), WV_ERR_DTYPE, "*dtype '|V4' (void: raw bytes) is not supported"},
      {"{'descr': [[[[[[", WV_ERR_DTYPE, "*(structured) is not supported"},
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
  assert_error(wv_load_npy(s, "."), WV_ERR_IO, "load_npy: .: cannot read: Is a directory");
  assert_error(load_bytes(BYTES("1,2,3\n4,5,6\n")), WV_ERR_FORMAT,
               "*not a .npy file: the magic string is missing");
  assert_error(load_bytes(BYTES("PK\3\4\0\0\0\0")), WV_ERR_FORMAT, "*not a .npy file, but a zip archive");
  assert_error(load_version(4, "{}", BYTES("")), WV_ERR_FORMAT,
               "*version 4.0 of the format is not supported");
  assert_error(load_bytes(BYTES("\x93NUMPY\2\0\xff\xff\xff\xff{}")), WV_ERR_FORMAT,
               "*truncated: the header needs 4294967295 bytes, but only 2 are left");
}

static void a_header_may_be_long_up_to_the_limit(void **state) {
  enum { LIMIT = 1 << 20 };
  static char bytes[12 + LIMIT + 2] = "\x93NUMPY\2\0\0\0\x10\0" HEADER("'|u1'", "False", "()");
  const size_t used = 12 + strlen(bytes + 12);
  memset(bytes + used, ' ', sizeof bytes - used);
  assert_values(load_bytes(bytes, 12 + LIMIT + 1), ' ');
  bytes[8] = 1;
  assert_error(load_bytes(bytes, 12 + LIMIT + 2), WV_ERR_FORMAT,
               "*a header of 1048577 bytes is too long: the limit is 1048576");
}

static void other_formats_are_named(void **state) {
  write_file("pointer", BYTES("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"));
  write_file("page", BYTES("\n<!DOCTYPE html>\n<html><style>p {}</style></html>"));
  write_file("pickle", BYTES("\x80\4\x95\5\0\0\0\0\0\0\0K\1."));
  write_file("gzip", BYTES("\x1f\x8b\10\0\0\0\0\0\0\3\3\0"));
  write_file("model.gguf", BYTES("GGUF\3\0\0\0\0\0\0\0"));
  write_file("nothing", BYTES(""));
  const struct {
    const char *path, *message;
    int format;
  } cases[] = {
      {FIXTURE("version1.npy"), "*, but a .npy file; use wv_load_npy", NPY},
      {FIXTURE("stored.npz"), "*, but an .npz archive; use wv_load_npz", NPZ},
      {FIXTURE("dtypes.safetensors"), "*, but a safetensors file; use wv_load_safetensors", SAFETENSORS},
      {FIXTURE("model.safetensors.index.json"), "*, but JSON text", SAFETENSORS},
      {FIXTURE("checkpoint.pt"), "*, but a PyTorch checkpoint*", -1},
      {FIXTURE("legacy.pt"), "*, but a PyTorch checkpoint*", -1},
      {"pointer", "*, but a Git LFS pointer*", -1},
      {"page", "*, but a web page", -1},
      {"pickle", "*, but a Python pickle*", -1},
      {"gzip", "*, but a gzip file*", -1},
      {"model.gguf", "*, but a GGUF file; use wv_load_gguf", -1},
      {"nothing", "*, but an empty file", -1},
  };
  const int loaders[] = {NPY, NPZ, SAFETENSORS};
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    for (size_t j = 0; j < COUNT_OF(loaders); j++)
      if (loaders[j] != cases[i].format)
        assert_error(reload(&formats[loaders[j]], cases[i].path), WV_ERR_FORMAT, cases[i].message);
}

int test_npy(void) {
  const struct CMUnitTest tests[] = {
      FILE_TEST(saves_what_numpy_saves),
      FILE_TEST(loads_what_numpy_saved),
      FILE_TEST(other_dtypes_are_named),
      FILE_TEST(bfloat16_must_be_stated),
      FILE_TEST(loads_every_version_and_layout),
      FILE_TEST(headers_may_be_written_in_other_ways),
      FILE_TEST(bad_headers_are_refused_before_memory_is_taken),
      FILE_TEST(other_files_are_refused),
      FILE_TEST(a_header_may_be_long_up_to_the_limit),
      FILE_TEST(other_formats_are_named),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
