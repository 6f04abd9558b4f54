/* The body of a kernel without folds: every load, then every step, then every store. */
#include "backend/rocm/write/writer.h"

static void locate_in_rows(const wvi_writer *w) {
  wvi_line(w->text, "const idx number = (block * %d + k) * THREADS + (idx)thread_id();", w->v->unroll);
  wvi_line(w->text, "t[k].real = number < args.outer_tiles;");
  wvi_line(w->text, "elem_to_point(t[k].real ? number : 0, args.extents, RANK, t[k].point);");
  wvi_write_tile_edge(w, "t[k]", 'a', w->v->ragged_a);
  wvi_line(w->text, "t[k].b = 1;");
}

/* A tile has `left` points before its row ends, and goes on at `next`: after the last row, at the first. */
static void locate_flat(const wvi_writer *w) {
  wvi_line(w->text, "first[k] = ((block * %d + k) * THREADS + (idx)thread_id()) * TILE_A;", w->v->unroll);
  wvi_line(w->text, "t[k].real = first[k] < args.outer_tiles;\nif (!t[k].real) first[k] = 0;");
  wvi_line(w->text, "t[k].a = %s;\nt[k].b = 1;",
           w->v->ragged_a ? "(int)least(TILE_A, args.outer_tiles - first[k])" : "TILE_A");
  wvi_line(w->text, "elem_to_point(first[k], args.extents, RANK, t[k].point);");
  wvi_line(w->text, "left[k] = args.size_a - t[k].point[RANK - 1];");
  wvi_line(w->text, "const idx row = quotient(first[k], args.extents[RANK - 1]) + 1;");
  wvi_line(
      w->text,
      "elem_to_point(first[k] + left[k] < args.outer_tiles ? row : 0, args.extents, RANK - 1, next[k]);");
  wvi_line(w->text, "next[k][RANK - 1] = 0;");
}

static void locate_transposed(const wvi_writer *w) {
  const wvi_variant *v = w->v;
  wvi_line(w->text, "const idx patch = block * %d + (idx)(thread_id() / THREADS);",
           wvi_block_threads(v) / wvi_variant_threads(v));
  wvi_line(w->text, "elem_to_point(patch, args.extents, RANK, t[k].point);");
  wvi_line(w->text, "idx *along_a = t[k].point + %d, *along_b = t[k].point + %d;", v->dim_a, v->dim_b);
  wvi_line(w->text, "*along_a = *along_a * THREADS_A + (idx)thread_a();");
  wvi_line(w->text, "*along_b = *along_b * THREADS_B + (idx)(thread_b() %% THREADS_B);");
  wvi_line(w->text,
           "if (patch >= args.outer_tiles || *along_a * TILE_A >= args.size_a || *along_b * TILE_B >= "
           "args.size_b) %s;",
           v->wide ? "goto next_block" : "return");
  wvi_line(w->text, "t[k].real = 1;");
  wvi_write_tile_edge(w, "t[k]", 'a', v->ragged_a);
  wvi_write_tile_edge(w, "t[k]", 'b', v->ragged_b);
}

void wvi_write_map(const wvi_writer *w) {
  const wvi_kernel *kernel = w->kernel;
  const int tiles = w->v->unroll, family = w->v->family;
  wvi_line(w->text, "{\ntile t[%d];", tiles);
  if (family == WVI_MAP_FLAT)
    wvi_line(w->text, "idx first[%d], left[%d], next[%d][RANK];", tiles, tiles, tiles);
  for (int i = 0; i < kernel->step_count; i++)
    if (wvi_op_has_operand(kernel->steps[i].op)) wvi_declare_operand(w, i, tiles);

  wvi_line(w->text, "FOR_K(%d) {", tiles);
  (family == WVI_MAP_ROWS ? locate_in_rows : family == WVI_MAP_FLAT ? locate_flat : locate_transposed)(w);
  for (int i = 0; i < kernel->step_count; i++)
    if (kernel->steps[i].op == WVI_OP_LOAD) wvi_write_load(w, i);

  wvi_line(w->text, "}\nFOR_K(%d) {\nFOR_A FOR_B {", tiles);
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    const wvi_phrase args[] = {wvi_say("v%d", step->arg[0]), wvi_say("v%d", step->arg[1]),
                               wvi_say("v%d", step->arg[2])};
    if (step->op == WVI_OP_STORE)
      wvi_line(w->text, "%s = %s;", wvi_operand_element(w, i).s, args[0].s);
    else
      wvi_line(w->text, "const %s v%d = %s;", wvi_compute_type(step->type), i,
               wvi_step_expression(w, i, args).s);
  }
  wvi_line(w->text, "}\nif (t[k].real) {");
  for (int i = 0; i < kernel->step_count; i++)
    if (kernel->steps[i].op == WVI_OP_STORE) wvi_write_store(w, i);
  wvi_line(w->text, "}\n}\n}");
  if (family == WVI_MAP_TRANSPOSED && w->v->wide) wvi_line(w->text, "next_block:;");
}
