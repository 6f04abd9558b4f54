/* Which kernel to write for a launch, and how to launch it: a pure function of the launch and the card.
 *
 * Every variant works in tiles. A thread's tile spans tile_a points of one dimension, A, and tile_b of
 * another, B; a block is threads_a by threads_b threads. With folds, A is the innermost outer dimension, or
 * for all pairs the one before it, and B the innermost reduced one. In a map A is the innermost, unless
 * spread.c finds that too short, and only a transposing map has a B. */
#ifndef WEAVE_ROCM_VARIANT_H
#define WEAVE_ROCM_VARIANT_H

#include "backend/rocm/kernel_utils.h"

typedef enum {
  WVI_MAP_ROWS,       /* tiles follow one another along A */
  WVI_MAP_FLAT,       /* the same through all the points, since A's size is no multiple of the tile */
  WVI_MAP_SPREAD,     /* a tile's points lie a wave apart along A, and count down from its `point` */
  WVI_MAP_TRANSPOSED, /* some operands are dense along A and some along B; tiles turn in registers */
  WVI_MAP_BOXED,      /* the same where runs are too short for that: a block turns a box of points in LDS */
  WVI_FOLD_HELD,      /* a row is loaded once, and stays in registers for every pass */
  WVI_FOLD_STREAMED   /* each pass loops over the row */
} wvi_family;

typedef enum {
  WVI_EACH,    /* element by element; once only along a dimension that it does not move in */
  WVI_ALIGNED, /* in runs, by accesses that are aligned and divide a run */
  WVI_SHIFTED, /* the same, for loads from any address */
  /* Only in a flat map, for operands that are not dense. */
  WVI_CARRIED,     /* a tile crosses one row end at most: two locations, and the inner stride */
  WVI_CARRIED_RUN, /* the same, but one run wherever it crosses none */
  WVI_SCATTERED    /* a location for each element */
} wvi_access_mode;

typedef struct {
  uint32_t moving;   /* the dimensions with a stride */
  uint16_t chunk;    /* the bytes of each access to a run */
  int16_t unit_dim;  /* a dimension whose stride is known to be 1, or -1 */
  uint8_t mode;      /* wvi_access_mode */
  uint8_t along_b;   /* whether a run goes along B, or else A */
  uint8_t packed;    /* whether the runs of a tile follow one another, and so are one */
  uint8_t staged;    /* whether it passes through LDS: the load that a box turns, or a store of short rows */
  uint8_t turn;      /* of a store among those that interleave */
  uint8_t unused[3]; /* take the place of padding */
} wvi_access;

/* With the kernel, this decides the source. It has no padding, so that its bytes can be a key. */
typedef struct {
  uint8_t family; /* wvi_family */
  uint8_t wide;   /* 64-bit indices and a grid-stride loop */
  uint8_t tile_a, tile_b;
  uint16_t threads_a, threads_b;
  uint8_t across_rows;        /* whether neighbouring lanes go along A */
  uint8_t unroll;             /* the tiles that a thread has in registers at once */
  uint8_t ragged_a, ragged_b; /* whether the last tile along a dimension is short */
  uint8_t spare; /* how many tiles of a held row may lie beyond it; in a loop, whether any are left over */
  uint8_t split; /* whether several blocks share a row */
  uint8_t dim_a;
  int8_t dim_b; /* -1 if there is none */
  /* A transposing or boxed map is cut into patches. These are the dimensions that they count along, the
   * fastest last. A patch covers the one that is missing, the thin one, in full. */
  uint8_t patch_rank, patch_dims[WVI_MAX_RANK];
  struct {
    uint8_t size_a, size_b, size_thin, dim_thin;
    uint8_t thin_first_a, thin_first_b; /* whether lanes go along the thin dimension before A, and before B */
    uint16_t pitch;                     /* in LDS, from one point of B to the next */
  } box;
  uint8_t interleaved; /* 0, or the number of stores if they take turns in one run */
  uint8_t stacked;  /* whether the waves of a spread map's block lie in neighbouring rows, and not in one */
  uint8_t unused;   /* takes the place of padding */
  uint8_t thorough; /* whether it is worth the compiler's best, which takes a tenth longer */
  wvi_access access[WVI_MAX_OPERANDS];
} wvi_variant;

static inline size_t wvi_variant_bytes(const wvi_kernel *kernel) {
  return offsetof(wvi_variant, access) + kernel->operand_count * sizeof(wvi_access);
}

static inline int wvi_variant_threads(const wvi_variant *v) { return v->threads_a * v->threads_b; }

/* The threads to launch: those above, or in a transposing map several such patches. */
int wvi_block_threads(const wvi_variant *v);

/* The sizes that a variant runs with. */
typedef struct {
  int64_t extents[WVI_MAX_RANK]; /* in tiles; in a flat map in points, and else in patches, by patch_dims */
  int64_t outer_tiles;           /* in a flat map, the points */
  int64_t row_tiles;
  int64_t whole_row_tiles; /* those that the loop without checks may take */
  int64_t splits;          /* blocks for each row; in a stacked map, for each few rows */
  int64_t blocks;          /* of work; the grid may be smaller */
} wvi_geometry;

/* The most blocks of a split launch. Their results are merged in a tree, so its scratch memory has two places
 * for each block, and a counter for each place. */
#define WVI_MAX_SPLIT_BLOCKS 4096
#define WVI_PLACES_PER_BLOCK 2

void wvi_choose_variant(const wvi_launch *launch, const wvi_card *card, wvi_variant *variant,
                        wvi_geometry *geometry);

/* The variant of a map as a store program: a thread is given `run` neighbouring elements of the dense array
 * that `operand` loads, and does those points. False if the map would be slow that way, or if it loads
 * another large array and the thread cannot wait for that. */
bool wvi_choose_store_program(const wvi_launch *launch, int operand, int run, bool may_wait,
                              const wvi_card *card, wvi_variant *variant, wvi_geometry *geometry);

/* The bytes of a fold's state on the device, at most. The first part of a combiner's counts for all. */
int wvi_fold_state_bytes(const wvi_kernel *kernel, const wvi_step *fold, bool wide);

/* The bytes of LDS in which a block merges any of the kernel's folds, or puts a staged store together. */
int wvi_shared_bytes(const wvi_kernel *kernel, const wvi_variant *variant, int wave_size);

#endif
