/* A loop goes along each line in wide strides of several vectors, whose steps are independent and so hide
 * each other's latency. Narrow strides do what is left of the line.
 *
 * In the source, v<i>_<k> is the k-th vector of step i in a stride, and v<i> a value for a whole line or
 * tile. p<n> is the line of operand n. */
#include "backend/cpu/native/source.h"

#include <stdio.h>

#include "backend/codegen/scalars.h"
#include "backend/cpu/native/forms.h"

#define SHORT_LOOP 48         /* steps, which can be written eight times over without a long compile */
#define SHORT_LOOP_EFFORT 128 /* and the most that wvi_compile_effort may give for them */
#define COLUMN_PREFETCH 512   /* bytes ahead in each line, as the hardware follows too few lines at once */

typedef struct {
  wvi_text *text;
  const wvi_loop_description *loop;
  const wvi_step *steps;
  int vector_bytes;
  wv_dtype held[WVI_MAX_STEPS]; /* the type of each step's vectors; for a bool, that of its mask */
  uint8_t order[WVI_MAX_STEPS]; /* in which the steps are written */
  int lanes;                    /* of the stride that is being written */
  bool is_narrow;
} writer;

/* Some vectors: those of a step, or a copy of its mask in another width. */
typedef struct {
  char name[16];
  wv_dtype type;
  bool repeats; /* one vector stands for all */
} value;

static const char *tag(wv_dtype type) { return wvi_dtypes[type].tag; }

static int lane_bytes(wv_dtype type) { return wvi_dtypes[wvi_dtypes[type].real].size; }

static int lanes_of(const writer *w, wv_dtype type) { return w->vector_bytes / lane_bytes(type); }

static wv_dtype mask_for(wv_dtype type) {
  const int bytes = lane_bytes(type);
  return bytes == 1 ? WV_INT8 : bytes == 2 ? WV_INT16 : bytes == 4 ? WV_INT32 : WV_INT64;
}

static bool is_repeated(const wvi_step *step) {
  return step->op == WVI_OP_LOAD && step->varies != WVI_EACH_LANE;
}

static bool folds_along(const wvi_step *step) {
  return wvi_op_is_fold(step->op) && !(step->stage & WVI_ACROSS);
}

static int arity_of(const wvi_step *step) { return step->stage & WVI_SCALED ? 2 : wvi_ops[step->op].arity; }

static bool casts_a_mask(const writer *w, const wvi_step *step) {
  return step->op == WVI_OP_CAST && w->steps[step->arg[0]].type == WV_BOOL && step->type != WV_BOOL &&
         !wvi_is_complex(step->type);
}

static value value_of(const writer *w, int index) {
  value v = {.type = w->held[index], .repeats = is_repeated(&w->steps[index])};
  (void)snprintf(v.name, sizeof v.name, "v%d", index);
  return v;
}

static wvi_expression vector_at(value v, int k) {
  return v.repeats ? wvi_format("%s", v.name) : wvi_format("%s_%d", v.name, k);
}

/* The j-th vector of bytes that a value is stored as. */
static wvi_expression stored_bits(value v, wv_dtype stored, int j, bool short_nan) {
  const wvi_expression a = vector_at(v, 2 * j), b = vector_at(v, 2 * j + 1);
  if (stored == WV_FLOAT16) return wvi_format("pack_f16_pair(%s, %s)", a.s, b.s);
  if (stored == WV_BFLOAT16) return wvi_format("pack_bf16_pair(%s, %s, %d)", a.s, b.s, short_nan);
  if (wvi_is_complex(stored))
    return wvi_format("interleaved_%s(%s, %d)", tag(stored), vector_at(v, j / 2).s, j % 2);
  return wvi_format(stored == WV_BOOL ? "(vector_f32)(%s & 1)" : "(vector_f32)%s", vector_at(v, j).s);
}

