/* Built as C99, C11 and C++17 with every warning an error: the public headers, and their macros in use. */
#include <weave/weave.h>

#include <string.h>

static int calls;

static int64_t two(void) {
  calls++;
  return 2;
}

static wv_array *counted(wv_array *a) {
  calls++;
  return a;
}

int main(void) {
  wv_scope *s = wv_scope_open("cpu");
  const int three = 3;
  wv_array *x = wv_ones(s, WV_DIMS(two(), three), WV_FLOAT32);
  wv_array *part = wv_slice(s, x, 1, 1, WV_NONE, 1);
  wv_array *total = wv_add(s, wv_sum(s, part, WV_ALL_AXES, false), wv_ones(s, WV_NO_DIMS, WV_FLOAT32));
  const wv_dims widest = WV_DIMS(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16);
  char text[16], version[32];
  (void)snprintf(version, sizeof version, "%d.%d.%d", WV_VERSION_MAJOR, WV_VERSION_MINOR, WV_VERSION_PATCH);

  /* Each macro evaluates its arguments once. */
  const bool right = wv_eval(WV_ARRAYS(counted(x), total)) == WV_OK && wv_eval(WV_ARRAYS(part)) == WV_OK &&
                     calls == 2 && wv_format(total, text, sizeof text, NULL) == WV_OK &&
                     strcmp(text, "5.0") == 0 && widest.n == WV_MAX_DIMS && widest.at[15] == 16 &&
                     strcmp(wv_version(), version) == 0;
  return wv_scope_close(s) != WV_OK || !right;
}
