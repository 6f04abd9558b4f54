/* The body of a kernel with folds. Each pass folds in registers, then across the block, and if the row is
 * split across blocks too. Between the passes, every thread computes the steps of its rows. */
#include <string.h>

#include "backend/rocm/write/writer.h"

#define NEVER UINT8_MAX

typedef struct {
  const wvi_writer *w;
  bool held;
  /* In a held row: the pass that first computes each step, and whether a later one reads it from h<step>. */
  uint8_t first_pass[WVI_MAX_STEPS];
  bool kept[WVI_MAX_STEPS];
} folder;

static bool by_element(const wvi_step *step) { return step->varies & WVI_BY_ELEMENT; }

static bool folds_in(const wvi_step *step, int pass) {
  return wvi_op_is_fold(step->op) && step->stage == pass + 1;
}

/* The first part of a fold by a combiner holds the state for all. */
static bool has_state(const wvi_step *step, int pass) { return folds_in(step, pass) && !wvi_step_part(step); }

static int name_of(const folder *f, int fold) { return f->w->first_fold + fold; }

static bool combines(const folder *f, int index) { return f->w->kernel->steps[index].op == WVI_OP_COMBINE; }

static wvi_expression constants_of(const folder *f, int fold) {
  const wvi_kernel *kernel = f->w->kernel;
  return combines(f, fold)
             ? wvi_format("args.constants + %d", wvi_constant_place(kernel, &kernel->steps[fold]))
             : wvi_format("0");
}

static wvi_expression start_of(const folder *f, int fold) {
  return combines(f, fold) ? wvi_format("fold%d_identity(%s)", name_of(f, fold), constants_of(f, fold).s)
                           : wvi_format("fold%d_start()", name_of(f, fold));
}

static wvi_expression result_of(const folder *f, int fold) {
  const int part = wvi_step_part(&f->w->kernel->steps[fold]), first = fold - part;
  return combines(f, fold) ? wvi_format("fold%d_part%d(s%d[a])", name_of(f, first), part, first)
                           : wvi_format("fold%d_result(s%d[a])", name_of(f, fold), fold);
}

/* The steps that a pass computes. What a held row has from an earlier pass is not among them. */
static void steps_of_pass(const folder *f, int pass, bool *fresh) {
  const wvi_kernel *kernel = f->w->kernel;
  wvi_kernel_pass(kernel, pass, fresh);
  for (int i = 0; f->held && i < kernel->step_count; i++) fresh[i] = fresh[i] && f->first_pass[i] >= pass;
}

static void plan_holding(folder *f) {
  const wvi_kernel *kernel = f->w->kernel;
  for (int pass = 0; pass < kernel->pass_count; pass++) {
    bool fresh[WVI_MAX_STEPS];
    steps_of_pass(f, pass, fresh);
    for (int i = 0; i < kernel->step_count; i++) {
      const wvi_step *step = &kernel->steps[i];
      if (fresh[i]) f->first_pass[i] = (uint8_t)pass;
      for (int a = 0; (fresh[i] || folds_in(step, pass)) && a < wvi_ops[step->op].arity; a++)
        if (f->first_pass[step->arg[a]] < pass) f->kept[step->arg[a]] = true;
    }
  }
}

static wvi_expression value_of(const folder *f, int index, int pass) {
  const wvi_step *step = &f->w->kernel->steps[index];
  if (!by_element(step)) return wvi_format("r%d[a]", index);
  if (f->first_pass[index] >= pass) return wvi_format("v%d", index);
  /* A load is smaller as it came than as a value. */
  return wvi_op_reads(step->op) ? wvi_operand_element(f->w, index) : wvi_format("h%d[k][a][b]", index);
}

static wvi_expression expression_of(const folder *f, int index, int pass) {
  const wvi_step *step = &f->w->kernel->steps[index];
  wvi_expression args[3] = {{""}, {""}, {""}};
  for (int a = 0; a < wvi_ops[step->op].arity; a++) args[a] = value_of(f, step->arg[a], pass);
  if (wvi_op_is_scan(step->op)) return wvi_format("z%d[b]", index);
  return step->op == WVI_OP_STORE ? args[0] : wvi_step_expression(f->w, index, args);
}

