/* The SIMD loops of one instruction set. Each works on a tile: `height` lines of `width` lanes. */
#ifndef WEAVE_CPU_LOOPS_H
#define WEAVE_CPU_LOOPS_H

#include <stddef.h>

#include "backend/cpu/attention_loops.h"
#include "backend/cpu/fft/loops.h"
#include "backend/cpu/links.h"
#include "backend/cpu/packed_loops.h"
#include "backend/cpu/products.h"
#include "backend/cpu/small_products.h"
#include "backend/cpu/view.h"
#include "backend/cpu/window_loops.h"
#include "backend/kernel/kernel.h"

/* So that a fold can count a tile's lines in a byte, and sum a line of 16-bit integers in 32 bits. */
#define WVI_MAX_TILE_HEIGHT 128
#define WVI_MAX_TILE_WIDTH 32768

#define WVI_CACHE_LINE 64

/* How many bytes ahead a load of 16-bit floats asks for its memory. */
#define WVI_HALF_PREFETCH 1024

/* `out` may be an argument of the same element size and a full mask. Arguments beyond the arity must still be
 * views. */
typedef void wvi_loop(const wvi_view *out, const wvi_view *a, const wvi_view *b, const wvi_view *c,
                      size_t width, size_t height);

/* A fold of part of each of some rows. Only the arg folds and WVI_OP_SUM_EXP use `extreme`. */
typedef struct {
  void *result, *extreme;
} wvi_partial;

typedef struct {
  wvi_view in; /* with a full mask */
  size_t width, height;
  int64_t place;       /* in its row, of the tile's first element */
  const void *to_beat; /* NULL, or the extremes of some earlier part of the rows */
  wvi_partial out;
} wvi_fold_call;

typedef struct {
  void (*along)(const wvi_fold_call *call);  /* each line is a row */
  void (*across)(const wvi_fold_call *call); /* each lane is a row */
  /* NULL where an elementwise loop on the results does it. */
  void (*merge)(wvi_partial into, wvi_partial later, size_t rows);
} wvi_fold_loops;

/* Where a tile's elements lie, in bytes. */
typedef struct {
  char *data;
  ptrdiff_t lane, line;
  const ptrdiff_t *lanes; /* if not NULL, each lane's offset, instead of `lane` */
  ptrdiff_t ahead;        /* if not 0, how far away the tile that will be read next lies */
} wvi_grid;

/* Copies exactly the tile's elements. At most one side has a table of lanes, and then the other is dense. */
typedef void wvi_move(const wvi_grid *to, const wvi_grid *from, size_t width, size_t height);

typedef void wvi_chain_loop(const wvi_link *links, const wvi_view *views, const wvi_sweep *sweep);

/* Two vectors of a sorting network, by their numbers. The first gets the smaller element of each lane. */
typedef struct {
  uint16_t first, second;
} wvi_comparator;

typedef struct {
  size_t longest_row; /* for which a network is the quickest sort; 0 for a type that has none */
  /* Sorts each lane of `length` aligned vectors. It gives up, and returns false, if one holds a NaN or -0,
   * whose places would depend on their order. */
  bool (*sort)(void *vectors, size_t length, const wvi_comparator *network, size_t comparators);
} wvi_network_loops;

/* Results of this size would not stay in the cache anyway. */
#define WVI_STREAMED_BYTES ((size_t)8 << 20)

#define WVI_FOLD_COUNT (WVI_OP_COMBINE - WVI_OP_SUM)

