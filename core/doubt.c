#include "core/doubt.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/buffer.h"
#include "base/activity.h"

/* A device waits once in this many checks, to clear its board. */
#define BOARD_PLACES 1024

enum { OPEN, UNFOUNDED, FOUNDED };

/* One check, or else the join of two doubts. */
struct wvi_doubt {
  _Atomic int references, state;
  int age;
  wvi_device *device;       /* of a check */
  atomic_bool queued;       /* whether the check has been given a place on the device's board */
  const char *op, *failure; /* of its routine */
  wv_status status;         /* if founded */
  wvi_doubt *parts[2];      /* of a join, until it is settled */
  wvi_doubt *next;          /* on the way of a walk */
  char message[128];
};

typedef struct wvi_fault_board {
  pthread_mutex_t lock; /* for all of the board; it is held while waiting for the device */
  wvi_fault *places;    /* on the device */
  bool zeroed;          /* whether those from `count` on are */
  int count;
  wvi_doubt *queued[BOARD_PLACES];
  wvi_fault copy[BOARD_PLACES];
} board;

/* For the joins, which may span devices, and for each device's pointer to its board. It is never held
 * together with a board's lock, so a wait for one device does not hold up another. */
static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;

bool wvi_doubt_create(wvi_device *device, const wvi_detail *routine, wvi_doubt **out_doubt) {
  wvi_doubt *doubt = *out_doubt = calloc(1, sizeof *doubt);
  if (!doubt) return false;
  atomic_init(&doubt->references, 1);
  doubt->device = device;
  if (routine) doubt->op = routine->name, doubt->failure = routine->failure;
  return true;
}

static wvi_doubt *retain(wvi_doubt *doubt) {
  if (doubt) atomic_fetch_add_explicit(&doubt->references, 1, memory_order_relaxed);
  return doubt;
}

bool wvi_doubt_join(wvi_doubt *a, wvi_doubt *b, int age, wvi_doubt **out_doubt) {
  if (!wvi_doubt_create(NULL, NULL, out_doubt)) return false;
  (*out_doubt)->age = age;
  (*out_doubt)->parts[0] = retain(a);
  (*out_doubt)->parts[1] = retain(b);
  return true;
}

wvi_doubt *wvi_doubt_inherit(wvi_doubt *doubt) {
  return doubt && doubt->state != UNFOUNDED ? retain(doubt) : NULL;
}

static void drop(wvi_doubt *doubt, wvi_doubt **dead) {
  if (!doubt || atomic_fetch_sub_explicit(&doubt->references, 1, memory_order_acq_rel) != 1) return;
  doubt->next = *dead;
  *dead = doubt;
}

void wvi_doubt_release(wvi_doubt *doubt) {
  wvi_doubt *dead = NULL;
  drop(doubt, &dead);
  while (dead) {
    doubt = dead;
    dead = doubt->next;
    drop(doubt->parts[0], &dead);
    drop(doubt->parts[1], &dead);
    free(doubt);
  }
}

int wvi_doubt_age(const wvi_doubt *doubt) { return doubt && doubt->state == OPEN ? doubt->age : 0; }

const char *wvi_doubt_fault(const wvi_doubt *doubt) {
  return doubt && doubt->state == FOUNDED ? doubt->message : NULL;
}

wv_status wvi_doubt_status(const wvi_doubt *doubt) { return wvi_doubt_fault(doubt) ? doubt->status : WV_OK; }

static void judge(wvi_doubt *check, const wvi_fault *fault) {
  const bool negative = fault->kind == WVI_SIGNED_FAULT && fault->index >> 63;
  check->status = check->failure ? WV_ERR_VALUE : WV_ERR_INDEX;
  if (fault->kind != WVI_NO_FAULT && check->failure)
    (void)snprintf(check->message, sizeof check->message, "%s: %s", check->op, check->failure);
  else if (fault->kind != WVI_NO_FAULT)
    (void)snprintf(check->message, sizeof check->message,
                   "%s: index %s%" PRIu64 " is out of range for size %" PRId64, check->op,
                   negative ? "-" : "", negative ? 0 - fault->index : fault->index, fault->size);
  check->state = fault->kind == WVI_NO_FAULT ? UNFOUNDED : FOUNDED;
}

/* NULL if the host is out of memory. A board lives as long as its device. */
static board *board_of(wvi_device *device) {
  pthread_mutex_lock(&shared_lock);
  if (!device->faults) {
    device->faults = calloc(1, sizeof(board));
    if (device->faults) pthread_mutex_init(&device->faults->lock, NULL);
  }
  board *b = device->faults;
  pthread_mutex_unlock(&shared_lock);
  return b;
}

