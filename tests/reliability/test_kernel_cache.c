/* The disk cache on a hostile disk, with the simulator as the compiler. tests/amd/test_build.c has the real
 * ones.
 *
 * usage: test_kernel_cache OTHER_HIP_LIBRARY */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/codegen/cache.h"
#include "isolated.h"

enum { WRONG = 100, PROCESSES = 8 };

static const char *other_hip_library;
static char scratch[] = "cache_test.XXXXXX";

/* The linker sends the library's writes here. */
static size_t free_bytes = SIZE_MAX;

ssize_t __real_write(int file, const void *bytes, size_t size);

ssize_t __wrap_write(int file, const void *bytes, size_t size) {
  if (free_bytes == SIZE_MAX) return __real_write(file, bytes, size);
  if (free_bytes == 0) return errno = ENOSPC, -1;
  if (size > free_bytes) size = free_bytes;
  free_bytes -= size;
  return __real_write(file, bytes, size);
}

static void enter_new_folder(void) {
  char name[] = "case.XXXXXX";
  assert_true(chdir(scratch) == 0 && mkdtemp(name) && chmod(name, 0755) == 0 && chdir(name) == 0);
  setenv("WEAVE_CACHE_DIR", "cache", 1);
}

static pid_t start_job(void) {
  const pid_t child = start_child();
  if (child > 0) return child;
  s = wv_scope_open(NULL);
  double value = 0;
  const wv_status status = wv_item(wv_square(s, VECTOR(int32_t, WV_INT32, 7)), &value);
  _exit(status == WV_OK && value == 49 ? (int)wv_stat(NULL, WV_STAT_KERNELS_COMPILED) : WRONG);
}

/* How many kernels a new process compiles for a job of one. */
static int compiles(void) { return finish_child(start_job()); }

/* The number of files in the cache, and the first one's path. */
static size_t files_in_cache(char first[PATH_MAX]) {
  glob_t found = {0};
  (void)glob("cache/*", 0, NULL, &found);
  const size_t count = found.gl_pathc;
  if (first && count) snprintf(first, PATH_MAX, "%s", found.gl_pathv[0]);
  globfree(&found);
  return count;
}

static void eight_processes_fill_and_repair_it_at_once(void) {
  enter_new_folder();
  for (int round = 0; round < 2; round++) {
    char entry[PATH_MAX];
    pid_t children[PROCESSES];
    for (int i = 0; i < PROCESSES; i++) children[i] = start_job();
    int total = 0;
    for (int i = 0; i < PROCESSES; i++) total += finish_child(children[i]);
    assert_in_range(total, 1, PROCESSES);
    assert_int_equal(files_in_cache(entry), 1);
    assert_int_equal(compiles(), 0);
    assert_int_equal(truncate(entry, 999), 0);
  }
}

static void another_rocm_compiles_for_itself(void) {
  enter_new_folder();
  assert_int_equal(compiles(), 1);
  setenv("WEAVE_HIP_LIBRARY", other_hip_library, 1);
  assert_int_equal(compiles(), 1);
  assert_int_equal(compiles(), 0);
}

static void a_full_disk_gets_no_entry(void) {
  enter_new_folder();
  for (free_bytes = 0; free_bytes < 2000; free_bytes += 1000) {
    assert_int_equal(compiles(), 1);
    assert_int_equal(files_in_cache(NULL), 0);
  }
}

static char code_bytes[300] = "some code";
static const wvi_code code = {code_bytes, sizeof code_bytes};
static const wvi_cache_key key = {"compiler", "target", "source"},
                           other_key = {"compiler", "target", "other"};
static wvi_cache cache;

static bool is_found(const wvi_cache_key *wanted) {
  wvi_code got = {0};
  if (!wvi_cache_read(&cache, wanted, &got)) return false;
  assert_int_equal(got.size, code.size);
  assert_memory_equal(got.bytes, code.bytes, code.size);
  free(got.bytes);
  return true;
}

static void start_with_one_entry(char entry[PATH_MAX]) {
  enter_new_folder();
  wvi_cache_open(&cache);
  wvi_cache_write(&cache, &key, &code);
  assert_true(is_found(&key));
  assert_int_equal(files_in_cache(entry), 1);
}

