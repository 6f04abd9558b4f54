#include "backend/rocm/gpu.h"
#include "backend/rocm/write/writer.h"

/* The first two ops that say most about a kernel: its folds, or else its costliest steps. */
static wvi_expression describe_ops(const wvi_kernel *kernel) {
  const char *names[2] = {NULL, NULL};
  int efforts[2] = {0, 0};
  for (int i = 0; i < kernel->step_count; i++) {
    const int op = kernel->steps[i].op;
    const bool telling = kernel->reduced_rank ? wvi_op_is_fold(op) || wvi_op_is_scan(op) : op <= WVI_OP_CAST;
    const int effort = !telling ? 0 : kernel->reduced_rank ? 1 : wvi_ops[op].effort;
    const int weaker = efforts[1] < efforts[0];
    if (effort <= efforts[weaker] || wvi_ops[op].name == names[1 - weaker]) continue;
    names[weaker] = wvi_ops[op].name;
    efforts[weaker] = effort;
  }
  return names[1] ? wvi_format("%s_%s", names[0], names[1]) : wvi_format("%s", names[0] ? names[0] : "copy");
}

wvi_expression wvi_kernel_name(const wvi_kernel *kernel, const wvi_variant *v) {
  static const char *const maps[] = {"map", "map_flat", "map_spread", "map_transposed", "map_boxed"};
  const char *family = v->interleaved              ? "map_interleaved"
                       : v->family < WVI_FOLD_HELD ? maps[v->family]
                       : wvi_kernel_scans(kernel)  ? "fused_scan"
                       : kernel->pass_count > 1    ? (v->across_rows ? "fused_cols" : "fused_rows")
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
  const wvi_writer w = {text, kernel, v, card, 0, NULL};
  const int threads = wvi_block_threads(v);
  if (v->thorough) wvi_paste(text, WVI_OPTIMIZE_FULLY);
  wvi_write_utils(text, card, v->wide);
  wvi_write_ops(text, &(wvi_source_part){kernel, v}, 1, card);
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

/* A part is a function. Macros give it its own copies of the names that depend on its variant. */
static void write_part(wvi_text *text, const wvi_source_part *part, int number, const wvi_step *given,
                       const wvi_card *card) {
  static const char *const renamed[] = {"thread_a", "thread_b", "tile", "copy_out", "arguments"};
  static const char *const macros[] = {"RANK",        "TILE_A", "TILE_B",  "THREADS_A", "THREADS_B",
                                       "ACROSS_ROWS", "SPLIT",  "THREADS", "FOR_A",     "FOR_B"};
  const size_t names = sizeof renamed / sizeof *renamed;
  const wvi_writer w = {text, part->kernel, part->variant, card, 1000 * number, given};
  for (size_t i = 0; i < names; i++) wvi_line(text, "#define %s %s_%d", renamed[i], renamed[i], number);
  wvi_write_prelude(&w);
  wvi_declare_arguments(text, part->kernel, part->variant);
  if (given)
    wvi_line(text, "\nINLINE void store_program(const arguments args, const idx number, const u32 *given) {");
  else
    wvi_line(
        text,
        "\nINLINE void part_%d(const arguments args, const idx block) {\nif (block >= args.blocks) return;",
        number);
  (part->kernel->reduced_rank ? wvi_write_fold : wvi_write_map)(&w);
  wvi_line(text, "}");
  for (size_t i = 0; i < names; i++) wvi_line(text, "#undef %s", renamed[i]);
  for (size_t i = 0; i < sizeof macros / sizeof *macros; i++) wvi_line(text, "#undef %s", macros[i]);
}

wvi_expression wvi_write_joint_source(wvi_text *text, const wvi_source_part *parts, int count, int places,
                                      const wvi_card *card) {
  const wvi_expression name =
      wvi_format("joint%d_%s", count, wvi_kernel_name(parts->kernel, parts->variant).s);
  bool thorough = false;
  for (int i = 0; i < count; i++) thorough |= parts[i].variant->thorough;
  if (thorough) wvi_paste(text, WVI_OPTIMIZE_FULLY);
  wvi_write_utils(text, card, false);
  wvi_write_ops(text, parts, count, card);
  for (int i = 0; i < count; i++) write_part(text, &parts[i], i, NULL, card);
  wvi_line(text, "typedef struct {\nu32 ends[%d];", places);
  for (int i = 0; i < count; i++) wvi_line(text, "arguments_%d of_%d;", i, i);
  wvi_line(text, "} joint;\n\nKERNEL(%d) %s(joint all) {", wvi_block_threads(parts->variant), name.s);
  wvi_line(text, "const u32 round = block_id() / all.ends[%d], place = block_id() %% all.ends[%d];",
           count - 1, count - 1);
  for (int i = 0; i < count; i++) {
    const wvi_expression start = i ? wvi_format("all.ends[%d]", i - 1) : wvi_format("0");
    wvi_line(
        text,
        "%sif (place < all.ends[%d]) part_%d(all.of_%d, (idx)(round * (all.ends[%d] - %s) + place - %s));",
        i ? "else " : "", i, i, i, i, start.s, start.s);
  }
  wvi_line(text, "}");
  return name;
}

void wvi_write_store_program(wvi_text *text, const wvi_source_part *map, int operand, const wvi_card *card) {
  const wvi_step *given = map->kernel->steps;
  while (given->op != WVI_OP_LOAD || given->slot != operand) given++;
  wvi_write_ops(text, map, 1, card);
  write_part(text, map, 0, given, card);
  wvi_line(text, "typedef arguments_0 store_arguments;");
}
