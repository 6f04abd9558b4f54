/* Matrix products on a GPU. */
#ifndef WEAVE_ROCM_MATMUL_H
#define WEAVE_ROCM_MATMUL_H

#include "backend/rocm/platform/blas.h"
#include "backend/rocm/programs.h"
#include "backend/rocm/routines/tiling.h"
#include "backend/routines/quantized.h"

/* Queues a product with rocBLAS or cuBLAS. False, with the output undefined, if a generated kernel must do
 * it. */
bool wvi_vendor_multiplies(wvi_gpu *gpu, const wvi_product *p);

/* For diagnosis. The first loads the card's library, or says why there is none; it sets *out_library in any
 * case. The second says why a product last went to a generated kernel in place of the library, if one has. */
WVI_CHECKED wv_status wvi_vendor_blas_find(const wvi_gpu *gpu, const wvi_vendor_blas **out_library);
const char *wvi_vendor_blas_refusal(const wvi_gpu *gpu);

/* The same library, for other work on this card. It fails also if another kind of card has reserved it. */
WVI_CHECKED wv_status wvi_vendor_blas_reserve(wvi_gpu *gpu, const wvi_vendor_blas **out_library);

/* The card's matrix units for a 16-bit float, as `units` below. */
char wvi_matrix_units(const wvi_card *card, wv_dtype dtype);

/* Adds device/matrix_units.inc to a source. */
void wvi_write_matrix_units(wvi_text *text, char units, int dtype);

/* The end of the name of a kernel that uses them. */
static inline const char *wvi_units_suffix(char units) {
  return !units ? "" : units == 'n' ? "_mma" : units == 'm' ? "_mfma" : "_wmma";
}

typedef enum {
  WVI_MATMUL_DOTS, /* device/matmul_lines.inc */
  WVI_MATMUL_SUMS,
  WVI_MATMUL_TILES /* device/matmul_tiles.inc */
} wvi_matmul_form;

/* All that a kernel's source depends on, beside the card. */
typedef struct {
  uint8_t form;
  uint8_t a_dtype, b_dtype, dtype;
  uint8_t batch_rank;
  bool wide;
  /* Only for tiles. */
  wvi_tile_shape tile;
  char units; /* UNITS of device/matrix_units.inc, or 0 */
  bool a_along_k, b_along_k;
  /* For a packed operand, one more than its wv_quantization. Its dtype is the one that it is decoded to. */
  uint8_t a_format, b_format;
} wvi_matmul_variant;

/* Of a kernel without tiles. */
#define WVI_MATMUL_THREADS 256

static inline int wvi_product_threads(const wvi_matmul_variant *v, const wvi_card *card) {
  return v->tile.waves ? v->tile.waves * card->wave_size : WVI_MATMUL_THREADS;
}

/* The blocks of dots or sums that a compute unit holds at once. More would have to wait their turn. */
#define WVI_LINE_BLOCKS 3

/* A launch of a generated kernel. The fields are those of `arguments` in device/matmul.inc. */
typedef struct {
  wvi_matmul_variant variant;
  wvi_product product; /* perhaps turned */
  int64_t c_row, c_column;
  int64_t pieces[4], part_depth, blocks;
  size_t part_bytes; /* that a block hands on, if several share a sum */
  int lane_bits, width;
  bool a_aligned, b_aligned;
} wvi_matmul_launch;

/* A pure function of the product and the card. */
void wvi_choose_matmul(const wvi_product *p, const wvi_card *card, wvi_matmul_launch *out);

/* The same for the tiles of a packed product, whose packed operands have strides in bytes in `p`. */
void wvi_choose_packed_tiles(const wvi_product *p, const wvi_packed_product *packed, const wvi_card *card,
                             wvi_matmul_launch *out);

/* `program` may be NULL. */
WVI_CHECKED wv_status wvi_launch_matmul(wvi_gpu *gpu, const wvi_matmul_launch *l, wvi_store_program *program);

/* Whether the card's target starts so. */
bool wvi_target_is(const wvi_card *card, const char *start);

/* The dtype of a kernel's sums. */
static inline wv_dtype wvi_matmul_sum_dtype(wv_dtype dtype) {
  return wvi_is_inexact(dtype)         ? wvi_dtypes[dtype].compute
         : wvi_dtypes[dtype].size == 8 ? WV_UINT64
                                       : WV_UINT32;
}

/* All of a product's source but its kernel: the dtypes, the arithmetic and, for tiles, the panels and sums.
 */
void wvi_write_product_parts(wvi_text *text, const wvi_recipe *recipe, const wvi_matmul_variant *v,
                             const wvi_card *card, wvi_expression name);

/* The `write` of a recipe whose key is a wvi_matmul_variant. */
wvi_expression wvi_write_matmul(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card);

/* Defines a name as a dtype, and NAME_SIZE as its bytes. */
void wvi_define_dtype(wvi_text *text, const char *name, int dtype);

/* Adds backend/routines/block_formats.inc to a source that has device/unaligned.inc. */
void wvi_write_block_formats(wvi_text *text, const wvi_card *card);

/* Starts the source of another quantised kernel. */
void wvi_begin_packed_source(wvi_text *text, const wvi_card *card, wvi_expression name, int threads,
                             bool wide);

/* What the kernels need of the address of every block. */
size_t wvi_alignment_of_blocks(wv_quantization format, const wvi_card *card);

/* A format in a kernel's name: q4_k. */
wvi_expression wvi_format_tag(wv_quantization format);

#endif
