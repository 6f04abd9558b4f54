#include "core/scope.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/registry.h"
#include "core/history.h"
#include "core/lock.h"
#include "core/node_pool.h"
#include "core/summaries.h"

#define FIRST_CAPACITY 32

struct wv_scope {
  wvi_device *device;
  uint64_t number; /* a newer scope has a higher one */
  bool adopts;     /* it has taken an array from a newer scope */
  bool differentiates;
  wv_array *missing;     /* without a device: the error that says why */
  wv_array *first_error; /* with a reference of its own */
  wvi_scoped *objects;
  wv_array **owned;
  size_t count, capacity;
  wv_array *first_owned[FIRST_CAPACITY];
};

/* What wv_scope_open gives when it cannot allocate. It is shared, so nothing writes to it. */
static wv_scope no_memory_scope = {.missing = &wvi_no_memory_array, .first_error = &wvi_no_memory_array};

/* Makes `error` the result of an op in s. */
static wv_array *report(wv_scope *s, wv_array *error) {
  wvi_set_error("%s", error->error.message);
  if (s && !s->first_error) s->first_error = wv_retain(error);
  return error;
}

static bool make_room(wv_scope *s) {
  if (s->count < s->capacity) return true;
  if (s == &no_memory_scope) return false;
  const bool first = s->owned == s->first_owned;
  wv_array **grown = realloc(first ? NULL : s->owned, 4 * s->capacity * sizeof(wv_array *));
  if (!grown) return false;
  if (first) memcpy(grown, s->first_owned, sizeof s->first_owned);
  s->owned = grown;
  s->capacity *= 4;
  return true;
}

wv_scope *wvi_scope_open_on(wvi_device *device) {
  wv_scope *s = malloc(sizeof *s);
  if (!s) {
    (void)report(NULL, &wvi_no_memory_array);
    return &no_memory_scope;
  }
  static _Atomic uint64_t opened;
  s->number = atomic_fetch_add_explicit(&opened, 1, memory_order_relaxed) + 1;
  s->adopts = s->differentiates = false;
  s->device = device;
  s->missing = s->first_error = NULL;
  s->objects = NULL;
  s->owned = s->first_owned;
  s->count = 0;
  s->capacity = FIRST_CAPACITY;
  return s;
}

wv_scope *wv_scope_open(const char *device) {
  wv_scope *s = wvi_scope_open_on(NULL);
  (void)wv_scope_use(s, device);
  return s;
}

wv_status wv_scope_use(wv_scope *s, const char *device) {
  if (!s) return WVI_FAIL(WV_ERR_ARGUMENT, "scope_use: the scope is NULL");
  if (s == &no_memory_scope) return WVI_NO_HOST_MEMORY();
  wvi_device *found = NULL;
  const wv_status status = wvi_device_find(device, &found);
  wv_release(s->missing);
  s->device = status == WV_OK ? found : NULL;
  s->missing = status == WV_OK ? NULL : report(s, wvi_error_array(status, wv_last_error()));
  return status;
}

bool wvi_scope_own(wv_scope *s, wvi_scoped *object) {
  if (s == &no_memory_scope) return false;
  object->next = s->objects;
  s->objects = object;
  return true;
}

wvi_scoped *wvi_scope_find(const wv_scope *s, void (*free_object)(wvi_scoped *object)) {
  wvi_scoped *object = s->objects;
  while (object && object->free != free_object) object = object->next;
  return object;
}

size_t wvi_scope_size(const wv_scope *s) { return s->count; }

void wvi_scope_mark_body(wv_scope *s, size_t first) {
  while (first < s->count) s->owned[first++]->in_body = true;
}

void wvi_scope_move(wv_scope *s, wvi_device *device) { s->device = device; }

wvi_device *wvi_scope_device(const wv_scope *s) { return s->device; }

wvi_device *wvi_scope_swap_device(wv_scope *s, wvi_device *device) {
  wvi_device *before = s->device;
  if (s != &no_memory_scope) s->device = device;
  return before;
}

const char *wv_scope_device(const wv_scope *s) { return s && s->device ? s->device->name : "none"; }

const char *wv_scope_error(const wv_scope *s) {
  if (!s) return wv_error(&wvi_no_scope_array);
  return s->first_error ? wv_error(s->first_error) : NULL;
}

