#include "backend/rocm/kernel_utils.h"

#include <stdlib.h>
#include <string.h>

wvi_divisor wvi_divisor_for(uint32_t size) {
  const uint32_t shift = size > 1 ? 32 - (uint32_t)__builtin_clz(size - 1) : 0;
  return (wvi_divisor){(uint32_t)((((UINT64_C(1) << shift) - size) << 32) / size + 1), shift};
}

bool wvi_fits_narrow(const wvi_launch *launch) {
  const int rank = wvi_kernel_rank(launch->kernel);
  int64_t rows = 1, length = 1;
  for (int d = 0; d < rank; d++) *(d < launch->kernel->outer_rank ? &rows : &length) *= launch->sizes[d];
  if (rows >= WVI_NARROW_LIMIT || length >= WVI_NARROW_LIMIT) return false;
  for (int i = 0; i < launch->kernel->operand_count; i++) {
    int64_t reach = 0;
    for (int d = 0; d < rank; d++) reach += llabs(launch->operands[i].strides[d]) * (launch->sizes[d] - 1);
    if (reach >= WVI_NARROW_LIMIT) return false;
  }
  return true;
}

uint32_t wvi_moving_dims(const wvi_operand *operand, int rank) {
  uint32_t dims = 0;
  for (int d = 0; d < rank; d++) dims |= (uint32_t)(operand->strides[d] != 0) << d;
  return dims;
}

void wvi_put_bytes(wvi_arguments *arguments, const void *from, size_t bytes) {
  if (arguments->size + bytes <= sizeof arguments->bytes)
    memcpy(arguments->bytes + arguments->size, from, bytes);
  arguments->size += bytes;
}

void wvi_put_index(wvi_arguments *arguments, int64_t value) {
  const int32_t narrow = (int32_t)value;
  if (arguments->wide)
    wvi_put_bytes(arguments, &value, sizeof value);
  else
    wvi_put_bytes(arguments, &narrow, sizeof narrow);
}

void wvi_put_extent(wvi_arguments *arguments, int64_t size) {
  wvi_put_index(arguments, size);
  if (arguments->wide) return;
  const wvi_divisor divisor = wvi_divisor_for((uint32_t)size);
  wvi_put_bytes(arguments, &divisor, sizeof divisor);
}

void wvi_finish_arguments(wvi_arguments *arguments) {
  static const char zeros[8];
  wvi_put_bytes(arguments, zeros, -arguments->size % sizeof zeros);
}

uint32_t wvi_grid_for(const wvi_card *card, int64_t wanted, int threads) {
  const uint32_t by_threads = UINT32_MAX / (uint32_t)threads;
  const uint32_t most = card->max_blocks < by_threads ? card->max_blocks : by_threads;
  return wanted < 1 ? 1 : wanted < most ? (uint32_t)wanted : most;
}
