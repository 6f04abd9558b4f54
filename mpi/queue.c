/* The collectives that this process has yet to issue, in the order in which they were called. Each is a
 * callback that takes the one before it as a second input, so no plan can run them in another order. */
#include <stdatomic.h>
#include <stdlib.h>

#include "mpi/group.h"

typedef struct pending {
  atomic_int references; /* the queue's and the callback's */
  struct pending *next;
  wv_array *result; /* retained while it is in the queue, and then NULL */
  wv_mpi_group *group;
  wvi_ticket ticket;
  wv_status status; /* once it is issued */
  char message[512];
} pending;

static pending *oldest, *newest;

static void release(void *context) {
  pending *p = context;
  if (atomic_fetch_sub(&p->references, 1) == 1) free(p);
}

/* Takes the oldest off the queue, with its outcome. */
static void pop(wv_status status) {
  pending *p = oldest;
  oldest = p->next;
  if (!oldest) newest = NULL;
  p->status = status;
  if (status != WV_OK) (void)snprintf(p->message, sizeof p->message, "%s", wv_last_error());
  wv_array *result = p->result;
  p->result = NULL;
  wv_release(result);
  release(p);
}

/* Tells the other ranks that the collectives up to `last` have failed here, for the thread's reason, which
 * stays. */
static void fail_through(const pending *last, wv_status status) {
  char reason[2048];
  (void)snprintf(reason, sizeof reason, "%s", wv_last_error());
  for (bool done = false; !done;) {
    done = oldest == last;
    pop(wvi_mpi_agree(oldest->group, &oldest->ticket, status));
    (void)wv_fail(status, reason);
  }
}

/* A callback that has succeeded is not run again, so one that has left the queue has failed. */
static wv_status run(void *context, const void *const *inputs, void *output) {
  const pending *p = context;
  if (!p->result) return wv_fail(p->status, p->message);
  const wv_status status = wvi_mpi_transfer(p->group, &p->ticket, inputs[0], output);
  pop(status);
  return status;
}

static void abandon(void *context, wv_status status) {
  const pending *p = context;
  if (p->result) fail_through(p, status);
}

wv_array *wvi_mpi_enqueue(wv_scope *s, wv_mpi_group *group, const wvi_ticket *ticket, wv_array *a,
                          wv_dims shape) {
  pending *p = calloc(1, sizeof *p);
  if (!p) return wv_error_array(s, WV_ERR_MEMORY, "out of host memory");
  atomic_init(&p->references, 2);
  p->group = group;
  p->ticket = *ticket;
  const wv_host_op op = {wvi_mpi_name(ticket->kind), run, abandon, release, p};
  wv_array *const inputs[] = {a, newest ? newest->result : NULL};
  wv_array *result = wv_callback(s, &op, inputs, newest ? 2 : 1, shape, wv_dtype_of(a));
  if (wv_status_of(result) != WV_OK) {
    release(p);
    return result;
  }
  p->result = wv_retain(result);
  *(newest ? &newest->next : &oldest) = p;
  newest = p;
  return result;
}

wv_status wv_mpi_flush(void) {
  if (!newest) return WV_OK;
  wv_array *last = wv_retain(newest->result);
  const wv_status status = wv_eval(&last, 1);
  /* An evaluation that cannot even be planned tells its callbacks nothing. */
  if (newest) fail_through(newest, status);
  wv_release(last);
  return status;
}
