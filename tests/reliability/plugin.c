/* A library that evaluates in its constructor, while the loader holds its lock, and again when it is asked.
 */
#include <weave/weave.h>

__attribute__((visibility("default"))) double plugin_first_answer;

/* Several kernels, and enough work for several threads. The answer is 2^16. */
__attribute__((visibility("default"))) double plugin_answer(void);

double plugin_answer(void) {
  wv_scope *s = wv_scope_open(NULL);
  wv_array *odd = wv_remainder(s, wv_arange(s, 0, 0x1p17, 1, WV_INT32), wv_int(s, 2));
  wv_array *rows = wv_sum(s, wv_reshape(s, wv_contiguous(s, odd), WV_DIMS(128, -1)), WV_DIMS(1), false);
  double answer = -1;
  (void)wv_item(wv_sum(s, wv_contiguous(s, rows), WV_ALL_AXES, false), &answer);
  wv_scope_close(s);
  return answer;
}

__attribute__((constructor)) static void load(void) { plugin_first_answer = plugin_answer(); }