/* Computes `result` with a scalar expression in a[i], b[i] and c[i], a vector of the narrowest type at a
 * time. `types` has those of the arguments and then the result's, as they are in memory. */
static void write_lane_by_lane(const writer *w, value result, const value *args, const wv_dtype *types,
                               int arity, const char *expression) {
  int lanes = 1;
  for (int a = 0; a <= arity; a++)
    if (lanes_of(w, types[a]) > lanes) lanes = lanes_of(w, types[a]);
  const int results = lanes / lanes_of(w, result.type);
  for (int part = 0; part < w->lanes / lanes; part++) {
    for (int k = 0; k < results; k++)
      wvi_line(w->text, "vector_%s %s;", tag(result.type), vector_at(result, part * results + k).s);
    wvi_line(w->text, "{");
    for (int a = 0; a < arity; a++) {
      const int vectors = lanes * wvi_dtypes[types[a]].size / w->vector_bytes;
      wvi_line(w->text, "%s %c[%d];", tag(types[a]), 'a' + a, lanes);
      for (int j = 0; j < vectors; j++)
        wvi_line(w->text, "store_f32((char *)%c + %d, %s);", 'a' + a, j * w->vector_bytes,
                 stored_bits(args[a], types[a], part * vectors + j, false).s);
    }
    wvi_line(w->text, "%s out[%d];\nEACH_LANE(i, %d) out[i] = %s;", tag(types[arity]), lanes, lanes,
             expression);
    for (int k = 0; k < results; k++)
      wvi_line(w->text, "%s = load_%s(out + %d);", vector_at(result, part * results + k).s, tag(types[arity]),
               k * lanes_of(w, result.type));
    wvi_line(w->text, "}");
  }
}

/* A step's argument. If that is a bool, it is a mask for the lanes of `beside`. */
static value argument(const writer *w, int index, int a, wv_dtype beside) {
  const int source = w->steps[index].arg[a];
  const value given = value_of(w, source);
  if (w->steps[source].type != WV_BOOL || given.type == mask_for(beside) || given.repeats) return given;
  value resized = {.type = mask_for(beside)};
  (void)snprintf(resized.name, sizeof resized.name, "v%d%c", index, 'a' + a);
  write_lane_by_lane(w, resized, &given, (wv_dtype[]){given.type, resized.type}, 1, "a[i]");
  return resized;
}

static void write_scalar_form(const writer *w, int index) {
  static const wvi_expression names[3] = {{"a[i]"}, {"b[i]"}, {"c[i]"}};
  const wvi_step *step = &w->steps[index];
  const int arity = arity_of(step);
  value args[3];
  wv_dtype types[4];
  for (int a = 0; a < arity; a++)
    args[a] = argument(w, index, a, WV_BOOL), types[a] = w->steps[step->arg[a]].type;
  types[arity] = step->type;
  write_lane_by_lane(w, value_of(w, index), args, types, arity,
                     wvi_elementwise_expression(w->steps, step, names).s);
}

static bool casts_to_short_integer(const writer *w, const wvi_step *step) {
  return step->op == WVI_OP_CAST && w->steps[step->arg[0]].type == WV_FLOAT32 && step->type != WV_BOOL &&
         lane_bytes(step->type) <= 2;
}

/* A compiler does not find a vector's maximum and minimum in the scalar form. */
static void write_saturating_cast(const writer *w, int index) {
  const wvi_step *step = &w->steps[index];
  const value given = value_of(w, step->arg[0]);
  value clamped = {.type = WV_FLOAT32};
  (void)snprintf(clamped.name, sizeof clamped.name, "v%da", index);
  for (int k = 0; k < w->lanes / lanes_of(w, WV_FLOAT32); k++)
    wvi_line(w->text, "const vector_f32 %s = saturate(%s, lowest_%s, highest_%s);", vector_at(clamped, k).s,
             vector_at(given, k).s, tag(step->type), tag(step->type));
  write_lane_by_lane(w, value_of(w, index), &clamped, (wv_dtype[]){WV_FLOAT32, step->type}, 1, "(i32)a[i]");
}

