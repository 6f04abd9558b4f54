/* The AMD platform: the HIP runtime of ROCm 5.2, 6 and 7. */
#include "backend/rocm/platform/amd.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  WVI_HIP_FUNCTIONS(WVI_POINTER)
  WVI_HIP6_FUNCTIONS(WVI_POINTER)
} api;

/* The runtime reads a module from our copy of its code for as long as the module lives. */
typedef struct loaded_module {
  struct loaded_module *next;
  struct ihipModule_t *handle;
  struct ihipModuleSymbol_t *function;
  char *code;
} loaded_module;

typedef struct {
  wvi_gpu gpu;
  wvi_context context;
} amd_gpu;

wvi_library wvi_hip_library;
static api hip;
static int card_count;
static amd_gpu cards[WVI_MAX_CARDS];
static _Atomic(loaded_module *) stranded; /* those that the runtime would not unload */

static wv_status check(unsigned error, const char *call) {
  if (!error) return WV_OK;
  const char *text = hip.hipGetErrorString(error);
  return WVI_FAIL(error == WVI_HIP_ERROR_OUT_OF_MEMORY ? WV_ERR_MEMORY : WV_ERR_DEVICE,
                  "%s failed: %s (HIP error %u)", call, text ? text : "unknown error", error);
}

#define CALL(function, ...) check(hip.function(__VA_ARGS__), #function)

/* After these, no result of the queue can be trusted. */
static bool is_fatal(unsigned error) {
  return error == WVI_HIP_ERROR_DEINITIALIZED || error == WVI_HIP_ERROR_NO_DEVICE ||
         error == WVI_HIP_ERROR_BAD_ECC || error == WVI_HIP_ERROR_ILLEGAL_ADDRESS ||
         error == WVI_HIP_ERROR_LAUNCH_TIMEOUT || error == WVI_HIP_ERROR_ASSERT ||
         error == WVI_HIP_ERROR_LAUNCH_FAILURE;
}

static wv_status check_card(const wvi_context *context, unsigned error, const char *call) {
  const wv_status status = check(error, call);
  if (error && is_fatal(error)) wvi_device_lose(context->device, wv_last_error());
  return status;
}

/* For the calls that may report a fault of earlier work. */
#define CALL_CARD(context, function, ...) check_card(context, hip.function(__VA_ARGS__), #function)

/* Makes the card the thread's current device, and gives the one to go back to. */
static wv_status enter(const wvi_context *context, int *previous) {
  *previous = context->ordinal;
  if (card_count == 1) return WV_OK;
  WVI_TRY(CALL(hipGetDevice, previous));
  return *previous == context->ordinal ? WV_OK : CALL(hipSetDevice, context->ordinal);
}

static wv_status leave(const wvi_context *context, int previous, wv_status status) {
  if (previous != context->ordinal) (void)hip.hipSetDevice(previous);
  return status;
}

static wv_status start(wvi_context *context) {
  int previous;
  struct ihipStream_t *stream = NULL;
  WVI_TRY(enter(context, &previous));
  pthread_mutex_lock(&wvi_comgr_lock);
  const wv_status status = CALL(hipStreamCreateWithFlags, &stream, WVI_HIP_STREAM_NON_BLOCKING);
  pthread_mutex_unlock(&wvi_comgr_lock);
  context->stream = stream;
  return leave(context, previous, status);
}

static wv_status allocate(wvi_context *context, size_t bytes, void **out_memory) {
  int previous;
  WVI_TRY(enter(context, &previous));
  return leave(context, previous, CALL_CARD(context, hipMalloc, out_memory, bytes));
}

static void free_memory(wvi_context *context, void *memory) {
  int previous;
  if (enter(context, &previous) != WV_OK) return;
  (void)hip.hipFree(memory);
  leave(context, previous, WV_OK);
}

static void *allocate_pinned(wvi_context *context, size_t bytes) {
  int previous;
  void *memory = NULL;
  if (!hip.hipHostMalloc || enter(context, &previous) != WV_OK) return NULL;
  if (hip.hipHostMalloc(&memory, bytes, WVI_HIP_HOST_MALLOC_PORTABLE)) memory = NULL;
  leave(context, previous, WV_OK);
  return memory;
}

