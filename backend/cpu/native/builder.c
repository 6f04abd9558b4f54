#include "backend/cpu/native/builder.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/cpu/native/forms.h"
#include "backend/cpu/native/image.h"
#include "backend/cpu/native/source.h"
#include "base/activity.h"
#include "base/hash.h"
#include "base/threads.h"

#define MAX_LOOPS 4096 /* code is never unloaded, and a loop takes a page or a few */
#define BUCKETS 1024
#define BATCH_LOOPS 32   /* a run of the compiler takes so many, */
#define BATCH_EFFORT 400 /* or stops at the one that brings the effort of compiling to this */
#define COMPILE_MILLISECONDS 30000
#define TRIAL_MILLISECONDS 5000
#define EXIT_MILLISECONDS 1000 /* that exit waits for the thread to clear up */
#define MOST_FAILURES 3        /* in a row, after which the compiler is not started again */

typedef enum { NEW, NOT_CACHED, QUEUED, COMPILING, BUILT, FAILED } progress;

struct wvi_native_loop {
  wvi_native_loop *next;
  progress progress;
  wvi_native_function *function;
  wvi_loop_description description;
};

/* These are written once. */
static wvi_c_compiler compiler;
static wvi_cache cache_place;
static bool has_compiler, shows_source;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t idle = PTHREAD_COND_INITIALIZER;
static wvi_native_loop *buckets[BUCKETS], *loops[MAX_LOOPS];
static int loop_count, queued, failures;
static atomic_uint generation;
static _Atomic pid_t builder; /* this process while the thread runs, else 0 */
static atomic_bool exiting;

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void drop_lock(void) { pthread_mutex_unlock(&lock); }

/* A child keeps the code, but has no thread. It asks again for what it needs. */
static void forget_requests(void) {
  for (int i = 0; i < loop_count; i++)
    if (loops[i]->progress == QUEUED || loops[i]->progress == COMPILING) loops[i]->progress = NEW;
  idle = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
  queued = 0;
  builder = 0;
  generation++;
  drop_lock();
}

__attribute__((constructor(WVI_FORK_INNER_LOCK))) static void guard_fork(void) {
  (void)pthread_atfork(take_lock, drop_lock, forget_requests);
}

/* So that the compiler is gone before the process is, and no cache entry is left half written. It takes no
 * lock, as exit may be called from a signal's handler. */
__attribute__((destructor)) static void stop_building(void) {
  exiting = true;
  for (int waited = 0; builder == getpid() && waited < EXIT_MILLISECONDS; waited++)
    (void)nanosleep(&(struct timespec){0, 1000000}, NULL);
}

/* The thread reads no variable, since the host may be changing them. */
static void read_settings(void) {
  const char *debug = getenv("WEAVE_DEBUG");
  shows_source = debug && strstr(debug, "source");
  has_compiler = wvi_find_c_compiler(&compiler) == WV_OK;
  wvi_cache_locate(&cache_place);
}

bool wvi_can_build(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_settings);
  return has_compiler;
}

unsigned wvi_build_generation(void) { return atomic_load_explicit(&generation, memory_order_relaxed); }

wvi_native_loop *wvi_native_loop_of(const wvi_loop_description *description) {
  const size_t bytes = wvi_description_bytes(description);
  const size_t spot_bytes = description->is_unrolled ? description->step_count * sizeof(wvi_spot) : 0;
  wvi_native_loop **bucket = &buckets[(wvi_hash_bytes(WVI_HASH_START, description, bytes) >> 32) % BUCKETS];
  take_lock();
  wvi_native_loop *loop = *bucket;
  while (loop && (loop->description.step_count != description->step_count ||
                  memcmp(&loop->description, description, bytes) != 0 ||
                  memcmp(loop->description.spots, description->spots, spot_bytes) != 0))
    loop = loop->next;
  if (!loop && loop_count < MAX_LOOPS && (loop = calloc(1, sizeof *loop))) {
    memcpy(&loop->description, description, bytes);
    memcpy(loop->description.spots, description->spots, spot_bytes);
    loop->next = *bucket;
    loops[loop_count++] = *bucket = loop;
  }
  drop_lock();
  return loop;
}

