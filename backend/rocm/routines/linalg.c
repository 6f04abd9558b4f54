/* Chooses who factorises a batch: a thread for each small matrix, the vendor's library, or else the host. */
#include "backend/rocm/routines/linalg.h"

#include <stdio.h>

#include "backend/registry.h"
#include "backend/rocm/programs.h"

/* From this many on, a thread for each matrix beats a library's call for each. */
#define LEAST_BATCH 128

typedef struct {
  wvi_gpu *gpu;
  const wvi_vendor_solver *library;
  const wvi_linalg_problem *p;
  wvi_linalg_staging staged;
  wvi_solver_call call;
} job;

static wv_status run(job *j, wvi_solver_routine routine) {
  j->call.routine = routine;
  return wvi_vendor_solver_run(j->gpu, &j->call, j->p->count);
}

static wv_status step(const job *j, wvi_linalg_step which, int *numbers) {
  return wvi_gpu_linalg_step(j->gpu, which, j->p, &j->staged, numbers);
}

/* The libraries' iterations wait for the card anyway. */
static wv_status check_convergence(const job *j) {
  enum { AT_ONCE = 1024 };
  wvi_device *device = &j->gpu->device;
  for (int64_t first = 0; first < j->p->count; first += AT_ONCE) {
    int infos[AT_ONCE];
    const size_t count = (size_t)(j->p->count - first < AT_ONCE ? j->p->count - first : AT_ONCE);
    WVI_TRY(device->backend->download(device, infos, j->call.info + first, count * sizeof *infos));
    for (size_t i = 0; i < count; i++)
      if (infos[i]) return WVI_FAIL(WV_ERR_VALUE, "%s did not converge", j->library->name);
  }
  return WV_OK;
}

static wv_status run_steps(job *j) {
  const wvi_linalg_problem *p = j->p;
  if (wvi_linalg_needs_finite(p->op)) WVI_TRY(step(j, WVI_SCREEN, NULL));
  switch (p->op) {
  case WVI_LU: WVI_TRY(run(j, WVI_GETRF)); return step(j, WVI_ORDER_ROWS, j->call.pivots);
  case WVI_SOLVE:
    WVI_TRY(run(j, WVI_GETRF));
    WVI_TRY(step(j, WVI_EXCUSE_NAN, j->call.info));
    WVI_TRY(step(j, WVI_CHECK_INFO, j->call.info));
    return run(j, WVI_GETRS);
  case WVI_SUBSTITUTE:
    if (!p->unit) WVI_TRY(step(j, WVI_CHECK_DIAGONAL, NULL));
    return run(j, WVI_TRSM);
  case WVI_CHOLESKY:
    WVI_TRY(run(j, WVI_POTRF));
    WVI_TRY(step(j, WVI_CHECK_DIAGONAL, NULL));
    return step(j, WVI_CHECK_INFO, j->call.info);
  case WVI_QR:
    WVI_TRY(run(j, WVI_GEQRF));
    if (!p->columns) return WV_OK;
    WVI_TRY(wvi_linalg_copy_reflectors(&j->gpu->device, p));
    return run(j, WVI_ORGQR);
  case WVI_EIGH: WVI_TRY(run(j, WVI_SYEVD)); return check_convergence(j);
  default: WVI_TRY(run(j, WVI_GESVD)); return check_convergence(j);
  }
}

static wv_status by_library(wvi_gpu *gpu, const wvi_vendor_solver *library, const wvi_linalg_problem *p) {
  const size_t numbers = (size_t)(p->count * (p->m < p->n ? p->m : p->n));
  const size_t spare_bytes = numbers * wvi_dtypes[p->dtype].size;
  job j = {.gpu = gpu, .library = library, .p = p};
  wvi_buffer *notes = NULL;
  wv_status status = wvi_linalg_stage(&gpu->device, p, &j.staged);
  if (status == WV_OK)
    status =
        wvi_buffer_create(&gpu->device, spare_bytes + (numbers + (size_t)p->count) * sizeof(int), &notes);
  if (status == WV_OK) {
    j.call = (wvi_solver_call){.dtype = (wv_dtype)p->dtype,
                               .m = (int)p->m,
                               .n = (int)p->n,
                               .columns = (int)p->columns,
                               .a = j.staged.a,
                               .pitch = (int)j.staged.pitch,
                               .stride = j.staged.stride,
                               .upper = (p->upper != 0) != j.staged.transposed,
                               .unit = p->unit != 0,
                               .transposed = j.staged.transposed,
                               .b = p->out[!wvi_linalg_has_b(p->op)],
                               .v = p->out[2],
                               .values = p->out[0],
                               .spare = notes->memory,
                               .pivots = (int *)(notes->memory + spare_bytes),
                               .info = (int *)(notes->memory + spare_bytes) + numbers};
    status = run_steps(&j);
  }
  wvi_buffer_release(notes);
  wvi_buffer_release(j.staged.scratch);
  return status;
}

