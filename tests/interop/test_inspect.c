/* The Graphviz picture and the profile. */
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "lender.h"

static char text[1 << 16];

static void read_back(FILE *file) {
  rewind(file);
  text[fread(text, 1, sizeof text - 1, file)] = '\0';
  (void)fclose(file);
}

static int occurrences(const char *part) {
  int count = 0;
  for (const char *at = text; (at = strstr(at, part)); at++) count++;
  return count;
}

static void assert_matches(const char *pattern) {
  if (fnmatch(pattern, text, FNM_NOESCAPE) != 0) fail_msg("%s\ndoes not match %s", text, pattern);
}

/* Graphviz would draw an end that was never declared as a stray node. */
static void assert_edges_are_whole(void) {
  for (const char *line = text; *line; line = strchr(line, '\n') + 1) {
    char ends[2][40], declaration[96];
    if (sscanf(line, " %39s -> %39[^ ;]", ends[0], ends[1]) != 2) continue;
    for (int i = 0; i < 2; i++) {
      (void)snprintf(declaration, sizeof declaration, "\n  %s [", ends[i]);
      if (occurrences(declaration) != 1) fail_msg("%s\n%s is not declared once", text, ends[i]);
    }
  }
}

static void draw(wv_array *const *arrays, size_t count) {
  const int64_t run = wv_stat(NULL, WV_STAT_KERNELS_RUN), active = wv_stat(NULL, WV_STAT_BYTES_ACTIVE);
  FILE *file = tmpfile();
  assert_ok(wv_write_dot(arrays, count, file));
  read_back(file);
  assert_int_equal(wv_stat(NULL, WV_STAT_KERNELS_RUN), run);
  assert_int_equal(wv_stat(NULL, WV_STAT_BYTES_ACTIVE), active);
  assert_matches("strict digraph weave {*}\n");
  assert_edges_are_whole();
}

static void a_fused_kernel_is_one_box(void **state) {
  wv_array *x = counting(WV_DIMS(2, 3));
  wv_array *y = wv_sum(s, wv_multiply(s, x, wv_int(s, 7)), WV_DIMS(1), false);
  draw(WV_ARRAYS(y));
  assert_int_equal(occurrences("subgraph"), 1);
  assert_matches("*\"1: kernel on *\"multiply\\nint32 (2,3)\"];*\"7\"*\"sum\\nint64 (2,)\", "
                 "*filled*}*\"array\\nint32 (2,3)\"*");
  assert_int_equal(occurrences("->"), 4);
  assert_values(y, 21, 84);
  draw(WV_ARRAYS(y));
  assert_int_equal(occurrences("subgraph"), 0);
  draw(NULL, 0);
}

static wv_status never(void *context, const void *const *inputs, void *output) { return WV_ERR_IO; }

static void routines_updates_and_copies_are_shown(void **state) {
  wv_array *x = counting(WV_DIMS(4, 4)), *cache = NULL;
  wv_scope *step = wv_scope_open(NULL);
  wv_array *rows = wv_take(step, wv_flip(step, x, WV_DIMS(0)), wv_arange(step, 0, 2, 1, WV_INT32), 0);
  wv_array *row = wv_slice(step, rows, 0, 0, 1, 1);
  wv_assign(&cache, wv_slice_update(step, wv_from_host(step, (int32_t[16]){0}, WV_DIMS(4, 4), WV_INT32),
                                    wv_negative(step, row), WV_DIMS(1, 0)));
  assert_ok(wv_scope_close(step));
  draw(WV_ARRAYS(cache));
  assert_matches(
      "*routine on *\"take\\n*kernel on *, in place*\"negative\\n*\"update\\nint32 (4,4)*style=dashed]*");

  wv_array *bytes = wv_view(s, wv_sort(s, cache, 0), WV_UINT8), *empty = wv_zeros(s, WV_DIMS(0), WV_INT8);
  wv_array *called = wv_callback(s, &(wv_host_op){.name = "a \"b\"", .run = never},
                                 WV_ARRAYS(x, x, bytes, empty, wv_int(s, 1)), WV_DIMS(1), WV_INT8);
  draw(WV_ARRAYS(called, wv_transpose(s, bytes, WV_ALL_AXES), empty, x,
                 wv_concatenate(s, WV_ARRAYS(x, cache), 0)));
  assert_int_equal(occurrences("\"a \\\"b\\\"\\nint8 (1,)\""), 1);
  assert_int_equal(occurrences(": copy to cpu"), on_cpu() ? 0 : 2);
  wv_assign(&cache, NULL);
}

static void bad_calls_draw_nothing(void **state) {
  wv_array *x = wv_int(s, 1);
  assert_fails(wv_write_dot(&x, 1, NULL), WV_ERR_ARGUMENT, "write_dot: the file is NULL");
  assert_fails(wv_write_dot(NULL, 1, stdout), WV_ERR_ARGUMENT, "write_dot: the list of 1 arrays is NULL");
  assert_fails(wv_write_dot(WV_ARRAYS(x, wv_exp(s, NULL)), stdout), WV_ERR_ARGUMENT, "exp: *");
  FILE *full = fopen("/dev/full", "w");
  assert_fails(wv_write_dot(&x, 1, full), WV_ERR_IO, "write_dot: cannot write: *");
  (void)fclose(full);
}

static void the_profile_has_a_line_for_each_box(void **state) {
  wv_array *rows = wv_take(s, counting(WV_DIMS(500, 64)), counting(WV_DIMS(100)), 0);
  wv_array *y = wv_max(s, wv_add(s, rows, counting(WV_DIMS(64))), WV_DIMS(1), false);
  draw(WV_ARRAYS(y));
  assert_int_equal(occurrences("subgraph"), 1);
  draw(WV_ARRAYS(rows, y));
  assert_int_equal(occurrences("subgraph"), 2);

  FILE *file = tmpfile();
  const int saved = dup(STDERR_FILENO);
  dup2(fileno(file), STDERR_FILENO);
  const wv_status status = wv_eval(WV_ARRAYS(rows, y));
  dup2(saved, STDERR_FILENO);
  close(saved);
  read_back(file);
  assert_ok(status);
  assert_int_equal(occurrences("\n"), 2);
  /* 100 indices and 100 rows each way; then those rows, one more, and 100 results. */
  assert_matches("weave: * 51600 B  take of (500,64) (100,1)*\nweave: * 26256 B  add,max over (100,)x(64,)*");
  assert_int_equal(occurrences(" [reduce_rows_max_i32"), !on_cpu());
  char *rest = NULL;
  const double microseconds = strtod(strstr(text, ": ") + 2 + strlen(wv_scope_device(s)) + 1, &rest);
  const double rate = strtod(rest + strlen(" us"), NULL);
  assert_true(microseconds > 0 && fabs(rate - 51.6 / microseconds) <= 0.06 + 0.06 * rate / microseconds);
}

int main(void) {
  setenv("WEAVE_DEBUG", "profile", 1);
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(a_fused_kernel_is_one_box), DEVICE_TEST(routines_updates_and_copies_are_shown),
      DEVICE_TEST(bad_calls_draw_nothing), DEVICE_TEST(the_profile_has_a_line_for_each_box)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