static wv_status copy(wvi_context *context, void *to, const void *from, size_t bytes, unsigned direction) {
  int previous;
  WVI_TRY(enter(context, &previous));
  return leave(context, previous,
               CALL_CARD(context, hipMemcpyAsync, to, from, bytes, direction, context->stream));
}

static wv_status upload(wvi_context *context, void *to, const void *from, size_t bytes) {
  return copy(context, to, from, bytes, WVI_HIP_HOST_TO_DEVICE);
}

static wv_status download(wvi_context *context, void *to, const void *from, size_t bytes) {
  return copy(context, to, from, bytes, WVI_HIP_DEVICE_TO_HOST);
}

/* A stream knows its own card, so this needs no current device. */
static wv_status synchronize(wvi_context *context) {
  return CALL_CARD(context, hipStreamSynchronize, context->stream);
}

static wv_status synchronize_all(wvi_context *context) {
  int previous;
  WVI_TRY(enter(context, &previous));
  return leave(context, previous, check_card(context, hip.hipDeviceSynchronize(), "hipDeviceSynchronize"));
}

static void discard(loaded_module *module) {
  if (hip.hipModuleUnload(module->handle)) {
    module->next = atomic_exchange(&stranded, module);
    return;
  }
  free(module->code);
  free(module);
}

static void unload(wvi_context *context, void *module) {
  int previous;
  const bool entered = enter(context, &previous) == WV_OK;
  discard(module);
  if (entered) leave(context, previous, WV_OK);
}

static wv_status load_here(wvi_program *program, wvi_code *code) {
  loaded_module *module = malloc(sizeof *module);
  if (!module) return WVI_NO_HOST_MEMORY();
  wv_status status = CALL(hipModuleLoadData, &module->handle, code->bytes);
  if (status != WV_OK) {
    free(module);
    return status;
  }
  module->code = code->bytes;
  code->bytes = NULL;
  status = CALL(hipModuleGetFunction, &module->function, module->handle, program->name);
  if (status == WV_OK)
    program->function = module;
  else
    discard(module);
  return status;
}

static wv_status load(wvi_context *context, wvi_program *program, wvi_code *code) {
  int previous;
  WVI_TRY(enter(context, &previous));
  return leave(context, previous, load_here(program, code));
}

static struct ihipModuleSymbol_t *function_of(const wvi_gpu_call *call) {
  return ((loaded_module *)call->function)->function;
}

/* The arguments go as one buffer, the only way that every version documents. */
static wv_status launch(wvi_context *context, const wvi_gpu_call *call) {
  int previous;
  size_t argument_bytes = call->argument_bytes;
  void *extra[] = {WVI_HIP_ARGUMENT_BUFFER, (void *)call->arguments, WVI_HIP_ARGUMENT_SIZE, &argument_bytes,
                   WVI_HIP_ARGUMENT_END};
  WVI_TRY(enter(context, &previous));
  return leave(context, previous,
               CALL_CARD(context, hipModuleLaunchKernel, function_of(call), call->blocks, 1, 1, call->threads,
                         1, 1, 0, context->stream, NULL, extra));
}

static wv_status within(wvi_context *context, wv_status (*function)(void *argument), void *argument) {
  int previous;
  WVI_TRY(enter(context, &previous));
  return leave(context, previous, function(argument));
}

static wvi_hip_node node_of(const wvi_gpu_call *call) {
  return (wvi_hip_node){.function = function_of(call),
                        .grid = {call->blocks, 1, 1},
                        .block = {call->threads, 1, 1},
                        .parameters = (void **)&call->arguments};
}

