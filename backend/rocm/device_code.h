/* The text of device/NAME.inc and backend/routines/NAME.inc, which the build embeds as wvi_NAME_code. */
#ifndef WEAVE_ROCM_DEVICE_CODE_H
#define WEAVE_ROCM_DEVICE_CODE_H

#include "backend/codegen/scalars.h"

extern const char *const wvi_amd_code, *const wvi_amd_math_code, *const wvi_nvidia_code;
extern const char *const wvi_dtypes_code, *const wvi_indexing_code, *const wvi_memory_code;
extern const char *const wvi_custom_code, *const wvi_custom_fold_code;
extern const char *const wvi_conv_patches_code, *const wvi_conv_tiles_code, *const wvi_conv_depthwise_code;
extern const char *const wvi_attention_code, *const wvi_attention_units_code, *const wvi_attention_lanes_code;
extern const char *const wvi_attention_results_code, *const wvi_attention_forward_code;
extern const char *const wvi_attention_backward_code;
extern const char *const wvi_fft_symmetric_code;
extern const char *const wvi_block_code, *const wvi_quick_math_code;
extern const char *const wvi_fold_plain_code, *const wvi_fold_arg_code, *const wvi_fold_sum_exp_code,
                                                                            *const wvi_scan_step_code;
extern const char *const wvi_fold_block_code, *const wvi_fold_combine_code, *const wvi_arrival_code;
extern const char *const wvi_matmul_code, *const wvi_matmul_lines_code, *const wvi_matmul_tiles_code;
extern const char *const wvi_matmul_panel_code, *const wvi_matmul_lanes_code, *const wvi_matmul_units_code;
extern const char *const wvi_matrix_units_code, *const wvi_matmul_packed_panel_code;
extern const char *const wvi_block_formats_code, *const wvi_block_encoding_code;
extern const char *const wvi_packed_words_code, *const wvi_packed_values_code;
extern const char *const wvi_unaligned_code, *const wvi_tile_core_code;
extern const char *const wvi_packed_arguments_code, *const wvi_packed_dots_code, *const wvi_quantize_code;
extern const char *const wvi_linalg_problem_code, *const wvi_linalg_small_code, *const wvi_linalg_steps_code;
extern const char *const wvi_small_number_code, *const wvi_small_solve_code, *const wvi_small_orthogonal_code;
extern const char *const wvi_index_space_code, *const wvi_gather_code, *const wvi_table_axis_code;
extern const char *const wvi_atomics_amd_code, *const wvi_atomics_nvidia_code;
extern const char *const wvi_scatter_states_code, *const wvi_scatter_direct_code;
extern const char *const wvi_scatter_keys_code, *const wvi_scatter_fold_code;
extern const char *const wvi_sort_key_code, *const wvi_sort_arguments_code, *const wvi_sort_tile_code;
extern const char *const wvi_sort_rows_code, *const wvi_sort_pass_code, *const wvi_sort_convert_code;
extern const char *const wvi_compact_arguments_code, *const wvi_compact_code;
extern const char *const wvi_search_arguments_code, *const wvi_search_code;
extern const char *const wvi_state_code, *const wvi_scan_code, *const wvi_scan_part_code,
                                                                   *const wvi_scan_space_code;

#endif
