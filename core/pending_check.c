#include "core/pending_check.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/buffer.h"
#include "base/activity.h"

/* A device waits once in this many checks, to clear its fault buffer. */
#define FAULT_PLACES 1024

enum { OPEN, PASSED, FAILED };

/* One check, or else the join of two. */
struct wvi_pending_check {
  _Atomic int references, state;
  int age;
  wvi_device *device;          /* of a check */
  atomic_bool queued;          /* whether the check has been given a place in the device's fault buffer */
  const char *op, *failure;    /* of its routine */
  wv_status status;            /* if it failed */
  wvi_pending_check *parts[2]; /* of a join, until it is settled */
  wvi_pending_check *next;     /* on the way of a walk */
  char message[128];
};

typedef struct wvi_fault_buffer {
  pthread_mutex_t lock; /* for all of the fault buffer; it is held while waiting for the device */
  wvi_fault *places;    /* on the device */
  bool zeroed;          /* whether those from `count` on are */
  int count;
  wvi_pending_check *queued[FAULT_PLACES];
  wvi_fault copy[FAULT_PLACES];
} fault_buffer;

/* For the joins, which may span devices, and for each device's pointer to its fault buffer. It is never held
 * together with a fault buffer's lock, so a wait for one device does not hold up another. */
static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;

bool wvi_pending_create(wvi_device *device, const wvi_params *routine, wvi_pending_check **out_pending) {
  wvi_pending_check *pending = *out_pending = calloc(1, sizeof *pending);
  if (!pending) return false;
  atomic_init(&pending->references, 1);
  pending->device = device;
  if (routine) pending->op = routine->name, pending->failure = routine->failure;
  return true;
}

static wvi_pending_check *retain(wvi_pending_check *pending) {
  if (pending) atomic_fetch_add_explicit(&pending->references, 1, memory_order_relaxed);
  return pending;
}

bool wvi_pending_join(wvi_pending_check *a, wvi_pending_check *b, int age, wvi_pending_check **out_pending) {
  if (!wvi_pending_create(NULL, NULL, out_pending)) return false;
  (*out_pending)->age = age;
  (*out_pending)->parts[0] = retain(a);
  (*out_pending)->parts[1] = retain(b);
  return true;
}

wvi_pending_check *wvi_pending_inherit(wvi_pending_check *pending) {
  return pending && pending->state != PASSED ? retain(pending) : NULL;
}

static void drop(wvi_pending_check *pending, wvi_pending_check **dead) {
  if (!pending || atomic_fetch_sub_explicit(&pending->references, 1, memory_order_acq_rel) != 1) return;
  pending->next = *dead;
  *dead = pending;
}

void wvi_pending_release(wvi_pending_check *pending) {
  wvi_pending_check *dead = NULL;
  drop(pending, &dead);
  while (dead) {
    pending = dead;
    dead = pending->next;
    drop(pending->parts[0], &dead);
    drop(pending->parts[1], &dead);
    free(pending);
  }
}

int wvi_pending_age(const wvi_pending_check *pending) {
  return pending && pending->state == OPEN ? pending->age : 0;
}

const char *wvi_pending_fault(const wvi_pending_check *pending) {
  return pending && pending->state == FAILED ? pending->message : NULL;
}

wv_status wvi_pending_status(const wvi_pending_check *pending) {
  return wvi_pending_fault(pending) ? pending->status : WV_OK;
}

static void judge(wvi_pending_check *check, const wvi_fault *fault) {
  const bool negative = fault->kind == WVI_SIGNED_FAULT && fault->index >> 63;
  check->status = check->failure ? WV_ERR_VALUE : WV_ERR_INDEX;
  if (fault->kind != WVI_NO_FAULT && check->failure)
    (void)snprintf(check->message, sizeof check->message, "%s: %s", check->op, check->failure);
  else if (fault->kind != WVI_NO_FAULT)
    (void)snprintf(check->message, sizeof check->message,
                   "%s: index %s%" PRIu64 " is out of range for size %" PRId64, check->op,
                   negative ? "-" : "", negative ? 0 - fault->index : fault->index, fault->size);
  check->state = fault->kind == WVI_NO_FAULT ? PASSED : FAILED;
}

/* NULL if the host is out of memory. A fault buffer lives as long as its device. */
static fault_buffer *fault_buffer_of(wvi_device *device) {
  pthread_mutex_lock(&shared_lock);
  if (!device->faults) {
    device->faults = calloc(1, sizeof(fault_buffer));
    if (device->faults) pthread_mutex_init(&device->faults->lock, NULL);
  }
  fault_buffer *b = device->faults;
  pthread_mutex_unlock(&shared_lock);
  return b;
}

