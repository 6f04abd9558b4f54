/* Each HIP call of a small job on two cards fails in turn, in a fresh process. The library must give either
 * the right answer or an error that names the call, and the right answer once HIP works again. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weave/weave.h>

#include <cmocka.h>

#include "child.h"
#include "hipsim.h"

enum { COUNT = 40000 }; /* enough for the sum to be split among blocks */

/* A child's exit code. A sanitizer that ends it gives 1. */
typedef enum { BROKEN = 1, NOT_REACHED = 40, NOT_OPENED, ABSORBED, RECOVERED, OUTCOME_END } outcome;

static outcome broken(const char *what) {
  fprintf(stderr, "%s; the last error was: %s\n", what, wv_last_error());
  return BROKEN;
}

static wv_array *sum_on_the_other_card(wv_scope *s) {
  static int32_t numbers[COUNT];
  for (int i = 0; i < COUNT; i++) numbers[i] = i;
  wv_array *x = wv_from_host(s, numbers, WV_DIMS(COUNT), WV_INT32);
  wv_scope_use(s, "rocm:1");
  return wv_sum(s, x, WV_ALL_AXES, false);
}

static outcome run_job(wv_scope *s) {
  double value = 0;
  wv_array *sum = sum_on_the_other_card(s);
  const wv_status status = wv_item(sum, &value);
  const bool reached = hipsim_failed_function() != NULL;
  unsetenv("HIPSIM_FAIL");
  if (status != WV_OK) {
    if (!reached || status != WV_ERR_DEVICE || !strstr(wv_last_error(), " failed: "))
      return broken("the error is not the one that HIP gave");
    /* An error array stays one. A graph whose evaluation failed can be evaluated again. */
    wv_scope_use(s, "rocm:0");
    if (wv_status_of(sum) != WV_OK) sum = sum_on_the_other_card(s);
    if (wv_item(sum, &value) != WV_OK) return broken("the second try failed");
  }
  if (value != COUNT * (COUNT - 1.0) / 2) return broken("the sum is wrong");
  return !reached ? NOT_REACHED : status == WV_OK ? ABSORBED : RECOVERED;
}

static int fail_one_way(const void *setting) {
  setenv("HIPSIM_FAIL", setting, 1);
  if (!wv_device_available("rocm:1")) /* cards are looked for once */
    return hipsim_failed_function() && strstr(wv_last_error(), "rocm") ? NOT_OPENED : broken("no card");
  wv_scope *s = wv_scope_open("rocm:0");
  const outcome result = run_job(s);
  wv_scope_close(s);
  if (wv_stat("rocm:0", WV_STAT_NODES_LIVE) || wv_stat("rocm:1", WV_STAT_NODES_LIVE) ||
      wv_stat("rocm:0", WV_STAT_BYTES_ACTIVE) || wv_stat("rocm:1", WV_STAT_BYTES_ACTIVE))
    return broken("arrays or memory leaked");
  return result;
}

static void fail_each_call(const char *suffix) {
  int counts[OUTCOME_END] = {0};
  for (int call = 1; !counts[NOT_REACHED]; call++) {
    char setting[32];
    snprintf(setting, sizeof setting, "any:%d%s", call, suffix);
    const child_result result = run_in_child(fail_one_way, setting);
    if (result.exit_code < NOT_REACHED || result.exit_code >= OUTCOME_END)
      fail_msg("HIPSIM_FAIL=%s: exit code %d, signal %d: %s", setting, result.exit_code, result.signal,
               result.output);
    else
      counts[result.exit_code]++;
  }
  print_message("%d failures kept a card from opening, %d gave an error, %d did no harm\n",
                counts[NOT_OPENED], counts[RECOVERED], counts[ABSORBED]);
  assert_true(counts[NOT_OPENED] >= 10 && counts[RECOVERED] >= 10);
}

static void every_call_from_one_on_fails(void **state) {
  (void)state;
  fail_each_call("+");
}

static void one_call_fails_with_no_disk_cache(void **state) {
  (void)state;
  setenv("WEAVE_CACHE_DIR", "/dev/null", 1);
  fail_each_call("");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_call_from_one_on_fails),
                                     cmocka_unit_test(one_call_fails_with_no_disk_cache)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
