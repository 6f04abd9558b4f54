/* weave-bench-fft: the time of Fourier transforms. fft.py sets it beside the peers'. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "timing.h"

typedef struct {
  wv_array *(*function)(wv_scope *, wv_array *, wv_dims, wv_dims);
  wv_array *input;
  wv_dims axes;
} transform;

static void build(wv_scope *s, const void *context, wv_array **out) {
  const transform *t = context;
  *out = t->function(s, t->input, WV_NO_DIMS, t->axes);
}

/* Numbers with one character between each two. */
static wv_dims list_of(const char *text) {
  wv_dims list = {0};
  for (char *end; list.n < WV_MAX_DIMS; text = end + 1) {
    list.at[list.n++] = strtoll(text, &end, 10);
    if (!*end) break;
  }
  return list;
}

static void measure(const char *device, const char *text) {
  static const char *const names[] = {"fft", "ifft", "rfft", "irfft"};
  static const transform functions[] = {
      {.function = wv_fft}, {.function = wv_ifft}, {.function = wv_rfft}, {.function = wv_irfft}};
  char name[16], type[16], shape[64], axes[64];
  if (sscanf(text, "%15[^:]:%15[^:]:%63[^:]:%63s", name, type, shape, axes) != 4)
    bench_fatal("%s is not a case", text);
  transform t = {0};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (strcmp(name, names[i]) == 0) t = functions[i];
  wv_dtype dtype = WV_FLOAT32;
  while (dtype <= WV_COMPLEX128 && strcmp(wv_dtype_name(dtype), type) != 0) dtype++;
  if (!t.function || dtype > WV_COMPLEX128) bench_fatal("%s is not a case", text);

  wv_scope *s = wv_scope_open(device);
  wv_array *re = wv_random_normal(s, wv_random_key(s, 1), list_of(shape), WV_FLOAT32);
  wv_array *im = wv_random_normal(s, wv_random_key(s, 2), list_of(shape), WV_FLOAT32);
  t.input = wv_astype(s, wv_add(s, re, wv_multiply(s, im, wv_complex(s, 0, 1))), dtype);
  t.axes = list_of(axes);
  if (wv_eval(&t.input, 1) != WV_OK) bench_fatal("%s", wv_last_error());
  printf("%-36s %12.2f us\n", text, 1e6 * bench_time_formula(&(bench_formula){device, build, &t, 1}, 0.02));
  wv_scope_close(s);
}

int main(int argc, char **argv) {
  if (argc < 3) {
    fputs("usage: weave-bench-fft DEVICE CASE...\nA CASE is fft, ifft, rfft or irfft, with its input's dtype "
          "and "
          "shape, and the axes: rfft:float32:512x512:0,1\n",
          stderr);
    return 2;
  }
  for (int i = 2; i < argc; i++) measure(argv[1], argv[i]);
  bench_finish_output();
  return 0;
}
