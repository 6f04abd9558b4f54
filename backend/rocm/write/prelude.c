/* What stands before a kernel. Only what it uses goes in, since parsing is much of a small kernel's compile.
 */
#include "backend/rocm/device_code.h"
#include "backend/rocm/write/writer.h"

void wvi_write_utils(wvi_text *text, const wvi_card *card, bool wide) {
  wvi_line(text, "#define WAVE %d\n#define WIDE %d", card->wave_size, wide);
  const char *const files[] = {card->nvidia ? wvi_nvidia_code : wvi_amd_code,
                               wvi_scalar_types_code,
                               wvi_scalar_convert_code,
                               wvi_dtypes_code,
                               wvi_indexing_code,
                               wvi_memory_code};
  for (size_t i = 0; i < sizeof files / sizeof *files; i++) wvi_paste(text, files[i]);
}

/* The type that selects a step's form. */
static int argument_type(const wvi_kernel *kernel, const wvi_step *step) {
  return kernel->steps[step->arg[0]].type;
}

void wvi_write_used_ops(wvi_text *text, const wvi_card *card, const wvi_used_ops *used) {
  wvi_define_used_ops(text, used, card->nvidia ? "" : wvi_amd_math_code);
  if (used->quick) wvi_paste(text, wvi_quick_math_code);
  if (used->random) wvi_paste(text, wvi_scalar_random_code);
}

/* The element that changes no fold's result. */
static wvi_expression blank_of(int op, int type) {
  const bool sums = op == WVI_OP_SUM || op == WVI_OP_PROD, rises = op != WVI_OP_MIN && op != WVI_OP_ARGMIN;
  const char *real = op == WVI_OP_PROD ? "1"
                     : sums            ? "0"
                     : rises           ? "-REAL_FN(infinity)"
                                       : "REAL_FN(infinity)";
  if (wvi_is_complex((wv_dtype)type)) return wvi_format("FN(make)(%s, %s)", real, sums ? "0" : real);
  return wvi_format("%s", sums || wvi_is_inexact((wv_dtype)type) ? real
                          : rises                                ? "FN(lowest)"
                                                                 : "FN(highest)");
}

static void write_plain_fold(const wvi_writer *w, int op, int type, const char *held) {
  const bool adds = op == WVI_OP_SUM, complex = wvi_is_complex((wv_dtype)type);
  if (op == WVI_OP_MAX || op == WVI_OP_MIN) {
    const char *name = wvi_ops[op].name;
    wvi_line(w->text, "#define STATE %s\n#define PART STATE", held);
    if (type == WV_FLOAT32)
      wvi_line(w->text, "#define COMBINE %s_or_nan", name);
    else if (wvi_is_inexact((wv_dtype)type))
      wvi_line(w->text, "#define COMBINE FN(op_%simum)", name);
    else
      wvi_line(w->text, "#define COMBINE(a, b) ((a) %c (b) ? (a) : (b))", op == WVI_OP_MAX ? '>' : '<');
  } else {
    const bool whole = !wvi_is_inexact((wv_dtype)type);
    if (adds && !whole && !complex)
      wvi_line(w->text, "#define MULTIPLY_ADD math_%s(fma)", wvi_compute_type(type));
    wvi_line(w->text, "#define STATE %s", whole ? "u64" : "T");
    wvi_line(w->text, "#define PART %s", whole && wvi_dtypes[type].size <= 2 ? "i32" : "STATE");
    wvi_line(w->text, "#define COMBINE(a, b) %s",
             !complex ? (adds ? "((a) + (b))" : "((a) * (b))")
             : adds   ? "FN(make)((a).re + (b).re, (a).im + (b).im)"
                      : "FN(multiply)(a, b)");
  }
  wvi_paste(w->text, wvi_fold_plain_code);
}

static void write_arg_fold(const wvi_writer *w, int op, int type, const char *held) {
  const char *worse = op == WVI_OP_ARGMAX ? "a, b" : "b, a";
  wvi_line(w->text, "#define STATE %s", held);
  if (wvi_is_complex((wv_dtype)type))
    wvi_line(w->text, "#define BEATS(a, b) (!FN(less_equal)(%s) && !FN(isnan)(b))", worse);
  else
    wvi_line(w->text, "#define BEATS(a, b) (!((a) %s (b)) & ((b) == (b)))",
             op == WVI_OP_ARGMAX ? "<=" : ">=");
  if (wvi_dtypes[type].size <= 2) wvi_line(w->text, "#define KEY_SIGN %d", op == WVI_OP_ARGMAX ? 1 : -1);
  wvi_paste(w->text, wvi_fold_arg_code);
}

