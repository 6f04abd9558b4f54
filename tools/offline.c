#include "tools/offline.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/registry.h"

enum { ALIGNMENT = 256 };

typedef struct {
  wvi_context context;
  wvi_gpu gpu;
  wvi_platform platform;
  offline_options options;
} offline_device;

static wv_status do_nothing(wvi_context *context) {
  (void)context;
  return WV_OK;
}

/* The addresses are never reused, and lie where no process can map memory. */
static wv_status allocate(wvi_context *context, size_t bytes, void **out_memory) {
  static _Atomic uintptr_t next = (uintptr_t)1 << 60;
  (void)context;
  const uintptr_t address = atomic_fetch_add(&next, (bytes / ALIGNMENT + 1) * ALIGNMENT);
  *out_memory = (void *)address;
  return WV_OK;
}

static void free_memory(wvi_context *context, void *memory) {
  (void)context;
  (void)memory;
}

static void *allocate_pinned(wvi_context *context, size_t bytes) {
  (void)context;
  (void)bytes;
  return NULL;
}

static wv_status upload(wvi_context *context, void *to, const void *from, size_t bytes) {
  (void)to;
  (void)from;
  (void)bytes;
  return do_nothing(context);
}

static wv_status download(wvi_context *context, void *to, const void *from, size_t bytes) {
  (void)from;
  memset(to, ((offline_device *)context)->options.fill, bytes);
  /* An op that waits for a count would have nothing to launch if that were 0. */
  if (bytes == sizeof(int64_t) && !*(char *)to) memcpy(to, &(int64_t){1}, bytes);
  return do_nothing(context);
}

static wv_status load(wvi_context *context, wvi_program *program, wvi_code *code) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  const offline_options *options = &((offline_device *)context)->options;
  pthread_mutex_lock(&lock);
  const wv_status status = options->on_kernel ? options->on_kernel(options->argument, program, code) : WV_OK;
  pthread_mutex_unlock(&lock);
  if (status == WV_OK) program->function = context;
  return status;
}

static wv_status launch(wvi_context *context, const wvi_gpu_call *call) {
  (void)call;
  return do_nothing(context);
}

/* A large card of the target's family. RDNA's targets, which have waves of 32, are gfx10 and up. */
static wvi_card card_for(const char *target) {
  wvi_card card = {.model = "no card",
                   .nvidia = strncmp(target, "sm_", 3) == 0,
                   .max_threads = 1024,
                   .max_blocks = INT32_MAX,
                   .memory_bytes = (size_t)64 << 30};
  wvi_append(card.target, sizeof card.target, "%s", target);
  const bool rdna = strncmp(target, "gfx1", 4) == 0;
  card.wave_size = card.nvidia || rdna ? 32 : 64;
  card.compute_units = rdna ? 48 : 120;
  card.shared_bytes = card.nvidia ? 48 << 10 : 64 << 10;
  return card;
}

wv_status offline_open(const offline_options *options, wvi_gpu **out_gpu) {
  static atomic_int opened;
  const wvi_card card = card_for(options->target);
  const wvi_compiler *compiler = options->compiler;
  if (!compiler) WVI_TRY(card.nvidia ? wvi_nvrtc_open(&compiler) : wvi_hiprtc_open(&compiler));
  WVI_TRY(compiler->check_target(card.target));

  offline_device *device = calloc(1, sizeof *device);
  if (!device) return WVI_NO_HOST_MEMORY();
  device->options = *options;
  device->context.ordinal = opened++;
  device->platform = (wvi_platform){.version = "no runtime",
                                    .compiler = compiler,
                                    .disk_cache = options->disk_cache,
                                    .start = do_nothing,
                                    .synchronize = do_nothing,
                                    .synchronize_all = do_nothing,
                                    .allocate = allocate,
                                    .free = free_memory,
                                    .allocate_pinned = allocate_pinned,
                                    .upload = upload,
                                    .download = download,
                                    .load = load,
                                    .launch = launch};
  wvi_gpu_init(&device->gpu, "offline", &card, &device->platform, &device->context);
  *out_gpu = &device->gpu;
  return wvi_device_add(&device->gpu.device);
}

static wv_status write_file(const char *stem, const char *extension, const char *bytes, size_t size) {
  char path[PATH_MAX] = "";
  wvi_append(path, sizeof path, "%s.%s", stem, extension);
  FILE *file = fopen(path, "wb");
  const bool written = file && fwrite(bytes, 1, size, file) == size;
  if (file && fclose(file) == 0 && written) return WV_OK;
  return WVI_FAIL(WV_ERR_IO, "cannot write %s: %s", path, strerror(errno));
}

wv_status offline_keep(const char *folder, int number, const wvi_program *program, const wvi_code *code,
                       bool nvidia) {
  char stem[PATH_MAX] = "";
  wvi_append(stem, sizeof stem, "%s/%03d_%s", folder, number, program->name);
  (void)mkdir(folder, S_IRWXU | S_IRWXG | S_IRWXO);
  WVI_TRY(write_file(stem, nvidia ? "cu" : "hip", program->source, strlen(program->source)));
  return write_file(stem, nvidia ? "cubin" : "hsaco", code->bytes, code->size);
}
