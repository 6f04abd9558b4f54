#include "backend/cpu/pack.h"

#include <stdlib.h>
#include <string.h>

#include "backend/cpu/engine.h"

#define LEAST_POINTS 32768             /* in a launch that is worth the trouble */
#define LEAST_READS 16                 /* of each element */
#define MOST_BYTES ((size_t)128 << 10) /* in all, so that they stay in L2 */
#define STAGGER 256                    /* keeps operands of a round size out of each other's cache sets */

typedef struct {
  wvi_launch launch;
  wvi_operand operands[WVI_MAX_OPERANDS];
  int64_t strides[WVI_MAX_OPERANDS][WVI_MAX_RANK];
  uint8_t kernel[sizeof(wvi_kernel) + WVI_MAX_STEPS * sizeof(wvi_step)];
} packed_launch;

/* The room that a step's operand would take, or 0 if it is better left as it is. */
static size_t packed_bytes(const wvi_launch *launch, const wvi_tiling *tiling, size_t points, int index) {
  const wvi_step *step = &launch->kernel->steps[index];
  if (step->op != WVI_OP_LOAD || wvi_loads_indices(step) || !tiling->lanes.rank) return 0;
  const int64_t stride = launch->operands[step->slot].strides[tiling->lanes.dims[0]];
  const size_t elements = wvi_footprint(launch, step->slot);
  if (!stride || (stride == 1 && !wvi_is_half(step->stored)) || elements > points / LEAST_READS) return 0;
  /* A 16-bit float that is stored again as it is must keep its bits. */
  for (int i = index + 1; i < launch->kernel->step_count; i++)
    if (launch->kernel->steps[i].op == WVI_OP_STORE && launch->kernel->steps[i].arg[0] == index) return 0;
  return wvi_align_up(elements * wvi_dtypes[step->type].size, 64) + STAGGER;
}

/* Copies a load's operand by a launch of its own, and makes the load read the copy. */
static wv_status pack_operand(packed_launch *p, const wvi_tiling *tiling, wvi_step *load, char *memory) {
  const int rank = wvi_kernel_rank(p->launch.kernel), innermost = tiling->lanes.dims[0];
  wvi_operand *operand = &p->operands[load->slot];
  int64_t sizes[WVI_MAX_RANK], from[WVI_MAX_RANK], to[WVI_MAX_RANK], stride = 1;
  int first = rank;
  for (int i = 0; i < rank; i++) {
    const int d = (innermost + rank - i) % rank;
    p->strides[load->slot][d] = operand->strides[d] ? stride : 0;
    if (!operand->strides[d]) continue;
    first--;
    sizes[first] = p->launch.sizes[d], from[first] = operand->strides[d], to[first] = stride;
    stride *= sizes[first];
  }

  const wvi_step steps[2] = {
      {.op = WVI_OP_LOAD, .type = load->type, .stored = load->stored, .varies = WVI_BY_ROW},
      {.op = WVI_OP_STORE, .type = load->type, .slot = 1, .stored = load->type, .varies = WVI_BY_ROW}};
  union {
    wvi_kernel kernel;
    uint8_t bytes[sizeof(wvi_kernel) + sizeof steps];
  } copy = {.kernel = {.outer_rank = (uint8_t)(rank - first), .operand_count = 2, .step_count = 2}};
  memcpy(copy.bytes + sizeof(wvi_kernel), steps, sizeof steps);
  wvi_operand operands[2] = {{.data = operand->data, .strides = from + first},
                             {.data = memory, .strides = to + first}};
  WVI_TRY(
      wvi_cpu_run(&(wvi_launch){.kernel = &copy.kernel, .sizes = sizes + first, .operands = operands}, 1));

  *operand = (wvi_operand){.data = memory, .strides = p->strides[load->slot]};
  load->stored = load->type;
  return WV_OK;
}

wv_status wvi_pack(const wvi_launch *launch, const wvi_tiling *tiling, wvi_launch **out_packed) {
  const wvi_kernel *kernel = launch->kernel;
  *out_packed = NULL;
  size_t points = 1, total = 0, bytes[WVI_MAX_STEPS];
  for (int d = 0; d < wvi_kernel_rank(kernel); d++) points *= (size_t)launch->sizes[d];
  if (points < LEAST_POINTS || tiling->dots) return WV_OK;
  const int step_count = kernel->step_count;
  for (int i = 0; i < step_count; i++) {
    bytes[i] = packed_bytes(launch, tiling, points, i);
    if (total + bytes[i] > MOST_BYTES) bytes[i] = 0;
    total += bytes[i];
  }
  if (!total) return WV_OK;

  const size_t header = wvi_align_up(sizeof(packed_launch), 64);
  packed_launch *p = aligned_alloc(64, header + total);
  if (!p) return WVI_NO_HOST_MEMORY();
  wvi_kernel *changed = memcpy(p->kernel, kernel, wvi_kernel_bytes(kernel));
  p->launch = *launch;
  p->launch.kernel = changed;
  p->launch.operands = memcpy(p->operands, launch->operands, kernel->operand_count * sizeof *p->operands);
  char *memory = (char *)p + header;
  for (int i = 0; i < step_count; memory += bytes[i++]) {
    const wv_status status = bytes[i] ? pack_operand(p, tiling, &changed->steps[i], memory) : WV_OK;
    if (status == WV_OK) continue;
    free(p);
    return status;
  }
  *out_packed = &p->launch;
  return WV_OK;
}
