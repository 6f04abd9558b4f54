/* A formula: what an operator's callback computes, copied out of the nodes that it made. */
#ifndef WEAVE_OPS_TERMS_H
#define WEAVE_OPS_TERMS_H

#include "backend/kernel/combiner.h"
#include "core/ops/ops.h"

#define WVI_FORMULA_TERMS 112

/* An argument (WVI_OP_LOAD), a constant, or an elementwise op whose operands need no cast unless it is one.
 */
typedef struct {
  uint8_t op, dtype;
  uint8_t arg[3]; /* earlier terms */
  wvi_scalar value;
} wvi_term;

/* The first terms are the arguments: the parts of a state, and then what is merged into it. */
typedef struct {
  int parts, term_count;
  uint8_t result[WV_MAX_PARTS];
  wvi_term terms[WVI_FORMULA_TERMS];
} wvi_formula;

/* Copies the graph from some arguments to the new parts of a state, which are cast to `dtypes`. The thread's
 * message says what is wrong with one that is no formula. */
WVI_CHECKED wv_status wvi_formula_read(wv_array *const *arguments, int argument_count,
                                       wv_array *const *results, const wv_dtype *dtypes, int parts,
                                       wvi_formula *out);

/* A formula on its way back into nodes. At the start only the arguments are set; they are cast as needed. */
typedef struct {
  wv_array *arguments[2 * WV_MAX_PARTS];
  wv_array *terms[WVI_FORMULA_TERMS];
} wvi_replay;

wv_array *wvi_formula_build(wvi_call call, const wvi_formula *formula, int term, wvi_replay *replay);

/* A formula of two states as a combiner. The caller has put the identity in the first constants. */
WVI_CHECKED wv_status wvi_formula_fold(const wvi_formula *formula, wvi_folding *folding);

#endif
