/* How an operand's part of a tile moves between memory and registers. It is cut into lines: runs of elements
 * that follow one another in memory, or single elements. */
#include "backend/rocm/write/writer.h"

typedef struct {
  const wvi_step *step;
  const wvi_access *access;
  int index;            /* of the step */
  int size;             /* of an element, in bytes */
  int lines_a, lines_b; /* how many lines there are along each dimension */
  int length;           /* of a line, in elements */
  int words;            /* of a line */
  const char *place;    /* of the point (a, b) within its line */
  const char *valid;    /* how many of a line's elements exist */
  bool ragged;          /* whether that can be fewer than all */
} lines;

static bool moves(const wvi_access *access, int dim) { return dim >= 0 && access->moving >> dim & 1; }

static lines lines_of(const wvi_writer *w, int index) {
  const wvi_variant *v = w->v;
  const wvi_step *step = &w->kernel->steps[index];
  const wvi_access *access = &v->access[step->slot];
  lines l = {.step = step,
             .access = access,
             .index = index,
             .size = wvi_dtypes[step->stored].size,
             .lines_a = moves(access, v->dim_a) ? v->tile_a : 1,
             .lines_b = moves(access, v->dim_b) ? v->tile_b : 1,
             .length = 1,
             .place = "0",
             .valid = "1"};
  if (step->op == WVI_OP_GATHER) {
    if (moves(&v->access[step[-1].slot], v->dim_a)) l.lines_a = v->tile_a;
    if (moves(&v->access[step[-1].slot], v->dim_b)) l.lines_b = v->tile_b;
  }
  if (access->packed) {
    l.length = v->tile_a * v->tile_b;
    l.lines_a = l.lines_b = 1;
    l.place = access->along_b ? "a * TILE_B + b" : "b * TILE_A + a";
    l.valid = "t[k].a * t[k].b";
    l.ragged = v->ragged_a || v->ragged_b;
  } else if (access->mode != WVI_EACH) {
    l.length = access->along_b ? v->tile_b : v->tile_a;
    *(access->along_b ? &l.lines_b : &l.lines_a) = 1;
    l.place = access->along_b ? "b" : "a";
    l.valid = access->along_b ? "t[k].b" : "t[k].a";
    l.ragged = access->along_b ? v->ragged_b : v->ragged_a;
  }
  l.words = wvi_words_for(l.length, step->stored);
  return l;
}

static const char *line_of(const lines *l) {
  return l->lines_a > 1 ? (l->lines_b > 1 ? "a * TILE_B + b" : "a") : l->lines_b > 1 ? "b" : "0";
}

static wvi_expression stride_of(const wvi_writer *w, const lines *l, int dim) {
  if (dim == l->access->unit_dim) return wvi_format("1");
  return moves(l->access, dim) ? wvi_format("args.strides[%d]", wvi_stride_place(w->v, l->step->slot, dim))
                               : wvi_format("0");
}

static wvi_expression loc_of(const wvi_writer *w, const lines *l, const char *point) {
  const uint32_t moving = l->access->moving;
  /* Up to three dimensions are written out, which compiles faster. */
  if (__builtin_popcount(moving) > 3)
    return wvi_format("point_to_loc(%s, RANK, args.strides + %d, %#x)", point,
                      wvi_stride_place(w->v, l->step->slot, 0), moving);
  wvi_expression loc = wvi_format("0");
  for (int d = 0; moving >> d; d++)
    if (moves(l->access, d)) loc = wvi_format("%s + %s[%d] * %s", loc.s, point, d, stride_of(w, l, d).s);
  return loc;
}

/* The location of line (a, b). One that does not exist repeats the last that does. */
static wvi_expression line_loc(const wvi_writer *w, const lines *l) {
  const wvi_variant *v = w->v;
  if (v->family == WVI_MAP_FLAT) return wvi_format(l->access->moving ? "first[k]" : "0");
  wvi_expression loc = loc_of(w, l, "t[k].point");
  if (l->lines_a > 1 && v->family == WVI_MAP_SPREAD)
    return wvi_format("(i64)(%s) - (i64)a * WAVE * %s", loc.s, stride_of(w, l, v->dim_a).s);
  if (l->lines_a > 1)
    loc = wvi_format("%s + %s * %s", loc.s, v->ragged_a ? "least(a, t[k].a - 1)" : "a",
                     stride_of(w, l, v->dim_a).s);
  if (l->lines_b > 1)
    loc = wvi_format("%s + %s * %s", loc.s, v->ragged_b ? "least(b, t[k].b - 1)" : "b",
                     stride_of(w, l, v->dim_b).s);
  return loc;
}

