#include "host.h"

#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { FEW_ITEMS = 1 << 16, HUGE_PAGE = 2 << 20 };

int bench_threads(void) {
  const char *setting = getenv("WEAVE_NUM_THREADS");
  long count = setting ? strtol(setting, NULL, 10) : 0;
  cpu_set_t cores;
  if (count < 1) count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return count < BENCH_MAX_THREADS ? (int)count : BENCH_MAX_THREADS;
}

typedef struct {
  pthread_t thread;
  bench_task *task;
  void *context;
  int part;
  int64_t begin, end;
} job;

static void *run_job(void *argument) {
  const job *work = argument;
  work->task(work->context, work->part, work->begin, work->end);
  return NULL;
}

int bench_parallel(bench_task *task, void *context, int64_t count) {
  const int parts = count < FEW_ITEMS ? 1 : bench_threads();
  job jobs[BENCH_MAX_THREADS];
  for (int part = 1; part < parts; part++) {
    jobs[part] = (job){.task = task, .context = context, .part = part};
    jobs[part].begin = count * part / parts;
    jobs[part].end = count * (part + 1) / parts;
    if (pthread_create(&jobs[part].thread, NULL, run_job, &jobs[part]) != 0)
      bench_fatal("cannot start a thread");
  }
  task(context, 0, 0, count / parts);
  for (int part = 1; part < parts; part++) pthread_join(jobs[part].thread, NULL);
  return parts;
}

void *bench_allocate(size_t bytes) {
  const size_t rounded = (bytes / HUGE_PAGE + 1) * HUGE_PAGE;
  void *memory = aligned_alloc(HUGE_PAGE, rounded);
  if (!memory) bench_fatal("cannot allocate %zu bytes", bytes);
  madvise(memory, rounded, MADV_HUGEPAGE);
  return memory;
}

noreturn void bench_fatal(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("weave-bench: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  exit(EXIT_FAILURE);
}

void bench_finish_output(void) {
  if (fflush(stdout) != 0 || ferror(stdout)) bench_fatal("cannot write the output");
}

void bench_print_json_text(const char *key, const char *text) {
  printf("\"%s\": \"", key);
  for (const unsigned char *c = (const unsigned char *)text; *c; c++)
    printf(*c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
  putchar('"');
}
