/* weave-bench-selection: Weave's side of selection.py. */
#include <stdio.h>
#include <string.h>

#include "host.h"
#include "timing.h"

typedef struct {
  const char *op;
  wv_array *a, *b;
} workload;

static void build(wv_scope *s, const void *context, wv_array **out) {
  const workload *w = context;
  if (strcmp(w->op, "masked_select") == 0)
    *out = wv_masked_select(s, w->a, w->b);
  else if (strcmp(w->op, "unique") == 0)
    *out = wv_unique(s, w->a, NULL, NULL, NULL);
  else if (strcmp(w->op, "searchsorted") == 0)
    *out = wv_searchsorted(s, w->a, w->b, false);
  else if (strcmp(w->op, "choice") == 0)
    *out = wv_random_choice(s, wv_random_key(s, 1), w->a, wv_shape(w->b), true);
  else
    bench_fatal("%s is not an op", w->op);
}

static void measure(const char *device, const char *op, const char *path) {
  wv_scope *s = wv_scope_open(device);
  wv_dict *file = wv_load_npz(s, path, NULL);
  const workload w = {op, wv_dict_get(s, file, "a"), wv_dict_get(s, file, "b")};
  wv_array *result = NULL;
  build(s, &w, &result);
  if (wv_save_npy(result, path) != WV_OK) bench_fatal("%s", wv_last_error());
  printf("%.6f\n", 1e3 * bench_time_formula(&(bench_formula){device, build, &w, 1}, 0.05));
  wv_scope_close(s);
}

int main(int argc, char **argv) {
  if (argc < 4 || argc % 2) {
    fputs("usage: weave-bench-selection DEVICE [OP FILE]...\nPrints each op's milliseconds on the arrays a "
          "and b of an "
          "npz file, and replaces that by the result.\n",
          stderr);
    return 2;
  }
  for (int i = 2; i < argc; i += 2) measure(argv[1], argv[i], argv[i + 1]);
  bench_finish_output();
  return 0;
}
