/* weave-bench-quantized: products with quantised weights, beside bfloat16 ones and a plain copy. */
#include <stdio.h>
#include <stdlib.h>

#include "copy.h"
#include "host.h"
#include "timing.h"

enum { OUTPUTS = 14336, INPUTS = 4096, MANY_ROWS = 128, BFLOAT16 = WV_Q6_K + 1 };

/* The calls take these many matrices in turn, so that no cache holds them. */
enum { MATRICES = 4 };

static const char *const names[] = {"Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q4_K", "Q5_K", "Q6_K", "bf16"};

typedef struct {
  wv_array *x, *weights[MATRICES];
  bool rounds;
} workload;

static void build(wv_scope *s, const void *context, wv_array **out) {
  static size_t turn;
  const workload *w = context;
  wv_array *x = w->rounds ? wv_dequantize(s, wv_quantize(s, w->x, WV_Q8_0), WV_Q8_0, WV_BFLOAT16) : w->x;
  *out = wv_inner(s, x, w->weights[turn++ % MATRICES]);
}

static wv_array *stored(wv_array *a) {
  if (wv_eval(&a, 1) != WV_OK) bench_fatal("%s", wv_last_error());
  return a;
}

static wv_array *random_rows(wv_scope *s, int64_t rows) {
  return wv_random_normal(s, wv_random_key(s, 1), WV_DIMS(rows, INPUTS), WV_BFLOAT16);
}

static void measure(const char *device, int format, double copy_speed) {
  enum { DISTINCT_ROWS = 256 };
  wv_scope *s = wv_scope_open(device);
  wv_array *rows = random_rows(s, DISTINCT_ROWS);
  if (format != BFLOAT16) rows = stored(wv_quantize(s, rows, (wv_quantization)format));
  const double bytes = (double)OUTPUTS * (double)wv_dim(rows, 1) * (double)wv_dtype_size(wv_dtype_of(rows));
  workload w;
  for (int i = 0; i < MATRICES; i++) {
    wv_array *all = stored(wv_contiguous(s, wv_tile(s, rows, WV_DIMS(OUTPUTS / DISTINCT_ROWS, 1))));
    w.weights[i] = format == BFLOAT16 ? all : wv_dequantize(s, all, (wv_quantization)format, WV_BFLOAT16);
  }
  printf("%-6s", names[format]);
  for (int rounds = 0; rounds <= (format != BFLOAT16); rounds++) {
    const int64_t counts[] = {1, 8, MANY_ROWS};
    w.rounds = rounds;
    for (int i = 0; i < 3; i++) {
      w.x = stored(random_rows(s, counts[i]));
      const double seconds = bench_time_formula(&(bench_formula){device, build, &w, 1}, 0.015);
      if (counts[i] == 1)
        printf(" %7.1f %4.0f%%", 1e6 * seconds, 100 * bytes / seconds / copy_speed);
      else
        printf(" %8.1f", 1e6 * seconds);
    }
  }
  putchar('\n');
  wv_scope_close(s);
}

int main(int argc, char **argv) {
  wv_scope *s = wv_scope_open(argc == 2 ? argv[1] : NULL);
  if (argc != 2 || wv_scope_error(s))
    bench_fatal("%s", argc == 2 ? wv_scope_error(s) : "usage: weave-bench-quantized DEVICE");
  const bench_copy copy = bench_measure_copy(wv_scope_device(s));
  printf("Microseconds for rows of bfloat16 times weights of (%d, %d), on %s.\n"
         "A share is the weights' bytes a second over a copy's %.1f GB/s.\n",
         OUTPUTS, INPUTS, copy.hardware, 1e-9 * copy.bytes_per_second);
  printf("%-6s %13s %8d %8d %13s %8d %8d\n", "", "1 row", 8, MANY_ROWS, "1 in 8 bits", 8, MANY_ROWS);
  for (int format = 0; format <= BFLOAT16; format++)
    measure(wv_scope_device(s), format, copy.bytes_per_second);
  wv_scope_close(s);
  bench_finish_output();
  return 0;
}
