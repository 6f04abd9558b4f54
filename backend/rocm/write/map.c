/* The body of a kernel without folds: every load, then every step, then every store. */
#include "backend/rocm/write/writer.h"

static void locate_in_rows(const wvi_writer *w) {
  wvi_line(w->text, "const idx number = (block * %d + k) * THREADS + (idx)thread_id();", w->v->unroll);
  wvi_line(w->text, "t[k].real = number < args.outer_tiles;");
  wvi_line(w->text, "elem_to_point(t[k].real ? number : 0, args.extents, RANK, t[k].point);");
  wvi_write_tile_edge(w, "t[k]", 'a', w->v->ragged_a);
  wvi_line(w->text, "t[k].b = 1;");
}

/* The points that a row's last stretch has in common with the one before are not among the tile's `a`. */
static void locate_spread(const wvi_writer *w) {
  if (w->v->stacked) {
    wvi_line(w->text,
             "const idx stack = quotient(block, args.splits), stretch = block - stack * args.splits.size;");
    wvi_line(w->text, "const idx row = stack * (THREADS / WAVE) + (idx)(thread_id() / WAVE);");
    wvi_line(w->text,
             "const idx number = (row * args.splits.size + stretch) * WAVE + (idx)(thread_id() %% WAVE);");
  } else {
    wvi_line(w->text, "const idx number = block * THREADS + (idx)thread_id();");
  }
  wvi_line(w->text, "t[k].real = number < args.outer_tiles;");
  wvi_line(w->text, "elem_to_point(t[k].real ? number : 0, args.extents, RANK, t[k].point);");
  wvi_line(
      w->text,
      "const idx lane = t[k].point[RANK - 1] & (WAVE - 1), start = (t[k].point[RANK - 1] - lane) * TILE_A;");
  wvi_line(w->text, "t[k].point[RANK - 1] = least(start + WAVE * TILE_A, args.size_a) - WAVE + lane;");
  wvi_line(w->text, "t[k].a = (int)((u32)(t[k].point[RANK - 1] + WAVE - start) / WAVE);\nt[k].b = 1;");
}

