/* A GPU as a device, and how source text becomes a running kernel on it. */
#ifndef WEAVE_ROCM_GPU_H
#define WEAVE_ROCM_GPU_H

#include "backend/backend.h"
#include "backend/rocm/card.h"
#include "backend/rocm/families.h"

typedef struct {
  wvi_device device;
  wvi_card card;
  const struct wvi_platform *platform;
  void *context;       /* the platform's own state for this card */
  size_t kernel_limit; /* beyond this many, those unused for longest are unloaded */
  /* The kernels loaded so far and the scratch memory; NULL until the first launch. See programs.c. */
  _Atomic(struct wvi_launcher *) launcher;
  _Atomic(const struct wvi_module *) module; /* see module/module.h */
  _Atomic(struct wvi_card_blas *) blas;      /* see routines/matmul_vendor.c */
  _Atomic(struct wvi_card_fft *) fft;        /* see routines/fft_vendor.c */
  _Atomic(struct wvi_card_solver *) solver;  /* see routines/linalg_library.c */
  _Atomic(struct wvi_replay *) replay;       /* see replay.h */
  _Atomic uint64_t launches[WVI_FAMILY_COUNT], replays;
} wvi_gpu;

/* Tells the self-test what has run. */
static inline void wvi_gpu_count_launch(wvi_gpu *gpu, wvi_kernel_family family) {
  atomic_fetch_add_explicit(&gpu->launches[family], 1, memory_order_relaxed);
}

/* A first line that asks for the compiler's best effort, where it would otherwise save time. */
#define WVI_OPTIMIZE_FULLY "/* Optimize fully. */\n"

/* Source text with one extern "C" kernel, which takes one struct by value. */
typedef struct {
  const char *name;
  const char *source;
  void *function; /* set by wvi_gpu_build; NULL if it failed */
} wvi_program;

/* Loads each program, from the disk cache or else from the compiler, several at once. Floating-point
 * arithmetic is IEEE's, subnormals included, and is not contracted. Returns the first failure. */
WVI_CHECKED wv_status wvi_gpu_build(wvi_gpu *gpu, wvi_program *programs, size_t count);

/* The function must not be queued. Accepts NULL. */
void wvi_gpu_unload(wvi_gpu *gpu, void *function);

/* A one-dimensional launch. */
typedef struct {
  void *function;
  uint32_t blocks, threads;
  const void *arguments;
  size_t argument_bytes;
} wvi_gpu_call;

/* Queues one. */
WVI_CHECKED wv_status wvi_gpu_launch(wvi_gpu *gpu, void *function, uint32_t blocks, uint32_t threads,
                                     const void *arguments, size_t argument_bytes);

/* Calls a function that may use the card's stream, with the card as the thread's current device, as a
 * vendor's library expects. */
WVI_CHECKED wv_status wvi_gpu_within(wvi_gpu *gpu, wv_status (*function)(void *argument), void *argument);

/* The prepare and run of wvi_backend. See launch.c. */
wvi_preparation *wvi_gpu_prepare(wvi_device *device, const wvi_launch *const *launches, size_t count);
WVI_CHECKED wv_status wvi_gpu_run_joined(wvi_device *device, const wvi_launch *const *launches, int *count);
WVI_CHECKED wv_status wvi_gpu_run(wvi_device *device, const wvi_launch *launch);

#endif