static size_t bytes_of(const wvi_tensor *t) {
  size_t bytes = wvi_dtypes[t->dtype].size;
  for (int d = 0; d < t->rank; d++) bytes *= (size_t)t->shape[d];
  return bytes;
}

/* Gives a tensor of the card's a row-major copy on the host. */
static wv_status fetch(wvi_device *card, wvi_buffer *to, wvi_tensor *t, int64_t *strides) {
  const wvi_tensor from = *t;
  strides[0] = t->shape[1] * t->shape[2], strides[1] = t->shape[2], strides[2] = 1;
  wvi_buffer *dense = NULL;
  WVI_TRY(wvi_buffer_create(card, to->bytes, &dense));
  t->data = dense->memory, t->strides = strides;
  wv_status status = wvi_copy_tensor(card, t, &from);
  if (status == WV_OK) status = wvi_buffer_read(dense, 0, to->memory, to->bytes);
  wvi_buffer_release(dense);
  t->data = to->memory;
  return status;
}

enum { MOST_TENSORS = 4 };

/* Runs the CPU's form on copies. The caller releases the buffers. */
static wv_status on_copies(wvi_device *card, const wvi_routine_call *call, wvi_buffer **buffers) {
  wvi_device *host = NULL;
  WVI_TRY(wvi_device_find("cpu", &host));
  wvi_tensor tensors[MOST_TENSORS], *outputs = tensors + call->input_count;
  int64_t strides[2][3];
  for (int i = 0; i < call->input_count + call->output_count; i++) {
    tensors[i] = i < call->input_count ? call->inputs[i] : call->outputs[i - call->input_count];
    WVI_TRY(wvi_buffer_create(host, bytes_of(&tensors[i]), &buffers[i]));
    if (i < call->input_count) WVI_TRY(fetch(card, buffers[i], &tensors[i], strides[i]));
    tensors[i].data = buffers[i]->memory;
  }
  wvi_fault fault = {0};
  wvi_routine_call there = *call;
  there.inputs = tensors, there.outputs = outputs, there.fault = &fault;
  WVI_TRY(call->params->primitive->forms[WVI_CPU_FORM](host, &there));
  for (int i = 0; i < call->output_count; i++)
    WVI_TRY(card->backend->upload(card, call->outputs[i].data, outputs[i].data, bytes_of(&outputs[i])));
  return fault.kind ? card->backend->upload(card, call->fault, &fault, sizeof fault) : WV_OK;
}

static wv_status on_host(wvi_device *card, const wvi_routine_call *call) {
  wvi_buffer *buffers[MOST_TENSORS] = {NULL};
  const wv_status status = on_copies(card, call, buffers);
  for (int i = 0; i < MOST_TENSORS; i++) wvi_buffer_release(buffers[i]);
  return status;
}

static void show(wvi_gpu *gpu, const wvi_routine_call *call, const wvi_linalg_problem *p, const char *who) {
  if (wvi_gpu_shows_launches(gpu))
    (void)fprintf(stderr, "weave: %s: %s, %s of %lld of (%lld,%lld)\n", gpu->device.name, who,
                  call->params->name, p->count, p->m, p->n);
}

/* Neither vendor's library has a batched orgqr, and rocSOLVER has no geev at all. */
wv_status wvi_gpu_linalg(wvi_device *device, const wvi_routine_call *call) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  const wvi_linalg_problem p = wvi_linalg_problem_of(call);
  if (wvi_linalg_is_within(&p, WVI_SMALL_MATRIX)) return wvi_gpu_small_matrices(gpu, &p);
  /* Doing without the library is no failure, so the thread keeps its message. */
  char message[WVI_MESSAGE_SIZE] = "";
  wvi_append(message, sizeof message, "%s", wv_last_error());
  const wvi_vendor_solver *library = NULL;
  if (p.op != WVI_EIG) WVI_TRY(wvi_vendor_solver_of(gpu, &library));
  const bool batches = library && library->batches && (p.op != WVI_QR || !p.columns);
  const bool by_threads =
      !batches && p.count >= LEAST_BATCH && wvi_linalg_is_within(&p, WVI_GPU_SMALL_MATRIX);
  const bool done = library && !by_threads && by_library(gpu, library, &p) == WV_OK;
  if (!done) WVI_TRY(wvi_device_check(device));
  wvi_set_error("%s", message);
  if (by_threads) return wvi_gpu_small_matrices(gpu, &p);
  show(gpu, call, &p, done ? library->name : "the host's LAPACK");
  if (done) wvi_gpu_count_launch(gpu, WVI_FAMILY_SOLVER);
  return done ? WV_OK : on_host(device, call);
}
