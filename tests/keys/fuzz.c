/* Gives any text to wv_index and wv_index_update. A refusal must name a column of the key. Otherwise the
 * update must change just the elements that the index reads. */
#include "tests/files/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weave/weave.h>

#define REQUIRE(condition)                                                                                   \
  ((condition) ? (void)0 : (fprintf(stderr, "not %s, for \"%s\"\n", #condition, key), abort()))

enum { SIZE = 3 * 4 * 5 };

long fuzz_accepted, fuzz_refused;

static void check_refusal(const char *key, wv_array *read) {
  const wv_status status = wv_status_of(read);
  REQUIRE(status == WV_ERR_ARGUMENT || status == WV_ERR_INDEX || status == WV_ERR_SHAPE);
  const char *place = strstr(wv_error(read), ", at column ");
  const long column = place ? strtol(place + strlen(", at column "), NULL, 10) : 0;
  REQUIRE(strlen(key) > 1500 || (column >= 1 && (size_t)column <= strlen(key) + 1));
}

static void check_elements(const char *key, wv_array *read, wv_array *updated) {
  int32_t places[SIZE], after[SIZE];
  REQUIRE(wv_size(read) <= SIZE && wv_read(read, places, (size_t)wv_size(read), WV_INT32) == WV_OK);
  REQUIRE(wv_read(updated, after, SIZE, WV_INT32) == WV_OK);
  for (int64_t i = 0; i < wv_size(read); i++) {
    REQUIRE(places[i] >= 0 && places[i] < SIZE && after[places[i]] == ~places[i]);
    after[places[i]] = places[i];
  }
  for (int32_t i = 0; i < SIZE; i++) REQUIRE(after[i] == i);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *key = strndup((const char *)data, size);
  if (!key) abort();
  int32_t places[SIZE];
  for (int32_t i = 0; i < SIZE; i++) places[i] = i;
  wv_scope *s = wv_scope_open("cpu");
  wv_array *a = wv_from_host(s, places, WV_DIMS(3, 4, 5), WV_INT32);
  /* A key with no conversion is formatted by Weave, and the other by the C library. */
  wv_array *read = strchr(key, '%') ? wv_index(s, a, "%s", key) : wv_index(s, a, key, 0);
  const bool accepted = wv_status_of(read) == WV_OK;
  wv_array *updated = wv_index_update(s, a, accepted ? wv_bitwise_invert(s, read) : a, "%s", key);
  REQUIRE(wv_status_of(updated) == wv_status_of(read));
  accepted ? check_elements(key, read, updated) : check_refusal(key, read);
  ++*(accepted ? &fuzz_accepted : &fuzz_refused);
  wv_scope_close(s);
  REQUIRE(wv_stat("cpu", WV_STAT_NODES_LIVE) == 0);
  free(key);
  return 0;
}
