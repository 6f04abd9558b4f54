/* What every kernel is built from, on the host's side: by-value arguments and launch sizes.
 * The device's side is device/dtypes.inc, device/indexing.inc and device/memory.inc. */
#ifndef WEAVE_ROCM_KERNEL_UTILS_H
#define WEAVE_ROCM_KERNEL_UTILS_H

#include "backend/codegen/scalars.h"
#include "backend/rocm/card.h"

static inline int64_t wvi_ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }

/* The 32-bit words that hold `count` elements. */
static inline int wvi_words_for(int count, int dtype) { return (count * wvi_dtypes[dtype].size + 3) / 4; }

/* The widest access, up to 16 bytes, that divides a run of `bytes`. */
static inline int wvi_chunk_for(int64_t bytes) { return bytes & 15 ? (int)(bytes & -bytes) : 16; }

/* For a < 2^31, a / size is (multiply_high(a, multiplier) + a) >> shift. */
typedef struct {
  uint32_t multiplier, shift;
} wvi_divisor;

/* size is from 1 to 2^31. */
wvi_divisor wvi_divisor_for(uint32_t size);

/* Of a 32-bit index. A loop's last step, or a tile's missing points, reach less than 2^27 beyond the end. */
#define WVI_NARROW_LIMIT ((INT64_C(1) << 31) - (INT64_C(1) << 27))

/* As for fused kernels, a card with a tiny grid takes 64-bit indices at any size, so tests can reach them. */
static inline bool wvi_forces_wide(const wvi_card *card) { return card->max_blocks < 65536; }

/* Whether every count and every location of a launch fits a 32-bit index, with room to step past the end. */
bool wvi_fits_narrow(const wvi_launch *launch);

/* A bit for each dimension along which an operand moves. */
uint32_t wvi_moving_dims(const wvi_operand *operand, int rank);

/* HIP is known to take this much. */
#define WVI_MAX_ARGUMENT_BYTES 1024

/* A kernel's argument struct. Fields go in by falling alignment, so there is no padding between them. Those
 * that do not fit are only counted, and the launch is then refused. */
typedef struct {
  bool wide; /* whether an index has 64 bits */
  size_t size;
  size_t scalars_at; /* where those of a fused kernel start */
  _Alignas(8) unsigned char bytes[WVI_MAX_ARGUMENT_BYTES];
} wvi_arguments;

void wvi_put_bytes(wvi_arguments *arguments, const void *from, size_t bytes);
void wvi_put_index(wvi_arguments *arguments, int64_t value);
void wvi_put_extent(wvi_arguments *arguments, int64_t size);

/* Fills the struct's closing padding with zeros. */
void wvi_finish_arguments(wvi_arguments *arguments);

/* How many blocks to launch for `wanted` blocks of work: at least one, within the card's limit, and with
 * fewer than 2^32 threads in all, as HIP demands. If that is fewer than wanted, the kernel must stride. */
uint32_t wvi_grid_for(const wvi_card *card, int64_t wanted, int threads);

#endif