static void locate_given(const wvi_writer *w) {
  wvi_line(w->text, "t[k].real = t[k].b = 1;\nelem_to_point(number, args.extents, RANK, t[k].point);");
  wvi_write_tile_edge(w, "t[k]", 'a', false);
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

/* Declares `corner`: which patch this is along each dimension. */
static void locate_patch(const wvi_writer *w, const char *patch) {
  const wvi_variant *v = w->v;
  wvi_line(w->text, "const idx patch = %s;\nidx counted[RANK];\ntile corner = {{0}, 1, 1, 1};", patch);
  wvi_line(w->text, "elem_to_point(patch, args.extents, %d, counted);", v->patch_rank);
  for (int i = 0; i < v->patch_rank; i++)
    wvi_line(w->text, "corner.point[%d] = counted[%d];", v->patch_dims[i], i);
}

static void locate_transposed(const wvi_writer *w) {
  const wvi_variant *v = w->v;
  locate_patch(w, wvi_format("block * %d + (idx)(thread_id() / THREADS)",
                             wvi_block_threads(v) / wvi_variant_threads(v))
                      .s);
  wvi_line(w->text, "const idx along_a = corner.point[%d] * THREADS_A + (idx)thread_a();", v->dim_a);
  wvi_line(w->text, "const idx along_b = corner.point[%d] * THREADS_B + (idx)(thread_b() %% THREADS_B);",
           v->dim_b);
  wvi_line(w->text,
           "if (patch >= args.outer_tiles || along_a * TILE_A >= args.size_a || along_b * TILE_B >= "
           "args.size_b) %s;",
           wvi_leave_block(w));
  wvi_line(w->text, "t[k] = corner;\nt[k].point[%d] = along_a;\nt[k].point[%d] = along_b;", v->dim_a,
           v->dim_b);
  wvi_write_tile_edge(w, "t[k]", 'a', v->ragged_a);
  wvi_write_tile_edge(w, "t[k]", 'b', v->ragged_b);
}

/* The thread's k-th point of the box, with lanes along `near` and k along `far`, and its `cell` in LDS. */
static void locate_in_box(const wvi_writer *w, char near, char far) {
  const wvi_variant *v = w->v;
  const int side = near == 'a' ? v->box.size_a : v->box.size_b, depth = v->box.size_thin;
  const bool thin_first = near == 'a' ? v->box.thin_first_a : v->box.thin_first_b;
  wvi_line(w->text, "const u32 in_%c = thread_id() / %d %% %d, in_thin = thread_id() / %d %% %d;", near,
           thin_first ? depth : 1, side, thin_first ? 1 : side, depth);
  wvi_line(w->text, "const u32 in_%c = thread_id() / %d + (u32)k * %d;", far, side * depth,
           v->threads_a / side);
  wvi_line(w->text, "const u32 cell = in_b * %d + in_a * %d + in_thin;", v->box.pitch, depth);
  wvi_line(w->text, "t[k] = corner;\nt[k].point[%d] += (idx)in_a;\nt[k].point[%d] += (idx)in_b;", v->dim_a,
           v->dim_b);
  if (depth > 1) wvi_line(w->text, "t[k].point[%d] = (idx)in_thin;", v->box.dim_thin);
}

/* Loads the box of the turned operand into LDS, along the dimension in which it is dense. */
static void fill_box(const wvi_writer *w, int index) {
  const wvi_variant *v = w->v;
  const int size = wvi_dtypes[w->kernel->steps[index].stored].size;
  wvi_line(w->text, "SHARED chunk16 box[%d];\nu32 cells[%d];",
           (v->box.pitch * v->box.size_b * size + 15) / 16, v->unroll);
  locate_patch(w, "block");
  for (int b = 0; b < 2; b++) {
    const int dim = b ? v->dim_b : v->dim_a, side = b ? v->box.size_b : v->box.size_a;
    wvi_line(w->text, "corner.point[%d] = least(corner.point[%d] * %d, args.size_%c - %d);", dim, dim, side,
             "ab"[b], side);
  }
  wvi_write_tile_loop(w, v->unroll);
  locate_in_box(w, 'b', 'a');
  wvi_write_load(w, index);
  wvi_line(w->text, "cells[k] = cell;\n}%s", v->wide ? "\nbarrier();" : "");
  wvi_write_tile_loop(w, v->unroll);
  wvi_line(w->text, "store_chunk((char *)box + cells[k] * %d, x%d[k][0], %d);\n}\nbarrier();", size, index,
           size);
}

static void write_loads(const wvi_writer *w) {
  const wvi_variant *v = w->v;
  for (int i = 0; i < w->kernel->step_count; i++)
    if (wvi_op_reads(w->kernel->steps[i].op) && v->access[w->kernel->steps[i].slot].staged) fill_box(w, i);
  wvi_write_tile_loop(w, v->unroll);
  if (v->family == WVI_MAP_BOXED)
    locate_in_box(w, 'a', 'b');
  else if (w->given)
    locate_given(w);
  else
    (v->family == WVI_MAP_ROWS     ? locate_in_rows
     : v->family == WVI_MAP_FLAT   ? locate_flat
     : v->family == WVI_MAP_SPREAD ? locate_spread
                                   : locate_transposed)(w);
  for (int i = 0; i < w->kernel->step_count; i++) {
    const wvi_step *step = &w->kernel->steps[i];
    const int size = wvi_dtypes[step->stored].size;
    if (!wvi_op_reads(step->op)) continue;
    if (step == w->given)
      wvi_line(w->text, "UNROLL for (int i = 0; i < %d; i++) x%d[k][0][i] = given[i];",
               wvi_words_for(v->tile_a, step->stored), i);
    else if (v->access[step->slot].staged)
      wvi_line(w->text, "load_chunk(x%d[k][0], (char *)box + cell * %d, %d);", i, size, size);
    else
      wvi_write_load(w, i);
  }
  wvi_line(w->text, "}");
}

void wvi_write_map(const wvi_writer *w) {
  const wvi_kernel *kernel = w->kernel;
  const int tiles = w->v->unroll;
  wvi_line(w->text, "tile t[%d];", tiles);
  if (w->v->family == WVI_MAP_FLAT)
    wvi_line(w->text, "idx first[%d], left[%d], next[%d][RANK];", tiles, tiles, tiles);
  for (int i = 0; i < kernel->step_count; i++)
    if (wvi_op_has_operand(kernel->steps[i].op)) wvi_declare_operand(w, i, tiles);
  write_loads(w);

  wvi_write_tile_loop(w, tiles);
  wvi_line(w->text, "FOR_A FOR_B {");
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    const wvi_expression args[] = {wvi_format("v%d", step->arg[0]), wvi_format("v%d", step->arg[1]),
                                   wvi_format("v%d", step->arg[2])};
    if (step->op == WVI_OP_STORE)
      wvi_line(w->text, "%s = %s;", wvi_operand_element(w, i).s, args[0].s);
    else
      wvi_line(w->text, "const %s v%d = %s;", wvi_compute_type(step->type), i,
               wvi_step_expression(w, i, args).s);
  }
  wvi_line(w->text, "}\nif (t[k].real) {");
  for (int i = 0; i < kernel->step_count; i++)
    if (kernel->steps[i].op == WVI_OP_STORE) wvi_write_store(w, i);
  wvi_line(w->text, "}\n}");
  wvi_write_checks(w);
}
