/* cmocka with the headers that it needs, and the assertions that these tests share. */
#ifndef WEAVE_TESTS_AMD_TESTING_H
#define WEAVE_TESTS_AMD_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <weave/weave.h>

enum { EXIT_SKIPPED = 77 };

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_ok(call)                                                                                      \
  do {                                                                                                       \
    if ((call) != WV_OK) fail_msg("%s: %s", #call, wv_last_error());                                         \
  } while (0)

#define assert_mentions(text, part)                                                                          \
  do {                                                                                                       \
    if (!strstr(text, part)) fail_msg("\"%s\" is not in: %s", part, text);                                   \
  } while (0)

#endif
