/* What holds for every format: views come back, and a target is whole whatever happens. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "files.h"

/* Too much for FILE_LIMIT in every format. The small entry comes first, and so makes the first shard. */
#define FILE_LIMIT 2000
static wv_dict *too_much(void) {
  wv_dict *d = wv_dict_new(s);
  wv_dict_set(d, "small", counting(WV_DIMS(2)));
  wv_dict_set(d, "a", counting(WV_DIMS(9000)));
  return d;
}

static void views_are_saved_in_logical_order(void **state) {
  wv_array *x = counting(WV_DIMS(2, 3));
  wv_array *views[][2] = {
      {wv_transpose(s, x, WV_ALL_AXES), VECTOR(int32_t, WV_INT32, 0, 3, 1, 4, 2, 5)},
      {wv_slice(s, x, 1, WV_NONE, WV_NONE, -2), VECTOR(int32_t, WV_INT32, 2, 0, 5, 3)},
      {wv_slice(s, x, 0, 1, 2, 1), VECTOR(int32_t, WV_INT32, 3, 4, 5)},
      {wv_broadcast_to(s, wv_int(s, 7), WV_DIMS(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2)),
       VECTOR(int32_t, WV_INT32, 7, 7)},
      {wv_float(s, 1.5), VECTOR(float, WV_FLOAT32, 1.5F)},
      {wv_ones(s, WV_DIMS(0, 3), WV_FLOAT64), wv_ones(s, WV_DIMS(0), WV_FLOAT64)},
  };
  EACH_FORMAT(f) {
    for (size_t i = 0; i < COUNT_OF(views); i++) {
      if (f == formats + GGUF && wv_ndim(views[i][0]) > 4) continue;
      assert_ok(f->save(holding(views[i][0]), f->path));
      assert_same(reload(f, f->path), wv_reshape(s, views[i][1], wv_shape(views[i][0])));
    }
  }
}

static void the_file_may_change_once_it_is_loaded(void **state) {
  EACH_FORMAT(f) {
    assert_ok(f->save(holding(VECTOR(int32_t, WV_INT32, 7, 7)), f->path));
    wv_array *a = reload(f, f->path);
    assert_int_equal(truncate(f->path, 0), 0);
    assert_values(a, 7, 7);
  }
}

static void a_file_cut_anywhere_is_refused(void **state) {
  EACH_FORMAT(f) {
    assert_ok(f->save(holding(counting(WV_DIMS(2, 4))), f->path)); /* GGUF pads less */
    assert_ok(wv_reset_peak("cpu"));
    const int64_t peak = wv_stat("cpu", WV_STAT_BYTES_PEAK);
    for (off_t length = (off_t)read_file(f->path).count - 1; length >= 0; length--) {
      assert_int_equal(truncate(f->path, length), 0);
      assert_error(reload(f, f->path), WV_ERR_FORMAT,
                   length > 8 && f != formats + SHARDED ? "*: truncated*" : "*");
    }
    assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_PEAK), peak);
  }
}

static void a_full_disk_keeps_the_old_file(void **state) {
  struct rlimit limit;
  assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
  (void)signal(SIGXFSZ, SIG_IGN);
  const wv_dict *large = too_much();
  EACH_FORMAT(f) {
    assert_ok(f->save(holding(wv_int(s, 7)), f->path));
    const int files = files_here();
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){FILE_LIMIT, limit.rlim_max}), 0);
    const wv_status status = f->save(large, f->path);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_fails(status, WV_ERR_IO, "save_*: cannot write: File too large");
    assert_values(reload(f, f->path), 7);
    assert_fails(f->save(large, "absent/a"), WV_ERR_IO, "save_*: absent/a: cannot create: No such file*");
    assert_fails(f->save(large, "."), WV_ERR_IO, "save_*: .: cannot create: Is a directory");
    assert_int_equal(files_here(), files);
  }
}

static void die(int number) { (void)raise(SIGKILL); }

