#include "core/outputs.h"

#include <pthread.h>

#include "base/activity.h"

/* For every routine's list of outputs. An output is freed without the planning lock. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor(WVI_FORK_INNER_LOCK))) static void survive_fork(void) {
  pthread_atfork(lock, unlock, unlock);
}

/* The list follows the inputs. */
static wv_array **place_of(const wv_array *routine, int number) {
  return routine->inputs + routine->input_count + number;
}

void wvi_output_join(wv_array *output) {
  lock();
  *place_of(output->inputs[0], output->output_number) = output;
  unlock();
}

void wvi_output_leave(wv_array *output) {
  lock();
  wv_array **place = place_of(output->inputs[0], output->output_number);
  if (*place == output) *place = NULL;
  unlock();
}

wv_array *wvi_output_find(const wv_array *routine, int number) {
  lock();
  wv_array *output = *place_of(routine, number);
  /* One that has lost its last reference is on its way to wvi_output_leave. */
  uint64_t references = output ? output->references : 0;
  while (references && !atomic_compare_exchange_weak(&output->references, &references, references + 1))
    continue;
  unlock();
  return references ? output : NULL;
}
