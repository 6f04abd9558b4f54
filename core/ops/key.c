/* NumPy's basic indexing, from a key in text. The key is formatted, split into entries, and applied to a
 * region, so any key makes one node. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <weave/index.h>

#include "core/ops/ops.h"

/* Room for WV_MAX_DIMS slices of the longest numbers. A message holds the whole key. */
#define KEY_SIZE 1536

/* Each axis may be dropped and a new one made, beside an ellipsis. */
#define MAX_ENTRIES (2 * WV_MAX_DIMS + 1)

typedef enum { INTEGER, SLICE, NEW_AXIS, ELLIPSIS } entry_kind;

typedef struct {
  entry_kind kind;
  const char *at;     /* where it starts in the key */
  int64_t numbers[3]; /* an integer; or start, stop and step, with WV_NONE for those left out */
} entry;

typedef struct {
  char text[KEY_SIZE];
  entry entries[MAX_ENTRIES];
  int count;
  int indices; /* the integers and slices among them */
} parsed_key;

static char *put_number(char *to, int64_t value) {
  char digits[20], *first = digits + sizeof digits;
  uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
  do *--first = (char)('0' + rest % 10);
  while (rest /= 10);
  if (value < 0) *to++ = '-';
  while (first < digits + sizeof digits) *to++ = *first++;
  return to;
}

/* Formats a key that has no conversion but %d and %ld. vsnprintf would take longer than all the rest. */
static bool format_quickly(char *to, const char *format, va_list arguments) {
  for (const char *end = to + KEY_SIZE - sizeof "-9223372036854775808"; *format; format++) {
    if (to >= end) return false;
    if (*format != '%')
      *to++ = *format;
    else if (*++format == 'd')
      to = put_number(to, va_arg(arguments, int));
    else if (*format == 'l' && *++format == 'd')
      to = put_number(to, va_arg(arguments, long));
    else
      return false;
  }
  *to = 0;
  return true;
}

static wv_status format_key(parsed_key *k, const char *format, va_list arguments) {
  if (!format) return WVI_FAIL(WV_ERR_ARGUMENT, "the key is NULL");
  va_list copy;
  va_copy(copy, arguments);
  const bool done = format_quickly(k->text, format, copy);
  va_end(copy);
  const int length = done ? 0 : vsnprintf(k->text, sizeof k->text, format, arguments);
  if (length < 0) return WVI_FAIL(WV_ERR_ARGUMENT, "cannot format the key \"%s\"", format);
  return length < KEY_SIZE
             ? WV_OK
             : WVI_FAIL(WV_ERR_ARGUMENT, "the key has %d characters, and may have %d", length, KEY_SIZE - 1);
}

/* Adds a place in the key to the thread's message. */
static wv_status located(wv_status status, const parsed_key *k, const char *at) {
  return WVI_FAIL(status, "%s, at column %d of \"%s\"", wv_last_error(), (int)(at - k->text) + 1, k->text);
}

#define FAIL_AT(k, at, status, ...) located(WVI_FAIL(status, __VA_ARGS__), k, at)

static const char *after_spaces(const char *at) {
  while (*at == ' ' || *at == '\t' || *at == '\n') at++;
  return at;
}