/* Indexed by the type of the last argument, except where noted. */
typedef struct {
  const char *name;
  size_t vector_bytes;
  wvi_loop *steps[WVI_DTYPE_COUNT][WVI_OP_CONSTANT]; /* by the first argument, for WVI_OP_NAN_TO_NUM */
  wvi_loop *low_precision[WVI_OP_CONSTANT];          /* float32, good enough for a 16-bit result; or NULL */
  wvi_loop *casts[WVI_DTYPE_COUNT][WVI_DTYPE_COUNT]; /* [to][from]; 16-bit floats only with float32 */
  wvi_loop *narrow[WVI_DTYPE_COUNT];                 /* by the 16-bit type */
  wvi_fold_loops folds[WVI_DTYPE_COUNT][WVI_FOLD_COUNT];
  wvi_move *moves[5]; /* by the logarithm of the element size */
  /* Copies dense lines past the caches; `width` is in bytes. Like a chain that streams, it needs a fence. */
  wvi_move *stream;
  void (*fence)(void);
  wvi_product_loops products[WVI_DTYPE_COUNT];
  wvi_packed_loops packed[WVI_FORMAT_COUNT];
  wvi_fft_loops fft[2];             /* for float32 and for float64 */
  wvi_attention_loops attention[2]; /* likewise */
  wvi_chain_loop *run_chain, *run_chain_f64;
  wvi_multiply_batch *small_products[WVI_DTYPE_COUNT];
  wvi_network_loops networks[WVI_DTYPE_COUNT];
  wvi_window_loops windows[WVI_DTYPE_COUNT];
} wvi_cpu_loops;

/* The loops in use: the widest that the machine has, or what WEAVE_CPU_ISA asks for if it has that. Their
 * name is "baseline", "avx2" or "avx512". */
const wvi_cpu_loops *wvi_cpu_loops_in_use(void);

/* The loop of an elementwise step. */
wvi_loop *wvi_loop_of(const wvi_cpu_loops *table, const wvi_step *steps, const wvi_step *step);

/* Each file of simd/ is built once for each variant, and writes its loops over those in a table. */
#define WVI_DECLARE_VARIANT(variant)                                                                         \
  void wvi_add_steps_##variant(wvi_cpu_loops *loops);                                                        \
  void wvi_add_math_##variant(wvi_cpu_loops *loops);                                                         \
  void wvi_add_products_##variant(wvi_cpu_loops *loops);                                                     \
  void wvi_add_packed_##variant(wvi_cpu_loops *loops);                                                       \
  void wvi_add_chain_##variant(wvi_cpu_loops *loops);                                                        \
  void wvi_add_chain_f64_##variant(wvi_cpu_loops *loops);                                                    \
  void wvi_add_integers_##variant(wvi_cpu_loops *loops);                                                     \
  void wvi_add_networks_##variant(wvi_cpu_loops *loops);                                                     \
  void wvi_add_fft_##variant(wvi_cpu_loops *loops);                                                          \
  void wvi_add_small_products_##variant(wvi_cpu_loops *loops);                                               \
  void wvi_add_folds_##variant(wvi_cpu_loops *loops);                                                        \
  void wvi_add_windows_##variant(wvi_cpu_loops *loops);                                                      \
  void wvi_add_attention_##variant(wvi_cpu_loops *loops);                                                    \
  void wvi_add_moves_##variant(wvi_cpu_loops *loops);
WVI_DECLARE_VARIANT(baseline)
WVI_DECLARE_VARIANT(avx2)
WVI_DECLARE_VARIANT(avx512)

/* Whether a step's work leaves the loop over the lanes, for memory or for a fold's result. */
static inline bool wvi_is_sink(const wvi_step *step) {
  return step->op == WVI_OP_STORE || wvi_op_is_fold(step->op);
}

static inline size_t wvi_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t wvi_max(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t wvi_divide_up(size_t a, size_t b) { return (a + b - 1) / b; }
static inline size_t wvi_align_up(size_t a, size_t power_of_two) {
  return (a + power_of_two - 1) & ~(power_of_two - 1);
}

/* The address may be outside any array, so it is a number. */
static inline void wvi_prefetch(uintptr_t start, size_t bytes) {
  for (size_t i = 0; i < bytes; i += WVI_CACHE_LINE) __builtin_prefetch((const void *)(start + i), 0, 2);
}

static inline char *wvi_view_line(const wvi_view *view, size_t y) {
  return view->data + (ptrdiff_t)y * view->pitch;
}

#endif