static wv_status create_graph(wvi_context *context, const wvi_gpu_call *calls, int count, wvi_graph *graph) {
  int previous;
  WVI_TRY(enter(context, &previous));
  struct ihipGraph *chain = NULL;
  struct hipGraphExec *executable = NULL;
  struct hipGraphNode *last = NULL, *added = NULL;
  wv_status status = CALL(hipGraphCreate, &chain, 0);
  for (int i = 0; i < count && status == WV_OK; i++) {
    const wvi_hip_node node = node_of(&calls[i]);
    status = CALL(hipGraphAddKernelNode, &added, chain, i ? &last : NULL, i > 0, &node);
    graph->nodes[i] = last = added;
  }
  if (status == WV_OK) status = CALL(hipGraphInstantiateWithFlags, &executable, chain, 0);
  graph->graph = chain;
  graph->executable = executable;
  return leave(context, previous, status);
}

static wv_status update_graph(wvi_context *context, const wvi_graph *graph, int number,
                              const wvi_gpu_call *call) {
  int previous;
  const wvi_hip_node node = node_of(call);
  WVI_TRY(enter(context, &previous));
  return leave(context, previous,
               CALL(hipGraphExecKernelNodeSetParams, graph->executable, graph->nodes[number], &node));
}

static wv_status launch_graph(wvi_context *context, const wvi_graph *graph) {
  int previous;
  WVI_TRY(enter(context, &previous));
  return leave(context, previous, CALL(hipGraphLaunch, graph->executable, context->stream));
}

static void destroy_graph(wvi_context *context, const wvi_graph *graph) {
  (void)context;
  if (graph->executable) (void)hip.hipGraphExecDestroy(graph->executable);
  if (graph->graph) (void)hip.hipGraphDestroy(graph->graph);
}

/* They are not trusted: in ROCm 6's source, an update writes the new arguments to the card's memory without
 * the flush that follows the first ones. It also keeps the old ones until the graph is destroyed. */
static const wvi_graph_functions graphs = {false,        1024,         create_graph,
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

/* Only what no attribute gives is read from the properties. */
static wv_status read_properties(int ordinal, wvi_card *card) {
  _Alignas(16) char bytes[WVI_HIP_PROPERTIES_ROOM] = {0};
  struct hipDeviceProp_t *properties = (void *)bytes;
  const bool new_layout = hip.hipGetDevicePropertiesR0600 != NULL;
  WVI_TRY(new_layout ? CALL(hipGetDevicePropertiesR0600, properties, ordinal)
                     : CALL(hipGetDeviceProperties, properties, ordinal));
  memcpy(card->model, bytes, WVI_HIP_TEXT_BYTES - 1);
  memcpy(card->target, bytes + (new_layout ? WVI_HIP6_TARGET_AT : WVI_HIP5_TARGET_AT),
         WVI_HIP_TEXT_BYTES - 1);
  memcpy(&card->memory_bytes, bytes + (new_layout ? WVI_HIP6_MEMORY_AT : WVI_HIP5_MEMORY_AT), sizeof(size_t));
  if (strncmp(card->target, "gfx", 3) != 0)
    return WVI_FAIL(WV_ERR_DEVICE, "%s gives no gfx target for card %d", version, ordinal);
  return WV_OK;
}

/* On RDNA a block runs on a pair of compute units, and HIP counts those pairs, unless it is told otherwise.
 */
static bool counts_pairs(const wvi_card *card) {
  const char *mode = getenv("GPU_ENABLE_WGP_MODE");
  return strncmp(card->target, "gfx1", 4) == 0 && !(mode && strcmp(mode, "0") == 0);
}

static wv_status describe(int ordinal, wvi_card *card) {
  int max_blocks = 0;
  int integrated = 0;
  WVI_TRY(read_properties(ordinal, card));
  WVI_TRY(CALL(hipDeviceGetAttribute, &card->wave_size, WVI_HIP_WARP_SIZE, ordinal));
  WVI_TRY(CALL(hipDeviceGetAttribute, &card->compute_units, WVI_HIP_MULTIPROCESSORS, ordinal));
  WVI_TRY(CALL(hipDeviceGetAttribute, &card->max_threads, WVI_HIP_MAX_THREADS, ordinal));
  WVI_TRY(CALL(hipDeviceGetAttribute, &card->shared_bytes, WVI_HIP_SHARED_BYTES, ordinal));
  WVI_TRY(CALL(hipDeviceGetAttribute, &max_blocks, WVI_HIP_MAX_GRID_X, ordinal));
  WVI_TRY(CALL(hipDeviceGetAttribute, &integrated, WVI_HIP_INTEGRATED, ordinal));
  card->max_blocks = (uint32_t)max_blocks;
  card->integrated = integrated != 0;
  card->unit_lanes = WVI_AMD_UNIT_LANES * (counts_pairs(card) ? 2 : 1);
  return WV_OK;
}

/* AMD's pip wheels, in the active Python environment. NULL if there are none. */
static const char *wheel_folder(char folder[PATH_MAX]) {
  glob_t found = {0};
  const bool has =
      wvi_setting_folder("VIRTUAL_ENV", "lib/python3*/site-packages/_rocm_sdk_core*/lib", folder) &&
      glob(folder, GLOB_ONLYDIR, NULL, &found) == 0;
  *folder = '\0';
  if (has) wvi_append(folder, PATH_MAX, "%s", found.gl_pathv[0]);
  globfree(&found);
  return has ? folder : NULL;
}

static wv_status load_runtime(void) {
  static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                      "libamdhip64.so", NULL};
  char folder[PATH_MAX];
  wvi_search search = {"the HIP runtime", "WEAVE_HIP_LIBRARY", names,
                       wvi_setting_folder("ROCM_PATH", "lib", folder), "/opt/rocm/lib"};
  const wv_status status = wvi_library_open(&wvi_hip_library, &search);
  if (status == WV_OK || wvi_setting(search.variable) || !wheel_folder(folder)) return status;
  search.first_folder = folder;
  return wvi_library_open(&wvi_hip_library, &search);
}