static bool divides_by_one_value(const writer *w, const wvi_step *step) {
  return step->op == WVI_OP_DIVIDE && wvi_is_half(step->stored) && is_repeated(&w->steps[step->arg[1]]);
}

static void write_vector_form(const writer *w, int index, const char *form) {
  const wvi_step *step = &w->steps[index];
  const value result = value_of(w, index);
  const wv_dtype type = casts_a_mask(w, step) ? step->type : wvi_form_type(w->steps, step);
  const wv_dtype mask = wvi_is_inexact(type) || type == WV_BOOL ? mask_for(result.type) : type;
  value args[3];
  for (int a = 0; a < arity_of(step); a++) args[a] = argument(w, index, a, result.type);
  wvi_line(w->text, "#define T %s", tag(type));
  for (int k = 0; k < w->lanes / lanes_of(w, result.type); k++) {
    wvi_expression given[3] = {{"0"}, {"0"}, {"0"}};
    for (int a = 0; a < arity_of(step); a++) {
      given[a] = vector_at(args[a], k);
      if (w->steps[step->arg[a]].type == WV_BOOL)
        given[a] = wvi_format("(vector_%s)%s", tag(mask), given[a].s);
    }
    if (divides_by_one_value(w, step)) given[2] = wvi_format("reciprocal%d", index);
    wvi_line(w->text, "const vector_%s %s = (vector_%s)APPLY((%s), %s, %s, %s);", tag(result.type),
             vector_at(result, k).s, tag(result.type), form, given[0].s, given[1].s, given[2].s);
  }
  wvi_line(w->text, "#undef T");
}

static const char *vector_form(const writer *w, const wvi_step *step) {
  if (casts_a_mask(w, step)) return "a & (__typeof__(a))FN(splat)(1)";
  return divides_by_one_value(w, step) ? "low_precision_divide_by_one(a, b, c)"
                                       : wvi_vector_form(w->steps, step);
}

static void write_prefetch(const writer *w, int operand, int size, const char *distance, int locality) {
  for (int byte = 0; !w->is_narrow && byte < w->lanes * size; byte += WVI_CACHE_LINE)
    wvi_line(w->text, "__builtin_prefetch(p%d + x * %d + %d + %s, 0, %d);", operand, size, byte, distance,
             locality);
}

static void write_load(const writer *w, int index) {
  const wvi_step *step = &w->steps[index];
  const int size = wvi_dtypes[step->stored].size, lanes = lanes_of(w, step->type);
  if (wvi_is_half(step->stored))
    write_prefetch(w, step->slot, size, wvi_format("%d", WVI_HALF_PREFETCH).s, 3);
  for (int k = 0; k < w->lanes / lanes; k++)
    wvi_line(w->text, "const vector_%s v%d_%d = load_%s(p%d + (x + %d) * %d);", tag(w->held[index]), index, k,
             tag(step->stored), step->slot, k * lanes, size);
}

static void write_store(const writer *w, int index) {
  const wvi_step *step = &w->steps[index];
  const value v = argument(w, index, 0, WV_BOOL);
  const int size = wvi_dtypes[step->stored].size, count = w->lanes * size / w->vector_bytes;
  const bool stops = w->is_narrow && step->stage & WVI_EXACT;
  const wvi_expression streams =
      step->stage & WVI_MAY_STREAM ? wvi_format("streams%d", step->slot) : wvi_format("false");
  if (stops) wvi_line(w->text, "put_end(p%d + x * %d, (const vector_f32[]){", step->slot, size);
  for (int j = 0; j < count; j++) {
    const wvi_expression bits = stored_bits(v, step->stored, j, step->stage & WVI_SHORT_NAN);
    if (stops)
      wvi_line(w->text, "%s,", bits.s);
    else
      wvi_line(w->text, "put(p%d + x * %d + %d, %s, %s);", step->slot, size, j * w->vector_bytes, bits.s,
               streams.s);
  }
  if (stops) wvi_line(w->text, "}, %d, (width - x) * %d, %s);", count, size, streams.s);
}

