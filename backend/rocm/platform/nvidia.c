/* The NVIDIA platform: the CUDA driver, in each card's primary context. */
#include "backend/rocm/platform/nvidia.h"

#include <stdlib.h>

#include "backend/rocm/parallel.h"

typedef struct {
  WVI_CUDA_FUNCTIONS(WVI_POINTER)
  WVI_CUDA_GRAPH_FUNCTIONS(WVI_POINTER)
} api;

typedef struct {
  wvi_context base;
  int device;
  struct CUctx_st *primary;
  const char *target;
} cuda_context;

typedef struct {
  wvi_gpu gpu;
  cuda_context context;
} nvidia_gpu;

typedef struct {
  struct CUmod_st *handle;
  struct CUfunc_st *function;
} loaded_module;

wvi_library wvi_cuda_library;
atomic_int wvi_cuda_major;
static api cuda;
static nvidia_gpu cards[WVI_MAX_CARDS];
static wvi_platform platform;

static wv_status check(unsigned error, const char *call) {
  if (!error) return WV_OK;
  const char *text = NULL;
  (void)cuda.cuGetErrorString(error, &text);
  return WVI_FAIL(error == WVI_CUDA_ERROR_OUT_OF_MEMORY ? WV_ERR_MEMORY : WV_ERR_DEVICE,
                  "%s failed: %s (CUDA error %u)", call, text ? text : "unknown error", error);
}

#define CALL(function, ...) check(cuda.function(__VA_ARGS__), #function)

/* After these, no result of the queue can be trusted. */
static bool is_fatal(unsigned error) {
  return error == WVI_CUDA_ERROR_DEINITIALIZED || error == WVI_CUDA_ERROR_BAD_ECC ||
         error == WVI_CUDA_ERROR_ILLEGAL_ADDRESS || error == WVI_CUDA_ERROR_LAUNCH_TIMEOUT ||
         error == WVI_CUDA_ERROR_CONTEXT_DESTROYED || error == WVI_CUDA_ERROR_ASSERT ||
         (error >= WVI_CUDA_ERROR_FIRST_TRAP && error <= WVI_CUDA_ERROR_LAST_TRAP);
}

static wv_status check_card(const wvi_context *context, unsigned error, const char *call) {
  const wv_status status = check(error, call);
  if (error && is_fatal(error)) wvi_device_lose(context->device, wv_last_error());
  return status;
}

/* For the calls that may report a fault of earlier work. */
#define CALL_CARD(context, function, ...) check_card(context, cuda.function(__VA_ARGS__), #function)

/* Makes the card's context the thread's current one. `pushed` says whether leave has to undo that. */
static wv_status enter(const wvi_context *context, bool *pushed) {
  struct CUctx_st *primary = ((const cuda_context *)context)->primary;
  struct CUctx_st *current = NULL;
  WVI_TRY(CALL(cuCtxGetCurrent, &current));
  *pushed = current != primary;
  return *pushed ? CALL(cuCtxPushCurrent_v2, primary) : WV_OK;
}

static wv_status leave(bool pushed, wv_status status) {
  struct CUctx_st *popped;
  if (pushed) (void)cuda.cuCtxPopCurrent_v2(&popped);
  return status;
}

static wv_status create_stream(cuda_context *context) {
  bool pushed;
  struct CUstream_st *stream = NULL;
  if (!context->primary) WVI_TRY(CALL(cuDevicePrimaryCtxRetain, &context->primary, context->device));
  WVI_TRY(enter(&context->base, &pushed));
  const wv_status status = CALL(cuStreamCreate, &stream, WVI_CUDA_STREAM_NON_BLOCKING);
  context->base.stream = stream;
  return leave(pushed, status);
}

/* NVRTC's first compile pages in and sets up the compiler. A math call brings in the device library too. */
static wv_status warm_compiler(const cuda_context *context) {
  const wvi_program program = {"warm", "extern \"C\" __global__ void warm(float *x) { *x = tanhf(*x); }",
                               NULL};
  wvi_code code = {0};
  if (platform.compiler->check_target(context->target) == WV_OK)
    (void)platform.compiler->compile(context->target, &program, &code);
  free(code.bytes);
  return WV_OK;
}

static wv_status start_part(void *context, size_t part) {
  return part == 0 ? create_stream(context) : warm_compiler(context);
}

/* The compiler warms up while the driver creates the context. Both end here, so no thread outlives main. */
static wv_status start(wvi_context *context) { return wvi_run_parallel(start_part, context, 2, 2); }

static wv_status allocate(wvi_context *context, size_t bytes, void **out_memory) {
  bool pushed;
  wvi_cuda_address address = 0;
  WVI_TRY(enter(context, &pushed));
  const wv_status status = CALL_CARD(context, cuMemAlloc_v2, &address, bytes);
  *out_memory = (void *)(uintptr_t)address;
  return leave(pushed, status);
}

static void free_memory(wvi_context *context, void *memory) {
  bool pushed;
  if (enter(context, &pushed) != WV_OK) return;
  (void)cuda.cuMemFree_v2((uintptr_t)memory);
  leave(pushed, WV_OK);
}