static void write_fold(const wvi_writer *w, int index) {
  const int op = w->kernel->steps[index].op, type = argument_type(w->kernel, &w->kernel->steps[index]);
  /* A state moves between lanes in whole words. */
  const char *held = wvi_dtypes[type].size < 4 ? "i32" : "T";
  wvi_line(w->text, "#define T %s\n#define F(name) fold%d_##name", wvi_compute_type(type),
           w->first_fold + index);
  wvi_line(w->text, "INLINE T F(blank)(void) { return %s; }", blank_of(op, type).s);
  if (op == WVI_OP_SUM_EXP) {
    const char *quick = wvi_quick_form(&w->kernel->steps[index]);
    wvi_line(w->text, "#define EXP %s", quick ? quick : "MATH(exp)");
    wvi_paste(w->text, wvi_fold_sum_exp_code);
  } else {
    (op == WVI_OP_ARGMAX || op == WVI_OP_ARGMIN ? write_arg_fold : write_plain_fold)(w, op, type, held);
  }
  wvi_paste(w->text, wvi_fold_block_code);
  wvi_line(w->text, "#undef F\n#undef T");
}

static void write_combining_fold(const wvi_writer *w, int index) {
  wvi_write_combiner(w->text, wvi_step_combiner(w->kernel, &w->kernel->steps[index], NULL),
                     wvi_format("fold%d", w->first_fold + index).s);
  wvi_line(w->text, "#define F(name) fold%d_##name", w->first_fold + index);
  wvi_paste(w->text, wvi_fold_combine_code);
  wvi_paste(w->text, wvi_fold_block_code);
  wvi_line(w->text, "#undef F");
}

static void write_scan(const wvi_writer *w, int index) {
  static const char *const forms[][2] = {{"(a) + (b)", "(T)-0.0"},
                                         {"(a) * (b)", "1"},
                                         {"((a) > (b)) | ((a) != (a)) ? (a) : (b)", "-FN(infinity)"},
                                         {"((a) < (b)) | ((a) != (a)) ? (a) : (b)", "FN(infinity)"}};
  const wvi_step *step = &w->kernel->steps[index];
  const char *const *form = forms[step->op - WVI_OP_CUMSUM];
  wvi_line(w->text, "#define T %s\n#define F(name) scan%d_##name", wvi_compute_type(step->type),
           w->first_fold + index);
  wvi_line(w->text, "#define COMBINE(a, b) (%s)\n#define IDENTITY %s", form[0], form[1]);
  wvi_line(w->text, "INLINE T F(start)(void) { return IDENTITY; }");
  wvi_paste(w->text, wvi_scan_step_code);
  wvi_line(w->text, "#undef F\n#undef T");
}

void wvi_write_ops(wvi_text *text, const wvi_source_part *parts, int count, const wvi_card *card) {
  wvi_used_ops used = {0};
  bool gathers = false;
  for (const wvi_source_part *part = parts; part < parts + count; part++) {
    const wvi_kernel *kernel = part->kernel;
    for (int i = 0; i < kernel->step_count; i++) gathers |= kernel->steps[i].op == WVI_OP_GATHER;
    wvi_note_steps(&used, kernel->steps, kernel->step_count);
    for (const wvi_combiner *c = NULL; (c = wvi_next_combiner(kernel, c));)
      wvi_note_steps(&used, c->steps, c->step_count);
  }
  if (gathers) wvi_paste(text, wvi_table_axis_code);
  wvi_write_used_ops(text, card, &used);
}

void wvi_write_prelude(const wvi_writer *w) {
  const wvi_kernel *kernel = w->kernel;
  const wvi_variant *v = w->v;
  wvi_line(w->text, "#define RANK %d\n#define TILE_A %d\n#define TILE_B %d", wvi_kernel_rank(kernel),
           v->tile_a, v->tile_b);
  wvi_line(w->text, "#define THREADS_A %d\n#define THREADS_B %d", v->threads_a, v->threads_b);
  wvi_line(w->text, "#define ACROSS_ROWS %d\n#define SPLIT %d", v->across_rows, v->split);
  wvi_paste(w->text, wvi_block_code);
  if (v->split) wvi_paste(w->text, wvi_arrival_code);
  for (int i = 0; i < kernel->step_count; i++)
    if (wvi_op_is_scan(kernel->steps[i].op)) write_scan(w, i);
  for (int i = 0; i < kernel->step_count; i++)
    if (wvi_op_is_fold(kernel->steps[i].op) && !wvi_step_part(&kernel->steps[i]))
      (kernel->steps[i].op == WVI_OP_COMBINE ? write_combining_fold : write_fold)(w, i);
}
