/* Whether two .npy files have one shape, and values within 1e-5 of each other. */
#include <weave/weave.h>

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  wv_scope *s = wv_scope_open("cpu");
  wv_array *got = wv_load_npy(s, argv[1]), *wanted = wv_load_npy(s, argv[2]);
  double error = 0;
  const wv_status status =
      wv_item(wv_max(s, wv_abs(s, wv_subtract(s, got, wanted)), WV_ALL_AXES, false), &error);
  const bool same = status == WV_OK && wv_size(got) == wv_size(wanted) && error <= 1e-5;
  printf("%s: off by %g %s\n", argv[2], error, status == WV_OK ? "" : wv_last_error());
  wv_scope_close(s);
  return !same;
}
