/* The benchmark's own threads, memory and output. */
#ifndef WEAVE_BENCH_HOST_H
#define WEAVE_BENCH_HOST_H

#include <stddef.h>
#include <stdint.h>
#include <stdnoreturn.h>

enum { BENCH_MAX_THREADS = 512 };

/* As many as Weave uses: $WEAVE_NUM_THREADS, else the cores that this process may run on. */
int bench_threads(void);

/* Does the items from begin up to end. part is below bench_threads() and rises with begin. */
typedef void bench_task(void *context, int part, int64_t begin, int64_t end);

/* Cuts count items into a part for each thread, or one part if they are few, and returns how many. The
 * threads end with the call, so none of them spins beside a timing. */
int bench_parallel(bench_task *task, void *context, int64_t count);

/* Memory in huge pages where there are any, to be given to free. Exits if there is none. */
void *bench_allocate(size_t bytes);

/* Prints a message and exits, for failures after which nothing can be measured. */
noreturn void bench_fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Exits with a failure if any of the output could not be written. */
void bench_finish_output(void);

/* Prints "key": "text" with JSON's escapes. */
void bench_print_json_text(const char *key, const char *text);

#endif