/* Reads a loop's image from the disk cache, or writes it there. Its key is its source when compiled alone. */
static bool use_cache(const wvi_native_loop *loop, wvi_code *image, bool writes) {
  wvi_cache cache = cache_place;
  wvi_cache_open_located(&cache, writes);
  if (cache.folder < 0) return false;
  wvi_text source = {0};
  wvi_write_native_source(&source, wvi_cpu_loops_in_use(),
                          &(const wvi_loop_description *){&loop->description}, 1);
  const wvi_cache_key key = {compiler.identity, wvi_cpu_loops_in_use()->name, source.chars};
  if (!source.failed && writes) wvi_cache_write(&cache, &key, image);
  const bool found = !source.failed && !writes && wvi_cache_read(&cache, &key, image);
  free(source.chars);
  wvi_cache_close(&cache);
  return found;
}

static wvi_native_function *load_cached(const wvi_native_loop *loop) {
  wvi_code image = {0};
  wvi_native_function *function = NULL;
  if (use_cache(loop, &image, false) && wvi_load_image(&image, &function) != WV_OK) function = NULL;
  free(image.bytes);
  return function;
}

wvi_loop_state wvi_request_loop(wvi_native_loop *loop, wvi_urgency urgency,
                                wvi_native_function **out_function) {
  take_lock();
  if (loop->progress == NEW) {
    drop_lock();
    wvi_native_function *cached = load_cached(loop);
    take_lock();
    if (loop->progress == NEW) loop->function = cached, loop->progress = cached ? BUILT : NOT_CACHED;
  }
  if (loop->progress == NOT_CACHED && urgency == WVI_COMPILE) {
    loop->progress = failures < MOST_FAILURES ? QUEUED : FAILED;
    queued += loop->progress == QUEUED;
  }
  const progress now = loop->progress;
  *out_function = loop->function;
  drop_lock();
  return now == BUILT ? WVI_LOOP_BUILT : now == FAILED ? WVI_LOOP_FAILED : WVI_LOOP_MISSING;
}

typedef struct {
  wvi_native_loop *loops[BATCH_LOOPS];
  wvi_native_function *functions[BATCH_LOOPS];
  int count;
  bool hung;
} batch;

static void show_source(const batch *b) {
  wvi_text text = {0};
  for (int i = 0; i < b->count; i++)
    wvi_write_native_loop(&text, wvi_cpu_loops_in_use()->vector_bytes, &b->loops[i]->description, i);
  if (!text.failed) (void)fputs(text.chars, stderr);
  free(text.chars);
}

static wv_status compile(const wvi_c_compiler *by, batch *b, int milliseconds, wvi_code *out_object) {
  const wvi_loop_description *descriptions[BATCH_LOOPS];
  for (int i = 0; i < b->count; i++) descriptions[i] = &b->loops[i]->description;
  wvi_text source = {0};
  wvi_write_native_source(&source, wvi_cpu_loops_in_use(), descriptions, b->count);
  wv_status status = WVI_NO_HOST_MEMORY();
  if (!source.failed) status = wvi_compile_c(by, source.chars, milliseconds, &exiting, out_object, &b->hung);
  free(source.chars);
  return status;
}

static wv_status link_and_load(const wvi_code *object, batch *b, int number, bool keeps) {
  wvi_code image = {0};
  WVI_TRY(wvi_link_image(object, wvi_format(WVI_LOOP_NAME, number).s, &image));
  const wv_status status = wvi_load_image(&image, &b->functions[number]);
  if (status == WV_OK && keeps) (void)use_cache(b->loops[number], &image, true);
  free(image.bytes);
  return status;
}

