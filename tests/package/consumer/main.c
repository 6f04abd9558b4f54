/* Prints the version and a sum. */
#include <weave/weave.h>

int main(void) {
  wv_scope *s = wv_scope_open("cpu");
  printf("%s ", wv_version());
  const wv_status status = wv_print(wv_sum(s, wv_arange(s, 1, 101, 1, WV_INT32), WV_ALL_AXES, false), stdout);
  wv_scope_close(s);
  return status != WV_OK;
}
