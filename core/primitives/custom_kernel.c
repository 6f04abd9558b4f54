/* The descriptor of a custom kernel. */
#include "backend/routines/custom_kernel.h"

const wvi_primitive wvi_custom_kernel_primitive = {.forms = {[WVI_GPU_FORM] = wvi_gpu_custom_kernel}};
