/* Comparing the two halves of a twin, and saying how they differ. */
#include "tests/conformance/trace.h"

#include <inttypes.h>

enum { MAX_PENDING = 128, SHOWN_ELEMENTS = 3 };

static twin *pending[MAX_PENDING];
static size_t pending_count;

static const char *number_text(wv_dtype dtype, number a) {
  const int digits = is_inexact(dtype) ? dtypes[dtype].digits * 3 / 10 + 3 : 20;
  return is_complex(dtype) ? text_of("%.*Lg%+.*Lgi", digits, creall(a), digits, cimagl(a))
                           : text_of("%.*Lg", digits, creall(a));
}

static wv_dims point_at(wv_dims shape, int64_t place) {
  for (int d = shape.n - 1; d >= 0; d--) {
    const int64_t size = shape.at[d];
    shape.at[d] = place % size;
    place /= size;
  }
  return shape;
}

/* The inputs' dtypes and layouts, and with a place that is not negative, their values there. */
static const char *inputs_text(const twin *t, int64_t place) {
  const char *text = "";
  for (int k = 0; k < 3 && t->inputs[k]; k++) {
    const twin *in = t->inputs[k];
    text =
        text_of("%s%s%s %s %s", text, k ? ", " : "", dtypes[in->dtype].name, dims_text(in->shape), in->what);
    if (t->pointwise && place >= 0)
      text = text_of("%s = %s", text,
                     number_text(in->dtype, in->at[broadcast_places(in, t->shape)[place]].value));
  }
  return text;
}

static void report_recipe(twin *t, int mark) {
  if (t->shown == mark) return;
  t->shown = mark;
  const char *from = "";
  for (int k = 0; k < 3 && t->inputs[k]; k++) {
    report_recipe(t->inputs[k], mark);
    from = text_of("%s #%d", from, t->inputs[k]->id);
  }
  report("    #%d: %s %s = %s%s", t->id, dtypes[t->dtype].name, dims_text(t->shape), t->what, from);
}

static void report_origin(twin *t) {
  for (int k = 0; k < 3 && t->inputs[k]; k++)
    if (t->inputs[k]->inputs[0]) report_recipe(t, t->id);
}

char *bytes_of(wv_array *array, const char *what) {
  const wv_dtype dtype = wv_dtype_of(array);
  char *bytes = scratch(wv_size(array), (size_t)dtypes[dtype].size);
  return succeeded(wv_read(array, bytes, (size_t)wv_size(array), dtype), what) ? bytes : NULL;
}

static bool has_right_form(const twin *t) {
  const wv_dims shape = wv_shape(t->array);
  if (wv_error(t->array)) {
    report("%s(%s): %s", t->what, inputs_text(t, -1), wv_error(t->array));
    return false;
  }
  if (wv_dtype_of(t->array) == t->dtype && same_dims(shape, t->shape)) return true;
  report("%s(%s): got %s %s, wanted %s %s", t->what, inputs_text(t, -1), wv_dtype_name(wv_dtype_of(t->array)),
         dims_text(shape), dtypes[t->dtype].name, dims_text(t->shape));
  return false;
}

static bool has_right_values(const twin *t) {
  const char *bytes = bytes_of(t->array, t->what);
  if (!bytes) return false;
  int64_t wrong = 0;
  for (int64_t i = 0; i < t->size; i++) {
    const number got = number_load(t->dtype, bytes + i * dtypes[t->dtype].size);
    if (answer_admits(t->dtype, &t->at[i], got) || ++wrong > SHOWN_ELEMENTS) continue;
    trace_check(t->array, i, &t->at[i]);
    report("%s(%s) at %s: got %s %s, wanted %s within %.3Lg", t->what, inputs_text(t, i),
           dims_text(point_at(t->shape, i)), dtypes[t->dtype].name, number_text(t->dtype, got),
           number_text(t->dtype, t->at[i].value), t->at[i].slack);
  }
  if (wrong > SHOWN_ELEMENTS) report("  %" PRId64 " of %" PRId64 " elements are wrong", wrong, t->size);
  return wrong == 0;
}

void verify(twin *t) {
  if (!has_right_form(t) || !has_right_values(t)) report_origin(t);
}

void expect(twin *t) {
  if (pending_count == MAX_PENDING) settle();
  pending[pending_count++] = t;
}

void settle(void) {
  wv_array *arrays[MAX_PENDING];
  size_t count = 0;
  for (size_t i = 0; i < pending_count; i++)
    if (wv_status_of(pending[i]->array) == WV_OK) arrays[count++] = pending[i]->array;
  if (count) (void)succeeded(wv_eval(arrays, count), "eval");
  for (size_t i = 0; i < pending_count; i++) verify(pending[i]);
  pending_count = 0;
}
