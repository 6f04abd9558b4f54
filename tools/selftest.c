/* Runs the kernel set on a device and on the CPU, and compares the results. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/error.h"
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

static wv_status compare_copies(const host_copy *got, const host_copy *want, const char *label, bool exact) {
  const size_t size = wv_dtype_size(want->dtype);
  const double tolerance = exact ? 0 : tolerance_of(want->dtype);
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
  if (status == WV_OK)
    status = compare_copies(&got, &want, tested->labels[i], tested->check->flags & CHECK_EXACT);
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

bool selftest(const char *device, bool quick) {
  const double start = seconds_now();
  if (!wv_device_available(device)) {
    printf("FAILED: %s\n", wv_last_error());
    report_missing_stacks();
    return false;
  }
  report_device(device);
  report_cache();
  if (strcmp(device, "cpu") == 0)
    puts("The CPU is the reference, so this shows only that it runs each check.");
  int failures = run_checks(quick, compare_with_cpu, device);
  failures += !report_bandwidth(device, quick);
  printf("ran %lld kernels and compiled %lld in %.1f s\n", (long long)wv_stat(device, WV_STAT_KERNELS_RUN),
         (long long)wv_stat(device, WV_STAT_KERNELS_COMPILED), seconds_now() - start);
  if (failures)
    printf("FAILED: %d of the checks\n", failures);
  else
    puts("PASSED");
  return failures == 0;
}
