/* How fast a device reads and writes its memory, and how fast data crosses to it and back. */
#include <stdlib.h>
#include <string.h>

#include "backend/registry.h"
#include "tools/doctor.h"

enum { SMALLEST_BYTES = 1 << 18, QUICK_BYTES = 64 << 20, FULL_BYTES = 1 << 30, MAX_PASSES = 50 };
#define ENOUGH_SECONDS 0.05

/* In seconds, for one pass over the bytes. */
typedef struct {
  size_t bytes;
  double upload, download, map, sum;
} timings;

static wv_status queue_pass(const char *device, wv_array *x, bool sum) {
  wv_scope *s = wv_scope_open(device);
  const wv_status status =
      wv_eval_async(WV_ARRAYS(sum ? wv_sum(s, x, WV_ALL_AXES, false) : wv_negative(s, x)));
  (void)wv_scope_close(s);
  return status;
}

/* The first pass, which compiles and allocates, is not timed. */
static wv_status time_kernel(const char *device, wv_array *x, bool sum, double *seconds) {
  WVI_TRY(queue_pass(device, x, sum));
  WVI_TRY(wv_synchronize(device));
  const double start = seconds_now();
  int passes = 0;
  for (; passes < MAX_PASSES && (passes == 0 || seconds_now() - start < ENOUGH_SECONDS); passes++) {
    WVI_TRY(queue_pass(device, x, sum));
    if (passes == 0) WVI_TRY(wv_synchronize(device)); /* so that a slow device is not given them all */
  }
  WVI_TRY(wv_synchronize(device));
  *seconds = (seconds_now() - start) / passes;
  return WV_OK;
}

static wv_status time_all(wv_scope *s, float *data, timings *t) {
  const size_t count = t->bytes / sizeof *data;
  const size_t period = 1000003;
  for (size_t i = 0; i < count; i++) data[i] = (float)(i % period);
  double start = seconds_now();
  wv_array *x = wv_from_host(s, data, WV_DIMS((int64_t)count), WV_FLOAT32);
  WVI_TRY(wv_eval(WV_ARRAYS(x)));
  t->upload = seconds_now() - start;

  memset(data, 0, t->bytes);
  start = seconds_now();
  WVI_TRY(wv_read(x, data, count, WV_FLOAT32));
  t->download = seconds_now() - start;
  for (size_t i = 0; i < count; i++)
    if (data[i] != (float)(i % period))
      return WVI_FAIL(WV_ERR_DEVICE, "element %zu of %zu changed on its way to the device and back", i,
                      count);

  WVI_TRY(time_kernel(wv_scope_device(s), x, false, &t->map));
  return time_kernel(wv_scope_device(s), x, true, &t->sum);
}

static wv_status measure(const char *device, timings *t) {
  float *data = malloc(t->bytes);
  if (!data) return WVI_NO_HOST_MEMORY();
  wv_scope *s = wv_scope_open(device);
  const wv_status status = time_all(s, data, t);
  (void)wv_scope_close(s);
  free(data);
  return status;
}

/* The array grows until it is far larger than a card's caches, or until a pass is slow. */
static wv_status measure_largest(const char *name, bool quick, timings *t) {
  wvi_device *device = NULL;
  WVI_TRY(wvi_device_find(name, &device));
  const size_t limit = quick ? QUICK_BYTES : FULL_BYTES;
  for (t->bytes = SMALLEST_BYTES;; t->bytes *= 4) {
    WVI_TRY(measure(name, t));
    if (t->map > ENOUGH_SECONDS || t->bytes >= limit || 4 * t->bytes > device->memory_bytes / 8) return WV_OK;
  }
}

bool report_bandwidth(const char *device, bool quick) {
  timings t = {0};
  output_text("bandwidth ");
  if (measure_largest(device, quick, &t) != WV_OK) return report_failure();
  const double gigabytes = (double)t.bytes * 1e-9, map = 2 * gigabytes / t.map, sum = gigabytes / t.sum;
  const double upload = gigabytes / t.upload, download = gigabytes / t.download;
  output_text("over %g MiB, in GB/s: map %.1f, sum %.1f, upload %.1f, download %.1f\n",
              (double)t.bytes / (1 << 20), map, sum, upload, download);
  output_set("bandwidth", json_pack("{sI sf sf sf sf}", "bytes", (json_int_t)t.bytes, "map_gbps", map,
                                    "sum_gbps", sum, "upload_gbps", upload, "download_gbps", download));
  return true;
}
