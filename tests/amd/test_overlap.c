/* Compiles of one batch overlap on the real hipRTC, give the code of a compile alone, and leave the process
 * as it was. Each test is a process of its own, since a copy of hipRTC stays for good. */
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/rocm/parallel.h"
#include "testing.h"
#include "tools/offline.h"

enum { PROGRAMS = 3, GATES = 2, PATIENCE_SECONDS = 120 };

typedef struct {
  wvi_program programs[PROGRAMS];
  char sources[PROGRAMS][2 * PATH_MAX];
  wvi_code codes[PROGRAMS];
  wv_status status;
} batch;

static wvi_gpu *gpu;
static batch alone, together, again;
static char gates[GATES][PATH_MAX];

static wv_status keep_code(void *argument, const wvi_program *program, const wvi_code *code) {
  (void)argument;
  batch *const batches[] = {&alone, &together, &again};
  for (size_t b = 0; b < sizeof batches / sizeof(batch *); b++)
    for (int i = 0; i < PROGRAMS; i++) {
      if (program != &batches[b]->programs[i]) continue;
      batches[b]->codes[i] = (wvi_code){memcpy(malloc(code->size), code->bytes, code->size), code->size};
    }
  return WV_OK;
}

/* The first two programs each include a gate: an empty file, or a pipe that holds the compiler up. */
static void write_programs(batch *b) {
  for (int i = 0; i < PROGRAMS; i++) {
    if (i < GATES) wvi_append(b->sources[i], sizeof b->sources[i], "#include \"%s\"\n", gates[i]);
    wvi_append(b->sources[i], sizeof b->sources[i],
               "extern \"C\" __attribute__((global)) void k(float *x) { *x = x[1] / x[%d]; }", i + 2);
    b->programs[i] = (wvi_program){"k", b->sources[i], NULL};
  }
}

static void *build(void *argument) {
  batch *b = argument;
  b->status = wvi_gpu_build(gpu, b->programs, PROGRAMS);
  return NULL;
}

static void make_gates(mode_t kind) {
  for (int i = 0; i < GATES; i++) {
    (void)unlink(gates[i]);
    assert_int_equal(mknod(gates[i], kind | 0600, 0), 0);
  }
}

/* A pipe opens for writing only while it has a reader, who then waits until it is closed. If the compiles
 * take turns, the second open never returns, and the alarm ends the test. */
static void build_with_both_at_the_gates(batch *b, void (*meanwhile)(void)) {
  make_gates(S_IFIFO);
  pthread_t builder;
  assert_true(wvi_start_thread(&builder, build, b));
  int pipes[GATES];
  for (int i = 0; i < GATES; i++) assert_true((pipes[i] = open(gates[i], O_WRONLY)) >= 0);
  if (meanwhile) meanwhile();
  for (int i = 0; i < GATES; i++) close(pipes[i]);
  assert_int_equal(pthread_join(builder, NULL), 0);
}

static void assert_same_as_alone(const batch *b) {
  assert_int_equal(b->status, WV_OK);
  make_gates(S_IFREG);
  for (int i = 0; i < PROGRAMS; i++) {
    assert_ok(wvi_gpu_build(gpu, &alone.programs[i], 1));
    assert_int_equal(b->codes[i].size, alone.codes[i].size);
    assert_memory_equal(b->codes[i].bytes, alone.codes[i].bytes, alone.codes[i].size);
  }
}

static void compiles_overlap_and_give_the_same_code(void) {
  build_with_both_at_the_gates(&together, NULL);
  assert_same_as_alone(&together);
  for (int i = 0; i < 1000; i++) { /* moves the environment, which the copy must follow */
    char name[32] = "";
    wvi_append(name, sizeof name, "FILLER_%d", i);
    assert_int_equal(setenv(name, "1", 1), 0);
  }
  build_with_both_at_the_gates(&again, NULL);
  assert_same_as_alone(&again);
}

static void on_signal(int number) { (void)number; }

static void assert_handler_is_ours(void) {
  struct sigaction action;
  assert_int_equal(sigaction(SIGTERM, NULL, &action), 0);
  assert_true(action.sa_handler == on_signal);
}

/* The original sets LLVM's handlers only during its first compile, so that comes before. */
static void a_copy_leaves_signal_handlers_alone(void) {
  assert_int_equal(sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_signal}, NULL), 0);
  assert_ok(wvi_gpu_build(gpu, &alone.programs[GATES], 1));
  build_with_both_at_the_gates(&together, assert_handler_is_ours);
  assert_int_equal(together.status, WV_OK);
  assert_handler_is_ours();
}

static void build_again(void) {
  make_gates(S_IFREG);
  build(&again);
  assert_same_as_alone(&again);
}

static void with_no_namespace_left_compiles_take_turns(void) {
  while (dlmopen(LM_ID_NEWLM, LIBC_SO, RTLD_LAZY)) continue;
  build_again();
}

__attribute__((visibility("default"))) void on_plugin_load(void) { build_again(); }

static void a_library_may_build_in_its_constructor(void) {
  assert_non_null(dlopen(PLUGIN, RTLD_NOW));
  assert_non_null(again.codes[0].bytes);
}

/* Runs a check in a child that ends through exit, as a program does. */
static void in_child(void (*check)(void)) {
  (void)fflush(NULL);
  const pid_t child = fork();
  if (child == 0) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    alarm(PATIENCE_SECONDS);
    if (!gpu) assert_ok(offline_open(&(offline_options){.target = "gfx1030", .on_kernel = keep_code}, &gpu));
    check();
    exit(EXIT_SUCCESS);
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

static void a_child_of_fork_does_without_the_copies(void) {
  build_with_both_at_the_gates(&together, NULL);
  in_child(build_again);
}

static void run_check(void **state) { in_child(*(void (**)(void)) * state); }

#define CHECK(check)                                                                                         \
  {                                                                                                          \
#check, run_check, NULL, NULL, (void *)&(void (*)(void)) { check }                                       \
  }

int main(void) {
  if (wvi_core_count() < 2) return EXIT_SKIPPED;
  char name[] = "overlap_test.XXXXXX";
  char folder[PATH_MAX];
  if (!mkdtemp(name) || !realpath(name, folder)) return EXIT_FAILURE;
  for (int i = 0; i < GATES; i++) wvi_append(gates[i], sizeof gates[i], "%s/gate%d.h", folder, i);
  write_programs(&alone);
  write_programs(&together);
  write_programs(&again);
  const struct CMUnitTest tests[] = {
      CHECK(compiles_overlap_and_give_the_same_code), CHECK(a_copy_leaves_signal_handlers_alone),
      CHECK(with_no_namespace_left_compiles_take_turns), CHECK(a_library_may_build_in_its_constructor),
      CHECK(a_child_of_fork_does_without_the_copies)};
  const int failures = cmocka_run_group_tests(tests, NULL, NULL);
  for (int i = 0; i < GATES; i++) (void)unlink(gates[i]);
  return rmdir(folder) != 0 || failures;
}