/* The steps that do not vary along a row, as far as `stage` allows. */
static void write_row_steps(const folder *f, int stage) {
  const wvi_writer *w = f->w;
  for (int i = 0; i < w->kernel->step_count; i++) {
    const wvi_step *step = &w->kernel->steps[i];
    if (by_element(step) || step->stage != stage || step->op == WVI_OP_STORE) continue;
    wvi_line(w->text, "%s r%d[TILE_A];", wvi_compute_type(step->type), i);
    if (wvi_op_has_operand(step->op)) {
      wvi_line(w->text, "{\nconst tile *t = &rows;");
      wvi_declare_operand(w, i, 1);
      if (wvi_op_reads(step->op)) wvi_write_load(w, i);
    }
    const wvi_expression value = wvi_op_is_fold(step->op) ? result_of(f, i) : expression_of(f, i, 0);
    wvi_line(w->text, "FOR_A r%d[a] = %s;", i, value.s);
    if (wvi_op_has_operand(step->op)) wvi_line(w->text, "}");
  }
}

static void write_row_stores(const folder *f) {
  const wvi_writer *w = f->w;
  for (int i = 0; i < w->kernel->step_count; i++) {
    if (w->kernel->steps[i].op != WVI_OP_STORE || by_element(&w->kernel->steps[i])) continue;
    wvi_line(w->text, "if (rows.real && thread_b() == 0) {\nconst tile *t = &rows;");
    wvi_declare_operand(w, i, 1);
    wvi_line(w->text, "FOR_A %s = %s;", wvi_operand_element(w, i).s, expression_of(f, i, 0).s);
    wvi_write_store(w, i);
    wvi_line(w->text, "}");
  }
}

/* What a stretch of a pass must allow for. */
typedef struct {
  int tiles;
  int spare; /* the last so many may lie beyond the row */
  bool ragged;
} stretch;

/* Declares t[], the thread's tiles from the one numbered `first` on. */
static void write_tiles(const folder *f, stretch s) {
  const wvi_writer *w = f->w;
  const int outer = w->kernel->outer_rank;
  wvi_line(w->text, "tile t[%d];", s.tiles);
  wvi_write_tile_loop(w, s.tiles);
  wvi_line(w->text, "const idx number = first + k * THREADS_B;\nt[k] = rows;");
  wvi_line(w->text, s.spare ? "t[k].real = (k < %d) | (number < args.row_tiles);" : "t[k].real = 1;",
           s.tiles - s.spare);
  wvi_line(w->text, "elem_to_point(t[k].real ? number : 0, args.extents + %d, %d, t[k].point + %d);", outer,
           w->kernel->reduced_rank, outer);
  wvi_write_tile_edge(w, "t[k]", 'b', s.ragged);
  wvi_line(w->text, "}");
}

/* A sum of squares, plain or times a number of the row, does its last product in a multiply-add. The terms
 * have one sign, so no cancellation can show the rounding that is saved. Gives that product, or NULL. */
static const wvi_step *contracted(const folder *f, int fold, const bool *fresh, stretch s) {
  const wvi_step *steps = f->w->kernel->steps, *sum = &steps[fold], *term = &steps[sum->arg[0]];
  if (sum->op != WVI_OP_SUM || wvi_dtypes[term->type].kind != WVI_FLOAT || term->type != sum->type ||
      !fresh[sum->arg[0]] || s.ragged || s.spare)
    return NULL;
  const bool scaled = term->op == WVI_OP_MULTIPLY && steps[term->arg[0]].op == WVI_OP_SQUARE &&
                      !by_element(&steps[term->arg[1]]);
  return scaled || term->op == WVI_OP_SQUARE ? term : NULL;
}