static bool take_word(const char **at, const char *word) {
  if (**at != *word || strncmp(*at, word, strlen(word)) != 0) return false;
  *at += strlen(word);
  return true;
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* As in Python, signs may repeat, so "-%d" takes any number. One that int64 cannot hold is beyond any axis,
 * and saturates. */
static bool take_number(const char **from, int64_t *out) {
  const char *at = *from;
  bool negative = false;
  for (; *at == '-' || *at == '+'; at = after_spaces(at + 1)) negative ^= *at == '-';
  if (!is_digit(*at)) return false;
  uint64_t size = 0;
  for (; is_digit(*at); at++) size = size > UINT64_MAX / 16 ? UINT64_MAX : 10 * size + (uint64_t)(*at - '0');
  const int64_t magnitude = size > INT64_MAX ? INT64_MAX : (int64_t)size;
  *out = !negative ? magnitude : size == (uint64_t)INT64_MAX + 1 ? WV_NONE : -magnitude;
  *from = at;
  return true;
}

/* Returns where the entry and the spaces after it end, or NULL if there is none. */
static const char *read_entry(const char *at, entry *e) {
  *e = (entry){ELLIPSIS, at, {WV_NONE, WV_NONE, WV_NONE}};
  if (take_word(&at, "...")) return after_spaces(at);
  for (int part = 0;; part++, at = after_spaces(at + 1)) {
    const bool number = take_number(&at, &e->numbers[part]);
    if (!number) (void)(take_word(&at, "None") || take_word(&at, "newaxis") || take_word(&at, "np.newaxis"));
    e->kind = part > 0 ? SLICE : number ? INTEGER : NEW_AXIS;
    at = after_spaces(at);
    if (*at != ':' || part == 2) return at == e->at ? NULL : at;
  }
}

static wv_status read_key(parsed_key *k) {
  k->count = k->indices = 0;
  for (const char *at = after_spaces(k->text); *at;) {
    if (k->count == MAX_ENTRIES) return FAIL_AT(k, at, WV_ERR_ARGUMENT, "too many entries");
    entry *e = &k->entries[k->count++];
    if (*at == '[') return FAIL_AT(k, at, WV_ERR_ARGUMENT, "a list of indices needs wv_take or wv_gather");
    if (!(at = read_entry(at, e)))
      return FAIL_AT(k, e->at, WV_ERR_ARGUMENT, "expected an integer, a slice, None or ...");
    if (*at && *at != ',') return FAIL_AT(k, at, WV_ERR_ARGUMENT, "expected a comma or the end");
    k->indices += e->kind == INTEGER || e->kind == SLICE;
    if (*at) at = after_spaces(at + 1);
  }
  return WV_OK;
}

/* A region that gains its axes one at a time, from those of an array. */
typedef struct {
  const wv_array *array;
  int axis; /* the array's next */
  int64_t strides[WV_MAX_DIMS];
  wvi_region *region;
} picker;

static wv_status add_axis(picker *p, bool is_new) {
  wvi_region *r = p->region;
  if (r->rank == WV_MAX_DIMS)
    return WVI_FAIL(WV_ERR_SHAPE, "the result would have more than %d axes", WV_MAX_DIMS);
  r->shape[r->rank] = is_new ? 1 : wvi_shape(p->array)[p->axis];
  r->strides[r->rank++] = is_new ? 1 : p->strides[p->axis++];
  return WV_OK;
}

static wv_status apply(picker *p, const entry *e) {
  if (e->kind == NEW_AXIS) return add_axis(p, true);
  if (p->axis == p->array->rank)
    return WVI_FAIL(WV_ERR_ARGUMENT, "too many indices for shape %s", WVI_SHAPE_TEXT(p->array));
  if (e->kind == SLICE) {
    WVI_TRY(add_axis(p, false));
    return wvi_slice_region(p->region, p->region->rank - 1, e->numbers[0], e->numbers[1], e->numbers[2]);
  }
  const int64_t index = e->numbers[0], size = wvi_shape(p->array)[p->axis];
  if (index < -size || index >= size)
    return WVI_FAIL(WV_ERR_INDEX, "index %" PRId64 " is out of range for axis %d of shape %s", index, p->axis,
                    WVI_SHAPE_TEXT(p->array));
  p->region->first += (index < 0 ? index + size : index) * p->strides[p->axis++];
  return WV_OK;
}

static wv_status add_whole_axes(picker *p, int count) {
  for (int i = 0; i < count; i++) WVI_TRY(add_axis(p, false));
  return WV_OK;
}

static wv_status find_region(const wv_array *a, const char *format, va_list arguments, wvi_region *out) {
  parsed_key k;
  WVI_TRY(format_key(&k, format, arguments));
  WVI_TRY(read_key(&k));
  picker p = {.array = a, .region = out};
  wvi_row_major_strides(a->rank, wvi_shape(a), p.strides);
  out->rank = 0, out->first = 0;
  bool expanded = false;
  for (const entry *e = k.entries; e < k.entries + k.count; e++) {
    if (e->kind == ELLIPSIS && expanded) return FAIL_AT(&k, e->at, WV_ERR_ARGUMENT, "a second ellipsis");
    expanded |= e->kind == ELLIPSIS;
    const wv_status status = e->kind == ELLIPSIS ? add_whole_axes(&p, a->rank - k.indices) : apply(&p, e);
    if (status != WV_OK) return located(status, &k, e->at);
  }
  const wv_status status = add_whole_axes(&p, a->rank - p.axis);
  return status == WV_OK ? WV_OK : located(status, &k, k.text + strlen(k.text));
}

wv_array *wv_index(wv_scope *s, wv_array *a, const char *key, ...) {
  const wvi_call call = {s, "index"};
  WVI_CHECK_INPUTS(call, a);
  wvi_region region;
  va_list arguments;
  va_start(arguments, key);
  const wv_status status = find_region(a, key, arguments, &region);
  va_end(arguments);
  return status == WV_OK ? wvi_view(call, a, &region) : wvi_call_failed(call, status);
}

wv_array *wv_index_update(wv_scope *s, wv_array *a, wv_array *value, const char *key, ...) {
  const wvi_call call = {s, "index_update"};
  WVI_CHECK_INPUTS(call, a, value);
  wvi_region region;
  va_list arguments;
  va_start(arguments, key);
  const wv_status status = find_region(a, key, arguments, &region);
  va_end(arguments);
  if (status != WV_OK) return wvi_call_failed(call, status);
  /* As in NumPy, the value may have more axes than the region, if those have size 1. */
  const int extra = value->rank - region.rank;
  if (extra > 0 && wvi_shape_size(extra, wvi_shape(value)) == 1)
    value = wvi_reshape(call, value, region.rank, wvi_shape(value) + extra);
  return wvi_update(call, a, &region, wvi_convert(call, value, a->dtype));
}
