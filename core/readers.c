#include "core/readers.h"

#include <pthread.h>

#include "base/activity.h"

/* For every node's list of readers. A node is freed without the planning lock. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor(WVI_FORK_INNER_LOCK))) static void survive_fork(void) {
  pthread_atfork(lock, unlock, unlock);
}

/* A known reader's links follow its one input. */
static wv_array **next_of(const wv_array *reader) { return reader->inputs + 1; }
static wv_array **previous_of(const wv_array *reader) { return reader->inputs + 2; }

void wvi_reader_join(wv_array *reader) {
  wv_array *a = reader->inputs[0];
  if (reader->kind == WVI_NODE_VIEW &&
      !(wvi_is_state(a) && reader->device == a->device && wvi_is_small_part(reader, a)))
    return;
  lock();
  wv_array *next = *next_of(reader) = a->first_reader;
  *previous_of(reader) = NULL;
  if (next) *previous_of(next) = reader;
  a->first_reader = reader;
  reader->is_known = true;
  reader->is_findable = true;
  unlock();
}

void wvi_reader_leave(wv_array *reader) {
  lock();
  wv_array *next = *next_of(reader), *previous = *previous_of(reader);
  if (next) *previous_of(next) = previous;
  if (previous)
    *next_of(previous) = next;
  else
    reader->inputs[0]->first_reader = next;
  reader->is_known = false;
  unlock();
}

bool wvi_find_readers(const wv_array *a, wvi_array_list *list) {
  if (!a->first_reader) return true;
  lock();
  wv_array *reader = a->first_reader;
  for (; reader && WVI_RESERVE(*list, 1); reader = *next_of(reader))
    if (wvi_retain_if_alive(reader)) list->at[list->count++] = reader;
  unlock();
  return !reader;
}

wv_array *wvi_output_find(const wv_array *routine, int number) {
  lock();
  wv_array *output = routine->first_reader;
  while (output && !(output->output_number == number && wvi_retain_if_alive(output)))
    output = *next_of(output);
  unlock();
  return output;
}
