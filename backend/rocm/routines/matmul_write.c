/* The source of a generated matmul kernel. */
#include "backend/rocm/device_code.h"
#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/routines/tile_store.h"
#include "backend/rocm/write/source.h"

static wvi_expression operand_tag(int dtype, int format) {
  return format ? wvi_format_tag((wv_quantization)(format - 1)) : wvi_format("%s", wvi_storage_type(dtype));
}

/* Such as matmul_tiles_bf16_bf16_128x128_nt_mfma, or packed_tiles_f32_q4_k_64x64_nt_split. */
static wvi_expression name_of(const wvi_recipe *recipe) {
  const wvi_matmul_variant *v = recipe->key;
  static const char *const forms[] = {"dots", "sums", "tiles"};
  const wvi_expression name =
      wvi_format("%s_%s_%s_%s", v->b_format ? "packed" : "matmul", forms[v->form],
                 operand_tag(v->a_dtype, v->a_format).s, operand_tag(v->b_dtype, v->b_format).s);
  if (v->form != WVI_MATMUL_TILES) return name;
  return wvi_format("%s_%dx%d_%c%c%s%s%s", name.s, v->tile.rows, v->tile.columns, v->a_along_k ? 'n' : 't',
                    v->b_along_k ? 't' : 'n', v->tile.splits ? "_split" : "", wvi_tile_store_suffix(recipe),
                    wvi_units_suffix(v->units));
}

void wvi_define_dtype(wvi_text *text, const char *name, int dtype) {
  wvi_line(text, "#define %s %s\n#define %s_SIZE %d", name, wvi_storage_type(dtype), name,
           wvi_dtypes[dtype].size);
}

static void write_arithmetic(wvi_text *text, const wvi_card *card, wv_dtype dtype) {
  const wv_dtype sum = wvi_matmul_sum_dtype(dtype);
  wvi_line(text, "#define KIND '%c'", "biifc"[wvi_dtypes[dtype].kind]);
  wvi_line(text, "#define T %s", wvi_storage_type(wvi_dtypes[sum].real));
  if (wvi_is_inexact(sum) && !card->nvidia) wvi_paste(text, wvi_amd_math_code);
  if (!wvi_is_complex(sum)) return;
  wvi_paste(text, wvi_scalar_float_code);
  wvi_line(text, "#undef T\n#define T %s", wvi_storage_type((int)sum));
  wvi_paste(text, wvi_scalar_complex_code);
}

static void write_panel(wvi_text *text, char operand, char dtype, bool along_k, int format) {
  wvi_line(text, "#define P(name) %c_##name\n#define ALONG_K %d\n#define LINES TILE_%s", operand, along_k,
           operand == 'a' ? "ROWS" : "COLUMNS");
  wvi_line(text, "#define %c_MAY_OVERLAP %s", dtype, along_k || format ? "0" : "MAY_OVERLAP");
  if (format) {
    wvi_line(text, "#define PANEL_FORMAT %d", format - 1);
    wvi_paste(text, wvi_matmul_packed_panel_code);
    return;
  }
  wvi_line(text, "#define PANEL_SIZE %c_SIZE\n#define PANEL_VALUE %c_VALUE", dtype, dtype);
  wvi_paste(text, wvi_matmul_panel_code);
}

void wvi_write_matrix_units(wvi_text *text, char units, int dtype) {
  wvi_line(text, "#define UNITS '%c'\n#define BRAIN %d", units, dtype == WV_BFLOAT16);
  wvi_paste(text, wvi_matrix_units_code);
}

static void write_tiles(wvi_text *text, const wvi_matmul_variant *v) {
  const wvi_tile_shape *t = &v->tile;
  wvi_line(text, "#define TILE_ROWS %d\n#define TILE_COLUMNS %d\n#define DEPTH %d\n#define WAVES_DOWN %d",
           t->rows, t->columns, t->depth, t->waves_down);
  wvi_line(text, "#define STAGES %d\n#define SPLITS %d\n#define MAY_OVERLAP %d", t->stages, t->splits,
           v->units != 0);
  if (v->units) {
    wvi_line(text, "#define A_ALONG_K %d\n#define B_ALONG_K %d", v->a_along_k, v->b_along_k);
    wvi_write_matrix_units(text, v->units, v->a_dtype);
  }
  wvi_paste(text, v->units ? wvi_matmul_units_code : wvi_matmul_lanes_code);
  write_panel(text, 'a', 'A', v->a_along_k, v->a_format);
  write_panel(text, 'b', 'B', v->b_along_k, v->b_format);
  wvi_paste(text, wvi_arrival_code);
  wvi_paste(text, wvi_tile_core_code);
}

void wvi_write_product_parts(wvi_text *text, const wvi_recipe *recipe, const wvi_matmul_variant *v,
                             const wvi_card *card, wvi_expression name) {
  if (v->units) wvi_paste(text, WVI_OPTIMIZE_FULLY);
  wvi_line(text, "#define RESIDENT_BLOCKS %d",
           v->form == WVI_MATMUL_TILES ? v->tile.resident_blocks : WVI_LINE_BLOCKS);
  wvi_write_utils(text, card, v->wide);
  wvi_write_tile_store(text, recipe, card);
  wvi_paste(text, wvi_unaligned_code);
  write_arithmetic(text, card, v->dtype);
  wvi_define_dtype(text, "A", v->a_format ? WV_UINT8 : v->a_dtype);
  wvi_define_dtype(text, "B", v->b_format ? WV_UINT8 : v->b_dtype);
  wvi_define_dtype(text, "C", v->dtype);
  if (v->b_format) {
    wvi_define_dtype(text, "DECODED", v->units ? v->b_dtype : WV_FLOAT32);
    wvi_write_block_formats(text, card);
  }
  wvi_line(text, "#define NAME %s\n#define THREADS %d\n#define BATCH_RANK %d", name.s,
           wvi_product_threads(v, card), v->batch_rank);
  wvi_paste(text, wvi_matmul_code);
  if (v->form == WVI_MATMUL_TILES) write_tiles(text, v);
}

wvi_expression wvi_write_matmul(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const wvi_matmul_variant *v = recipe->key;
  const wvi_expression name = name_of(recipe);
  wvi_write_product_parts(text, recipe, v, card, name);
  if (v->form == WVI_MATMUL_TILES) {
    wvi_paste(text, wvi_matmul_tiles_code);
  } else {
    wvi_line(text, "#define DOTS %d", v->form == WVI_MATMUL_DOTS);
    wvi_paste(text, wvi_arrival_code);
    wvi_paste(text, wvi_matmul_lines_code);
  }
  return name;
}
