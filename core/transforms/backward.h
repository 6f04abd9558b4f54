/* The walk over a tape from the outputs back, which a gradient makes with cotangents and a tangent without.
 */
#ifndef WEAVE_TRANSFORMS_BACKWARD_H
#define WEAVE_TRANSFORMS_BACKWARD_H

#include "core/transforms/checkpoint.h"
#include "core/transforms/rules.h"

/* How the outputs depend on a node. Of several ways, the last here counts. */
typedef enum {
  WVI_UNSEEN,
  WVI_BY_INTEGERS, /* through integers or bools, which carry no gradient */
  WVI_FLAT,        /* with a gradient of zero */
  WVI_SMOOTH
} wvi_reach;

typedef struct {
  wvi_reach how;
  wv_array *cotangent;    /* if smooth: the sum so far, which may be float32 for a 16-bit float */
  const wv_array *rounds; /* if by integers: a node on the way that turns floats into them */
} wvi_adjoint;

typedef struct {
  wvi_call call;
  const wv_dict *named; /* optional: the wrts by name. They are then independent variables */
  wvi_tape tape;
  const wvi_tape_ends *ends;
  wvi_adjoint *adjoints;      /* for each record */
  wvi_recomputed *recomputed; /* likewise, once the walk has met a checkpoint */
} wvi_backward;

/* Fills in a walk that has only its first two members. The cotangents are in the rules' convention; without
 * them it only finds how each node is reached. Returns NULL, or an error. The walk must be freed either way.
 */
wv_array *wvi_walk_back(wvi_backward *b, const wvi_tape_ends *ends, wv_array *const *cotangents);

void wvi_backward_free(wvi_backward *b);

/* What the walk found for one of the wrts. */
wvi_adjoint wvi_adjoint_of_wrt(const wvi_backward *b, size_t index);

/* The error for a wrt that has no derivative, not even one of zero; else NULL. */
wv_array *wvi_check_reached(const wvi_backward *b, size_t index);

/* wv_grad, with such a walk. Returns NULL, or an error. */
wv_array *wvi_grad(wvi_backward b, wv_array *loss, wv_array *const *wrt, size_t count, wv_array **grads);

/* Checks of a caller's lists, which return NULL or an error. The second is for one that has an array in the
 * shape of each of another's. */
wv_array *wvi_check_inexact(wvi_call call, const char *list, wv_array *const *arrays, size_t count);
wv_array *wvi_check_shaped_like(wvi_call call, const char *list, wv_array *const *arrays, const char *other,
                                wv_array *const *like, size_t count);

#endif
