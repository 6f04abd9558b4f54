#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "programs.h"

static values input_values(void) {
  values input = {.count = (size_t)ROWS * COLUMNS};
  for (size_t i = 0; i < input.count; i++) input.at[i] = (double)(i * 37 % 101) / 16 - 3;
  return input;
}

wv_array *new_input(const char *device) {
  const values input = input_values();
  float narrow[ROWS * COLUMNS];
  for (size_t i = 0; i < input.count; i++) narrow[i] = (float)input.at[i];
  wv_scope *s = wv_scope_open(device);
  wv_array *a = wv_retain(wv_from_host(s, narrow, WV_DIMS(ROWS, COLUMNS), WV_FLOAT32));
  wv_scope_close(s);
  return a;
}

bool is_input(wv_array *a) {
  const values input = input_values();
  values got;
  return read_values(a, &got) == WV_OK && same_values(&got, &input);
}

wv_status build_program(const program *p, const char *device, wv_array *x, wv_array *state,
                        wv_array **out_result) {
  char path[64];
  snprintf(path, sizeof path, "scratch-%ld", (long)gettid());
  workbench w = {wv_scope_open(device), x, state, path, WV_OK};
  *out_result = wv_retain(p->build(&w));
  unlink(path);
  const wv_status closed = wv_scope_close(w.s);
  return closed != WV_OK ? closed : w.status != WV_OK ? w.status : wv_status_of(*out_result);
}

wv_status read_values(wv_array *a, values *out) {
  out->count = wv_size(a) < MOST_VALUES ? (size_t)wv_size(a) : MOST_VALUES;
  return wv_read(a, out->at, out->count, WV_FLOAT64);
}

bool same_values(const values *a, const values *b) {
  return a->count == b->count && memcmp(a->at, b->at, a->count * sizeof *a->at) == 0;
}

wv_status run_program(const program *p, const char *device, values *out) {
  wv_array *x = new_input(device), *state = new_input(device), *result;
  wv_status status = build_program(p, device, x, state, &result);
  wv_release(state);
  if (status == WV_OK) status = read_values(result, out);
  wv_release(result);
  wv_release(x);
  return status;
}

bool program_gives(const program *p, const char *device, const values *expected) {
  values got;
  const bool ran = run_program(p, device, &got) == WV_OK;
  if (ran && same_values(&got, expected)) return true;
  fprintf(stderr, "%s on %s: %s\n", p->name, device, ran ? "wrong values" : wv_last_error());
  return false;
}

bool is_idle(const char *device) {
  return wv_stat(device, WV_STAT_NODES_LIVE) == 0 && wv_stat(device, WV_STAT_BYTES_ACTIVE) == 0 &&
         open_loans == 0;
}