static int results_of(const wvi_step *fold) { return fold->stage & WVI_LONG_LINE ? WVI_BLOCK_VECTORS : 1; }

static bool folds_across(const wvi_step *step) {
  return wvi_op_is_fold(step->op) && step->stage & WVI_ACROSS;
}

static void write_fold(const writer *w, int index) {
  const wvi_step *step = &w->steps[index];
  const char *kind = wvi_ops[step->op].name, *type = tag(step->type);
  const value terms = value_of(w, step->arg[0]), scale = value_of(w, step->arg[1]);
  const bool scaled = step->stage & WVI_SCALED;
  const int lanes = lanes_of(w, step->type);
  for (int k = 0; k < w->lanes / lanes; k++) {
    const wvi_expression a = vector_at(terms, k), b = vector_at(terms, k + 1);
    if (folds_across(step) && scaled)
      wvi_line(w->text, "v%d_%d = multiply_add_%s(%s, %s, v%d_%d);", index, k, type, a.s, scale.name, index,
               k);
    else if (folds_across(step))
      wvi_line(w->text, "v%d_%d = combine_%s(FOLD_%s, v%d_%d, %s);", index, k, type, kind, index, k, a.s);
    else if (w->is_narrow)
      wvi_line(w->text, "take_end_%s(FOLD_%s, &end%d, %s%s%s, (ptrdiff_t)(width - x) - %d);", type, kind,
               index, a.s, scaled ? " * " : "", scaled ? scale.name : "", k * lanes);
    else if (k % 2 == 0 && scaled)
      wvi_line(w->text, "take_pair_%s(FOLD_sum, &block%d, multiply_add_%s(%s, %s, %s * %s));", type, index,
               type, a.s, scale.name, b.s, scale.name);
    else if (k % 2 == 0)
      wvi_line(w->text, "take_pair_%s(FOLD_%s, &block%d, combine_%s(FOLD_%s, %s, %s));", type, kind, index,
               type, kind, a.s, b.s);
  }
}

static void write_steps(const writer *w) {
  const wvi_loop_description *loop = w->loop;
  for (int i = 0, slot = loop->operand_count; i < loop->prefetch_count; i++, slot++)
    write_prefetch(w, slot, loop->prefetch_sizes[i], wvi_format("ahead%d", slot).s, 2);
  for (int n = 0; n < loop->step_count; n++) {
    const int i = w->order[n];
    const wvi_step *step = &w->steps[i];
    if (step->op == WVI_OP_LOAD) {
      if (!is_repeated(step)) write_load(w, i);
    } else if (wvi_is_sink(step)) {
      (step->op == WVI_OP_STORE ? write_store : write_fold)(w, i);
    } else if (vector_form(w, step)) {
      write_vector_form(w, i, vector_form(w, step));
    } else if (casts_to_short_integer(w, step)) {
      write_saturating_cast(w, i);
    } else {
      write_scalar_form(w, i);
    }
  }
}

static void open_strides(writer *w, const char *from, const char *to, int lanes, bool is_narrow) {
  w->lanes = lanes, w->is_narrow = is_narrow;
  wvi_line(w->text, "for (size_t x = %s; x < %s; x += %d) {", from, to, lanes);
}

static void write_strides(writer *w, const char *from, const char *to, int lanes, bool is_narrow) {
  open_strides(w, from, to, lanes, is_narrow);
  write_steps(w);
  wvi_line(w->text, "}");
}