static void write_take(const folder *f, int fold, const wvi_step *product, int tiles) {
  const bool scaled = product && product->op == WVI_OP_MULTIPLY;
  const wvi_expression last = scaled              ? value_of(f, product->arg[1], 0)
                              : combines(f, fold) ? constants_of(f, fold)
                                                  : wvi_format("first * TILE_B");
  wvi_line(f->w->text, "FOR_A s%d[a] = fold%d_take%s(s%d[a], e%d[a], %d * TILE_B, %s);", fold,
           name_of(f, fold),
           scaled    ? "_scaled"
           : product ? "_squared"
                     : "",
           fold, fold, tiles, last.s);
}

/* What a fold is given at a point, which must exist unless `exists` says where. */
static wvi_expression element_of(const folder *f, int fold, int pass, const char *exists) {
  const wvi_step *step = &f->w->kernel->steps[fold];
  wvi_expression value = value_of(f, step->arg[0], pass);
  if (!combines(f, fold))
    return exists ? wvi_format("%s ? %s : fold%d_blank()", exists, value.s, name_of(f, fold)) : value;
  for (int part = 1; part < wvi_step_combiner(f->w->kernel, step, NULL)->parts; part++)
    value = wvi_format("%s, %s", value.s, value_of(f, step[part].arg[0], pass).s);
  value = wvi_format("fold%d_make(%s)", name_of(f, fold), value.s);
  return exists
             ? wvi_format("fold%d_pick(%s, %s, %s)", name_of(f, fold), exists, value.s, start_of(f, fold).s)
             : value;
}

static void write_value(const folder *f, int index, int pass) {
  wvi_line(f->w->text, "const %s v%d = %s;", wvi_compute_type(f->w->kernel->steps[index].type), index,
           expression_of(f, index, pass).s);
}

/* Declares z<index>, the scan at the points of the tile, after the steps that lead to it. */
static void write_scan(const folder *f, int index, int pass, const bool *fresh) {
  const wvi_writer *w = f->w;
  const wvi_step *steps = w->kernel->steps;
  bool leads[WVI_MAX_STEPS] = {false};
  leads[steps[index].arg[0]] = true;
  for (int i = index - 1; i >= 0; i--)
    for (int a = 0; leads[i] && fresh[i] && !wvi_op_is_scan(steps[i].op) && a < wvi_ops[steps[i].op].arity;
         a++)
      leads[steps[i].arg[a]] = true;
  wvi_line(w->text, "%s z%d[TILE_B];\nFOR_B {", wvi_compute_type(steps[index].type), index);
  for (int i = 0; i < index; i++)
    if (leads[i] && fresh[i]) write_value(f, i, pass);
  wvi_line(w->text, "z%d[b] = %s;\n}", index, value_of(f, steps[index].arg[0], pass).s);
  wvi_line(w->text, "scan%d_next(z%d, &done%d, shared);", name_of(f, index), index, index);
}

static void write_element_steps(const folder *f, int pass, const bool *fresh, stretch s) {
  const wvi_writer *w = f->w;
  const char *exists = s.ragged ? "t[k].real & (b < t[k].b)" : s.spare ? "t[k].real" : NULL;
  wvi_line(w->text, "FOR_A FOR_B {");
  for (int i = 0; i < w->kernel->step_count; i++) {
    const wvi_step *step = &w->kernel->steps[i];
    const wvi_step *product = has_state(step, pass) ? contracted(f, i, fresh, s) : NULL;
    if (has_state(step, pass))
      wvi_line(w->text, "e%d[a][k * TILE_B + b] = %s;", i,
               product ? value_of(f, product->arg[0], pass).s : element_of(f, i, pass, exists).s);
    else if (fresh[i] && step->op == WVI_OP_STORE)
      wvi_line(w->text, "%s = %s;", wvi_operand_element(w, i).s, expression_of(f, i, pass).s);
    else if (fresh[i])
      write_value(f, i, pass);
    if (fresh[i] && f->kept[i] && !wvi_op_reads(step->op)) wvi_line(w->text, "h%d[k][a][b] = v%d;", i, i);
  }
  wvi_line(w->text, "}");
}

