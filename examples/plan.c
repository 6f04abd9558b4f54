/* Draws how Weave would compute a small network's loss:  plan | dot -Tsvg >plan.svg */
#include <string.h>
#include <weave/weave.h>

#include "output.h"

static const char usage[] =
    "usage: plan [DEVICE]\nWrites a graph and its kernels in Graphviz's DOT language.\n";

/* Stands for an array that is in memory. */
static wv_array *given(wv_scope *s, wv_dims shape) {
  wv_array *a = wv_ones(s, shape, WV_FLOAT32);
  wv_eval(&a, 1);
  return a;
}

int main(int argc, char **argv) {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
    const bool asked = strcmp(argv[1], "--help") == 0;
    fputs(usage, asked ? stdout : stderr);
    return finish_output("plan", asked ? 0 : 2);
  }
  wv_scope *s = wv_scope_open(argc == 2 ? argv[1] : NULL);
  wv_array *x = given(s, WV_DIMS(256, 64)), *weights = given(s, WV_DIMS(64, 10)),
           *bias = given(s, WV_DIMS(10));
  wv_array *centred = wv_subtract(s, x, wv_mean(s, x, WV_DIMS(-1), true));
  wv_array *errors =
      wv_subtract(s, wv_add(s, wv_matmul(s, centred, weights), bias), given(s, WV_DIMS(256, 10)));
  wv_array *loss = wv_sum(s, wv_square(s, errors), WV_ALL_AXES, false);

  const wv_status status = wv_write_dot(WV_ARRAYS(loss), stdout);
  if (status != WV_OK) fprintf(stderr, "plan: %s\n", wv_last_error());
  wv_scope_close(s);
  return status == WV_OK ? 0 : 1;
}
