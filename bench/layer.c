#include "layer.h"

#include <stdio.h>
#include <string.h>

#include "host.h"

wv_array *layer_input(wv_scope *s, wv_dims shape, wv_dtype dtype, uint64_t seed) {
  wv_array *a = wv_random_normal(s, wv_random_key(s, seed), shape, dtype);
  if (wv_eval(&a, 1) != WV_OK) bench_fatal("%s", wv_last_error());
  return a;
}

void layer_report(const char *text, const bench_formula *alone, const bench_formula *training) {
  bench_run_once(training), bench_run_once(alone);
  const double with_gradients = bench_time_formula(training, 0.02), without = bench_time_formula(alone, 0.02);
  printf("%-36s %12.1f us %12.1f us with gradients\n", text, 1e6 * without, 1e6 * with_gradients);
}

int layer_main(int argc, char **argv, void (*measure)(const char *device, wv_dtype dtype, const char *text),
               const char *cases) {
  wv_dtype dtype = WV_FLOAT16;
  while (argc > 3 && dtype <= WV_FLOAT64 && strcmp(wv_dtype_name(dtype), argv[2]) != 0) dtype++;
  if (argc < 4 || dtype > WV_FLOAT64) {
    fprintf(stderr, "usage: %s DEVICE DTYPE CASE...\n%s\n", argv[0], cases);
    return 2;
  }
  for (int i = 3; i < argc; i++) measure(argv[1], dtype, argv[i]);
  bench_finish_output();
  return 0;
}