bool wvi_scope_differentiate(wv_scope *s, bool differentiates) {
  const bool before = s->differentiates;
  s->differentiates = differentiates;
  return before;
}

static void adopt_if_newer(wv_scope *s, wv_array *a) {
  if (atomic_load_explicit(&a->birth, memory_order_relaxed) <= s->number) return;
  s->adopts = true;
  wvi_lock();
  wvi_adopt_past(a, s->number);
  wvi_unlock();
}

static void own(wv_scope *s, wv_array *a) {
  atomic_fetch_add(&a->scopes, 1);
  s->owned[s->count++] = wv_retain(a);
}

static void own_if_room(wv_array *a, void *s) {
  if (make_room(s)) own(s, a);
}

void wvi_scope_pin(wv_scope *s, size_t first) {
  for (const size_t end = s->count; first < end; first++) (void)wv_hold(s, s->owned[first]);
}

void wvi_scope_trim(wv_scope *s, size_t first, wv_array *const *results, size_t count) {
  for (size_t i = 0; i < count; i++) (void)wv_retain(results[i]);
  size_t kept = s->count;
  for (size_t at = s->count; at > first; at--) {
    wv_array *a = s->owned[at - 1];
    if (a->references != 1 || a->in_body || wvi_is_error(a)) {
      s->owned[--kept] = a;
      continue;
    }
    atomic_fetch_sub(&a->scopes, 1);
    wvi_release(a);
  }
  memmove((void *)(s->owned + first), (void *)(s->owned + kept), (s->count - kept) * sizeof(wv_array *));
  s->count -= kept - first;
  for (size_t i = 0; i < count; i++) wvi_release(results[i]);
}

/* Asked without the lock, so it must not look at the inputs, which another thread may be cutting. */
static bool may_be_summary(const wv_array *a) {
  return wvi_handles(a) > 1 && !a->buffer && a->kind > WVI_NODE_RANGE && !(a->assigned & WVI_IS_SUCCESSOR);
}

/* Lets go of the arrays. Those that are stored and live on may have to be cut from their inputs, which is
 * done last, when the handles that remain are known. Returns whether any may be a summary. */
static bool release_owned(wv_scope *s) {
  if (s->adopts) {
    wvi_lock();
    wvi_disown_past(s->owned, s->count, s->number, own_if_room, s);
    wvi_unlock();
  }
  wv_array **const end = s->owned + s->count, **stored = end;
  bool has_noted = false;
  /* Newest first, so that readers go before what they read and most nodes have one reference left. */
  while (s->count) {
    wv_array *a = s->owned[--s->count];
    const bool lives_on = a->references != 1;
    /* An evaluation sets the buffer and then reads the count, so one of us sees that both are so. */
    if (lives_on) atomic_fetch_sub(&a->scopes, 1);
    if (lives_on && may_be_summary(a)) wvi_summary_note(a), has_noted = true;
    if (lives_on && ((a->buffer && a->kind != WVI_NODE_DATA) || a->is_watched))
      *--stored = a;
    else
      wvi_release(a);
  }
  if (stored == end) return has_noted;
  wvi_lock();
  for (wv_array **a = stored; a < end; a++)
    if ((*a)->kind != WVI_NODE_DATA) wvi_offer_for_cut(*a, false);
  wvi_cut_offered();
  wvi_unlock();
  while (stored < end) wv_release(*stored++);
  return has_noted;
}

wv_status wv_scope_close(wv_scope *s) {
  if (!s) return WVI_FAIL(WV_ERR_ARGUMENT, "scope_close: the scope is NULL");
  const wv_status status = s->first_error ? wvi_array_check("scope_close", s->first_error) : WV_OK;
  if (s == &no_memory_scope) return status;
  while (s->objects) {
    wvi_scoped *object = s->objects;
    s->objects = object->next;
    object->free(object);
  }
  if (release_owned(s)) wvi_compute_summaries();
  wv_release(s->missing);
  wv_release(s->first_error);
  if (s->owned != s->first_owned) free(s->owned);
  free(s);
  return status;
}

wv_array *wv_hold(wv_scope *s, wv_array *a) {
  if (!s || !a) return wvi_op_error(s, WV_ERR_ARGUMENT, "hold: the %s is NULL", s ? "array" : "scope");
  if (!make_room(s)) return report(s, &wvi_no_memory_array);
  own(s, a);
  adopt_if_newer(s, a);
  return wvi_is_error(a) ? report(s, a) : a;
}

