/* Runs the kernel set on a device and on the CPU, and compares the results. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/lapack.h"
#include "backend/registry.h"
#include "backend/rocm/routines/fft.h"
#include "backend/rocm/routines/linalg.h"
#include "backend/rocm/routines/matmul.h"
#include "tools/doctor.h"

/* A result on the host: as stored, and as complex128. */
typedef struct {
  size_t count;
  wv_dtype dtype;
  char *bytes;
  double (*values)[2];
} host_copy;

/* The device only hands over its bytes. Widening them is left to the CPU. */
static wv_status copy_to_host(wv_array *a, host_copy *copy) {
  copy->count = (size_t)wv_size(a);
  copy->dtype = wv_dtype_of(a);
  copy->bytes = calloc(copy->count, wv_dtype_size(copy->dtype));
  copy->values = calloc(copy->count, sizeof *copy->values);
  if (!copy->bytes || !copy->values) return WVI_NO_HOST_MEMORY();
  WVI_TRY(wv_read(a, copy->bytes, copy->count, copy->dtype));
  wv_scope *s = wv_scope_open("cpu");
  const wv_status status = wv_read(wv_from_host(s, copy->bytes, wv_shape(a), copy->dtype), copy->values,
                                   copy->count, WV_COMPLEX128);
  (void)wv_scope_close(s);
  return status;
}

static double tolerance_of(wv_dtype dtype) {
  switch (dtype) {
  case WV_FLOAT16: return 0x1p-9;
  case WV_BFLOAT16: return 0x1p-6;
  case WV_FLOAT32: return 1e-5;
  case WV_COMPLEX64: return 1e-4; /* a power magnifies the error of its logarithm */
  default: return 1e-13;
  }
}

static double magnitude(const double *value) { return fabs(value[0]) + fabs(value[1]); }

/* Errors are relative to an element's size plus this, which forgives cancellation but not a wrong small
 * result such as a softmax's. */
static double typical_magnitude(const host_copy *copy) {
  double sum = 0;
  for (size_t i = 0; i < copy->count; i++) sum += fmin(magnitude(copy->values[i]), 1);
  return sum / (double)copy->count;
}

static bool parts_agree(const double *got, const double *want, double allowed) {
  for (int part = 0; part < 2; part++) {
    if (got[part] == want[part] || (isnan(got[part]) && isnan(want[part]))) continue;
    if (!isfinite(want[part]) || !(fabs(got[part] - want[part]) <= allowed)) return false;
  }
  return true;
}

static wv_status compare_copies(const host_copy *got, const host_copy *want, const char *label, int flags) {
  const size_t size = wv_dtype_size(want->dtype);
  const double tolerance =
      flags & CHECK_EXACT ? 0 : tolerance_of(want->dtype) * (flags & CHECK_CANCELS ? 4 : 1);
  const double typical = typical_magnitude(want);
  size_t wrong = 0;
  size_t first = 0;
  for (size_t i = 0; i < want->count; i++) {
    if (memcmp(got->bytes + i * size, want->bytes + i * size, size) == 0) continue;
    const double allowed = tolerance * (magnitude(want->values[i]) + typical);
    if (want->dtype >= WV_FLOAT16 && parts_agree(got->values[i], want->values[i], allowed)) continue;
    if (wrong++ == 0) first = i;
  }
  if (!wrong) return WV_OK;
  const double *a = got->values[first];
  const double *b = want->values[first];
  if (want->dtype >= WV_COMPLEX64)
    wvi_set_error("%.17g%+.17gj where the CPU has %.17g%+.17gj", a[0], a[1], b[0], b[1]);
  else
    wvi_set_error("%.17g where the CPU has %.17g", a[0], b[0]);
  return WVI_FAIL(WV_ERR_DEVICE, "%s: %zu of %zu elements differ; element %zu is %s", label, wrong,
                  want->count, first, wv_last_error());
}

static wv_status compare_result(const trial *tested, const trial *reference, size_t i) {
  host_copy got = {0};
  host_copy want = {0};
  wv_status status = copy_to_host(tested->results[i], &got);
  if (status == WV_OK) status = copy_to_host(reference->results[i], &want);
  if (status == WV_OK) status = compare_copies(&got, &want, tested->labels[i], tested->check->flags);
  free(got.bytes);
  free(got.values);
  free(want.bytes);
  free(want.values);
  return status;
}

static wv_status compare_with_cpu(const check *c, const char *device) {
  trial reference;
  trial tested;
  wv_status status = trial_run(&reference, c, "cpu");
  if (status == WV_OK) {
    status = trial_run(&tested, c, device);
    for (size_t i = 0; status == WV_OK && i < tested.count; i++)
      status = compare_result(&tested, &reference, i);
    (void)wv_scope_close(tested.scope);
  }
  (void)wv_scope_close(reference.scope);
  return status;
}