/* Settles every check that is queued on a device. */
static wv_status read_board(wvi_device *device, board *b) {
  if (!b->count) return WV_OK;
  WVI_TRY(wvi_device_check(device));
  WVI_TRY(device->backend->download(device, b->copy, b->places, (size_t)b->count * sizeof *b->copy));
  for (int i = 0; i < b->count; i++) {
    b->zeroed = b->zeroed && b->copy[i].kind == WVI_NO_FAULT;
    judge(b->queued[i], &b->copy[i]);
    wvi_doubt_release(b->queued[i]);
  }
  b->count = 0;
  return WV_OK;
}

static wv_status make_room(wvi_device *device, board *b, int count) {
  if (!b->places) {
    void *memory = NULL;
    WVI_TRY(wvi_allocate_uncounted(device, sizeof b->copy, &memory));
    b->places = memory;
  }
  if (b->count + count > BOARD_PLACES) WVI_TRY(read_board(device, b));
  if (b->zeroed) return WV_OK;
  memset(b->copy, 0, sizeof b->copy);
  WVI_TRY(device->backend->upload(device, b->places, b->copy, sizeof b->copy));
  b->zeroed = true;
  return WV_OK;
}

wv_status wvi_doubt_run(const wvi_check *checks, int count, wvi_checking_work *work, void *context) {
  wvi_device *device = checks[0].doubt->device;
  if (!device->backend->synchronize) {
    wvi_fault faults[WVI_MAX_OPERANDS];
    memset(faults, 0, (size_t)count * sizeof *faults);
    const wv_status status = work(context, faults);
    for (int i = 0; i < count; i++) judge(checks[i].doubt, &faults[i]);
    return status;
  }
  board *b = board_of(device);
  if (!b) return WVI_NO_HOST_MEMORY();
  /* The board must not be read between giving out a place and queueing the work that writes it. */
  pthread_mutex_lock(&b->lock);
  wv_status status = make_room(device, b, count);
  if (status == WV_OK) {
    wvi_fault *faults = b->places + b->count;
    for (int i = 0; i < count; i++) {
      checks[i].doubt->queued = true;
      b->queued[b->count++] = retain(checks[i].doubt);
    }
    status = work(context, faults);
  }
  pthread_mutex_unlock(&b->lock);
  return status;
}

/* A join whose parts are settled takes the first fault among them. */
static void close_join(wvi_doubt *join) {
  const wvi_doubt *first = join->parts[!wvi_doubt_fault(join->parts[0])];
  const char *fault = wvi_doubt_fault(first);
  join->status = wvi_doubt_status(first);
  if (fault) memcpy(join->message, fault, sizeof join->message);
  for (int i = 0; i < 2; i++) {
    wvi_doubt_release(join->parts[i]);
    join->parts[i] = NULL;
  }
  join->state = fault ? FOUNDED : UNFOUNDED;
}

/* Settles as much as is known without a wait. Returns a device whose board must be read before the rest can
 * be, or NULL if nothing is left. */
static wvi_device *settle_known(wvi_doubt *doubt) {
  for (doubt->next = NULL; doubt;) {
    if (doubt->state != OPEN) {
      doubt = doubt->next;
    } else if (doubt->device) {
      if (doubt->queued) return doubt->device;
      doubt->state = UNFOUNDED; /* the planner found that nothing needs its routine */
    } else if (doubt->parts[0]->state != OPEN && doubt->parts[1]->state != OPEN) {
      close_join(doubt);
    } else {
      wvi_doubt *part = doubt->parts[doubt->parts[0]->state != OPEN];
      part->next = doubt;
      doubt = part;
    }
  }
  return NULL;
}

/* A board is read whole, so the walk starts again at most once for each device. */
static wv_status settle(wvi_doubt *doubt) {
  for (;;) {
    pthread_mutex_lock(&shared_lock);
    wvi_device *device = settle_known(doubt);
    board *b = device ? device->faults : NULL;
    pthread_mutex_unlock(&shared_lock);
    if (!b) return WV_OK;
    pthread_mutex_lock(&b->lock);
    const wv_status status = read_board(device, b);
    pthread_mutex_unlock(&b->lock);
    WVI_TRY(status);
  }
}

wv_status wvi_doubt_settle(wvi_doubt *doubt) {
  if (!doubt || doubt->state != OPEN) return WV_OK;
  wvi_activity_begin();
  const wv_status status = settle(doubt);
  wvi_activity_end();
  return status;
}
