#include "backend/rocm/write/combiner.h"

#include "backend/rocm/device_code.h"

/* The words of the constants before one. The identity comes first, so for a part that is its place in a
 * state. */
static int words_before(const wvi_combiner *c, int constant) {
  int words = 0;
  for (int i = 0; i < constant; i++) words += wvi_words_for(1, (int)wvi_constant_type(c, i));
  return words;
}

int wvi_state_words(const wvi_combiner *c) { return words_before(c, c->parts); }

int wvi_constant_words(const wvi_combiner *c) { return words_before(c, c->constant_count); }

void wvi_put_constants(wvi_arguments *arguments, const wvi_combiner *c, const wvi_scalar *constants) {
  for (int i = 0; i < c->constant_count; i++)
    wvi_put_bytes(arguments, &constants[i], 4 * (size_t)wvi_words_for(1, (int)wvi_constant_type(c, i)));
}

static void write_part(wvi_text *text, const wvi_combiner *c, const char *name, int part) {
  const wvi_dtype_info *type = &wvi_dtypes[wvi_part_type(c, part)];
  const int place = words_before(c, part);
  wvi_line(text, "INLINE %s %s_part%d(%s_state s) { return get_%s(s.w + %d, 0); }", type->tag, name, part,
           name, type->tag, place);
  wvi_line(text, "INLINE %s_state %s_with%d(%s_state s, %s part) {", name, name, part, name, type->tag);
  if (type->size < 4) wvi_line(text, "s.w[%d] = (u%d)part;", place, 8 * type->size);
  for (int w = 0; w < type->size / 4; w++)
    wvi_line(text, "s.w[%d] = word_%s(&part, %d);", place + w, type->tag, w);
  wvi_line(text, "return s;\n}");
}

static void write_state(wvi_text *text, const wvi_combiner *c, const char *name) {
  wvi_expression parameters = {""};
  wvi_line(text, "typedef struct {\nu32 w[%d];\n} %s_state;", wvi_state_words(c), name);
  for (int p = 0; p < c->parts; p++) {
    write_part(text, c, name, p);
    parameters = wvi_format("%s%s%s p%d", parameters.s, p ? ", " : "", wvi_compute_type(c->steps[p].type), p);
  }
  wvi_line(text, "INLINE %s_state %s_make(%s) {\n%s_state s = {{0}};", name, name, parameters.s, name);
  for (int p = 0; p < c->parts; p++) wvi_line(text, "s = %s_with%d(s, p%d);", name, p, p);
  wvi_line(text, "return s;\n}\n#define STATE_WORDS %d\n#define F(x) %s_##x", wvi_state_words(c), name);
  wvi_paste(text, wvi_state_code);
}

void wvi_write_combiner(wvi_text *text, const wvi_combiner *c, const char *name) {
  write_state(text, c, name);
  wvi_line(text, "INLINE %s_state %s_combine(%s_state earlier, %s_state later, const u32 *constants) {", name,
           name, name, name);
  for (int i = 0; i < c->step_count; i++) {
    const wvi_step *step = &c->steps[i];
    const char *type = wvi_compute_type(step->type);
    const wvi_expression args[3] = {wvi_format("v%d", step->arg[0]), wvi_format("v%d", step->arg[1]),
                                    wvi_format("v%d", step->arg[2])};
    if (step->op == WVI_OP_LOAD)
      wvi_line(text, "const %s v%d = %s_part%d(%s);", type, i, name, i % c->parts,
               i < c->parts ? "earlier" : "later");
    else if (step->op == WVI_OP_CONSTANT)
      wvi_line(text, "const %s v%d = get_%s(constants + %d, 0);", type, i, type, words_before(c, step->slot));
    else
      wvi_line(text, "const %s v%d = %s;", type, i, wvi_elementwise_expression(c->steps, step, args).s);
  }
  wvi_expression results = {""};
  for (int p = 0; p < c->parts; p++) results = wvi_format("%s%sv%d", results.s, p ? ", " : "", c->result[p]);
  wvi_line(text, "return %s_make(%s);\n}", name, results.s);
}
