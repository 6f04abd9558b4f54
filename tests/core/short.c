/* weave/short.h, built as C11 and as C++17 with every warning an error. */
#include <weave/short.h>

#include <string.h>

/* Each op of two operands that has a public function has its macro. */
#define ARITY_1(function)
#define ARITY_2(function) (void)function(s, 1, 1);
#define OP(NAME, name, arity, ...) ARITY_##arity(wv_##name)
static void every_binary_op_takes_numbers(wv_scope *s) {
#include "backend/kernel/elementwise.def"
}

static int failures, calls;

static void expect(int line, wv_array *a, wv_dtype dtype, const char *text) {
  char got[128] = "";
  if (wv_format(a, got, sizeof got, NULL) == WV_OK && wv_dtype_of(a) == dtype && strcmp(got, text) == 0)
    return;
  printf("line %d: got %s of %s. %s\n", line, got, wv_dtype_name(wv_dtype_of(a)), wv_last_error());
  failures++;
}

#define EXPECT(...) expect(__LINE__, __VA_ARGS__)

static wv_scope *counted(wv_scope *s) {
  calls++;
  return s;
}

/* An expansion that repeated its argument would have 2^32 copies of the innermost. */
#define ADD_2(x) wv_add(s, wv_add(s, x, 1), 1)
#define ADD_8(x) ADD_2(ADD_2(ADD_2(ADD_2(x))))
#define ADD_32(x) ADD_8(ADD_8(ADD_8(ADD_8(x))))

int main(void) {
  wv_scope *s = wv_scope_open("cpu");
  wv_array *const x = wv_arange(s, 0, 3, 1, WV_INT8);
  const short two = 2;
  const size_t one = 1;
  EXPECT(wv_add(s, wv_multiply(s, two, x), one), WV_INT8, "[1 3 5]");
  EXPECT(wv_multiply(s, x, 0.5F), WV_FLOAT32, "[0.  0.5 1. ]");
  EXPECT(wv_subtract(s, 0.1L, wv_zeros(s, WV_NO_DIMS, WV_FLOAT64)), WV_FLOAT64, "0.1");
  EXPECT(wv_add(s, wv_zeros(s, WV_NO_DIMS, WV_INT64), 9007199254740993LL), WV_INT64, "9007199254740993");
  EXPECT(wv_maximum(s, UINT64_MAX, 0U), WV_UINT64, "18446744073709551615");
  EXPECT(wv_where(s, wv_greater(s, x, 0), x, -1), WV_INT8, "[-1  1  2]");
  EXPECT(wv_clip(s, x, 1, '\1'), WV_INT8, "[1 1 1]");
  EXPECT(wv_index_update(s, x, 7, "%d:", 1), WV_INT8, "[0 7 7]");
  EXPECT(wv_index_update(s, x, 7, "0"), WV_INT8, "[7 1 2]");
  EXPECT(wv_slice_update(s, x, 7, WV_DIMS(2)), WV_INT8, "[0 1 7]");
  EXPECT(wv_pad(s, wv_reshape(s, x, WV_DIMS(1, 3)), WV_DIMS(0, 1), WV_DIMS(0, 0), 9), WV_INT8, "[[9 0 1 2]]");
  EXPECT(wv_scatter_add(s, x, -1, 4, 0, WV_SCATTER_SHARED), WV_INT8, "[0 1 6]");
  EXPECT(wv_take(s, x, 2, 0), WV_INT8, "2");
  EXPECT(wv_astype(s, wv_isclose(s, x, 1.25, 0, 0.5, false), WV_INT8), WV_INT8, "[0 1 0]");
  EXPECT(wv_sqrt(s, WV_OPERAND(s, 4)), WV_FLOAT32, "2.0");
  EXPECT(ADD_32(x), WV_INT8, "[32 33 34]");
  EXPECT(wv_add(counted(s), x, calls += 10), WV_INT8, "[11 12 13]");
  failures += calls != 11;
#ifndef __cplusplus
  EXPECT(wv_imag(s, wv_multiply(s, x, __extension__ 2.0i)), WV_FLOAT32, "[0. 2. 4.]");
  failures += wv_status_of(wv_add(s, x, NULL)) != WV_ERR_ARGUMENT;
#endif
  failures += wv_status_of(wv_add(s, x, 300)) != WV_ERR_DTYPE;
  wv_array *(*const function)(wv_scope *, wv_array *, wv_array *) = wv_add;
  EXPECT(function(s, x, x), WV_INT8, "[0 2 4]");
  every_binary_op_takes_numbers(s);
  wv_scope_close(s);
  return failures;
}
