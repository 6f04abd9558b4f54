#include "core/summaries.h"

#include <pthread.h>

#include "base/activity.h"
#include "core/history.h"
#include "core/holdings.h"
#include "core/lock.h"
#include "core/readers.h"

#define MAX_NOTED 64

/* A loop may keep its last few states, so a summary gets this many chances. */
#define LOOKS 4

/* How far back from a summary to look. */
#define MAX_NODES 256

typedef struct {
  wv_array *array;
  int looks;
} note;

/* For the notes. A node is freed without the planning lock. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static note notes[MAX_NOTED];
static int note_count;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor(WVI_FORK_INNER_LOCK))) static void survive_fork(void) {
  pthread_atfork(lock, unlock, unlock);
}

void wvi_summary_note(wv_array *a) {
  lock();
  if (!a->is_noted && note_count < MAX_NOTED) {
    notes[note_count++] = (note){a, 0};
    a->is_noted = a->is_findable = true;
  }
  unlock();
}

void wvi_summary_forget(wv_array *a) {
  lock();
  for (int i = 0; i < note_count; i++)
    if (notes[i].array == a) notes[i] = notes[--note_count];
  unlock();
}

/* Gives those whose turn it is, each with a reference. A new one waits a turn, since the next step may well
 * replace it unread. */
static int take_due(wv_array **due) {
  int count = 0, kept = 0;
  lock();
  for (int i = 0; i < note_count; i++) {
    note n = notes[i];
    const bool is_over = n.array->buffer || n.looks == LOOKS;
    if (n.looks++ && !n.array->buffer && wvi_retain_if_handled(n.array)) due[count++] = n.array;
    if (is_over)
      n.array->is_noted = false;
    else
      notes[kept++] = n;
  }
  note_count = kept;
  unlock();
  return count;
}

static bool is_worth_computing(wv_array *summary) {
  if (summary->buffer || wvi_handles(summary) < 2) return false;
  const wvi_holdings h = wvi_holdings_of(summary, MAX_NODES);
  return h.is_complete && !h.has_effects && h.old_state && h.old_state->size >= WVI_FEW_ELEMENTS &&
         wvi_is_small_part(summary, h.old_state) && !wvi_may_have_gradient(summary, MAX_NODES);
}

void wvi_compute_summaries(void) {
  /* A callback must not wait for the evaluation that it is part of. */
  if (wvi_activity_is_under_way()) return;
  wv_array *due[MAX_NOTED];
  const int due_count = take_due(due);
  for (int i = 0; i < due_count; i++) {
    wvi_lock();
    const bool computes = is_worth_computing(due[i]);
    wvi_unlock();
    if (computes) wvi_compute_unasked(due[i]);
    wv_release(due[i]);
  }
}
