/* Lays an array out in brackets and lines, as NumPy does with its default print options. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/float_environment.h"
#include "core/io/element.h"
#include "core/read.h"

#define LINE_WIDTH 75
#define SUMMARY_THRESHOLD 1000
#define EDGE 3 /* the items that a summary shows at each end of an axis */

/* Where the text goes: a file, or else a buffer that takes what fits. */
typedef struct {
  FILE *file;
  char *buffer;
  size_t capacity;
  size_t length;
  int error; /* errno of the first write that failed */
} sink;

static void emit(sink *out, const char *text, size_t length) {
  if (out->file && !out->error && fwrite(text, 1, length, out->file) != length)
    out->error = errno ? errno : EIO;
  if (out->length + 1 < out->capacity) {
    const size_t room = out->capacity - 1 - out->length, fitting = length < room ? length : room;
    memcpy(out->buffer + out->length, text, fitting);
    out->buffer[out->length + fitting] = '\0';
  }
  out->length += length;
}

static void emit_repeated(sink *out, char letter, int count) {
  for (int i = 0; i < count; i++) emit(out, &letter, 1);
}

static bool is_summarised(const wv_array *a, int axis) {
  return a->size > SUMMARY_THRESHOLD && wvi_shape(a)[axis] > 2 * EDGE;
}

static int64_t shown_along(const wv_array *a, int axis) {
  return is_summarised(a, axis) ? 2 * EDGE : wvi_shape(a)[axis];
}

/* Where the n-th element shown lies in the storage. */
static int64_t position_of(wv_array *a, int64_t n) {
  int64_t position = 0;
  for (int axis = a->rank - 1; axis >= 0; axis--) {
    const int64_t shown = shown_along(a, axis), index = n % shown;
    position += (index < EDGE ? index : index + wvi_shape(a)[axis] - shown) * wvi_stored_strides(a)[axis];
    n /= shown;
  }
  return position;
}

/* Reads only the elements shown, a run of adjacent ones at a time: a summary must not copy the array. */
static wv_status gather(wv_array *a, int64_t count, char *elements) {
  for (int64_t n = 0, run; n < count; n += run) {
    const int64_t position = position_of(a, n);
    for (run = 1; n + run < count && position_of(a, n + run) == position + run;) run++;
    WVI_TRY(wvi_read_stored(a, position, (size_t)run, elements + n * wvi_dtypes[a->dtype].size));
  }
  return WV_OK;
}

typedef struct {
  sink *out;
  const wv_array *array;
  wvi_style style;
  const char *next; /* the element to write next */
} printer;

static void print_row(printer *p) {
  const int rank = p->array->rank;
  const bool summarised = is_summarised(p->array, rank - 1);
  const int64_t words = shown_along(p->array, rank - 1) + summarised;
  int column = rank, gap = 0;
  for (int64_t i = 0; i < words; i++) {
    wvi_word word = {"...", 3, 0};
    if (!summarised || i != EDGE) {
      word = wvi_element_word(&p->style, p->next);
      p->next += wvi_dtypes[p->array->dtype].size;
    }
    /* Each line leaves room for every closing bracket. */
    if (i > 0 && column + word.length + word.padding > LINE_WIDTH - rank) {
      emit(p->out, "\n", 1);
      column = gap = rank;
    }
    emit_repeated(p->out, ' ', gap);
    emit(p->out, word.text, (size_t)word.length);
    gap = word.padding + 1;
    column += word.length + gap;
  }
  emit_repeated(p->out, ' ', gap - 1);
}

static void print_separator(printer *p, int axis) {
  emit_repeated(p->out, '\n', p->array->rank - axis - 1);
  emit_repeated(p->out, ' ', axis + 1);
}

static void print_axis(printer *p, int axis) {
  emit(p->out, "[", 1);
  if (axis == p->array->rank - 1) {
    print_row(p);
  } else {
    for (int64_t i = 0; i < shown_along(p->array, axis); i++) {
      if (i > 0) print_separator(p, axis);
      if (i == EDGE && is_summarised(p->array, axis)) {
        emit(p->out, "...", 3);
        print_separator(p, axis);
      }
      print_axis(p, axis + 1);
    }
  }
  emit(p->out, "]", 1);
}

static wv_status print(wv_array *a, sink *out) {
  WVI_DEFAULT_FLOATS;
  WVI_TRY(wv_eval(&a, 1));
  if (a->size == 0) {
    emit(out, "[]", 2);
    return WV_OK;
  }
  int64_t count = 1;
  for (int axis = 0; axis < a->rank; axis++) count *= shown_along(a, axis);
  char *elements = malloc((size_t)count * wvi_dtypes[a->dtype].size);
  if (!elements) return WVI_NO_HOST_MEMORY();
  const wv_status status = gather(a, count, elements);
  if (status == WV_OK && a->rank == 0) {
    const wvi_word word = wvi_scalar_word(elements, a->dtype);
    emit(out, word.text, (size_t)word.length);
  } else if (status == WV_OK) {
    print_axis(&(printer){out, a, wvi_style_for(elements, (size_t)count, a->dtype), elements}, 0);
  }
  free(elements);
  return status;
}

wv_status wv_print(wv_array *a, FILE *out) {
  WVI_TRY(wvi_array_check("print", a));
  if (!out) return WVI_FAIL(WV_ERR_ARGUMENT, "print: the file is NULL");
  sink text = {.file = out};
  WVI_TRY(print(a, &text));
  emit(&text, "\n", 1);
  if (!text.error && fflush(out) != 0) text.error = errno;
  return text.error ? WVI_FAIL(WV_ERR_IO, "print: cannot write: %s", strerror(text.error)) : WV_OK;
}

wv_status wv_format(wv_array *a, char *buffer, size_t capacity, size_t *length) {
  if (buffer && capacity > 0) buffer[0] = '\0';
  if (length) *length = 0;
  WVI_TRY(wvi_array_check("format", a));
  if (!buffer && capacity > 0)
    return WVI_FAIL(WV_ERR_ARGUMENT, "format: the buffer is NULL, but its capacity is %zu", capacity);
  sink text = {.buffer = buffer, .capacity = capacity};
  WVI_TRY(print(a, &text));
  if (length) *length = text.length;
  return WV_OK;
}
