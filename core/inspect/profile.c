#include "core/inspect/profile.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "backend/registry.h"
#include "base/stopwatch.h"
#include "core/dims.h"

#define MAX_NAMED_OPS 6

typedef struct {
  double bytes; /* each element that it reads or writes counts once */
  size_t length;
  char text[1024];
} summary;

bool wvi_is_profiling(void) {
  static atomic_int known; /* 1 more than the answer */
  int answer = atomic_load_explicit(&known, memory_order_relaxed);
  if (!answer) {
    const char *debug = getenv("WEAVE_DEBUG");
    known = answer = 1 + (debug && strstr(debug, "profile"));
  }
  return answer == 2;
}

WVI_PRINTF(2, 3) static void say(summary *s, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(s->text + s->length, sizeof s->text - s->length, format, arguments);
  va_end(arguments);
  s->length = strlen(s->text);
}

static double bytes_of(int dtype, int rank, const int64_t *sizes, const int64_t *strides) {
  double bytes = wvi_dtypes[dtype].size;
  for (int d = 0; d < rank; d++) bytes *= strides[d] || !sizes[d] ? (double)sizes[d] : 1;
  return bytes;
}

static double tensor_bytes(const wvi_tensor *t) {
  return bytes_of((int)t->dtype, t->rank, t->shape, t->strides);
}

/* "max,subtract,exp over (64,)x(1000,)": the ops in order, the rows, and what is folded in each. */
static void summarise_kernel(const wvi_launch *launch, summary *s) {
  const wvi_kernel *k = launch->kernel;
  bool named[WVI_OP_COUNT] = {false};
  int count = 0;
  for (const wvi_step *step = k->steps; step < k->steps + k->step_count; step++) {
    if (wvi_op_reads(step->op) || step->op == WVI_OP_STORE) {
      const wvi_operand *operand = &launch->operands[step->slot];
      s->bytes += bytes_of(step->stored, wvi_kernel_rank(k), launch->sizes,
                           operand->table ? operand->table->result_strides : operand->strides);
    }
    const bool telling = step->op <= WVI_OP_CAST || step->op == WVI_OP_GATHER || wvi_op_is_fold(step->op);
    if (named[step->op] || !telling) continue;
    named[step->op] = true;
    if (count <= MAX_NAMED_OPS)
      say(s, "%s%s", count ? "," : "", count < MAX_NAMED_OPS ? wvi_ops[step->op].name : "...");
    count++;
  }
  say(s, "%s over %s", count ? "" : "copy", wvi_dims_format(k->outer_rank, launch->sizes).text);
  if (k->reduced_rank) say(s, "x%s", wvi_dims_format(k->reduced_rank, launch->sizes + k->outer_rank).text);
}

static void summarise_routine(const wvi_task *task, summary *s) {
  const int inputs = wvi_operand_count(task) - task->output_count;
  const wvi_tensor *t = task->tensors;
  say(s, "%s", task->params->name);
  for (int i = 0; i < inputs; i++)
    say(s, "%s%s", i ? " " : " of ", wvi_dims_format(t[i].rank, t[i].shape).text);
  for (int i = 0; i < inputs + task->output_count; i++) s->bytes += tensor_bytes(&t[i]);
  const int table = task->primitive->sparse.table, moved = task->primitive->sparse.moved;
  const double untouched = tensor_bytes(&t[table == WVI_OUTPUT ? inputs : table]) -
                           tensor_bytes(&t[moved == WVI_OUTPUT ? inputs : moved]);
  if (untouched > 0) s->bytes -= untouched;
}

static void summarise(const wvi_slot *slots, const wvi_task *task, summary *s) {
  switch (task->kind) {
  case WVI_TASK_KERNEL: summarise_kernel(&task->launch, s); break;
  case WVI_TASK_ROUTINE: summarise_routine(task, s); break;
  case WVI_TASK_COPY:
    s->bytes = (double)slots[task->bindings[1].slot].bytes;
    say(s, "copy from %s", slots[task->bindings[0].slot].device->name);
    break;
  }
}

wv_status wvi_profile(wv_status (*run)(wvi_task_batch *), wvi_task_batch *batch) {
  const wvi_task *task = batch->tasks[0];
  WVI_TRY(wvi_device_wait(task->device));
  wvi_stopwatch watch;
  wvi_stopwatch_start(&watch);
  const wv_status status = run(batch);
  /* The task has written its results, so it must count as done. A lost device fails the next one. */
  const bool finished = status == WV_OK && wvi_device_wait(task->device) == WV_OK;
  const double seconds = wvi_stopwatch_stop(&watch);
  if (!finished) return status;

  summary s = {0};
  for (int i = 0; i < batch->count; i++) {
    if (i) say(&s, " + ");
    summarise(batch->slots, batch->tasks[i], &s);
  }
  if (watch.launches == 1) say(&s, " [%s]", watch.kernel);
  if (watch.launches > 1) say(&s, " [%d launches, then %s]", watch.launches - 1, watch.kernel);
  (void)fprintf(stderr, "weave: %s: %10.1f us %8.1f GB/s %11.0f B  %s\n", task->device->name, 1e6 * seconds,
                seconds > 0 ? 1e-9 * s.bytes / seconds : 0, s.bytes, s.text);
  return WV_OK;
}