wv_array *wvi_op_error(wv_scope *s, wv_status status, const char *format, ...) {
  char message[WVI_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (!s) {
    wvi_set_error("%s", message);
    return &wvi_no_scope_array;
  }
  if (!make_room(s)) return report(s, &wvi_no_memory_array);
  return report(s, s->owned[s->count++] = wvi_error_array(status, message));
}

wv_array *wvi_op_check(wv_scope *s, const char *op, wv_array *const *inputs, size_t count) {
  if (!s) return wvi_op_error(s, WV_ERR_ARGUMENT, "%s: the scope is NULL", op);
  for (size_t i = 0; i < count; i++) {
    if (!inputs[i]) return wvi_op_error(s, WV_ERR_ARGUMENT, "%s: array argument %zu is NULL", op, i + 1);
    if (wvi_is_error(inputs[i])) return wv_hold(s, inputs[i]);
    if (inputs[i]->pending && wv_error(inputs[i]))
      return wvi_op_error(s, wv_status_of(inputs[i]), "%s", wv_error(inputs[i]));
  }
  return s->device ? NULL : wvi_op_error(s, s->missing->error.status, "%s: %s", op, wv_error(s->missing));
}

static wvi_training training_from(wv_array *const *inputs, int count) {
  bool trained = false, pure = true;
  for (int i = 0; i < count; i++) {
    const wv_array *a = inputs[i];
    trained |= a->training == WVI_GRADIENT || (a->training == WVI_TRAINED && a->scopes > 0);
    pure &= a->training == WVI_GRADIENT || a->in_body || (a->kind == WVI_NODE_CONSTANT && !a->training);
  }
  return !trained ? WVI_UNTRAINED : pure ? WVI_GRADIENT : WVI_TRAINED;
}

wv_array *wvi_node(wv_scope *s, wvi_node_kind kind, wv_dtype dtype, int rank, const int64_t *shape,
                   wv_array *const *inputs, int input_count) {
  const int strides = kind == WVI_NODE_VIEW ? rank : kind == WVI_NODE_UPDATE ? inputs[0]->rank : 0;
  /* A view or an output has room for the links of readers.h, and a leaf for the input of undo.h. */
  const int dims = 2 * rank + strides,
            links = kind == WVI_NODE_VIEW || kind == WVI_NODE_OUTPUT ? 3 : input_count + !input_count;
  uint64_t serial = 0;
  for (int i = 0; i < input_count; i++)
    if (inputs[i]->serial > serial) serial = inputs[i]->serial;
  wv_array *a = make_room(s) ? wvi_node_allocate((size_t)dims + (size_t)links, serial) : NULL;
  if (!a) return report(s, &wvi_no_memory_array);
  atomic_init(&a->references, 1);
  atomic_init(&a->scopes, 1);
  a->kind = (uint8_t)kind;
  a->op = WVI_OP_CAST;
  a->dtype = a->operand_dtype = (uint8_t)dtype;
  a->rank = (uint8_t)rank;
  a->training = s->differentiates ? WVI_GRADIENT : WVI_UNTRAINED;
  atomic_init(&a->birth, s->number);
  a->inputs = (wv_array **)(a->dims + dims);
  a->input_count = (uint8_t)input_count;
  a->device = s->device;
  uint64_t size = 1; /* unsigned, since the sizes before an empty axis may be any */
  for (int d = 0; d < rank; d++) size *= (uint64_t)(a->dims[d] = shape[d]);
  a->size = (int64_t)size;
  for (int i = 0; i < input_count; i++) {
    a->inputs[i] = inputs[i];
    atomic_fetch_add_explicit(&inputs[i]->references, WVI_LAZY_REFERENCE, memory_order_relaxed);
    if (inputs[i]->training && !a->training) a->training = (uint8_t)training_from(inputs, input_count);
    if (s->differentiates) atomic_store_explicit(&inputs[i]->feeds_gradient, true, memory_order_relaxed);
    adopt_if_newer(s, inputs[i]);
  }
  wvi_count(s->device, WV_STAT_NODES_LIVE, 1);
  return s->owned[s->count++] = a;
}
