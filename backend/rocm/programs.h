/* The kernels that a card has loaded. Each is found by the bytes that its source is written from. */
#ifndef WEAVE_ROCM_PROGRAMS_H
#define WEAVE_ROCM_PROGRAMS_H

#include "backend/codegen/text.h"
#include "backend/rocm/gpu.h"

/* The most kernels that a routine asks for at once. */
#define WVI_MAX_RECIPES 8

/* How to write a kernel. The source must follow from `write`, the card and the bytes of the two keys alone,
 * so those have no padding and no pointers. */
typedef struct wvi_recipe {
  /* Writes one kernel, which takes one struct by value, and returns its name, which must match a row of
   * families.def. */
  wvi_expression (*write)(wvi_text *text, const struct wvi_recipe *recipe, const wvi_card *card);
  const void *key, *second_key;
  size_t key_bytes, second_key_bytes; /* the second may be 0 */
} wvi_recipe;

/* Valid until the activity that found it ends; an evaluation is one. */
typedef struct wvi_loaded_kernel wvi_loaded_kernel;

/* Finds up to WVI_MAX_RECIPES kernels, and builds the missing ones side by side. */
WVI_CHECKED wv_status wvi_gpu_find(wvi_gpu *gpu, const wvi_recipe *recipes, size_t count,
                                   const wvi_loaded_kernel **out_kernels);

/* A kernel that is held may still be unloaded, but its handle stays valid. So a later activity can ask
 * whether it is loaded, without a search or a lock; if it is, it stays so until that activity ends. */
wvi_loaded_kernel *wvi_gpu_hold(const wvi_loaded_kernel *kernel);
bool wvi_gpu_use_held(wvi_loaded_kernel *kernel);
void wvi_gpu_let_go(wvi_loaded_kernel *kernel); /* accepts NULL */

/* Queues a one-dimensional launch, and shows it if WEAVE_DEBUG says so. */
WVI_CHECKED wv_status wvi_gpu_queue(wvi_gpu *gpu, const wvi_loaded_kernel *kernel, uint32_t blocks,
                                    uint32_t threads, const void *arguments, size_t argument_bytes);

/* The same, with a note for WEAVE_DEBUG's line, which is worth making only if launches are shown. */
WVI_CHECKED wv_status wvi_gpu_queue_noted(wvi_gpu *gpu, const wvi_loaded_kernel *kernel, uint32_t blocks,
                                          uint32_t threads, const void *arguments, size_t argument_bytes,
                                          const char *note);
bool wvi_gpu_shows_launches(wvi_gpu *gpu);

/* Zeroed words on the card, for the blocks of one launch to count with. The launch must leave them zero. */
#define WVI_GPU_COUNTERS 8192
WVI_CHECKED wv_status wvi_gpu_counters(wvi_gpu *gpu, uint32_t **out_counters);

#endif