/* In a flat map, the location of element a of an operand that is not dense. */
static wvi_expression element_loc(const wvi_writer *w, const lines *l) {
  if (l->access->mode == WVI_SCATTERED)
    return wvi_format(
        "elem_to_loc(first[k] + least(a, t[k].a - 1), args.extents, RANK, args.strides + %d, %#x)",
        wvi_stride_place(w->v, l->step->slot, 0), l->access->moving);
  const wvi_expression stride = stride_of(w, l, w->v->dim_a);
  return wvi_format("(a < left[k] ? %s : %s - left[k] * %s) + a * %s", loc_of(w, l, "t[k].point").s,
                    loc_of(w, l, "next[k]").s, stride.s, stride.s);
}

/* A gather's `offset` must have been declared. */
static wvi_expression address(const lines *l, wvi_expression loc) {
  if (l->step->op == WVI_OP_GATHER)
    return wvi_format("args.data%d + (offset + (%s)) * %d", l->index, loc.s, l->size);
  return wvi_format("args.data%d + (i64)(%s) * %d", l->index, loc.s, l->size);
}

static bool is_signed(const wvi_step *indices) { return wvi_dtypes[indices->stored].kind == WVI_SIGNED; }

/* Declares how far the index at a location of `indices` moves their gather. */
static void write_offset(const wvi_writer *w, const lines *indices, const char *name, wvi_expression loc) {
  const int gather = indices->index + 1;
  wvi_line(w->text, "const i64 %s = offset_along(args.axis%d, (u64)*(const %s *)(%s), %d, &bad%d);", name,
           gather, wvi_compute_type(indices->step->stored), address(indices, loc).s, is_signed(indices->step),
           gather);
}

void wvi_declare_checks(const wvi_writer *w) {
  for (int i = 0; i < w->kernel->step_count; i++)
    if (w->kernel->steps[i].op == WVI_OP_GATHER) wvi_line(w->text, "u64 bad%d = 0;", i);
}

void wvi_write_checks(const wvi_writer *w) {
  for (int i = 0; i < w->kernel->step_count; i++)
    if (w->kernel->steps[i].op == WVI_OP_GATHER)
      wvi_line(w->text, "report_index(args.axis%d, bad%d, %d);", i, i, is_signed(&w->kernel->steps[i - 1]));
}

static const char *for_each_line(const lines *l) {
  if (l->lines_a == 1) return l->lines_b == 1 ? "{" : "FOR_B {";
  return l->lines_b == 1 ? "FOR_A {" : "FOR_A FOR_B {";
}

void wvi_declare_operand(const wvi_writer *w, int index, int tiles) {
  const lines l = lines_of(w, index);
  const int count = l.lines_a * l.lines_b;
  if (wvi_loads_indices(l.step)) return;
  if (wvi_op_reads(l.step->op)) wvi_line(w->text, "u32 x%d[%d][%d][%d];", index, tiles, count, l.words);
  if (l.step->op != WVI_OP_STORE) return;
  /* Values are packed by whole words, so a line that ends within one has zeros for the rest. */
  const int padded = l.words * 4 / l.size;
  wvi_line(w->text, "%s y%d[%d][%d][%d]%s;", wvi_compute_type(l.step->stored), index, tiles, count, padded,
           padded > l.length ? " = {{{0}}}" : "");
}

wvi_expression wvi_operand_element(const wvi_writer *w, int index) {
  const lines l = lines_of(w, index);
  if (l.step->op == WVI_OP_STORE) return wvi_format("y%d[k][%s][%s]", index, line_of(&l), l.place);
  if (wvi_loads_indices(l.step)) return wvi_format("0"); /* their gather reads them itself */
  if (l.step->op == WVI_OP_INDEX)
    return wvi_format("args.first%d + (%s)", index,
                      (l.access->mode >= WVI_CARRIED ? element_loc : line_loc)(w, &l).s);
  return wvi_format("get_%s(x%d[k][%s], %s)", wvi_storage_type(l.step->stored), index, line_of(&l), l.place);
}

