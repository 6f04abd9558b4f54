/* The inside of an optimiser. */
#ifndef WEAVE_OPTIMIZE_OPTIMIZER_H
#define WEAVE_OPTIMIZE_OPTIMIZER_H

#include "core/io/dict.h"
#include "core/ops/ops.h"
#include "core/readers.h"

/* The arrays that belong to a weight. */
typedef enum {
  WVI_MEAN,   /* of the gradient; for SGD, the velocity */
  WVI_SQUARE, /* the mean of its square */
  WVI_MASTER, /* a 16-bit weight in float32 */
  WVI_WEIGHT, /* as the optimiser last gave it to the dictionary */
  WVI_PARTS
} wvi_part;

typedef struct {
  wv_array *parts[WVI_PARTS]; /* slots; NULL until a step needs them */
  wv_array *gradient;         /* a slot, for the next step */
  int64_t steps;              /* in which it had a gradient */
  double decay;
} wvi_trainee;

struct wv_optimizer {
  wvi_scoped scoped;
  wv_dict *weights;
  wvi_names trainees; /* by the weights' names; each value is from malloc */
  bool is_adam, nesterov;
  double beta1; /* for SGD, the momentum */
  double beta2, epsilon, decay;
  double max_norm; /* 0 if the norm is not wanted */
  int64_t steps;
  wvi_array_list also; /* with references: what to compute with the last gradients */
  wv_array *norm;      /* a slot */
  wv_array *error;     /* for good */
  wv_array *spoiler;   /* the error for the next step */
};

/* WV_OK for a sound optimiser with a sound dictionary. Else it sets the thread's message. */
WVI_CHECKED wv_status wvi_optimizer_check(const char *caller, const wv_optimizer *o);

/* The trainee for a name of the dictionary, which is added if need be. Its messages name no op. */
WVI_CHECKED wv_status wvi_trainee_add(wv_optimizer *o, const char *name, wvi_trainee **out);

/* That of the dictionary's entry with this number, or NULL. */
wvi_trainee *wvi_trainee_at(const wv_optimizer *o, size_t index);

static inline wv_array *wvi_weight_at(const wv_optimizer *o, size_t index) {
  return o->weights->arrays.items[index]->value;
}

/* Puts arrays, or NULLs, in the slots of an entry's trainee, and the weight in the dictionary. */
void wvi_trainee_assign(wv_optimizer *o, size_t index, wv_array *const parts[WVI_PARTS]);

/* A 16-bit weight's float32 copy, or NULL. If the user has replaced the weight, the elements that differ are
 * taken from that. */
wv_array *wvi_master_of(wvi_call call, const wvi_trainee *t, wv_array *weight);

/* Computes the gradients so far, with what was listed beside them and `last`, which may be NULL. */
WVI_CHECKED wv_status wvi_compute_gradients(wv_optimizer *o, wv_array *last, bool waits);

/* Lets go of those, and of the error for the next step. */
void wvi_drop_gradients(wv_optimizer *o);

#endif
