/* Runs a launch on the CPU, tile by tile. */
#ifndef WEAVE_CPU_ENGINE_H
#define WEAVE_CPU_ENGINE_H

#include "backend/cpu/native/unrolled.h"

/* Uses up to `threads` threads, whose number changes no result. */
WVI_CHECKED wv_status wvi_cpu_run(const wvi_launch *launch, size_t threads);

/* The same for one form of a launch. */
WVI_CHECKED wv_status wvi_cpu_run_program(const wvi_tile_program *program, size_t threads);
WVI_CHECKED wv_status wvi_cpu_run_unrolled(const wvi_unrolled *unrolled, size_t threads);

/* The backend's `run_joined`. */
WVI_CHECKED wv_status wvi_cpu_run_joined(const wvi_launch *const *launches, int *count, size_t threads);

#endif
