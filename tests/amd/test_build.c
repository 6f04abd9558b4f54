/* wvi_gpu_build and the disk cache, with a real compiler. Each build is a process of its own.
 *
 * usage: test_build TARGET OTHER_TARGET */
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/rocm/platform/platform.h"
#include "testing.h"
#include "tools/offline.h"

#define KERNEL(name, body)                                                                                   \
  { #name, "extern \"C\" __attribute__((global)) void " #name "(int *x) { " body " }", NULL }
enum { PROGRAMS = 3, BUILD_FAILED = 100 };

static const char *target, *other_target;
static char scratch[PATH_MAX];

/* Each name is in its own code object, so a cache that mixed them up would fail here. */
static wv_status check_code(void *argument, const wvi_program *program, const wvi_code *code) {
  (void)argument;
  if (memmem(code->bytes, code->size, program->name, strlen(program->name))) return WV_OK;
  return WVI_FAIL(WV_ERR_DEVICE, "%s got another program's code", program->name);
}

static wvi_gpu *open_device(const char *for_target) {
  wvi_gpu *gpu = NULL;
  const offline_options options = {.target = for_target, .disk_cache = true, .on_kernel = check_code};
  return offline_open(&options, &gpu) == WV_OK ? gpu : NULL;
}

static pid_t start_build(const char *for_target) {
  const pid_t child = fork();
  assert_true(child >= 0);
  if (child > 0) return child;
  wvi_program programs[PROGRAMS] = {KERNEL(first_kernel, "*x = 1;"), KERNEL(second_kernel, "*x = 2;"),
                                    KERNEL(third_kernel, "*x = 3;")};
  wvi_gpu *gpu = open_device(for_target);
  bool built = gpu && wvi_gpu_build(gpu, programs, PROGRAMS) == WV_OK;
  for (int i = 0; i < PROGRAMS; i++) built = built && programs[i].function;
  if (!built) (void)fprintf(stderr, "%s\n", wv_last_error());
  _exit(built ? (int)wv_stat(gpu->device.name, WV_STAT_KERNELS_COMPILED) : BUILD_FAILED);
}

static int finish_build(pid_t child) {
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_true(WIFEXITED(status));
  return WEXITSTATUS(status);
}

/* How many of the programs a new process had to compile. */
static int compiles(void) { return finish_build(start_build(target)); }

static glob_t entries_in(const char *pattern, size_t expected) {
  glob_t found = {0};
  (void)glob(pattern, 0, NULL, &found);
  assert_int_equal(found.gl_pathc, expected);
  return found;
}

static void assert_entries(const char *pattern, size_t expected) {
  glob_t found = entries_in(pattern, expected);
  globfree(&found);
}

static int enter_scratch(void **state) {
  (void)state;
  char name[] = "build_test.XXXXXX";
  return !mkdtemp(name) || !realpath(name, scratch) || chdir(name) ||
         setenv("WEAVE_CACHE_DIR", "deep/cache", 1);
}

static int remove_file(const char *path, const struct stat *facts, int kind, struct FTW *place) {
  (void)facts;
  (void)kind;
  (void)place;
  return remove(path);
}

static int leave_scratch(void **state) {
  (void)state;
  return chdir("..") || nftw(scratch, remove_file, 8, FTW_DEPTH | FTW_PHYS);
}

TEST(a_second_process_compiles_nothing) {
  assert_int_equal(compiles(), PROGRAMS);
  assert_int_equal(compiles(), 0);
  struct stat folder;
  assert_int_equal(stat("deep/cache", &folder), 0);
  assert_int_equal(folder.st_mode & 0777, 0700);
  assert_int_equal(finish_build(start_build(other_target)), PROGRAMS);
  assert_int_equal(compiles(), 0);
}

TEST(processes_that_race_leave_whole_entries) {
  const pid_t children[] = {start_build(target), start_build(target), start_build(target)};
  for (size_t i = 0; i < sizeof children / sizeof *children; i++)
    assert_in_range(finish_build(children[i]), 0, PROGRAMS);
  assert_entries("deep/cache/*", PROGRAMS);
  assert_int_equal(compiles(), 0);
}

TEST(a_damaged_entry_is_compiled_again) {
  assert_int_equal(compiles(), PROGRAMS);
  glob_t entries = entries_in("deep/cache/*", PROGRAMS);
  const int file = open(entries.gl_pathv[0], O_WRONLY);
  assert_int_equal(pwrite(file, "damage", 6, 200), 6);
  close(file);
  assert_int_equal(truncate(entries.gl_pathv[1], 1000), 0);
  assert_int_equal(compiles(), 2);
  assert_int_equal(rename(entries.gl_pathv[0], entries.gl_pathv[2]), 0);
  assert_int_equal(compiles(), 2);
  assert_int_equal(compiles(), 0);
  globfree(&entries);
}

TEST(what_others_can_write_is_not_loaded) {
  assert_int_equal(compiles(), PROGRAMS);
  glob_t entries = entries_in("deep/cache/*", PROGRAMS);
  assert_int_equal(chmod(entries.gl_pathv[0], 0606), 0);
  assert_int_equal(compiles(), 1);
  assert_int_equal(chmod("deep/cache", 0770), 0);
  assert_int_equal(compiles(), PROGRAMS);
  globfree(&entries);
}

TEST(the_folder_comes_from_the_environment_or_is_done_without) {
  char absolute[PATH_MAX] = "";
  wvi_append(absolute, sizeof absolute, "%s/xdg", scratch);
  setenv("WEAVE_CACHE_DIR", "/dev/null/cache", 1);
  assert_int_equal(compiles(), PROGRAMS);
  unsetenv("WEAVE_CACHE_DIR");
  unsetenv("XDG_CACHE_HOME");
  unsetenv("HOME");
  assert_int_equal(compiles(), PROGRAMS);
  setenv("HOME", scratch, 1);
  setenv("XDG_CACHE_HOME", "relative", 1);
  assert_int_equal(compiles(), PROGRAMS);
  assert_entries(".cache/weave/*", PROGRAMS);
  setenv("XDG_CACHE_HOME", absolute, 1);
  assert_int_equal(compiles(), PROGRAMS);
  assert_entries("xdg/weave/*", PROGRAMS);
}

static bool is_cached(const wvi_cache *cache, wvi_cache_key key) {
  wvi_code code = {0};
  const bool found = wvi_cache_read(cache, &key, &code);
  free(code.bytes);
  return found;
}

TEST(another_compiler_misses_and_trimming_keeps_what_was_used_last) {
  static char bytes[10000];
  const char *const sources[] = {"a", "b", "c", "d"};
  wvi_cache cache;
  wvi_cache_open(&cache);
  for (int i = 0; i < 4; i++)
    wvi_cache_write(&cache, &(wvi_cache_key){"old", "t", sources[i]}, &(wvi_code){bytes, sizeof bytes});
  assert_int_equal(close(creat("deep/cache/notes.txt", 0600)), 0);
  glob_t files = entries_in("deep/cache/*", 5);
  for (size_t i = 0; i < files.gl_pathc; i++)
    assert_int_equal(
        utimensat(AT_FDCWD, files.gl_pathv[i], (struct timespec[2]){{.tv_sec = 1}, {.tv_sec = 1}}, 0), 0);
  globfree(&files);
  assert_false(is_cached(&cache, (wvi_cache_key){"new", "t", "c"}));
  assert_true(is_cached(&cache, (wvi_cache_key){"old", "t", "c"}));

  wvi_cache_trim(&cache, 50000);
  assert_entries("deep/cache/*", 5);
  wvi_cache_trim(&cache, 20000);
  assert_entries("deep/cache/*.kernel", 1);
  assert_entries("deep/cache/notes.txt", 1);
  assert_true(is_cached(&cache, (wvi_cache_key){"old", "t", "c"}));
  wvi_cache_close(&cache);
}

/* From here on the compiler is loaded into the parent, so the tests that fork come first. */
TEST(the_first_failure_comes_with_its_log_and_the_rest_are_built) {
  wvi_program programs[] = {KERNEL(good_one, "*x = 1;"), KERNEL(bad_one, "*x = misspelt;"),
                            KERNEL(bad_two, "*x = undeclared;"), KERNEL(good_two, "*x = 2;")};
  wvi_gpu *gpu = open_device(target);
  assert_non_null(gpu);
  assert_int_equal(wvi_gpu_build(gpu, programs, 4), WV_ERR_DEVICE);
  assert_mentions(wv_last_error(), "bad_one");
  assert_mentions(wv_last_error(), "misspelt");
  assert_true(programs[0].function && !programs[1].function && !programs[2].function && programs[3].function);
  assert_int_equal(wv_stat(gpu->device.name, WV_STAT_KERNELS_COMPILED), 2);
  assert_entries("deep/cache/*", 2);
}

static void *build_own_kernel(void *gpu) {
  static atomic_int serial;
  char source[256] = "";
  wvi_append(source, sizeof source, "extern \"C\" __attribute__((global)) void own(int *x) { *x = %d; }",
             serial++);
  wvi_program program = {"own", source, NULL};
  return wvi_gpu_build(gpu, &program, 1) == WV_OK ? program.function : NULL;
}

/* hipRTC 5.2 crashes if two threads meet inside it. */
TEST(threads_may_build_at_once) {
  pthread_t threads[PROGRAMS];
  wvi_gpu *gpu = open_device(target);
  assert_non_null(gpu);
  for (int i = 0; i < PROGRAMS; i++)
    assert_int_equal(pthread_create(&threads[i], NULL, build_own_kernel, gpu), 0);
  for (int i = 0; i < PROGRAMS; i++) {
    void *function = NULL;
    assert_int_equal(pthread_join(threads[i], &function), 0);
    assert_non_null(function);
  }
  assert_int_equal(wv_stat(gpu->device.name, WV_STAT_KERNELS_COMPILED), PROGRAMS);
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(int argc, char **argv) {
  if (argc != 3) return EXIT_FAILURE;
  target = argv[1];
  other_target = argv[2];
  const struct CMUnitTest tests[] = {
      IN_SCRATCH(a_second_process_compiles_nothing),
      IN_SCRATCH(processes_that_race_leave_whole_entries),
      IN_SCRATCH(a_damaged_entry_is_compiled_again),
      IN_SCRATCH(what_others_can_write_is_not_loaded),
      IN_SCRATCH(the_folder_comes_from_the_environment_or_is_done_without),
      IN_SCRATCH(another_compiler_misses_and_trimming_keeps_what_was_used_last),
      IN_SCRATCH(the_first_failure_comes_with_its_log_and_the_rest_are_built),
      IN_SCRATCH(threads_may_build_at_once)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