wv_status wvi_hip_load(void) {
  static wvi_once once;
  return wvi_run_once(&once, load_runtime);
}

static wv_status open_runtime(void) {
  static const wvi_symbol symbols[] = {WVI_HIP_FUNCTIONS(WVI_SYMBOL) WVI_HIP6_FUNCTIONS(WVI_SYMBOL)};
  WVI_TRY(wvi_hip_load());
  WVI_TRY(wvi_library_bind(&wvi_hip_library, symbols, sizeof symbols / sizeof *symbols, &hip));
  /* The runtime needs comgr too, and without it would only say that there is no card. */
  WVI_TRY(wvi_hiprtc_open(&platform.compiler));
  if (CALL(hipGetDeviceCount, &card_count) != WV_OK)
    return WVI_FAIL(WV_ERR_DEVICE, "%s found no card: %s", wvi_hip_library.path, wv_last_error());
  if (card_count < 1) return WVI_FAIL(WV_ERR_DEVICE, "%s found no card", wvi_hip_library.path);
  int number = 0;
  WVI_TRY(CALL(hipRuntimeGetVersion, &number));
  wvi_append(version, sizeof version, "HIP %d.%d.%d", number / 10000000, number / 100000 % 100,
             number % 100000);
  if (number / 10000000 >= 6) platform.graphs = &graphs;
  return WV_OK;
}

static wv_status open_card(int ordinal, wvi_device **out_device) {
  wvi_card card = {0};
  WVI_TRY(describe(ordinal, &card));
  amd_gpu *amd = &cards[ordinal];
  amd->context.ordinal = ordinal;
  wvi_gpu_init(&amd->gpu, "rocm", &card, &platform, &amd->context);
  *out_device = &amd->gpu.device;
  return WV_OK;
}

int wvi_rocm_open(wvi_device **devices, int capacity) {
  int count = 0;
  if (open_runtime() != WV_OK) return 0;
  while (count < card_count && count < capacity && open_card(count, &devices[count]) == WV_OK) count++;
  return count;
}

bool wvi_rocm_is_misnamed(void) {
  if (wvi_setting("WEAVE_HIP_LIBRARY") && !wvi_hip_library.handle) return true;
  return wvi_setting("WEAVE_HIPRTC_LIBRARY") && wvi_hip_library.handle && !wvi_hiprtc_library.handle;
}