/* Returns whether any of its loops was built. */
static bool build(batch *b) {
  if (shows_source) show_source(b);
  wvi_code object = {0};
  bool any = false;
  wv_status status = compile(&compiler, b, COMPILE_MILLISECONDS, &object);
  for (int i = 0; object.bytes && i < b->count && !exiting; i++) {
    const wv_status own = link_and_load(&object, b, i, true);
    any |= own == WV_OK;
    if (own != WV_OK) status = own;
  }
  if (shows_source && status != WV_OK) (void)fprintf(stderr, "weave: no native code: %s\n", wv_last_error());
  free(object.bytes);
  return any;
}

static batch take_batch(void) {
  batch b = {.count = 0};
  for (int i = 0, effort = 0; i < loop_count && b.count < BATCH_LOOPS && effort < BATCH_EFFORT; i++) {
    if (loops[i]->progress != QUEUED) continue;
    loops[i]->progress = COMPILING;
    const wvi_loop_description *loop = &loops[i]->description;
    for (int k = 0; k < loop->step_count; k++) effort += wvi_compile_effort(loop->steps, &loop->steps[k]);
    b.loops[b.count++] = loops[i];
  }
  queued -= b.count;
  return b;
}

static void settle(const batch *b) {
  for (int i = 0; i < b->count; i++) {
    b->loops[i]->function = b->functions[i];
    b->loops[i]->progress = b->functions[i] ? BUILT : FAILED;
  }
  generation++;
}

static void *serve(void *unused) {
  (void)unused;
  (void)pthread_setname_np(pthread_self(), "weave-compiler");
  take_lock();
  while (queued) {
    batch b = take_batch();
    const bool may_start = failures < MOST_FAILURES && !exiting;
    drop_lock();
    const bool built = may_start && wvi_check_room_to_compile() == WV_OK && build(&b);
    take_lock();
    failures = built ? 0 : b.hung ? MOST_FAILURES : failures + 1;
    settle(&b);
  }
  pthread_cond_broadcast(&idle);
  builder = 0;
  drop_lock();
  return NULL;
}

/* The room is checked here too, because a new thread's first allocation reserves a heap of its own. */
void wvi_start_building(void) {
  take_lock();
  const bool starts = queued && !builder;
  if (starts) builder = getpid();
  drop_lock();
  if (!starts || (!exiting && wvi_check_room_to_compile() == WV_OK && wvi_start_own_thread(serve, NULL)))
    return;
  take_lock();
  while (queued) {
    const batch b = take_batch();
    settle(&b);
  }
  pthread_cond_broadcast(&idle);
  builder = 0;
  drop_lock();
}

void wvi_finish_building(void) {
  wvi_start_building();
  take_lock();
  while (builder) pthread_cond_wait(&idle, &lock);
  drop_lock();
}

wv_status wvi_try_native_code(wvi_c_compiler *out_compiler) {
  enum { WIDTH = 3, ROOM = 16 };
  WVI_TRY(wvi_find_c_compiler(out_compiler));
  WVI_TRY(wvi_check_room_to_compile());
  wvi_native_loop square = {
      .description = {.step_count = 3,
                      .operand_count = 2,
                      .steps = {{.op = WVI_OP_LOAD, .type = WV_FLOAT32, .stored = WV_FLOAT32},
                                {.op = WVI_OP_SQUARE, .type = WV_FLOAT32, .stored = WV_FLOAT32},
                                {.op = WVI_OP_STORE,
                                 .type = WV_FLOAT32,
                                 .arg = {1},
                                 .slot = 1,
                                 .stored = WV_FLOAT32,
                                 .stage = WVI_EXACT}}}};
  batch b = {.loops = {&square}, .count = 1};
  wvi_code object = {0};
  WVI_TRY(compile(out_compiler, &b, TRIAL_MILLISECONDS, &object));
  const wv_status status = link_and_load(&object, &b, 0, false);
  free(object.bytes);
  WVI_TRY(status);
  float values[ROOM] = {1, 2, 3, 4};
  b.functions[0](&(wvi_view){.data = (char *)values}, (wvi_native_operand[2]){{0}}, WIDTH, 1);
  if (values[1] == 4 && values[2] == 9 && values[3] == 4) return WV_OK;
  return WVI_FAIL(WV_ERR_DEVICE, "the code of %s gives wrong results", out_compiler->path);
}