static void a_kill_in_mid_write_keeps_the_old_file(void **state) {
  const wv_dict *large = too_much();
  EACH_FORMAT(f) {
    assert_ok(f->save(holding(wv_int(s, 7)), f->path));
    const pid_t child = fork();
    if (child == 0) {
      (void)signal(SIGXFSZ, die);
      (void)setrlimit(RLIMIT_FSIZE, &(struct rlimit){FILE_LIMIT, FILE_LIMIT});
      _exit(f->save(large, f->path));
    }
    int how = 0;
    assert_int_equal(waitpid(child, &how, 0), child);
    assert_true(WIFSIGNALED(how) && WTERMSIG(how) == SIGKILL);
    assert_values(reload(f, f->path), 7);
  }
}

static bool is_link(const char *path) {
  struct stat facts;
  return lstat(path, &facts) == 0 && S_ISLNK(facts.st_mode);
}

/* A chain of an absolute link and a relative one, which at first leads to nothing. */
static void a_save_writes_through_links(void **state) {
  EACH_FORMAT(f) {
    assert_int_equal(mkdir("near", 0777) | mkdir("far", 0777), 0);
    char *near = realpath("near", NULL), hop[4200];
    (void)snprintf(hop, sizeof hop, "%s/hop", near);
    free(near);
    assert_int_equal(symlink(hop, "link") | symlink("../far/target", "near/hop") | symlink("loop", "loop"),
                     0);
    const char *paths[] = {"link", "./link", "far/target", "near/hop"};
    for (int i = 0; i < 4; i++) {
      assert_ok(f->save(holding(wv_int(s, i)), paths[i]));
      for (int j = 0; j < 4; j++) assert_values(reload(f, paths[j]), i);
      assert_true(is_link("link") && is_link("near/hop"));
      assert_int_equal(files_here() + files_in("near"), 5);
      assert_int_equal(files_in("far"), f == formats + SHARDED ? 2 : 1);
    }
    assert_fails(f->save(holding(wv_int(s, 7)), "loop"), WV_ERR_IO, "*cannot create: Too many levels*");
    remove_everything();
  }
}

static void a_print_to_a_full_disk_is_an_error(void **state) {
  FILE *full = fopen("/dev/full", "r+");
  assert_non_null(full);
  assert_fails(wv_print(wv_int(s, 7), full), WV_ERR_IO, "print: cannot write: No space left on device");
  (void)fclose(full);
}

static void a_descriptor_is_written_to_and_not_replaced(void **state) {
  char path[32];
  const int nameless = memfd_create("nameless", 0);
  (void)snprintf(path, sizeof path, "/dev/fd/%d", nameless);
  for (const file_format *f = formats; f < formats + SHARDED; f++) {
    assert_ok(f->save(holding(wv_int(s, 7)), path));
    assert_values(reload(f, path), 7);
  }
  assert_fails(formats[SHARDED].save(holding(wv_int(s, 7)), path), WV_ERR_ARGUMENT,
               "*an index must be a file in a folder*");
  assert_values(reload(&formats[SAFETENSORS], path), 7);
  close(nameless);
}

static void *read_a_little(void *unused) {
  char byte;
  FILE *pipe = fopen("pipe", "rb");
  return pipe && fread(&byte, 1, 1, pipe) == 1 && fclose(pipe) == 0 ? NULL : "failed";
}

static void a_reader_that_leaves_is_an_error(void **state) {
  pthread_t reader;
  void *failure = NULL;
  assert_int_equal(mkfifo("pipe", 0600), 0);
  assert_int_equal(pthread_create(&reader, NULL, read_a_little, NULL), 0);
  assert_fails(wv_save_npy(counting(WV_DIMS(500000)), "pipe"), WV_ERR_IO,
               "save_npy: pipe: cannot write: Broken pipe");
  assert_int_equal(pthread_join(reader, &failure), 0);
  assert_null(failure);
}

int test_saving(void) {
  const struct CMUnitTest tests[] = {
      FILE_TEST(views_are_saved_in_logical_order),
      FILE_TEST(the_file_may_change_once_it_is_loaded),
      FILE_TEST(a_file_cut_anywhere_is_refused),
      FILE_TEST(a_full_disk_keeps_the_old_file),
      FILE_TEST(a_kill_in_mid_write_keeps_the_old_file),
      FILE_TEST(a_save_writes_through_links),
      FILE_TEST(a_print_to_a_full_disk_is_an_error),
      FILE_TEST(a_descriptor_is_written_to_and_not_replaced),
      FILE_TEST(a_reader_that_leaves_is_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