/* A line with folds along it goes block by block, after its end. Its folds have one type. */
static void write_folded_line(writer *w, const char *type, int wide, int narrow) {
  const int count = w->loop->step_count;
  wvi_line(w->text, "const size_t whole = width - width %% BLOCK_LANES(%s);", type);
  for (int i = 0; i < count; i++) {
    if (!folds_along(&w->steps[i])) continue;
    wvi_line(w->text, "vector_%s results%d[%d], end%d = identity_of_%s(FOLD_%s);", type, i,
             results_of(&w->steps[i]), i, type, wvi_ops[w->steps[i].op].name);
    wvi_line(w->text, "UNROLLED for (int k = 0; k < %d; k++) results%d[k] = end%d;", results_of(&w->steps[i]),
             i, i);
  }
  write_strides(w, "whole", "width", narrow, true);
  for (int i = 0; i < count; i++)
    if (folds_along(&w->steps[i]))
      wvi_line(w->text, "*result_at_%s(results%d, %d, whole) = end%d;", type, i, results_of(&w->steps[i]), i);
  wvi_line(w->text, "for (size_t start = 0; start < whole; start += BLOCK_LANES(%s)) {", type);
  for (int i = 0; i < count; i++)
    if (folds_along(&w->steps[i]))
      wvi_line(w->text, "block_fold_%s block%d;\nblock%d.next = block%d.other = no_terms_%s(FOLD_%s);", type,
               i, i, i, type, wvi_ops[w->steps[i].op].name);
  write_strides(w, "start", wvi_format("start + BLOCK_LANES(%s)", type).s, wide, false);
  for (int i = 0; i < count; i++)
    if (folds_along(&w->steps[i]))
      wvi_line(w->text, "take_block_%s(FOLD_%s, result_at_%s(results%d, %d, start), block%d);", type,
               wvi_ops[w->steps[i].op].name, type, i, results_of(&w->steps[i]), i);
  wvi_line(w->text, "}");
  for (int i = 0; i < count; i++)
    if (folds_along(&w->steps[i]))
      wvi_line(w->text, "memcpy(p%d, results%d, sizeof results%d);", w->steps[i].slot, i, i);
}

/* Reads the loads that are the same for each tile, or for each line. */
static void write_repeated(const writer *w, int varies) {
  for (int i = 0; i < w->loop->step_count; i++) {
    const wvi_step *step = &w->steps[i];
    if (step->op == WVI_OP_LOAD && step->varies == varies)
      wvi_line(w->text, "const vector_%s v%d = splat_%s(((const %s *)p%d)[%s]);", tag(w->held[i]), i,
               tag(step->type), tag(step->type), step->slot, varies == WVI_EACH_LINE ? "y" : "0");
    if (divides_by_one_value(w, step) && w->steps[step->arg[1]].varies == varies)
      wvi_line(w->text, "const vector_f32 reciprocal%d = 1 / v%d;", i, step->arg[1]);
  }
}

/* A mask is as wide as what was compared, for as long as it can be. */
static void choose_held_types(writer *w) {
  for (int i = 0; i < w->loop->step_count; i++) {
    const wvi_step *step = &w->steps[i];
    w->held[i] = step->type != WV_BOOL ? step->type : WV_INT8;
    if (step->type != WV_BOOL || step->op == WVI_OP_LOAD || wvi_is_sink(step) || !vector_form(w, step))
      continue;
    const bool by_second = arity_of(step) > 1 && is_repeated(&w->steps[step->arg[0]]);
    w->held[i] = mask_for(w->held[step->arg[by_second]]);
  }
}

/* Puts a step in the order after its arguments, and returns how many are there. */
static int put_in_order(writer *w, int index, bool *is_there, int count) {
  if (is_there[index]) return count;
  is_there[index] = true;
  const wvi_step *step = &w->steps[index];
  for (int loads = 0; loads < 2; loads++)
    for (int a = 0; a < arity_of(step); a++)
      if ((w->steps[step->arg[a]].op == WVI_OP_LOAD) == loads)
        count = put_in_order(w, step->arg[a], is_there, count);
  w->order[count] = (uint8_t)index;
  return count + 1;
}

