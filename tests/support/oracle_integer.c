/* Integer arithmetic in 128 bits, where nothing overflows, wrapped to the dtype at the end. */
#include "tests/support/oracle.h"

#include <stdlib.h>

static __int128 product(__int128 a, __int128 b) { return (uint64_t)a * (uint64_t)b; }

static __int128 floor_quotient(__int128 a, __int128 b) {
  const __int128 quotient = a / b;
  return quotient * b != a && (a < 0) != (b < 0) ? quotient - 1 : quotient;
}

static __int128 power(__int128 a, __int128 b) {
  if (b < 0) return a == -1 ? (b % 2 ? -1 : 1) : a == 1;
  __int128 result = 1;
  for (int bit = 63; bit >= 0; bit--)
    if (b >> bit) result = product(product(result, result), b >> bit & 1 ? a : 1);
  return result;
}

static __int128 unwrapped(op_id op, int width, __int128 a, __int128 b) {
  const int count = b < 0 || b > width ? width : (int)b;
  switch (op) {
  case OP_ABS: return a < 0 ? -a : a;
  case OP_NEGATIVE: return -a;
  case OP_SIGN: return a < 0 ? -1 : a > 0;
  case OP_SQUARE: return product(a, a);
  case OP_BITWISE_INVERT: return ~a;
  case OP_ADD: return a + b;
  case OP_SUBTRACT: return a - b;
  case OP_MULTIPLY: return product(a, b);
  case OP_FLOOR_DIVIDE: return b ? floor_quotient(a, b) : 0;
  case OP_REMAINDER: return b ? a - floor_quotient(a, b) * b : 0;
  case OP_POWER: return power(a, b);
  case OP_BITWISE_AND: return a & b;
  case OP_BITWISE_OR: return a | b;
  case OP_BITWISE_XOR: return a ^ b;
  case OP_LEFT_SHIFT: return product(a, (__int128)1 << count);
  case OP_RIGHT_SHIFT: return floor_quotient(a, (__int128)1 << count);
  default: abort();
  }
}

answer oracle_integer(op_id op, wv_dtype dtype, number a, number b) {
  const __int128 result = unwrapped(op, 8 * dtypes[dtype].size, integer_of(a), integer_of(b));
  if (dtype == WV_BOOL) return exactly(op == OP_BITWISE_INVERT ? a == 0 : result != 0);
  return exactly(wrapped(dtype, result));
}

uint64_t oracle_threefry(uint64_t key, uint64_t counter) {
  static const int turns[] = {13, 15, 26, 6, 17, 29, 16, 24};
  const uint32_t schedule[] = {(uint32_t)key, (uint32_t)(key >> 32),
                               (uint32_t)(key ^ key >> 32 ^ 0x1BD11BDA)};
  uint32_t x[] = {(uint32_t)counter, (uint32_t)(counter >> 32)};
  for (uint32_t round = 0;; round++) {
    if (round % 4 == 0) {
      x[0] += schedule[round / 4 % 3];
      x[1] += schedule[(round / 4 + 1) % 3] + round / 4;
    }
    if (round == 20) return (uint64_t)x[1] << 32 | x[0];
    x[0] += x[1];
    x[1] = (uint32_t)(((uint64_t)x[1] << 32 | x[1]) >> (32 - turns[round % 8])) ^ x[0];
  }
}
