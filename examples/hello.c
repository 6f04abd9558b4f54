/* Standardises each row of a matrix, on the best device present. */
#include <stdio.h>
#include <weave/weave.h>

int main(void) {
  const float data[2][3] = {{1, 2, 3}, {10, 20, 60}};
  wv_scope *s = wv_scope_open(NULL); /* or "cpu", "gpu", "rocm:1" */

  /* These calls only build a graph. */
  wv_array *x = wv_from_host(s, data, WV_DIMS(2, 3), WV_FLOAT32);
  wv_array *centred = wv_subtract(s, x, wv_mean(s, x, WV_DIMS(-1), true));
  wv_array *y = wv_divide(s, centred, wv_std(s, x, WV_DIMS(-1), true, 0));

  /* One fused kernel runs here, and an error in any call above shows here. */
  const wv_status status = wv_print(y, stdout);
  if (status != WV_OK) fprintf(stderr, "%s\n", wv_last_error());

  wv_scope_close(s); /* frees every array */
  return status != WV_OK;
}
