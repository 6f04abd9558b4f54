/* What the kernels of gathers and scatters share on the host's side. See device/index_space.inc. */
#ifndef WEAVE_ROCM_INDEX_LAUNCH_H
#define WEAVE_ROCM_INDEX_LAUNCH_H

#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/programs.h"
#include "backend/routines/index_space.h"

#define WVI_INDEX_THREADS 256

/* What index_space.inc is written from. */
typedef struct {
  uint8_t index_dtype, rank, operands, wide;
} wvi_index_form;

/* For a kernel that locates the space's first `operands` operands. */
wvi_index_form wvi_index_form_of(const wvi_index_space *space, int operands, const wvi_card *card);

/* Makes each point stand for a run of elements along a last dimension of wvi_moves_rows, as long as sizes and
 * addresses allow but up to `longest`, a power of two, and 16 bytes in any operand. Locations then count
 * runs. Returns the length. */
int wvi_widen_points(wvi_index_space *space, int longest);

/* kernel_utils, THREADS and index_space.inc. */
void wvi_write_index_space(wvi_text *text, wvi_index_form form, const wvi_card *card);

/* Adds device code that defines `arguments` and run_block, and the kernel that calls that for each block of
 * work. Returns the kernel's name. */
wvi_expression wvi_write_block_kernel(wvi_text *text, const char *code, wvi_expression stem,
                                      wvi_index_form form);

/* Ends the arguments with the space, and queues `blocks` blocks of work. */
WVI_CHECKED wv_status wvi_queue_over(wvi_gpu *gpu, const wvi_loaded_kernel *kernel, wvi_arguments *arguments,
                                     const wvi_index_space *space, wvi_index_form form, wvi_fault *fault,
                                     int64_t blocks);

#endif