static void *allocate_pinned(wvi_context *context, size_t bytes) {
  bool pushed;
  void *memory = NULL;
  if (enter(context, &pushed) != WV_OK) return NULL;
  if (cuda.cuMemHostAlloc(&memory, bytes, WVI_CUDA_HOST_ALLOC_PORTABLE)) memory = NULL;
  leave(pushed, WV_OK);
  return memory;
}

static wv_status upload(wvi_context *context, void *to, const void *from, size_t bytes) {
  bool pushed;
  WVI_TRY(enter(context, &pushed));
  return leave(pushed, CALL_CARD(context, cuMemcpyHtoDAsync_v2, (uintptr_t)to, from, bytes, context->stream));
}

static wv_status download(wvi_context *context, void *to, const void *from, size_t bytes) {
  bool pushed;
  WVI_TRY(enter(context, &pushed));
  return leave(pushed, CALL_CARD(context, cuMemcpyDtoHAsync_v2, to, (uintptr_t)from, bytes, context->stream));
}

static wv_status synchronize(wvi_context *context) {
  bool pushed;
  WVI_TRY(enter(context, &pushed));
  return leave(pushed, CALL_CARD(context, cuStreamSynchronize, context->stream));
}

static wv_status synchronize_all(wvi_context *context) {
  bool pushed;
  WVI_TRY(enter(context, &pushed));
  return leave(pushed, check_card(context, cuda.cuCtxSynchronize(), "cuCtxSynchronize"));
}

static void discard(loaded_module *module) {
  if (module->handle) (void)cuda.cuModuleUnload(module->handle);
  free(module);
}

static wv_status load(wvi_context *context, wvi_program *program, wvi_code *code) {
  bool pushed;
  WVI_TRY(enter(context, &pushed));
  loaded_module *module = calloc(1, sizeof *module);
  if (!module) return leave(pushed, WVI_NO_HOST_MEMORY());
  wv_status status = CALL(cuModuleLoadData, &module->handle, code->bytes);
  if (status != WV_OK) module->handle = NULL;
  if (status == WV_OK) status = CALL(cuModuleGetFunction, &module->function, module->handle, program->name);
  if (status == WV_OK)
    program->function = module;
  else
    discard(module);
  return leave(pushed, status);
}

static void unload(wvi_context *context, void *module) {
  bool pushed;
  const bool entered = enter(context, &pushed) == WV_OK;
  discard(module);
  leave(entered && pushed, WV_OK);
}

static struct CUfunc_st *function_of(const wvi_gpu_call *call) {
  return ((loaded_module *)call->function)->function;
}

static wv_status launch(wvi_context *context, const wvi_gpu_call *call) {
  bool pushed;
  void *parameters[] = {(void *)call->arguments}; /* the driver knows its size */
  WVI_TRY(enter(context, &pushed));
  return leave(pushed, CALL_CARD(context, cuLaunchKernel, function_of(call), call->blocks, 1, 1,
                                 call->threads, 1, 1, 0, context->stream, parameters, NULL));
}

static wv_status within(wvi_context *context, wv_status (*function)(void *argument), void *argument) {
  bool pushed;
  WVI_TRY(enter(context, &pushed));
  return leave(pushed, function(argument));
}

static wvi_cuda_node node_of(const wvi_gpu_call *call) {
  return (wvi_cuda_node){.function = function_of(call),
                         .grid = {call->blocks, 1, 1},
                         .block = {call->threads, 1, 1},
                         .parameters = (void **)&call->arguments};
}

static wv_status create_graph(wvi_context *context, const wvi_gpu_call *calls, int count, wvi_graph *graph) {
  bool pushed;
  WVI_TRY(enter(context, &pushed));
  struct CUgraph_st *chain = NULL;
  struct CUgraphExec_st *executable = NULL;
  struct CUgraphNode_st *last = NULL, *added = NULL;
  wv_status status = CALL(cuGraphCreate, &chain, 0);
  for (int i = 0; i < count && status == WV_OK; i++) {
    const wvi_cuda_node node = node_of(&calls[i]);
    status = CALL(cuGraphAddKernelNode_v2, &added, chain, i ? &last : NULL, i > 0, &node);
    graph->nodes[i] = last = added;
  }
  if (status == WV_OK) status = CALL(cuGraphInstantiateWithFlags, &executable, chain, 0);
  graph->graph = chain;
  graph->executable = executable;
  return leave(pushed, status);
}

static wv_status update_graph(wvi_context *context, const wvi_graph *graph, int number,
                              const wvi_gpu_call *call) {
  bool pushed;
  const wvi_cuda_node node = node_of(call);
  WVI_TRY(enter(context, &pushed));
  return leave(pushed,
               CALL(cuGraphExecKernelNodeSetParams_v2, graph->executable, graph->nodes[number], &node));
}

static wv_status launch_graph(wvi_context *context, const wvi_graph *graph) {
  bool pushed;
  WVI_TRY(enter(context, &pushed));
  return leave(pushed, CALL(cuGraphLaunch, graph->executable, context->stream));
}

