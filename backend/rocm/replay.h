/* Replays the launches of a repeated evaluation as HIP or CUDA graphs, which costs the host far less.
 *
 * During such an evaluation, launches are *held*: they count as queued, but are still in a list on the host.
 * The list goes to the card as one *batch* when it is full, when the evaluation ends, and before anything
 * else uses the card's stream. A batch that has come a few times with the same kernels gets a graph, in which
 * only the launches whose grid or arguments have changed are updated. */
#ifndef WEAVE_ROCM_REPLAY_H
#define WEAVE_ROCM_REPLAY_H

#include "backend/rocm/gpu.h"

#define WVI_BATCH_LAUNCHES 32

/* The hold and submit of wvi_backend. */
bool wvi_gpu_hold_launches(wvi_device *device, const void *series);
WVI_CHECKED wv_status wvi_gpu_submit_launches(wvi_device *device);

/* Holds the launch, or gives it to the card after those that are held. */
WVI_CHECKED wv_status wvi_gpu_hold_or_launch(wvi_gpu *gpu, const wvi_gpu_call *call);

/* Gives the card the launches that are held. Those that it refuses stay held, for the next try. */
WVI_CHECKED wv_status wvi_gpu_flush(wvi_gpu *gpu);

/* For when a kernel is unloaded, since another may get its address. */
void wvi_gpu_outdate_graphs(wvi_gpu *gpu);

#endif
