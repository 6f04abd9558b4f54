/* No op reads outside adopted memory, whatever its layout. On the CPU the memory touches a page that cannot
 * be read. On a GPU it lies between fence bytes, and the simulator traps on loading one. Each result must
 * also equal that of the same op on an ordinary array.
 *
 * usage: test_bounds [ROUNDS] */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/rocm/device_code.h"
#include "lender.h"

enum { FENCE = 0xa5, FENCE_BYTES = 64, MOST_ELEMENTS = 100000 };

static long rounds;

typedef struct {
  wv_dims shape;
  int64_t strides[3];
  int64_t first, span; /* in elements */
  wv_dtype dtype;
} layout;

static int64_t below(int64_t limit) {
  static uint64_t seed = 1;
  seed = seed * 6364136223846793005U + 1442695040888963407U;
  return (int64_t)(seed >> 33) % limit;
}

/* Axes in any order, some with gaps between their elements or rows, and some reversed. */
static layout random_layout(void) {
  static const wv_dtype dtypes[] = {WV_UINT8, WV_INT16, WV_BFLOAT16, WV_FLOAT32, WV_FLOAT64, WV_COMPLEX128};
  static const int64_t sizes[] = {2, 3, 5, 8, 17, 33, 64, 67, 259, 1027, 22001};
  layout l = {.shape.n = 1 + (int)below(3), .span = 1, .dtype = dtypes[below(COUNT_OF(dtypes))]};
  int64_t elements = 1, stride = below(3) ? 1 : 2 + below(4);
  const int turn = (int)below(l.shape.n), sense = below(2) ? 1 : l.shape.n - 1;
  for (int i = 0; i < l.shape.n; i++) {
    const int d = (turn + sense * i) % l.shape.n;
    int64_t size = sizes[below(COUNT_OF(sizes))];
    while (elements * size > (on_cpu() || rounds ? MOST_ELEMENTS : MOST_ELEMENTS / 20)) size /= 2;
    const bool reversed = below(5) == 0;
    l.shape.at[d] = size;
    l.strides[d] = reversed ? -stride : stride;
    l.first += reversed ? stride * (size - 1) : 0;
    l.span += stride * (size - 1);
    stride = stride * size + (below(3) ? 0 : below(4));
    elements *= size;
  }
  return l;
}

/* The bytes of small whole numbers, none of which is a fence. */
static char *random_values(const layout *l) {
  uint8_t *small = test_malloc((size_t)l->span);
  for (int64_t i = 0; i < l->span; i++) small[i] = (uint8_t)below(4);
  wv_scope *host = wv_scope_open("cpu");
  char *values = test_malloc((size_t)l->span * wv_dtype_size(l->dtype));
  assert_ok(
      wv_read(wv_from_host(host, small, WV_DIMS(l->span), WV_UINT8), values, (size_t)l->span, l->dtype));
  assert_ok(wv_scope_close(host));
  test_free(small);
  return values;
}

static wv_array *ordinary(wv_scope *host, const layout *l, const char *values) {
  const int64_t size = (int64_t)wv_dtype_size(l->dtype);
  char *dense = test_malloc((size_t)(MOST_ELEMENTS * size));
  int64_t count = 1;
  for (int d = 0; d < l->shape.n; d++) count *= l->shape.at[d];
  for (int64_t i = 0; i < count; i++) {
    int64_t place = l->first, rest = i;
    for (int d = l->shape.n - 1; d >= 0; rest /= l->shape.at[d--])
      place += rest % l->shape.at[d] * l->strides[d];
    memcpy(dense + i * size, values + place * size, (size_t)size);
  }
  wv_array *a = wv_from_host(host, dense, l->shape, l->dtype);
  test_free(dense);
  return a;
}

enum { OP_COUNT = 15 };

