/* HIP's graphs, as far as they are chains of kernels. Built once for each value of ROCM_MAJOR. */
#include <stdlib.h>
#include <string.h>

#include "hip.h"

struct hipsim_node {
  hipKernelNodeParams params;
  max_align_t arguments[HIPSIM_MAX_ARGUMENT_BYTES / sizeof(max_align_t)];
};

struct hipsim_graph {
  int count;
  struct hipsim_graph *original; /* of an executable one */
  struct hipsim_node nodes[64];
};

#define ENTER                                                                                                \
  if (hipsim_should_fail(__func__)) return (hipError_t)hipsim_number("HIPSIM_ERROR", hipErrorUnknown)

/* Before ROCm 6, a node's function is one of the host's, which a module's kernel does not have. */
static hipError_t set(hipGraphNode_t node, const hipKernelNodeParams *params) {
  if (ROCM_MAJOR < 6 || !params->kernelParams || params->extra) return hipErrorInvalidValue;
  node->params = *params;
  memcpy(node->arguments, params->kernelParams[0], ((hipFunction_t)params->func)->argument_bytes);
  return hipSuccess;
}

hipError_t hipGraphCreate(hipGraph_t *graph, unsigned flags) {
  ENTER;
  if (flags) return hipErrorInvalidValue;
  *graph = memset(hipsim_new(sizeof **graph), 0, sizeof **graph);
  return hipSuccess;
}

hipError_t hipGraphAddKernelNode(hipGraphNode_t *node, hipGraph_t graph, const hipGraphNode_t *after,
                                 size_t count, const hipKernelNodeParams *params) {
  ENTER;
  *node = &graph->nodes[graph->count];
  if (graph->count == 64 || count != (graph->count > 0) || (count && *after != *node - 1))
    hipsim_violation("only a chain of up to 64 nodes is simulated");
  graph->count++;
  return set(*node, params);
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *executable, hipGraph_t graph,
                                        unsigned long long flags) {
  ENTER;
  if (flags) return hipErrorInvalidValue;
  *executable = memcpy(hipsim_new(sizeof *graph), graph, sizeof *graph);
  (*executable)->original = graph;
  return hipSuccess;
}

hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t executable, hipGraphNode_t node,
                                           const hipKernelNodeParams *params) {
  ENTER;
  return set(&executable->nodes[node - executable->original->nodes], params);
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  ENTER;
  hipError_t error = hipSuccess;
  for (int i = 0; i < executable->count && !error; i++) {
    const hipKernelNodeParams *p = &executable->nodes[i].params;
    error = hipModuleLaunchKernel(p->func, p->gridDim[0], p->gridDim[1], p->gridDim[2], p->blockDim[0],
                                  p->blockDim[1], p->blockDim[2], p->sharedMemBytes, stream,
                                  (void *[]){executable->nodes[i].arguments}, NULL);
  }
  return error;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  for (int i = 0; i < executable->count; i++)
    if (hipsim_is_queued(executable->nodes[i].params.func))
      hipsim_violation("a graph is destroyed while a kernel of it is queued");
  free(executable);
  return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  free(graph);
  return hipSuccess;
}
