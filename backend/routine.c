#include <stdlib.h>
#include <string.h>

#include "backend/backend.h"

void *wvi_params_create(size_t bytes, const char *name) {
  wvi_params *params = calloc(1, bytes);
  if (!params) return NULL;
  atomic_init(&params->references, 1);
  params->name = name;
  return params;
}

void *wvi_params_copy(const wvi_params *params, size_t bytes) {
  wvi_params *copy = wvi_params_create(bytes, params->name);
  if (!copy) return NULL;
  copy->primitive = params->primitive;
  copy->failure = params->failure;
  memcpy(copy + 1, params + 1, bytes - sizeof *params);
  return copy;
}

void wvi_params_release(wvi_params *params) {
  if (!params || atomic_fetch_sub_explicit(&params->references, 1, memory_order_acq_rel) != 1) return;
  if (params->finish) params->finish(params);
  free(params);
}

/* The space of a copy, as a launch wants it. */
typedef struct {
  int rank;
  int64_t sizes[WV_MAX_DIMS], from[WV_MAX_DIMS], to[WV_MAX_DIMS];
} copy_space;

static void arrange(const wvi_tensor *to, const wvi_tensor *from, copy_space *s) {
  int order[WV_MAX_DIMS], count = 0;
  for (int d = 0; d < to->rank; d++) {
    if (to->shape[d] == 1) continue;
    int at = count++;
    for (; at && llabs(to->strides[order[at - 1]]) < llabs(to->strides[d]); at--) order[at] = order[at - 1];
    order[at] = d;
  }
  *s = (copy_space){.rank = count == 0, .sizes = {1}, .from = {1}, .to = {1}};
  for (int i = 0; i < count; i++) {
    const int d = order[i];
    const int64_t size = to->shape[d];
    if (!i || s->to[s->rank - 1] != size * to->strides[d] || s->from[s->rank - 1] != size * from->strides[d])
      s->sizes[s->rank++] = 1;
    s->sizes[s->rank - 1] *= size;
    s->to[s->rank - 1] = to->strides[d];
    s->from[s->rank - 1] = from->strides[d];
  }
}

wv_status wvi_copy_tensor(wvi_device *device, const wvi_tensor *to, const wvi_tensor *from) {
  for (int d = 0; d < to->rank; d++)
    if (to->shape[d] == 0) return WV_OK;
  copy_space s;
  arrange(to, from, &s);
  const bool plain = to->dtype == from->dtype;
  const uint8_t read = (uint8_t)(plain ? wvi_bits_dtype(from->dtype) : from->dtype);
  const uint8_t written = plain ? read : (uint8_t)to->dtype, type = wvi_dtypes[written].compute;
  uint8_t varies = 0;
  for (int d = 0; d < s.rank; d++) varies |= s.from[d] ? WVI_BY_ROW : 0;

  union {
    wvi_kernel kernel;
    char room[sizeof(wvi_kernel) + 3 * sizeof(wvi_step)];
  } made = {.room = {0}};
  wvi_kernel *k = &made.kernel;
  k->outer_rank = (uint8_t)s.rank;
  k->operand_count = 2;
  wvi_step *step = k->steps;
  *step++ = (wvi_step){.op = WVI_OP_LOAD, .type = wvi_dtypes[read].compute, .stored = read, .varies = varies};
  const uint8_t casts = wvi_dtypes[read].compute != type;
  if (casts) *step++ = (wvi_step){.op = WVI_OP_CAST, .type = type, .stored = type, .varies = varies};
  *step = (wvi_step){
      .op = WVI_OP_STORE, .type = type, .arg = {casts}, .slot = 1, .stored = written, .varies = WVI_BY_ROW};
  k->step_count = 2 + casts;
  wvi_operand operands[] = {{.data = from->data, .strides = s.from}, {.data = to->data, .strides = s.to}};
  /* A tensor does not say whether its memory is adopted. */
  return device->backend->run(
      device, &(wvi_launch){.kernel = k, .sizes = s.sizes, .operands = operands, .no_overread = true});
}