static wv_array *apply(wv_scope *in, int op, wv_array *a, int axis) {
  wv_array *backwards = wv_arange(in, (double)wv_dim(a, axis) - 1, -1, -1, WV_INT32);
  switch (op) {
  case 0: return wv_add(in, a, a);
  case 1: return wv_sum(in, a, WV_DIMS(axis), false);
  case 2: return wv_max(in, a, WV_ALL_AXES, false);
  case 3: return wv_argmax(in, a, axis, false);
  case 4: return wv_subtract(in, wv_max(in, a, WV_DIMS(axis), true), a);
  case 5: return wv_take(in, a, backwards, axis);
  case 6: return wv_scatter_max(in, wv_zeros_like(in, a), backwards, a, axis, WV_SCATTER_SHARED);
  case 7:
    return wv_put_along_axis(in, a, wv_argmin(in, wv_ones_like(in, a), axis, true), wv_int(in, 3), axis);
  case 8: return wv_cummax(in, a, axis, false, true);
  case 9: return wv_cummin(in, a, axis, true, true);
  case 10: return wv_sort(in, a, axis);
  case 11: return wv_argsort(in, a, axis);
  case 12: return wv_matmul(in, a, wv_eye(in, wv_dim(a, -1), 1 + axis * 9, 0, wv_dtype_of(a)));
  case 13: return wv_concatenate(in, WV_ARRAYS(a, a), axis);
  default: return wv_contiguous(in, wv_transpose(in, a, WV_ALL_AXES));
  }
}

static void compare(const layout *l, const char *values, const char *memory, int op) {
  wv_scope *in = wv_scope_open(NULL), *host = wv_scope_open("cpu");
  const char *data = memory + l->first * (int64_t)wv_dtype_size(l->dtype);
  const int axis = (int)below(l->shape.n);
  wv_array *got = apply(in, op, wv_adopt(in, data, l->shape, l->strides, l->dtype, NULL, NULL), axis);
  assert_ok(wv_eval(&got, 1));
  assert_values(wv_array_equal(host, got, apply(host, op, ordinary(host, l, values), axis), false), 1);
  assert_ok(wv_scope_close(host));
  assert_ok(wv_scope_close(in));
}

static void between_pages(const layout *l, const char *values, size_t bytes, int op) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), open = (bytes + page - 1) / page * page;
  char *mapping = mmap(NULL, open + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_ptr_not_equal(mapping, MAP_FAILED);
  for (int at_end = 0; at_end < 2; at_end++) {
    char *memory = mapping + page + (at_end ? open - bytes : 0);
    assert_int_equal(mprotect(mapping + page, open, PROT_READ | PROT_WRITE), 0);
    memcpy(memory, values, bytes);
    assert_int_equal(mprotect(mapping + page, open, PROT_READ), 0);
    compare(l, values, memory, op);
  }
  munmap(mapping, open + 2 * page);
}

static void between_fences(const layout *l, const char *values, size_t bytes, int op) {
  const size_t before = FENCE_BYTES + (below(2) ? 0 : (size_t)below(8) * wv_dtype_size(l->dtype));
  char *fenced = memset(test_malloc(before + bytes + FENCE_BYTES), FENCE, before + bytes + FENCE_BYTES);
  memcpy(fenced + before, values, bytes);
  compare(l, values, lend(fenced, before + bytes + FENCE_BYTES) + before, op);
  test_free(fenced);
}

static void every_layout_stays_within_its_memory(void **state) {
  for (long round = 0; round < (rounds ? rounds : on_cpu() ? 10 * OP_COUNT : OP_COUNT); round++) {
    const layout l = random_layout();
    char *values = random_values(&l);
    (on_cpu() ? between_pages : between_fences)(&l, values, (size_t)l.span * wv_dtype_size(l.dtype),
                                                (int)(round % OP_COUNT));
    test_free(values);
  }
}

/* Whole chunks are all that a kernel loads beyond what it uses. */
#define LOAD "INLINE void load_chunk(u32 *w, const char *from, int chunk) {"

/* A chunk's first or last byte is in a fence. An index may hold one such byte, so the next two outwards count
 * too. */
#define TRAP                                                                                                 \
  "for (int way = -1; way < 2; way += 2) {"                                                                  \
  "  const u8 *end = (const u8 *)from + (way > 0) * (chunk - 1);"                                            \
  "  if (end[0] == 0xa5 && end[way] == 0xa5 && end[2 * way] == 0xa5) __builtin_trap();"                      \
  "}"

int main(int argc, char **argv) {
  if (!strstr(wvi_memory_code, LOAD)) return EXIT_FAILURE;
  setenv("HIPSIM_FIND", LOAD, 1);
  setenv("HIPSIM_REPLACE", LOAD TRAP, 1);
  if (!wv_device_available(NULL)) return SKIPPED;
  rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
  const struct CMUnitTest tests[] = {DEVICE_TEST(every_layout_stays_within_its_memory)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