/* Each value is computed just before its first use, so that few are alive at once. The stores come last, as
 * they may overwrite what is loaded, and a load that follows one to the same place in another page waits for
 * it. */
static void choose_order(writer *w) {
  bool is_there[WVI_MAX_STEPS] = {false};
  int count = 0;
  for (int i = 0; i < w->loop->step_count; i++)
    if (wvi_is_sink(&w->steps[i]))
      count = put_in_order(w, w->steps[i].op == WVI_OP_STORE ? w->steps[i].arg[0] : i, is_there, count);
  for (int i = 0; i < w->loop->step_count; i++) count = put_in_order(w, i, is_there, count);
}

/* The most vectors that a stride of one needs at a time. */
static int most_alive(const writer *w) {
  bool alive[WVI_MAX_STEPS] = {false};
  int now = 0, most = 0;
  for (int n = w->loop->step_count - 1; n >= 0; n--) {
    const wvi_step *step = &w->steps[w->order[n]];
    if (alive[w->order[n]]) now -= 1 + wvi_is_complex(step->type);
    for (int a = 0; a < arity_of(step); a++) {
      const wvi_step *arg = &w->steps[step->arg[a]];
      if (!alive[step->arg[a]] && !is_repeated(arg))
        alive[step->arg[a]] = true, now += 1 + wvi_is_complex(arg->type);
    }
    if (now > most) most = now;
  }
  return most;
}

/* Of the widest type, in a wide stride. A few spills cost less than waiting for each step. */
static int vectors_in_stride(const writer *w) {
  const int alive = most_alive(w);
  int effort = 0;
  for (int i = 0; i < w->loop->step_count; i++) effort += wvi_compile_effort(w->steps, &w->steps[i]);
  return alive <= 4 && w->loop->step_count <= SHORT_LOOP && effort <= SHORT_LOOP_EFFORT ? 8
         : alive <= 8                                                                   ? 4
                                                                                        : 2;
}

/* The narrowest lanes that a step passes through. Stores and scalar forms take a bool as a byte. */
static int least_bytes(const writer *w, int index) {
  const wvi_step *step = &w->steps[index];
  if (step->op == WVI_OP_STORE) return lane_bytes(step->stored);
  const bool is_scalar = step->op < WVI_OP_CONSTANT && !vector_form(w, step);
  return is_scalar && w->steps[step->arg[0]].type == WV_BOOL ? 1 : lane_bytes(w->held[index]);
}

/* Opens the loop over a tile's lines. */
static void open_lines(const writer *w) {
  const wvi_loop_description *loop = w->loop;
  bool stays[2 * WVI_MAX_STEPS] = {false};
  for (const wvi_step *step = loop->steps; step < loop->steps + loop->step_count; step++)
    if (is_repeated(step)) stays[step->slot] = true;
  wvi_line(w->text, "for (size_t y = 0; y < height; y++) {");
  for (int n = 0; n < loop->operand_count + loop->prefetch_count; n++)
    if (!stays[n]) wvi_line(w->text, "char *const p%d = first%d + (ptrdiff_t)y * pitch%d;", n, n, n);
  write_repeated(w, WVI_EACH_LINE);
}