static void every_flipped_byte_and_every_truncation_is_a_miss(void) {
  char entry[PATH_MAX];
  start_with_one_entry(entry);
  const int file = open(entry, O_RDWR);
  const off_t size = lseek(file, 0, SEEK_END);
  for (off_t at = 0; at < 2 * size; at++) { /* each byte is flipped, and flipped back */
    unsigned char byte;
    assert_int_equal(pread(file, &byte, 1, at / 2), 1);
    byte ^= 1U << at / 2 % 8;
    assert_int_equal(pwrite(file, &byte, 1, at / 2), 1);
    assert_int_equal(is_found(&key), at % 2);
  }
  for (off_t length = size - 1; length >= 0; length--) {
    assert_int_equal(ftruncate(file, length), 0);
    assert_false(is_found(&key));
  }
}

static void only_a_private_regular_file_is_read(void) {
  char entry[PATH_MAX];
  start_with_one_entry(entry);
  assert_int_equal(chmod(entry, 0620), 0);
  assert_false(is_found(&key));
  assert_int_equal(chmod(entry, 0600) || rename(entry, "elsewhere") || symlink("../elsewhere", entry), 0);
  assert_false(is_found(&key));
  assert_int_equal(unlink(entry) || mkfifo(entry, 0600), 0);
  assert_false(is_found(&key));
  wvi_cache_write(&cache, &key, &code);
  assert_true(is_found(&key));
  assert_int_equal(chmod("cache", 01777), 0);
  wvi_cache_open(&cache);
  assert_false(is_found(&key));
}

static void what_another_user_owns_is_not_read(void) {
  char entry[PATH_MAX];
  start_with_one_entry(entry);
  if (chown(entry, geteuid() + 1, (gid_t)-1) != 0) exit(SKIPPED); /* only root can give a file away */
  assert_false(is_found(&key));
  assert_int_equal(chown(entry, geteuid(), (gid_t)-1) || chown("cache", geteuid() + 1, (gid_t)-1), 0);
  wvi_cache_open(&cache);
  assert_false(is_found(&key));
}

static void a_read_only_folder_still_serves(void) {
  char entry[PATH_MAX];
  start_with_one_entry(entry);
  assert_int_equal(chmod(entry, 0444) || chmod("cache", 0555), 0);
  become_ordinary_user();
  wvi_cache_open(&cache);
  wvi_cache_write(&cache, &other_key, &code);
  assert_true(is_found(&key));
  assert_false(is_found(&other_key));
  (void)chmod("cache", 0700);
}

/* A write beyond this limit would end the process with SIGXFSZ. */
static void a_limit_on_file_sizes_is_kept(void) {
  start_with_one_entry(NULL);
  assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){sizeof code_bytes, sizeof code_bytes}), 0);
  wvi_cache_write(&cache, &other_key, &code);
  assert_int_equal(files_in_cache(NULL), 1);
}

/* A sparse file stands for a gigabyte of old entries. */
static void writing_trims_a_cache_that_is_over_its_size(void) {
  static const char old[] = "cache/0000000000000000.kernel";
  start_with_one_entry(NULL);
  const int file = creat(old, 0600);
  assert_int_equal(
      ftruncate(file, WVI_CACHE_LIMIT_BYTES) || futimens(file, (struct timespec[2]){{1, 0}, {1, 0}}), 0);
  for (int i = 0; access(old, F_OK) == 0; i++) {
    char source[32];
    assert_in_range(i, 0, 2000);
    snprintf(source, sizeof source, "kernel %d", i);
    wvi_cache_write(&cache, &(wvi_cache_key){"compiler", "target", source}, &code);
  }
  assert_true(is_found(&key));
}

static int remove_file(const char *path, const struct stat *facts, int kind, struct FTW *place) {
  return remove(path);
}

int main(int argc, char **argv) {
  if (argc != 2 || !mkdtemp(scratch)) return EXIT_FAILURE;
  other_hip_library = argv[1];
  const struct CMUnitTest tests[] = {ISOLATED(eight_processes_fill_and_repair_it_at_once),
                                     ISOLATED(another_rocm_compiles_for_itself),
                                     ISOLATED(a_full_disk_gets_no_entry),
                                     ISOLATED(every_flipped_byte_and_every_truncation_is_a_miss),
                                     ISOLATED(only_a_private_regular_file_is_read),
                                     ISOLATED(what_another_user_owns_is_not_read),
                                     ISOLATED(a_read_only_folder_still_serves),
                                     ISOLATED(a_limit_on_file_sizes_is_kept),
                                     ISOLATED(writing_trims_a_cache_that_is_over_its_size)};
  const int failures = cmocka_run_group_tests(tests, NULL, NULL);
  return nftw(scratch, remove_file, 8, FTW_DEPTH | FTW_PHYS) || failures;
}
