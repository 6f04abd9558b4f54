/* A kernel of one's own between ordinary ops: it scales each row to a largest size of 127 and rounds it to
 * int8. */
#include <stdio.h>
#include <string.h>
#include <weave/weave.h>

#include "output.h"

static const char usage[] =
    "usage: custom_kernel [DEVICE]\nDEVICE is gpu (the default), rocm[:N] or cuda[:N].\n";

/* One block takes each row. x may be of any float dtype. */
static const wv_kernel quantise = {.name = "quantise",
                                   .inputs = "x, top",
                                   .outputs = "codes, scales",
                                   .source =
                                       "const i64 length = x_shape[1], row = blockIdx.x * length;\n"
                                       "f32 largest = 0;\n"
                                       "for (i64 i = threadIdx.x; i < length; i += blockDim.x)\n"
                                       "  largest = fmaxf(largest, fabsf(load(x, row + i)));\n"
                                       "const f32 scale = fmaxf(block_max(largest) / (f32)top, 1e-30f);\n"
                                       "for (i64 i = threadIdx.x; i < length; i += blockDim.x)\n"
                                       "  codes[row + i] = (i8)rintf(load(x, row + i) / scale);\n"
                                       "if (threadIdx.x == 0) scales[blockIdx.x] = scale;\n"};

int main(int argc, char **argv) {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
    const bool asked = strcmp(argv[1], "--help") == 0;
    fputs(usage, asked ? stdout : stderr);
    return finish_output("custom_kernel", asked ? 0 : 2);
  }
  wv_scope *s = wv_scope_open(argc == 2 ? argv[1] : "gpu");
  wv_array *x = wv_sin(s, wv_reshape(s, wv_arange(s, 0, 3000, 1, WV_FLOAT32), WV_DIMS(3, 1000)));

  const wv_output outputs[] = {{wv_shape(x), WV_INT8}, {WV_DIMS(wv_dim(x, 0), 1), WV_FLOAT32}};
  wv_array *results[2];
  wv_custom_kernel(s, &quantise, WV_ARRAYS(x, wv_int(s, 127)), outputs, 2, wv_dim(x, 0), 256, results);
  wv_array *codes = results[0], *scales = results[1];

  wv_array *errors = wv_abs(s, wv_subtract(s, wv_multiply(s, codes, scales), x));
  double worst = 0;
  const bool sound = wv_print(wv_slice(s, codes, 1, 0, 6, 1), stdout) == WV_OK &&
                     wv_item(wv_max(s, errors, WV_ALL_AXES, false), &worst) == WV_OK;
  if (sound)
    printf("the largest error is %.4f, on %s\n", worst, wv_scope_device(s));
  else
    fprintf(stderr, "custom_kernel: %s\n", wv_last_error());
  wv_scope_close(s);
  return finish_output("custom_kernel", sound ? 0 : 1);
}
