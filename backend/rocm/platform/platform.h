/* HIP's two platforms, AMD and NVIDIA, behind one table. Any thread may call any slot. */
#ifndef WEAVE_ROCM_PLATFORM_H
#define WEAVE_ROCM_PLATFORM_H

#include "backend/codegen/cache.h"
#include "backend/rocm/gpu.h"
#include "backend/rocm/platform/library.h"
#include "backend/rocm/replay.h"

typedef struct {
  /* All that decides the code besides the source and the target: the compiler's build and our options. */
  const char *identity;
  const wvi_library *library;
  bool serial; /* whether compiles take turns, so that a second thread gains nothing */
  wv_status (*check_target)(const char *target);
  /* The target has passed check_target. A failure's message holds the compiler's log. */
  wv_status (*compile)(const char *target, const wvi_program *program, wvi_code *out_code);
} wvi_compiler;

/* How many threads can compile at once. */
size_t wvi_compiler_threads(const wvi_compiler *compiler);

/* These load a compiler on the first call. They need no card. */
WVI_CHECKED wv_status wvi_hiprtc_open(const wvi_compiler **out_compiler);
WVI_CHECKED wv_status wvi_nvrtc_open(const wvi_compiler **out_compiler);

/* What a platform keeps for a card. It may embed this at the start of a struct of its own. */
typedef struct {
  int ordinal;
  void *stream;
  /* The rest belongs to gpu.c. */
  wvi_device *device;
  atomic_bool started;
  atomic_bool staging_busy;
  char *staging;
} wvi_context;

/* A chain of launches, in the runtime's handles. */
typedef struct {
  void *graph, *executable, *nodes[WVI_BATCH_LAUNCHES];
} wvi_graph;

typedef struct {
  bool are_trusted; /* they are used unless WEAVE_GRAPHS says otherwise */
  int most_updates; /* of a graph, before it must be made anew; INT_MAX for no limit */
  /* Fills a zeroed graph, which must be destroyed even if that fails. */
  wv_status (*create)(wvi_context *context, const wvi_gpu_call *calls, int count, wvi_graph *graph);
  /* Gives a launch another grid and other arguments. Replays that are queued keep the old ones. */
  wv_status (*update)(wvi_context *context, const wvi_graph *graph, int number, const wvi_gpu_call *call);
  wv_status (*launch)(wvi_context *context, const wvi_graph *graph);
  void (*destroy)(wvi_context *context, const wvi_graph *graph);
} wvi_graph_functions;

/* Each slot leaves the calling thread's current device as it found it. */
typedef struct wvi_platform {
  const char *version; /* of the runtime, for people */
  const wvi_compiler *compiler;
  bool disk_cache;                   /* whether compiled code goes through the disk cache */
  const wvi_graph_functions *graphs; /* NULL if the runtime has none that take a module's kernels */

  /* Creates the card's stream. It precedes the other slots, and is put off until the card is first used. */
  wv_status (*start)(wvi_context *context);
  wv_status (*allocate)(wvi_context *context, size_t bytes, void **out_memory);
  void (*free)(wvi_context *context, void *memory);
  /* Page-locked host memory that is never freed, or NULL. */
  void *(*allocate_pinned)(wvi_context *context, size_t bytes);
  /* These queue a copy. The host's side is in use until the next synchronize. */
  wv_status (*upload)(wvi_context *context, void *to, const void *from, size_t bytes);
  wv_status (*download)(wvi_context *context, void *to, const void *from, size_t bytes);
  wv_status (*synchronize)(wvi_context *context);
  wv_status (*synchronize_all)(wvi_context *context); /* every stream of the card */
  /* Sets program->function. To keep the code's bytes, it takes them and leaves NULL. */
  wv_status (*load)(wvi_context *context, wvi_program *program, wvi_code *code);
  void (*unload)(wvi_context *context, void *function); /* optional */
  wv_status (*launch)(wvi_context *context, const wvi_gpu_call *call);
  /* For wvi_gpu_within. */
  wv_status (*within)(wvi_context *context, wv_status (*function)(void *argument), void *argument);
} wvi_platform;

/* Makes a zeroed gpu into the device "<kind>:<ordinal>". */
void wvi_gpu_init(wvi_gpu *gpu, const char *kind, const wvi_card *card, const wvi_platform *platform,
                  wvi_context *context);

/* Runs the platform's start unless it has succeeded before. A lost card is an error. */
WVI_CHECKED wv_status wvi_gpu_start(wvi_gpu *gpu);

/* The device as a GPU; NULL if it is not one. */
wvi_gpu *wvi_gpu_of(wvi_device *device);

#endif
