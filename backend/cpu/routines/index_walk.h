/* Going through the points of a gather or a scatter, a batch at a time. */
#ifndef WEAVE_CPU_INDEX_WALK_H
#define WEAVE_CPU_INDEX_WALK_H

#include "backend/routines/index_space.h"

#define WVI_INDEX_BATCH 256

/* Points that follow each other along the last dimension. */
typedef struct {
  int64_t count;
  int64_t starts[WVI_MAX_INDEXED_OPERANDS]; /* the first one's location in each operand */
  int64_t places[WVI_INDEX_BATCH];          /* each one's location in the table, with its index */
} wvi_index_batch;

typedef struct {
  const wvi_index_space *space;
  int64_t left; /* points */
  int64_t point[WV_MAX_DIMS];
  int64_t starts[WVI_MAX_INDEXED_OPERANDS];
  wvi_fault fault; /* an index out of range that it met */
} wvi_index_walk;

/* For the points from `first` up to `end`, in row-major order. */
void wvi_index_walk_start(wvi_index_walk *walk, const wvi_index_space *space, int64_t first, int64_t end);

/* False at the end, and from a batch with an index out of range on. */
bool wvi_index_walk_next(wvi_index_walk *walk, wvi_index_batch *out);

/* Tells the job of the walk's fault, if it has one. Workers may call it side by side. */
void wvi_index_walk_report(const wvi_index_walk *walk, wvi_fault *to);

/* Where the `part`-th of `parts` near-equal shares of `count` things starts. */
static inline int64_t wvi_share_start(int64_t count, size_t part, size_t parts) {
  const int64_t each = count / (int64_t)parts, extra = count % (int64_t)parts;
  return each * (int64_t)part + ((int64_t)part < extra ? (int64_t)part : extra);
}

/* Its upper bits are well mixed. */
static inline uint32_t wvi_hash_place(int64_t place) {
  return (uint32_t)((uint64_t)place * 0x9e3779b97f4a7c15U >> 32);
}

/* Takes away a last dimension of wvi_moves_rows and returns its size, or else returns 1. */
int64_t wvi_take_rows(wvi_index_space *space);

/* Copies `bytes` bytes at each point of a batch, from the table to the first values or the other way. */
void wvi_index_batch_move(const wvi_index_space *space, const wvi_index_batch *batch, size_t bytes,
                          bool to_table);

#endif
