/* What the choice of a variant looks at, and the parts of that choice that maps and folds share. */
#ifndef WEAVE_ROCM_TRAITS_H
#define WEAVE_ROCM_TRAITS_H

#include "backend/rocm/choose/variant.h"
#include "base/integers.h"

/* From this many points on, a dimension of up to WVI_THIN points gets a kernel for its exact size. Below, a
 * compile would cost more than it could ever save. */
#define WVI_LARGE 65536
#define WVI_THIN 16

/* The bytes that a thread should have in flight to keep memory busy. More would only cost compile time. */
#define WVI_BYTES_IN_FLIGHT 32

/* Threads in a block, unless a row needs more. */
#define WVI_BLOCK 256

typedef struct {
  const wvi_operand *operand;
  const wvi_step *step;
  int size;      /* of an element in memory; 0 for an index */
  bool major;    /* it moves a good share of the bytes, so its accesses must be efficient */
  int64_t bytes; /* that it moves */
} wvi_operand_traits;

typedef struct {
  const wvi_launch *launch;
  const wvi_card *card;
  int rank, count;
  int64_t points;
  int effort;                       /* of a point, in the units of elementwise.def */
  int row_effort;                   /* and of a row, with one merge of each fold */
  int max_elements;                 /* that a thread may unroll, for the sake of code size and compile time */
  const wvi_operand_traits *leader; /* the operand that moves the most; with folds, of those by element */
  wvi_operand_traits operands[WVI_MAX_OPERANDS];
} wvi_launch_traits;

/* The powers of two around n >= 1. */
static inline int wvi_pow2_below(int64_t n) {
  return 1 << (63 - __builtin_clzll((uint64_t)wvi_min_i64(n, 1 << 30)));
}
static inline int wvi_pow2_above(int64_t n) {
  return n > 1 ? 2 * wvi_pow2_below(wvi_min_i64(n - 1, 1 << 29)) : 1;
}

/* The most elements that a lane should move side by side. The cache puts a wave's loads together; its stores
 * are slow unless each instruction writes whole sectors. */
static inline int wvi_longest_run(const wvi_operand_traits *o) {
  return (o->step->op == WVI_OP_STORE ? 16 : 32) / o->size;
}

void wvi_find_traits(const wvi_launch *launch, const wvi_card *card, wvi_launch_traits *traits);

/* The elements of a run along `dim`: 16 bytes of the narrowest major operand, unless that makes others' long.
 * A major store must stay aligned, and a major operand with a stride there gains nothing from a long run. */
int wvi_run_length(const wvi_launch_traits *s, int dim);

/* Whether an operand's runs start on a multiple of `chunk` bytes, whatever the dimensions not in `within` do.
 */
bool wvi_is_aligned(const wvi_launch_traits *s, const wvi_operand_traits *o, uint32_t within, int chunk);

/* The access to runs of `length` elements that cover the dimensions `within`: aligned, shifted or each. */
wvi_access wvi_run_access(const wvi_launch_traits *s, const wvi_operand_traits *o, uint32_t within,
                          int length);

/* How many of a thin dimension's `thin` points to take at once, so that they make a run of wide accesses. */
int wvi_packing(const wvi_launch_traits *s, int64_t thin, int size, int most);

/* Fills in each operand's access, the ragged flags and the extents, given the tile. */
void wvi_fit_tiles(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g);

/* Chooses a transposing or a boxed map if the operands' orders differ enough, and returns whether it did. */
bool wvi_choose_transpose(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g);

/* Each chooses its kind of map if the launch suits that, and returns whether it did. */
bool wvi_choose_spread(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g);
bool wvi_choose_interleaved(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g);

/* In a flat map, the access to an operand that is not dense. `may_run` says whether a row's elements lie
 * where its strides say. */
wvi_access wvi_carried_access(const wvi_launch_traits *s, const wvi_variant *v, const wvi_operand_traits *o,
                              bool may_run);

void wvi_choose_map(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g);
void wvi_choose_fold(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g);

#endif