static void write_loads(const folder *f, const bool *fresh, bool major) {
  for (int i = 0; i < f->w->kernel->step_count; i++) {
    const wvi_step *step = &f->w->kernel->steps[i];
    if (fresh[i] && wvi_op_reads(step->op) && (step->varies == (WVI_BY_ROW | WVI_BY_ELEMENT)) == major)
      wvi_write_load(f->w, i);
  }
}

static void write_stretch(const folder *f, int pass, stretch s) {
  const wvi_writer *w = f->w;
  const wvi_kernel *kernel = w->kernel;
  bool fresh[WVI_MAX_STEPS];
  steps_of_pass(f, pass, fresh);
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    if (fresh[i] && wvi_op_has_operand(step->op)) wvi_declare_operand(w, i, s.tiles);
    if (fresh[i] && f->kept[i] && !wvi_op_reads(step->op))
      wvi_line(w->text, "%s h%d[%d][TILE_A][TILE_B];", wvi_compute_type(step->type), i, s.tiles);
    if (fresh[i] && wvi_op_is_scan(step->op))
      wvi_line(w->text, "%s done%d = scan%d_start();", wvi_compute_type(step->type), i, name_of(f, i));
    if (has_state(step, pass) && combines(f, i))
      wvi_line(w->text, "fold%d_state e%d[TILE_A][%d * TILE_B];", name_of(f, i), i, s.tiles);
    else if (has_state(step, pass))
      wvi_line(w->text, "%s e%d[TILE_A][%d * TILE_B];", wvi_compute_type(kernel->steps[step->arg[0]].type), i,
               s.tiles);
  }
  /* Loads from far memory all start first. Those that every row shares are cached, and wait until they are
   * needed, which saves registers. */
  wvi_write_tile_loop(w, s.tiles);
  write_loads(f, fresh, true);
  wvi_line(w->text, "}");
  wvi_write_tile_loop(w, s.tiles);
  write_loads(f, fresh, false);
  for (int i = 0; i < kernel->step_count; i++)
    if (fresh[i] && wvi_op_is_scan(kernel->steps[i].op)) write_scan(f, i, pass, fresh);
  write_element_steps(f, pass, fresh, s);
  for (int i = 0; i < kernel->step_count; i++) {
    if (!fresh[i] || kernel->steps[i].op != WVI_OP_STORE) continue;
    if (!w->v->access[kernel->steps[i].slot].staged) wvi_line(w->text, "if (rows.real & t[k].real)");
    wvi_write_store(w, i);
  }
  wvi_line(w->text, "}");
  for (int i = 0; i < kernel->step_count; i++)
    if (has_state(&kernel->steps[i], pass)) write_take(f, i, contracted(f, i, fresh, s), s.tiles);
}

/* Whole stretches without checks, and then the tiles that are left, one by one. */
static void write_loop(const folder *f, int pass) {
  const wvi_writer *w = f->w;
  const wvi_variant *v = w->v;
  const bool ragged_within = v->ragged_b && w->kernel->reduced_rank > 1;
  const stretch whole = {v->unroll, 0, ragged_within}, rest = {1, 0, v->ragged_b};
  wvi_line(w->text, "{\nidx first = part * %d * THREADS_B + (idx)thread_b();", v->unroll);
  wvi_line(w->text,
           "NO_UNROLL for (; first + %d * THREADS_B < args.whole_row_tiles; first += %s%d * THREADS_B) {",
           v->unroll - 1, v->split ? "args.splits.size * " : "", v->unroll);
  write_tiles(f, whole);
  write_stretch(f, pass, whole);
  if ((v->unroll > 1 && v->spare) || whole.ragged != rest.ragged) {
    wvi_line(w->text, "}\nNO_UNROLL for (; first < args.row_tiles; first += THREADS_B) {");
    write_tiles(f, rest);
    write_stretch(f, pass, rest);
  }
  wvi_line(w->text, "}\n}");
}

static void write_block_merges(const folder *f, int pass) {
  for (int i = 0; i < f->w->kernel->step_count; i++)
    if (has_state(&f->w->kernel->steps[i], pass))
      wvi_line(f->w->text, "fold%d_across_block(s%d, shared, %s);", name_of(f, i), i, constants_of(f, i).s);
}