/* Settles every check that is queued on a device. */
static wv_status read_fault_buffer(wvi_device *device, fault_buffer *b) {
  if (!b->count) return WV_OK;
  WVI_TRY(wvi_device_check(device));
  WVI_TRY(device->backend->download(device, b->copy, b->places, (size_t)b->count * sizeof *b->copy));
  for (int i = 0; i < b->count; i++) {
    b->zeroed = b->zeroed && b->copy[i].kind == WVI_NO_FAULT;
    judge(b->queued[i], &b->copy[i]);
    wvi_pending_release(b->queued[i]);
  }
  b->count = 0;
  return WV_OK;
}

static wv_status make_room(wvi_device *device, fault_buffer *b, int count) {
  if (!b->places) {
    void *memory = NULL;
    WVI_TRY(wvi_allocate_uncounted(device, sizeof b->copy, &memory));
    b->places = memory;
  }
  if (b->count + count > FAULT_PLACES) WVI_TRY(read_fault_buffer(device, b));
  if (b->zeroed) return WV_OK;
  memset(b->copy, 0, sizeof b->copy);
  WVI_TRY(device->backend->upload(device, b->places, b->copy, sizeof b->copy));
  b->zeroed = true;
  return WV_OK;
}

wv_status wvi_pending_run(const wvi_check *checks, int count, wvi_checking_work *work, void *context) {
  wvi_device *device = checks[0].pending->device;
  if (!device->backend->synchronize) {
    wvi_fault faults[WVI_MAX_OPERANDS];
    memset(faults, 0, (size_t)count * sizeof *faults);
    const wv_status status = work(context, faults);
    for (int i = 0; i < count; i++) judge(checks[i].pending, &faults[i]);
    return status;
  }
  fault_buffer *b = fault_buffer_of(device);
  if (!b) return WVI_NO_HOST_MEMORY();
  /* The fault buffer must not be read between giving out a place and queueing the work that writes it. */
  pthread_mutex_lock(&b->lock);
  wv_status status = make_room(device, b, count);
  if (status == WV_OK) {
    wvi_fault *faults = b->places + b->count;
    for (int i = 0; i < count; i++) {
      checks[i].pending->queued = true;
      b->queued[b->count++] = retain(checks[i].pending);
    }
    status = work(context, faults);
  }
  pthread_mutex_unlock(&b->lock);
  return status;
}

/* A join whose parts are settled takes the first fault among them. */
static void close_join(wvi_pending_check *join) {
  const wvi_pending_check *first = join->parts[!wvi_pending_fault(join->parts[0])];
  const char *fault = wvi_pending_fault(first);
  join->status = wvi_pending_status(first);
  if (fault) memcpy(join->message, fault, sizeof join->message);
  for (int i = 0; i < 2; i++) {
    wvi_pending_release(join->parts[i]);
    join->parts[i] = NULL;
  }
  join->state = fault ? FAILED : PASSED;
}

/* Settles as much as is known without a wait. Returns a device whose fault buffer must be read before the
 * rest can be, or NULL if nothing is left. */
static wvi_device *settle_known(wvi_pending_check *pending) {
  for (pending->next = NULL; pending;) {
    if (pending->state != OPEN) {
      pending = pending->next;
    } else if (pending->device) {
      if (pending->queued) return pending->device;
      pending->state = PASSED; /* the planner found that nothing needs its routine */
    } else if (pending->parts[0]->state != OPEN && pending->parts[1]->state != OPEN) {
      close_join(pending);
    } else {
      wvi_pending_check *part = pending->parts[pending->parts[0]->state != OPEN];
      part->next = pending;
      pending = part;
    }
  }
  return NULL;
}

/* A fault buffer is read whole, so the walk starts again at most once for each device. */
static wv_status settle(wvi_pending_check *pending) {
  for (;;) {
    pthread_mutex_lock(&shared_lock);
    wvi_device *device = settle_known(pending);
    fault_buffer *b = device ? device->faults : NULL;
    pthread_mutex_unlock(&shared_lock);
    if (!b) return WV_OK;
    pthread_mutex_lock(&b->lock);
    const wv_status status = read_fault_buffer(device, b);
    pthread_mutex_unlock(&b->lock);
    WVI_TRY(status);
  }
}

wv_status wvi_pending_settle(wvi_pending_check *pending) {
  if (!pending || pending->state != OPEN) return WV_OK;
  wvi_activity_begin();
  const wv_status status = settle(pending);
  wvi_activity_end();
  return status;
}