static void write_run_load(const wvi_writer *w, const lines *l, bool shifted, wvi_expression loc,
                           const char *valid) {
  const int bytes = l->length * l->size;
  wvi_line(w->text, "load_%s(x%d[k][%s], %s, %d, %d, %s * %d%s);", shifted ? "shifted" : "aligned", l->index,
           line_of(l), address(l, loc).s, bytes, l->access->chunk, valid, l->size,
           shifted ? wvi_format(", %d", l->size).s : "");
}

static void write_flat_load(const wvi_writer *w, const lines *l) {
  if (l->access->mode == WVI_CARRIED && !moves(l->access, w->v->dim_a)) {
    const int words = wvi_words_for(1, l->step->stored);
    wvi_line(w->text, "{\nu32 here[%d], there[%d], one[%d];", words, words, words);
    wvi_line(w->text, "load_chunk(here, %s, %d);", address(l, loc_of(w, l, "t[k].point")).s, l->size);
    wvi_line(w->text, "load_chunk(there, %s, %d);", address(l, loc_of(w, l, "next[k]")).s, l->size);
    wvi_line(w->text,
             "FOR_A {\nUNROLL for (int i = 0; i < %d; i++) one[i] = a < left[k] ? here[i] : there[i];",
             words);
    wvi_line(w->text, "put_element(x%d[k][0], a, one, %d);\n}\n}", l->index, l->size);
    return;
  }
  const bool runs = l->access->mode == WVI_CARRIED_RUN;
  if (runs) {
    wvi_line(w->text, "if (left[k] >= TILE_A) {");
    write_run_load(w, l, true, loc_of(w, l, "t[k].point"), "TILE_A");
    wvi_line(w->text, "} else {");
  }
  wvi_line(w->text, "FOR_A load_element(x%d[k][0], a, %s, %d);", l->index, address(l, element_loc(w, l)).s,
           l->size);
  if (runs) wvi_line(w->text, "}");
}

static void write_flat_gather(const wvi_writer *w, const lines *l) {
  const lines indices = lines_of(w, l->index - 1);
  const bool by_row = l->access->mode != WVI_SCATTERED && !moves(indices.access, w->v->dim_a);
  wvi_line(w->text, "{");
  if (by_row) {
    write_offset(w, &indices, "here", loc_of(w, &indices, "t[k].point"));
    write_offset(w, &indices, "there", loc_of(w, &indices, "next[k]"));
  }
  if (l->access->mode == WVI_CARRIED_RUN) {
    wvi_line(w->text, "if (left[k] >= TILE_A) {\nconst i64 offset = here;");
    write_run_load(w, l, true, loc_of(w, l, "t[k].point"), "TILE_A");
    wvi_line(w->text, "} else");
  }
  wvi_line(w->text, "{\nFOR_A {");
  if (by_row)
    wvi_line(w->text, "const i64 offset = a < left[k] ? here : there;");
  else
    write_offset(w, &indices, "offset", element_loc(w, &indices));
  wvi_line(w->text, "load_element(x%d[k][0], a, %s, %d);\n}\n}\n}", l->index, address(l, element_loc(w, l)).s,
           l->size);
}

void wvi_write_load(const wvi_writer *w, int index) {
  const lines l = lines_of(w, index);
  if (wvi_loads_indices(l.step)) return;
  if (l.access->mode >= WVI_CARRIED) {
    (l.step->op == WVI_OP_GATHER ? write_flat_gather : write_flat_load)(w, &l);
    return;
  }
  wvi_line(w->text, "%s", for_each_line(&l));
  if (l.step->op == WVI_OP_GATHER) {
    const lines indices = lines_of(w, index - 1);
    write_offset(w, &indices, "offset", line_loc(w, &indices));
  }
  if (l.access->mode != WVI_SHIFTED && l.access->chunk == l.length * l.size)
    wvi_line(w->text, "load_chunk(x%d[k][%s], %s, %d);", index, line_of(&l), address(&l, line_loc(w, &l)).s,
             l.length * l.size);
  else
    write_run_load(w, &l, l.access->mode == WVI_SHIFTED, line_loc(w, &l), l.valid);
  wvi_line(w->text, "}");
}

