/* Several kernels as one launch, in which each block runs one of them.
 *
 * The blocks go in rounds, and each round has the same fraction of every kernel's blocks. So kernels that
 * write parts of the same rows do so at about the same time, and the cache puts the lines together. */
#ifndef WEAVE_ROCM_JOINT_H
#define WEAVE_ROCM_JOINT_H

#include "backend/rocm/choice.h"

/* Room for the key of a joint kernel: each part's kernel and then its variant. */
typedef struct {
  _Alignas(
      8) char bytes[WVI_MAX_JOINT_PARTS * (sizeof(wvi_variant) + (WVI_MAX_STEPS + 2) * sizeof(wvi_step))];
} wvi_joint_key;

/* Whether a launch with this choice can be the next of some parts. */
bool wvi_joint_takes(const wvi_choice *const *parts, int count, const wvi_choice *next, const wvi_card *card);

wvi_recipe wvi_joint_recipe(const wvi_launch *const *launches, const wvi_choice *const *parts, int count,
                            wvi_joint_key *key);

/* Returns the number of blocks. */
uint32_t wvi_pack_joint(const wvi_choice *const *parts, int count, wvi_arguments *out);

#endif