/* With folds across the lines, each stride goes down the whole tile, and keeps their results in registers. */
static void write_columns(writer *w, const char *from, const char *to, int lanes, bool is_narrow) {
  const wvi_step *steps = w->steps;
  open_strides(w, from, to, lanes, is_narrow);
  for (int i = 0; i < w->loop->step_count; i++)
    for (int k = 0; folds_across(&steps[i]) && k < lanes / lanes_of(w, steps[i].type); k++)
      wvi_line(w->text, "vector_%s v%d_%d = no_terms_%s(FOLD_%s);", tag(steps[i].type), i, k,
               tag(steps[i].type), wvi_ops[steps[i].op].name);
  open_lines(w);
  for (const wvi_step *step = steps; step < steps + w->loop->step_count; step++)
    if (step->op == WVI_OP_LOAD && !is_repeated(step) && !wvi_is_half(step->stored))
      write_prefetch(w, step->slot, wvi_dtypes[step->stored].size, wvi_format("%d", COLUMN_PREFETCH).s, 3);
  write_steps(w);
  wvi_line(w->text, "}");
  for (int i = 0; i < w->loop->step_count; i++)
    for (int k = 0; folds_across(&steps[i]) && k < lanes / lanes_of(w, steps[i].type); k++)
      wvi_line(w->text, "store_%s(p%d + x * %d + %d, v%d_%d);", tag(steps[i].type), steps[i].slot,
               lane_bytes(steps[i].type), k * w->vector_bytes, i, k);
  wvi_line(w->text, "}");
}

static void write_tile(writer *w) {
  int narrowest = 8, widest = 1, across = 0;
  const wvi_step *along = NULL;
  for (int i = 0; i < w->loop->step_count; i++) {
    const wvi_step *step = &w->steps[i];
    const int bytes = lane_bytes(w->held[i]), least = least_bytes(w, i);
    if (least < narrowest) narrowest = least;
    if (bytes > widest) widest = bytes;
    if (folds_along(step)) along = step;
    across += folds_across(step);
  }
  int vectors = vectors_in_stride(w);
  while (vectors > 1 && vectors * across > (w->vector_bytes == 64 ? 16 : 8))
    vectors /= 2; /* half of the registers */
  const int narrow = w->vector_bytes / narrowest;
  int wide = vectors * w->vector_bytes / widest;
  if (wide < narrow) wide = narrow;
  if (!along) wvi_line(w->text, "const size_t whole = width - width %% %d;", wide);
  if (across) {
    write_columns(w, "whole", "width", narrow, true);
    write_columns(w, "0", "whole", wide, false);
    return;
  }
  open_lines(w);
  if (along) {
    const int pair = 2 * lanes_of(w, along->type);
    write_folded_line(w, tag(along->type), wide < pair ? pair : wide, narrow);
  } else {
    write_strides(w, "0", "whole", wide, false);
    write_strides(w, "whole", "width", narrow, true);
  }
  wvi_line(w->text, "}");
}

static void write_body(wvi_text *text, size_t vector_bytes, const wvi_loop_description *loop) {
  writer w = {.text = text, .loop = loop, .steps = loop->steps, .vector_bytes = (int)vector_bytes};
  choose_held_types(&w);
  choose_order(&w);
  for (const wvi_step *step = loop->steps; step < loop->steps + loop->step_count; step++)
    if (step->stage & WVI_MAY_STREAM)
      wvi_line(text, "const bool streams%d = views[operands[%d].view].streams;", step->slot, step->slot);
  for (int n = 0; n < loop->operand_count + loop->prefetch_count; n++) {
    wvi_line(text, "char *const first%d = views[operands[%d].view].data, *const p%d = first%d;", n, n, n, n);
    wvi_line(text, "const ptrdiff_t pitch%d = views[operands[%d].view].pitch;", n, n);
    if (n >= loop->operand_count) wvi_line(text, "const ptrdiff_t ahead%d = operands[%d].ahead;", n, n);
  }
  write_repeated(&w, WVI_EACH_TILE);
  write_tile(&w);
}

void wvi_write_native_loop(wvi_text *text, size_t vector_bytes, const wvi_loop_description *loop,
                           int number) {
  wvi_line(text,
           "\nvoid " WVI_LOOP_NAME
           "(const wvi_view *views, const wvi_native_operand *operands, size_t width, size_t height) {",
           number);
  (loop->is_unrolled ? wvi_write_unrolled_body : write_body)(text, vector_bytes, loop);
  wvi_line(text, "}");
}