/* The block's rows follow one another in memory, as its threads' lines do in LDS. */
static void write_staged_store(const wvi_writer *w, const lines *l) {
  const int bytes = l->length * l->size;
  wvi_line(w->text, "barrier();\nstore_aligned((char *)shared + thread_id() * %d, words, %d, %d, %d, %d);",
           bytes, bytes, l->access->chunk, bytes, l->size);
  wvi_line(w->text, "const idx count = least(THREADS * TILE_A, args.size_a - group * THREADS * TILE_A);");
  wvi_line(w->text,
           "copy_out(args.data%d + (i64)group * THREADS * %d, (char *)shared, (int)count * TILE_B * %d, %d);",
           l->index, bytes, l->size, l->size);
}

static void write_words(const wvi_writer *w, const lines *l, const char *name) {
  wvi_line(w->text, "const u32 %s[] = {", name);
  for (int i = 0; i < l->words; i++)
    wvi_line(w->text, "word_%s(y%d[k][%s], %d),", wvi_storage_type(l->step->stored), l->index, line_of(l), i);
  wvi_line(w->text, "};");
}

/* All the kernel's stores, as one run from the place of the lowest. */
static void write_interleaved_stores(const wvi_writer *w, const lines *lowest) {
  const int count = w->v->interleaved, size = lowest->size, bytes = count * lowest->length * size;
  wvi_line(w->text, "u32 run[%d];", bytes / 4);
  for (int i = w->kernel->step_count - count; i < w->kernel->step_count; i++) {
    const lines l = lines_of(w, i);
    write_words(w, &l, wvi_format("turn%d", l.access->turn).s);
  }
  wvi_line(w->text, "FOR_A {");
  for (int turn = 0; turn < count; turn++)
    wvi_line(w->text, "copy_element(run, a * %d + %d, turn%d, a, %d);", count, turn, turn, size);
  wvi_line(w->text, "}\nstore_aligned(%s, run, %d, %d, t[k].a * %d, %d);",
           address(lowest, line_loc(w, lowest)).s, bytes, lowest->access->chunk, count * size, size);
}

void wvi_write_store(const wvi_writer *w, int index) {
  const lines l = lines_of(w, index);
  const int bytes = l.length * l.size, chunk = l.access->chunk;
  if (w->v->interleaved) {
    if (!l.access->turn) write_interleaved_stores(w, &l);
    return;
  }
  wvi_line(w->text, "%s", for_each_line(&l));
  write_words(w, &l, "words");
  if (l.lines_a > 1 && w->v->ragged_a) wvi_line(w->text, "if (a < t[k].a)");
  if (l.lines_b > 1 && w->v->ragged_b) wvi_line(w->text, "if (b < t[k].b)");
  if (l.access->staged)
    write_staged_store(w, &l);
  else if (l.access->mode >= WVI_CARRIED)
    wvi_line(w->text, "FOR_A if (a < t[k].a) store_element(%s, words, a, %d);",
             address(&l, element_loc(w, &l)).s, l.size);
  else if (chunk == bytes && !l.ragged)
    wvi_line(w->text, "store_chunk(%s, words, %d);", address(&l, line_loc(w, &l)).s, chunk);
  else
    wvi_line(w->text, "store_aligned(%s, words, %d, %d, %s * %d, %d);", address(&l, line_loc(w, &l)).s, bytes,
             chunk, l.valid, l.size, l.size);
  wvi_line(w->text, "}");
}

void wvi_write_tile_loop(const wvi_writer *w, int tiles) {
  wvi_line(w->text, tiles > 1 ? "UNROLL for (int k = 0; k < %d; k++) {" : "{", tiles);
}

void wvi_write_tile_edge(const wvi_writer *w, const char *tile, char axis, bool ragged) {
  const int dim = axis == 'a' ? w->v->dim_a : w->v->dim_b, length = axis == 'a' ? w->v->tile_a : w->v->tile_b;
  if (length > 1) wvi_line(w->text, "%s.point[%d] *= %d;", tile, dim, length);
  if (ragged)
    wvi_line(w->text, "%s.%c = (int)least(%d, args.size_%c - %s.point[%d]);", tile, axis, length, axis, tile,
             dim);
  else
    wvi_line(w->text, "%s.%c = %d;", tile, axis, length);
}
