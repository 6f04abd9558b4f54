/* Finds and calls the optional module of interface.h. */
#ifndef WEAVE_ROCM_MODULE_H
#define WEAVE_ROCM_MODULE_H

#include "backend/rocm/gpu.h"
#include "backend/rocm/module/interface.h"

/* The card's module, loaded on the first call; NULL if there is none for it. */
const wvi_module *wvi_module_of(wvi_gpu *gpu);

/* Looks for the card's module. A failure's message says why there is none. */
WVI_CHECKED wv_status wvi_module_find(const wvi_gpu *gpu, const wvi_module **out_module);

/* For tests: gives the card this module, or with NULL the generated kernels. */
void wvi_module_use(wvi_gpu *gpu, const wvi_module *module);

/* Whether a card's target, such as "gfx90a:xnack-", is in a list such as "gfx90a,gfx1030". */
bool wvi_targets_include(const char *targets, const char *target);

/* Whether the card has a module, and such rows should go to it. */
bool wvi_module_sorts(wvi_gpu *gpu, int64_t rows, int64_t length);

/* These two need a card that has a module. */
WVI_CHECKED wv_status wvi_module_sort(wvi_gpu *gpu, wvi_module_sort_job *job);

/* Scans a vector of fewer than 2^31 bools or integers by WVI_OP_SUM, _PROD, _MAX or _MIN. The result has the
 * input's dtype, or for a sum or product any integer dtype. */
WVI_CHECKED wv_status wvi_module_scan(wvi_gpu *gpu, wvi_op op, const wvi_tensor *from, const wvi_tensor *to,
                                      bool reverse, bool inclusive);

#endif
