#include "programs.h"

#include <string.h>

static bool succeeds(workbench *w, wv_status status) {
  if (w->status == WV_OK) w->status = status;
  return status == WV_OK;
}

static wv_array *scaled(wv_scope *s, wv_array *a, double factor) {
  return wv_multiply(s, a, wv_float(s, factor));
}

static wv_array *fused_rows(workbench *w) {
  wv_scope *s = w->s;
  wv_array *columns = wv_var(s, w->x, WV_DIMS(0), true, 0);
  return wv_softmax(s, wv_add(s, scaled(s, w->state, 0.75), columns), -1);
}

/* Several kernels, the first of which overwrites the state. */
static wv_array *in_place(workbench *w) {
  wv_scope *s = w->s;
  wv_array *a = w->state;
  for (int round = 0; round < 3; round++) {
    a = wv_remainder(s, a, wv_float(s, 1.25));
    a = wv_add(s, a, wv_flip(s, a, WV_ALL_AXES));
  }
  return a;
}

/* Large enough to be shared among blocks and among threads. */
static wv_array *long_sum(workbench *w) {
  wv_array *terms =
      wv_add(w->s, w->x, wv_reshape(w->s, wv_arange(w->s, 0, 256, 1, WV_INT32), WV_DIMS(-1, 1, 1)));
  return wv_logsumexp(w->s, terms, WV_ALL_AXES, false);
}

static wv_array *two_devices(workbench *w) {
  const char *device = wv_scope_device(w->s);
  wv_array *there = wv_add(w->s, w->state, w->x);
  succeeds(w, wv_scope_use(w->s, "cpu"));
  wv_array *here = wv_tanh(w->s, there);
  succeeds(w, wv_scope_use(w->s, device));
  return wv_add(w->s, here, w->x);
}

static wv_array *npy_and_text(workbench *w) {
  char text[64] = {0};
  if (!succeeds(w, wv_save_npy(wv_transpose(w->s, w->x, WV_ALL_AXES), w->path))) return NULL;
  wv_array *loaded = wv_load_npy(w->s, w->path);
  succeeds(w, wv_format(loaded, text, sizeof text, NULL));
  return wv_from_host(w->s, text, WV_DIMS((int64_t)strlen(text)), WV_INT8);
}

const program programs[] = {
    {"fused_rows", fused_rows},   {"in_place", in_place},         {"long_sum", long_sum},
    {"two_devices", two_devices}, {"npy_and_text", npy_and_text},
};
const int program_count = sizeof programs / sizeof *programs;
_Static_assert(sizeof programs / sizeof *programs <= MOST_PROGRAMS, "raise MOST_PROGRAMS");