static void destroy_graph(wvi_context *context, const wvi_graph *graph) {
  (void)context;
  if (graph->executable) (void)cuda.cuGraphExecDestroy(graph->executable);
  if (graph->graph) (void)cuda.cuGraphDestroy(graph->graph);
}

static const wvi_graph_functions graphs = {true,         INT_MAX,      create_graph,
                                           update_graph, launch_graph, destroy_graph};

static char version[32];
static wvi_platform platform = {.version = version,
                                .disk_cache = true,
                                .start = start,
                                .allocate = allocate,
                                .free = free_memory,
                                .allocate_pinned = allocate_pinned,
                                .upload = upload,
                                .download = download,
                                .synchronize = synchronize,
                                .synchronize_all = synchronize_all,
                                .load = load,
                                .unload = unload,
                                .launch = launch,
                                .within = within};

static wv_status describe(int device, wvi_card *card) {
  int major = 0;
  int minor = 0;
  int max_blocks = 0;
  int integrated = 0;
  WVI_TRY(CALL(cuDeviceGetName, card->model, (int)sizeof card->model - 1, device));
  WVI_TRY(CALL(cuDeviceTotalMem_v2, &card->memory_bytes, device));
  WVI_TRY(CALL(cuDeviceGetAttribute, &major, WVI_CUDA_CAPABILITY_MAJOR, device));
  WVI_TRY(CALL(cuDeviceGetAttribute, &minor, WVI_CUDA_CAPABILITY_MINOR, device));
  WVI_TRY(CALL(cuDeviceGetAttribute, &card->wave_size, WVI_CUDA_WARP_SIZE, device));
  WVI_TRY(CALL(cuDeviceGetAttribute, &card->compute_units, WVI_CUDA_MULTIPROCESSORS, device));
  WVI_TRY(CALL(cuDeviceGetAttribute, &card->max_threads, WVI_CUDA_MAX_THREADS, device));
  WVI_TRY(CALL(cuDeviceGetAttribute, &card->shared_bytes, WVI_CUDA_SHARED_BYTES, device));
  WVI_TRY(CALL(cuDeviceGetAttribute, &max_blocks, WVI_CUDA_MAX_GRID_X, device));
  WVI_TRY(CALL(cuDeviceGetAttribute, &integrated, WVI_CUDA_INTEGRATED, device));
  wvi_append(card->target, sizeof card->target, "sm_%d%d", major, minor);
  card->max_blocks = (uint32_t)max_blocks;
  card->nvidia = true;
  card->integrated = integrated != 0;
  card->unit_lanes = major == 7 || ((major == 6 || major == 8) && minor == 0) ? 64 : 128;
  return WV_OK;
}

static wv_status open_driver(int *card_count) {
  static const char *const names[] = {"libcuda.so.1", NULL};
  static const wvi_search search = {.what = "the CUDA driver", .names = names};
  static const wvi_symbol symbols[] = {WVI_CUDA_FUNCTIONS(WVI_SYMBOL) WVI_CUDA_GRAPH_FUNCTIONS(WVI_SYMBOL)};
  WVI_TRY(wvi_library_open(&wvi_cuda_library, &search));
  WVI_TRY(wvi_library_bind(&wvi_cuda_library, symbols, sizeof symbols / sizeof *symbols, &cuda));
  if (CALL(cuInit, 0) != WV_OK || CALL(cuDeviceGetCount, card_count) != WV_OK)
    return WVI_FAIL(WV_ERR_DEVICE, "%s found no card: %s", wvi_cuda_library.path, wv_last_error());
  if (*card_count < 1) return WVI_FAIL(WV_ERR_DEVICE, "%s found no card", wvi_cuda_library.path);
  int number = 0;
  WVI_TRY(CALL(cuDriverGetVersion, &number));
  wvi_append(version, sizeof version, "CUDA %d.%d", number / 1000, number % 1000 / 10);
  wvi_cuda_major = number / 1000;
  if (wvi_cuda_major >= 12) platform.graphs = &graphs;
  return wvi_nvrtc_open(&platform.compiler);
}

static wv_status open_card(int ordinal, wvi_device **out_device) {
  int device = 0;
  wvi_card card = {0};
  WVI_TRY(CALL(cuDeviceGet, &device, ordinal));
  WVI_TRY(describe(device, &card));
  nvidia_gpu *nvidia = &cards[ordinal];
  nvidia->context.base.ordinal = ordinal;
  nvidia->context.device = device;
  nvidia->context.target = nvidia->gpu.card.target;
  wvi_gpu_init(&nvidia->gpu, "cuda", &card, &platform, &nvidia->context.base);
  *out_device = &nvidia->gpu.device;
  return WV_OK;
}

int wvi_cuda_open(wvi_device **devices, int capacity) {
  int card_count = 0;
  int count = 0;
  if (open_driver(&card_count) != WV_OK) return 0;
  while (count < card_count && count < capacity && open_card(count, &devices[count]) == WV_OK) count++;
  return count;
}
