/* From source text to a loaded kernel. */
#include <stdlib.h>

#include "backend/codegen/cache.h"
#include "backend/rocm/parallel.h"
#include "backend/rocm/platform/platform.h"
#include "backend/rocm/replay.h"

typedef struct {
  wvi_gpu *gpu;
  wvi_program *programs;
  wvi_cache cache;
} build;

static wvi_cache_key key_of(const wvi_gpu *gpu, const wvi_program *program) {
  return (wvi_cache_key){gpu->platform->compiler->identity, gpu->card.target, program->source};
}

static wv_status load(wvi_gpu *gpu, wvi_program *program, wvi_code *code) {
  WVI_TRY(gpu->platform->load(gpu->context, program, code));
  wvi_count(&gpu->device, WV_STAT_KERNELS_LOADED, 1);
  return WV_OK;
}

void wvi_gpu_unload(wvi_gpu *gpu, void *function) {
  if (!function) return;
  wvi_gpu_outdate_graphs(gpu);
  if (gpu->platform->unload) gpu->platform->unload(gpu->context, function);
  wvi_count(&gpu->device, WV_STAT_KERNELS_LOADED, -1);
}

/* An entry that the runtime refuses is compiled again like any other miss. */
static void load_cached(const build *b, wvi_program *program) {
  const wvi_cache_key key = key_of(b->gpu, program);
  wvi_code code = {0};
  if (wvi_cache_read(&b->cache, &key, &code)) (void)load(b->gpu, program, &code);
  free(code.bytes);
}

static wv_status compile_and_load(void *argument, size_t i) {
  const build *b = argument;
  wvi_gpu *gpu = b->gpu;
  wvi_program *program = &b->programs[i];
  if (program->function) return WV_OK;
  wvi_code code = {0};
  wv_status status = gpu->platform->compiler->compile(gpu->card.target, program, &code);
  if (status == WV_OK) {
    const wvi_cache_key key = key_of(gpu, program);
    wvi_count(&gpu->device, WV_STAT_KERNELS_COMPILED, 1);
    wvi_cache_write(&b->cache, &key, &code);
    status = load(gpu, program, &code);
  }
  free(code.bytes);
  return status;
}

size_t wvi_compiler_threads(const wvi_compiler *compiler) {
  const size_t cores = compiler->serial ? 1 : wvi_core_count();
  return cores < WVI_MAX_THREADS ? cores : WVI_MAX_THREADS;
}

static wv_status build_all(build *b, size_t count) {
  const wvi_compiler *compiler = b->gpu->platform->compiler;
  size_t missing = 0;
  for (size_t i = 0; i < count; i++) {
    load_cached(b, &b->programs[i]);
    missing += !b->programs[i].function;
  }
  if (!missing) return WV_OK;
  WVI_TRY(compiler->check_target(b->gpu->card.target));
  const size_t threads = wvi_compiler_threads(compiler);
  return wvi_run_parallel(compile_and_load, b, count, threads < missing ? threads : missing);
}

wv_status wvi_gpu_build(wvi_gpu *gpu, wvi_program *programs, size_t count) {
  for (size_t i = 0; i < count; i++) programs[i].function = NULL;
  WVI_TRY(wvi_gpu_start(gpu));
  build b = {.gpu = gpu, .programs = programs, .cache.folder = -1};
  if (gpu->platform->disk_cache) wvi_cache_open(&b.cache);
  const wv_status status = build_all(&b, count);
  wvi_cache_close(&b.cache);
  return status;
}
