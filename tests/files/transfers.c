/* Arrays of many pieces, and pipes, on the default device. Nothing here needs a kernel. */
#include <pthread.h>

#include "files.h"

/* Bytes with a long period, so that a piece in the wrong place shows. They deflate quickly. */
static wv_array *pattern(int64_t bytes) {
  uint8_t *values = malloc((size_t)bytes + 1);
  for (int64_t i = 0; i < bytes; i++) values[i] = (uint8_t)((i / 1000 + bytes) % 251);
  wv_array *a = wv_from_host(s, values, WV_DIMS(bytes), WV_INT8);
  free(values);
  return a;
}

static void many_pieces_come_back_without_a_second_copy(void **state) {
  const char *device = wv_scope_device(s);
  wv_array *large = pattern(34000001), *medium = pattern(4200001);
  for (const file_format *f = formats; f < formats + FORMAT_COUNT; f++) {
    wv_array *a = f == formats + NPZ ? large : medium;
    assert_ok(f->save(holding(a), f->path));
    assert_ok(wv_reset_peak(device));
    const int64_t before = wv_stat(device, WV_STAT_BYTES_PEAK);
    wv_array *back = reload(f, f->path);
    assert_in_range(wv_stat(device, WV_STAT_BYTES_PEAK) - before, wv_size(a), wv_size(a) * 101 / 100);
    assert_string_equal(wv_device_of(back), device);
    assert_same(back, a);
  }
}

/* Of sizes around the limits for sharing pages and threads. */
static void many_arrays_come_back_and_are_freed_one_by_one(void **state) {
  const int64_t sizes[] = {1, 131072, 0, 2097153, 77, 400001, 131071, 3000000, 150000};
  const char *names[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i"};
  wv_dict *d = wv_dict_new(s);
  for (size_t i = 0; i < COUNT_OF(sizes); i++) wv_dict_set(d, names[i], pattern(sizes[i]));
  for (const file_format *f = formats + NPZ; f < formats + SHARDED; f++) {
    assert_ok(f->save(d, f->path));
    wv_dict *back = f->load(s, f->path, NULL);
    for (size_t i = 1; i < COUNT_OF(sizes); i += 4) assert_true(wv_dict_remove(back, names[i]));
    assert_ok(wv_trim_cache(NULL));
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
      if (i % 4 != 1) assert_same(wv_dict_get(s, back, names[i]), wv_dict_get(s, d, names[i]));
  }
}

typedef struct {
  const file_format *format;
  const wv_dict *dict;
  wv_status status;
} saving;

static void *save_to_pipe(void *context) {
  saving *job = context;
  job->status = job->format->save(job->dict, "pipe");
  return NULL;
}

static bool is_a(const char *name, void *context) { return strcmp(name, "a") == 0; }

static void a_pipe_carries_every_format(void **state) {
  assert_int_equal(mkfifo("pipe", 0600), 0);
  wv_array *a = pattern(2200001);
  wv_dict *d = wv_dict_new(s);
  wv_dict_set(d, "skipped", pattern(70000));
  wv_dict_set(d, "a", a);
  for (const file_format *f = formats; f < formats + SHARDED; f++) {
    saving job = {f, d, WV_ERR_IO};
    pthread_t writer;
    wv_scope *reader = wv_scope_open(NULL); /* the writer may use s */
    assert_int_equal(pthread_create(&writer, NULL, save_to_pipe, &job), 0);
    const wv_dict *back = f->load(reader, "pipe", &(wv_load_options){.keep = is_a});
    assert_int_equal(pthread_join(writer, NULL), 0);
    assert_int_equal(job.status, WV_OK);
    assert_same(wv_dict_get(s, back, "a"), a);
    assert_ok(wv_scope_close(reader));
  }
}

/* The path of a pipe that holds these bytes and then ends. */
static const char *piped(const void *bytes, size_t count, int *out_descriptor) {
  static char path[32];
  int ends[2];
  assert_int_equal(pipe(ends), 0);
  assert_int_equal(write(ends[1], bytes, count), count);
  assert_int_equal(close(ends[1]), 0);
  (void)snprintf(path, sizeof path, "/dev/fd/%d", *out_descriptor = ends[0]);
  return path;
}

static void a_pipe_gives_one_array_at_a_time(void **state) {
  small_file both = {0};
  for (int64_t bytes = 1; bytes <= 2; bytes++) {
    assert_ok(wv_save_npy(pattern(bytes), "a"));
    const small_file one = read_file("a");
    memcpy(both.at + both.count, one.at, one.count);
    both.count += one.count;
  }
  int descriptor = -1;
  const char *path = piped(both.at, both.count, &descriptor);
  assert_same(wv_load_npy(s, path), pattern(1));
  assert_same(wv_load_npy(s, path), pattern(2));
  assert_error(wv_load_npy(s, path), WV_ERR_FORMAT, "*an empty file");
  close(descriptor);
}

static void a_pipe_gets_no_memory_on_its_word(void **state) {
  small_file file = read_file(FIXTURE("version1.npy"));
  patch(&file, BYTES("(2, 3), }        "), "(200000000, 3), }");
  int descriptor = -1;
  assert_ok(wv_reset_peak(wv_scope_device(s)));
  assert_error(wv_load_npy(s, piped(file.at, file.count, &descriptor)), WV_ERR_FORMAT,
               "*truncated: the file ends within the data");
  assert_int_equal(wv_stat(wv_scope_device(s), WV_STAT_BYTES_PEAK), 0);
  close(descriptor);

  file = read_file(FIXTURE("dtypes.safetensors"));
  const wv_dict *d = wv_load_safetensors(s, piped(file.at, file.count - 1, &descriptor), NULL);
  assert_fails(wv_dict_status(d), WV_ERR_FORMAT, "*'bool': truncated: the file ends within the data");
  assert_int_equal(wv_stat(wv_scope_device(s), WV_STAT_BYTES_ACTIVE), 0);
  close(descriptor);
}

int test_transfers(void) {
  const struct CMUnitTest tests[] = {
      FILE_TEST(many_pieces_come_back_without_a_second_copy),
      FILE_TEST(many_arrays_come_back_and_are_freed_one_by_one),
      FILE_TEST(a_pipe_carries_every_format),
      FILE_TEST(a_pipe_gives_one_array_at_a_time),
      FILE_TEST(a_pipe_gets_no_memory_on_its_word),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