static void write_parts(const folder *f, const char *action, const char *which) {
  const wvi_writer *w = f->w;
  for (int i = 0; i < w->kernel->step_count; i++)
    if (has_state(&w->kernel->steps[i], 0))
      wvi_line(w->text, "fold%d_%s(s%d, args.parts + (i64)args.blocks * %d, level + %s, %s);", name_of(f, i),
               action, i, wvi_part_bytes(w->kernel, w->v, i), which, constants_of(f, i).s);
}

/* Each block leaves its results. The last of a batch to finish merges the batch's, in the order of their
 * numbers, and goes round again with them, until one block has all. */
static void write_split_merges(const folder *f) {
  const wvi_writer *w = f->w;
  wvi_line(w->text, "idx level = group * args.splits.size * %d, count = args.splits.size, mine = part;",
           WVI_PLACES_PER_BLOCK);
  wvi_line(w->text, "NO_UNROLL for (;;) {");
  write_block_merges(f, 0);
  wvi_line(w->text, "if (count == 1) break;\nconst idx batch = mine / BATCH * BATCH, members = least(BATCH, "
                    "count - batch);");
  write_parts(f, "leave_part", "mine");
  wvi_line(w->text, "if (!arrives_last(args.counters + level + batch, (u32)members, &is_last)) %s;",
           wvi_leave_block(w));
  write_parts(f, "gather_parts", "batch, members");
  wvi_line(w->text, "level += count;\nmine /= BATCH;\ncount = (count + BATCH - 1) / BATCH;\n}");
}

static void write_rows(const wvi_writer *w) {
  const wvi_variant *v = w->v;
  wvi_line(w->text, "SHARED chunk16 shared[%d];",
           wvi_shared_bytes(w->kernel, v, w->card->wave_size) / 16 + 1);
  /* Blocks that start together read side by side: different rows, at the same place along them. */
  if (v->split)
    wvi_line(w->text, "SHARED u32 is_last;\nconst idx groups = quotient(args.blocks, args.splits);\n"
                      "const idx part = (idx)((u32)block / (u32)groups), group = block - part * groups;");
  else
    wvi_line(w->text, "const idx part = 0, group = block;");
  wvi_line(w->text, "const idx row = group * THREADS_A + (idx)thread_a();\ntile rows = {{0}, 0, 1, row < "
                    "args.outer_tiles};");
  wvi_line(w->text, "elem_to_point(rows.real ? row : 0, args.extents, %d, rows.point);",
           w->kernel->outer_rank);
  wvi_write_tile_edge(w, "rows", 'a', v->ragged_a);
}

void wvi_write_fold(const wvi_writer *w) {
  const wvi_kernel *kernel = w->kernel;
  const stretch all = {w->v->unroll, w->v->spare, w->v->ragged_b};
  folder f = {.w = w, .held = w->v->family == WVI_FOLD_HELD};
  memset(f.first_pass, NEVER, sizeof f.first_pass);
  write_rows(w);
  write_row_steps(&f, 0);
  if (f.held) {
    plan_holding(&f);
    wvi_line(w->text, "const idx first = (idx)thread_b();");
    write_tiles(&f, all);
  }
  for (int pass = 0; pass < kernel->pass_count; pass++) {
    for (int i = 0; i < kernel->step_count; i++)
      if (has_state(&kernel->steps[i], pass))
        wvi_line(w->text, "fold%d_state s%d[TILE_A];\nFOR_A s%d[a] = %s;", name_of(&f, i), i, i,
                 start_of(&f, i).s);
    if (f.held)
      write_stretch(&f, pass, all);
    else
      write_loop(&f, pass);
    if (pass == kernel->pass_count - 1) wvi_write_checks(w);
    if (w->v->split)
      write_split_merges(&f);
    else
      write_block_merges(&f, pass);
    write_row_steps(&f, pass + 1);
  }
  write_row_stores(&f);
}
