#include "backend/rocm/write/writer.h"

/* The first two ops that say most about a kernel: its folds, or else its costliest steps. */
static wvi_expression describe_ops(const wvi_kernel *kernel) {
  const char *names[2] = {NULL, NULL};
  int efforts[2] = {0, 0};
  for (int i = 0; i < kernel->step_count; i++) {
    const int op = kernel->steps[i].op;
    const bool telling = kernel->reduced_rank ? wvi_op_is_fold(op) : op <= WVI_OP_CAST;
    const int effort = !telling ? 0 : kernel->reduced_rank ? 1 : wvi_ops[op].effort;
    const int weaker = efforts[1] < efforts[0];
    if (effort <= efforts[weaker] || wvi_ops[op].name == names[1 - weaker]) continue;
    names[weaker] = wvi_ops[op].name;
    efforts[weaker] = effort;
  }
  return names[1] ? wvi_format("%s_%s", names[0], names[1]) : wvi_format("%s", names[0] ? names[0] : "copy");
}

wvi_expression wvi_kernel_name(const wvi_kernel *kernel, const wvi_variant *v) {
  static const char *const maps[] = {"map", "map_flat", "map_transposed", "map_boxed"};
  const char *family = v->family < WVI_FOLD_HELD ? maps[v->family]
                       : kernel->pass_count > 1  ? (v->across_rows ? "fused_cols" : "fused_rows")
                                                 : (v->across_rows ? "reduce_cols" : "reduce_rows");
  int input = kernel->steps[kernel->step_count - 1].stored;
  for (int i = kernel->step_count - 1; i >= 0; i--)
    if (wvi_op_reads(kernel->steps[i].op) && !wvi_loads_indices(&kernel->steps[i]))
      input = kernel->steps[i].stored;
  return wvi_format("%s_%s_%s_%s_%dx%d_v%d%s%s%s", family, describe_ops(kernel).s, wvi_storage_type(input),
                    wvi_compute_type(input), v->threads_a, v->threads_b, v->tile_a * v->tile_b,
                    v->family == WVI_FOLD_HELD ? "_held" : "", v->split ? "_split" : "",
                    v->wide ? "_wide" : "");
}

void wvi_write_source(wvi_text *text, const wvi_kernel *kernel, const wvi_variant *v, const wvi_card *card) {
  const wvi_writer w = {text, kernel, v, card};
  const int threads = wvi_block_threads(v);
  wvi_write_utils(text, card, v->wide);
  wvi_write_prelude(&w);
  wvi_declare_arguments(text, kernel, v);
  wvi_line(text, "\nKERNEL(%d) %s(arguments args) {", threads, wvi_kernel_name(kernel, v).s);
  if (v->wide) {
    wvi_line(text, "const u64 ranks = (u64)args.blocks * %d, stride = grid_size(args.grid, %d);", threads,
             threads);
    wvi_line(text, "for (u64 rank = grid_rank(%d); rank < ranks; rank += stride) {", threads);
    wvi_line(text, "{\nconst idx block = (idx)(rank / %d);", threads);
  } else {
    wvi_line(text, "const idx block = (idx)block_id();");
  }
  wvi_declare_checks(&w);
  (kernel->reduced_rank ? wvi_write_fold : wvi_write_map)(&w);
  wvi_line(text, v->wide ? "}\nnext_block:;\n}\n}" : "}");
}