/* NULL for the CPU. */
static wvi_gpu *gpu_named(const char *name) {
  wvi_device *device = NULL;
  return wvi_device_find(name, &device) == WV_OK ? wvi_gpu_of(device) : NULL;
}

/* The host stands in for a solver that fails. A card without one is still checked that way. */
static outcome run_solver_check(const check *c, const char *device) {
  const wvi_lapack *lapack;
  const wvi_gpu *gpu = gpu_named(device);
  const bool has_solver = gpu && card_has(gpu, WVI_NEEDS_SOLVER);
  if (wvi_lapack_find(&lapack) != WV_OK) {
    if (has_solver && evaluate_check(c, device) != PASSED) return FAILED;
    return has_solver ? WVI_FAIL(SKIPPED, "it ran, but the CPU has no LAPACK to compare it with") : SKIPPED;
  }
  const uint64_t before = has_solver ? gpu->launches[WVI_FAMILY_SOLVER] : 0;
  if (compare_with_cpu(c, device) != WV_OK) return FAILED;
  if (!has_solver || gpu->launches[WVI_FAMILY_SOLVER] - before >= FACTORIZATIONS) return PASSED;
  return WVI_FAIL(FAILED, "the host had to stand in: %s", wvi_vendor_solver_refusal(gpu));
}

/* A library that fails or is wrong is passed over, so right results alone do not show that it works. */
static outcome run_check(const check *c, const char *device) {
  if (c->flags & CHECK_SOLVER) return run_solver_check(c, device);
  const wvi_gpu *gpu = gpu_named(device);
  const bool needs_blas = gpu && (c->flags & CHECK_BLAS);
  if (needs_blas && !card_has(gpu, WVI_NEEDS_BLAS)) return SKIPPED;
  const uint64_t before = needs_blas ? gpu->launches[WVI_FAMILY_BLAS] : 0;
  const bool needs_fft = gpu && (c->flags & CHECK_FFT) && card_has(gpu, WVI_NEEDS_FFT);
  const uint64_t transforms = needs_fft ? gpu->launches[WVI_FAMILY_FFT] : 0;
  if (compare_with_cpu(c, device) != WV_OK) return FAILED;
  if (needs_fft && gpu->launches[WVI_FAMILY_FFT] == transforms)
    return WVI_FAIL(FAILED, "the host had to stand in: %s", wvi_vendor_fft_refusal(gpu));
  if (!needs_blas || gpu->launches[WVI_FAMILY_BLAS] > before) return PASSED;
  return WVI_FAIL(FAILED, "a generated kernel had to stand in: %s", wvi_vendor_blas_refusal(gpu));
}

/* Whether every family that the card can have has run. */
static bool report_families(const wvi_gpu *gpu) {
  int ran = 0, missed = 0;
  for (int f = 0; f < WVI_FAMILY_COUNT; f++) {
    const char *label = wvi_families[f].label;
    const json_int_t launches = (json_int_t)gpu->launches[f];
    const bool skipped = !launches && !card_has(gpu, wvi_families[f].need);
    if (skipped)
      output_text("skipped %s: %s\n", label, wv_last_error());
    else if (!launches)
      output_text("FAILED: the kernel family %s never ran\n", label);
    output_append("families", json_pack("{ss sI so}", "name", label, "launches", launches, "skipped",
                                        output_string(skipped ? wv_last_error() : NULL)));
    ran += launches > 0;
    missed += !launches && !skipped;
  }
  output_text("covered %d of %d kernel families\n", ran, WVI_FAMILY_COUNT);
  return missed == 0;
}

bool selftest(const char *name, bool quick) {
  const double start = seconds_now();
  wvi_device *device = NULL;
  if (wvi_device_find(name, &device) != WV_OK) return report_failure();
  const wvi_gpu *gpu = wvi_gpu_of(device);
  output_text("testing %s%s\n", device->name,
              gpu ? "" : ", which is the reference, so this shows only that it runs each check");
  int failures = run_checks(quick, run_check, device->name);
  if (gpu && !report_families(gpu) && !failures) failures = 1;
  output_checkpoint("bandwidth");
  failures += !report_bandwidth(device->name, quick);
  const json_int_t run = wv_stat(name, WV_STAT_KERNELS_RUN),
                   compiled = wv_stat(name, WV_STAT_KERNELS_COMPILED);
  const double seconds = seconds_now() - start;
  output_text("ran %lld kernels and compiled %lld in %.1f s\n", (long long)run, (long long)compiled, seconds);
  output_set("selftest",
             json_pack("{ss sb sI sI sf si}", "device", device->name, "quick", quick, "kernels_run", run,
                       "kernels_compiled", compiled, "seconds", seconds, "failures", failures));
  if (failures)
    output_text("FAILED: %d of the checks\n", failures);
  else
    output_text("PASSED\n");
  return failures == 0;
}
