/* weave-bench-decode: the time of a language model's token, as its cache grows. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "copy.h"
#include "host.h"
#include "llama.h"
#include "timing.h"

enum { FIRST_POSITION = 480, WARM_UP = 40, BATCH = 16, BATCHES = 11, CAPACITY = 1024 };

/* The last has so little arithmetic that its time is the host's. */
static const llama_shape shapes[] = {{"1b", 16, 2048, 32, 8, 8192, 128256, false},
                                     {"8b", 32, 4096, 32, 8, 14336, 128256, false},
                                     {"8b-q4", 32, 4096, 32, 8, 14336, 128256, true},
                                     {"135m", 30, 576, 9, 3, 1536, 49152, false},
                                     {"host", 30, 32, 4, 2, 64, 64, false}};

static void must(wv_status status) {
  if (status != WV_OK) bench_fatal("%s", wv_last_error());
}

static void measure(const char *device, llama_shape shape, double copy_speed) {
  llama model;
  wv_array *token = NULL;
  int64_t position = FIRST_POSITION;
  must(llama_open(&model, shape, device, WV_BFLOAT16, CAPACITY));
  wv_assign(&token, wv_from_host(model.weights, (int64_t[]){1}, WV_DIMS(1), WV_INT64));
  while (position < FIRST_POSITION + WARM_UP) must(llama_decode(&model, &token, position++));
  must(wv_eval(&token, 1));
  must(wv_reset_peak(device));

  const int64_t kernels = wv_stat(device, WV_STAT_KERNELS_RUN), plans = wv_stat(device, WV_STAT_PLANS_MADE);
  double whole[BATCHES], queueing[BATCHES];
  for (int batch = 0; batch < BATCHES; batch++) {
    const double start = bench_now();
    for (int i = 0; i < BATCH; i++) {
      must(llama_decode(&model, &token, position++));
      /* Later tokens may wait for room in the device's queue. */
      if (i == 0) queueing[batch] = bench_now() - start;
    }
    must(wv_eval(&token, 1));
    whole[batch] = (bench_now() - start) / BATCH;
  }
  const double seconds = bench_median(whole, BATCHES);
  printf("%-6s %10.1f %10.1f %8.1f %6lld %7.0f%% %7.3f\n", shape.name, 1e6 * seconds,
         1e6 * bench_median(queueing, BATCHES),
         (double)(wv_stat(device, WV_STAT_KERNELS_RUN) - kernels) / (BATCH * BATCHES),
         (long long)(wv_stat(device, WV_STAT_PLANS_MADE) - plans),
         100 * (double)model.weight_bytes / seconds / copy_speed,
         (double)wv_stat(device, WV_STAT_BYTES_PEAK) / (double)(model.weight_bytes + model.cache_bytes));
  wv_assign(&token, NULL);
  llama_close(&model);
}

static const llama_shape *shape_named(const char *name) {
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
    if (strcmp(shapes[i].name, name) == 0) return &shapes[i];
  return NULL;
}

int main(int argc, char **argv) {
  bool usable = argc > 2;
  for (int i = 2; i < argc; i++) usable = usable && shape_named(argv[i]);
  if (!usable) {
    fputs("usage: weave-bench-decode DEVICE MODEL...\nA MODEL is 1b, 8b, 135m or host, in bfloat16 with "
          "random weights, or 8b-q4 in Q4_K.\n"
          "It prints the weights' bytes a second as a share of a copy's, and the peak memory over the "
          "weights and the cache.\n",
          stderr);
    return 2;
  }
  wv_scope *s = wv_scope_open(argv[1]);
  if (wv_scope_error(s)) bench_fatal("%s", wv_scope_error(s));
  const double copy_speed = bench_measure_copy(wv_scope_device(s)).bytes_per_second;
  wv_scope_close(s);
  printf("%-6s %10s %10s %8s %6s %8s %7s\n", "model", "us a token", "to queue", "kernels", "plans", "of copy",
         "memory");
  for (int i = 2; i < argc; i++) measure(argv[1], *shape_named(argv[i]), copy_speed);
  bench_finish_output();
  return 0;
}
