/* What the kernel writers share.
 *
 * In the source, `args` is the argument struct. For step i, v<i> is its value at the point (a, b) of tile k,
 * x<i> the words that it loaded, y<i> the values that it will store, and r<i> its value for each of a
 * thread's rows. */
#ifndef WEAVE_ROCM_WRITER_H
#define WEAVE_ROCM_WRITER_H

#include "backend/rocm/arguments.h"
#include "backend/rocm/write/combiner.h"
#include "backend/rocm/write/source.h"

typedef struct {
  wvi_text *text;
  const wvi_kernel *kernel;
  const wvi_variant *v;
  const wvi_card *card;
  int first_fold; /* is added to a step's number to name its fold, which keeps the parts of a joint kernel
                     apart */
  const wvi_step *given; /* in a store program, the load whose words are in `given`; its tile is `number` */
} wvi_writer;

/* prelude.c: the helpers and ops of the types that some kernels use; and one kernel's tile and folds. */
void wvi_write_ops(wvi_text *text, const wvi_source_part *parts, int count, const wvi_card *card);
void wvi_write_prelude(const wvi_writer *w);

/* steps.c: the expression of a step that computes, from those of its arguments. */
wvi_expression wvi_step_expression(const wvi_writer *w, int step, const wvi_expression *args);

/* access.c. Each is about the operand of a step at the tile t[k]. */
void wvi_declare_operand(const wvi_writer *w, int step, int tiles);
void wvi_write_load(const wvi_writer *w, int step);
void wvi_write_store(const wvi_writer *w, int step);

/* A gather keeps an index that is out of range in bad<i>, until the thread has done its loads. */
void wvi_declare_checks(const wvi_writer *w);
void wvi_write_checks(const wvi_writer *w);

/* A load's or an index's value at (a, b); the place for a store's. */
wvi_expression wvi_operand_element(const wvi_writer *w, int step);

/* Sets t[k].point[dim], which counts tiles, to count points, and the tile's length there. */
void wvi_write_tile_edge(const wvi_writer *w, const char *tile, char axis, bool ragged);

/* Opens a loop of k over a thread's tiles; for one tile, just a block. */
void wvi_write_tile_loop(const wvi_writer *w, int tiles);

/* How a thread leaves its block's work. */
static inline const char *wvi_leave_block(const wvi_writer *w) {
  return w->v->wide ? "goto next_block" : "return";
}

/* map.c and fold.c: the work of the block numbered `block`. */
void wvi_write_map(const wvi_writer *w);
void wvi_write_fold(const wvi_writer *w);

#endif
