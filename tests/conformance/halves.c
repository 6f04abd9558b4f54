/* Every float16 and bfloat16 pattern, and every tie between two of them. */
#include "tests/conformance/twin.h"

#include <string.h>

enum { PATTERNS = 65536, CHUNK = 8192 };

static number half_with(wv_dtype dtype, int64_t pattern) {
  return number_load(dtype, &(uint16_t){(uint16_t)pattern});
}

/* The library gets the very bits, signalling NaNs included. */
static twin *patterns(wv_dtype dtype, int64_t first, int64_t count, int64_t step) {
  twin *t = twin_new(dtype, WV_DIMS(count), "patterns");
  uint16_t *bits = scratch(count, sizeof *bits);
  for (int64_t i = 0; i < count; i++) {
    bits[i] = (uint16_t)(first + i * step);
    t->at[i].value = half_with(dtype, bits[i]);
  }
  t->array = wv_from_host(scope, bits, t->shape, dtype);
  return t;
}

static void casts(case_key key) {
  if (settings.small) verify(twin_astype(patterns(key.dtype, 0, PATTERNS, 1), WV_FLOAT32));
  for (int first = 0; first < PATTERNS && !settings.small; first += CHUNK) {
    check_casts(patterns(key.dtype, first, CHUNK, 1));
    start_afresh();
  }
}

static void unary_ops(case_key key) {
  if (settings.small) check_unary_ops(patterns(key.dtype, 0, 1075, 61));
  for (int first = 0; first < PATTERNS && !settings.small; first += CHUNK) {
    check_unary_ops(patterns(key.dtype, first, CHUNK, 1));
    start_afresh();
  }
}

/* Each pattern meets one near it in size, and an arbitrary one. */
static void arithmetic(case_key key) {
  const int64_t count = settings.small ? 4099 : PATTERNS, step = settings.small ? 17 : 1;
  twin *a = patterns(key.dtype, 0, count, step);
  for (int near = 0; near < 2; near++) {
    twin *b = twin_new(key.dtype, a->shape, "b");
    for (int64_t i = 0; i < count; i++)
      b->at[i].value = half_with(key.dtype, i * step + random_between(0, near ? 3000 : PATTERNS));
    twin_upload(b, DENSE);
    for (op_id op = OP_ADD; op <= OP_DIVIDE; op++) expect(twin_map(op, a, b));
    settle();
  }
}

/* The midpoint above each pattern, and the values of the source dtype on either side of it. Those next to a
 * float64 or a long integer show a conversion that rounds twice. */
static void ties(case_key key) {
  const wv_dtype from = key.index;
  const int step = settings.small ? 13 : 1;
  twin *t = twin_new(from, WV_DIMS(3 * PATTERNS), "ties");
  int64_t count = 0;
  for (int pattern = 0; pattern < PATTERNS; pattern += step) {
    const real value = creall(half_with(key.dtype, pattern));
    const real tie = value + copysignl(ulp(key.dtype, value) / 2, value);
    if (!(tie > dtypes[from].lowest && tie < dtypes[from].highest) ||
        (!is_inexact(from) && tie != rintl(tie)))
      continue;
    for (int side = -1; side <= 1; side++)
      t->at[count++].value = tie + side * (is_inexact(from) ? ulp(from, tie) : 1);
  }
  t->size = t->shape.at[0] = count;
  twin *narrow = twin_astype(twin_upload(t, DENSE), key.dtype);
  verify(twin_astype(narrow, WV_FLOAT32)); /* rounded within a kernel */
  verify(narrow);                          /* rounded by a store */
}

/* A copy moves bits, not values. */
static void copies(case_key key) {
  wv_array *all = patterns(key.dtype, 0, PATTERNS, 1)->array;
  const char *bytes = bytes_of(wv_contiguous(scope, wv_flip(scope, all, WV_ALL_AXES)), "flip");
  for (int i = 0; bytes && i < PATTERNS; i++) {
    uint16_t got;
    memcpy(&got, bytes + i * sizeof got, sizeof got);
    if (got != PATTERNS - 1 - i) report("a flipped copy turned %#x into %#x", PATTERNS - 1 - i, got);
  }
}

void add_half_cases(void) {
  static const wv_dtype sources[] = {WV_FLOAT32, WV_FLOAT64, WV_INT32, WV_INT64, WV_UINT64};
  for (wv_dtype dtype = WV_FLOAT16; dtype <= WV_BFLOAT16; dtype++) {
    const char *name = dtypes[dtype].name;
    const case_key key = {.dtype = dtype};
    add_case(ALSO_SMALL, casts, key, "half/%s/casts", name);
    add_case(ALSO_SMALL, unary_ops, key, "half/%s/unary", name);
    add_case(ALSO_SMALL, arithmetic, key, "half/%s/arithmetic", name);
    add_case(ALSO_SMALL, copies, key, "half/%s/copies", name);
    for (int i = 0; i < COUNT_OF(sources); i++)
      add_case(small_if(i < 2), ties, (case_key){dtype, sources[i], 0}, "half/%s/ties_of_%s", name,
               dtypes[sources[i]].name);
  }
}
