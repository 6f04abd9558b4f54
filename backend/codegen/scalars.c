#include "backend/codegen/scalars.h"

static void write_op(wvi_text *text, int op, int type) {
  const wvi_op_info *info = &wvi_ops[op];
  const int result = info->result == WVI_RESULT_BOOLEAN ? WV_BOOL
                     : info->result == WVI_RESULT_REAL  ? wvi_dtypes[type].real
                                                        : type;
  wvi_line(text, "INLINE %s FN(op_%s)(%s) { return %s(%s); }", wvi_compute_type(result), info->name,
           info->arity == 1 ? "T a" : "T a, T b", result == WV_INT16 ? "wrapped_short" : "",
           info->forms[wvi_dtypes[type].kind]);
}

void wvi_note_steps(wvi_used_ops *used, const wvi_step *steps, int count) {
  for (const wvi_step *step = steps; step < steps + count; step++) {
    used->types[step->type] = used->types[wvi_dtypes[step->type].real] = true;
    used->quick = used->quick || wvi_quick_form(step);
    if (step->op >= WVI_OP_THREEFRY && step->op <= WVI_OP_PLAIN_SIN) used->random = true;
    /* Folds of integers and of complex numbers use these too. */
    const int op =
        step->op == WVI_OP_MAX || step->op == WVI_OP_MIN ? (int)wvi_op_of_fold(step->op) : step->op;
    if (wvi_op_in_table(op)) used->ops[steps[step->arg[0]].type][op] = true;
  }
}

void wvi_define_used_ops(wvi_text *text, const wvi_used_ops *used, const char *before_floats) {
  static const char *const *const helpers[WVI_KIND_COUNT] = {NULL, &wvi_scalar_integer_code,
                                                             &wvi_scalar_integer_code, &wvi_scalar_float_code,
                                                             &wvi_scalar_complex_code};
  for (int type = 0; type < WVI_DTYPE_COUNT; type++) {
    if (!used->types[type]) continue;
    const int kind = wvi_dtypes[type].kind;
    wvi_line(text, "#define T %s", wvi_compute_type(type));
    if (kind == WVI_FLOAT) wvi_paste(text, before_floats);
    if (helpers[kind]) wvi_paste(text, *helpers[kind]);
    for (int op = 0; op < WVI_OP_WHERE; op++)
      if (used->ops[type][op]) write_op(text, op, type);
    wvi_line(text, "#undef T");
  }
}

const char *wvi_quick_form(const wvi_step *step) {
  if (!wvi_is_half((wv_dtype)step->stored)) return NULL;
  switch (step->op) {
  case WVI_OP_SUM_EXP:
  case WVI_OP_EXP: return "quick_exp";
  case WVI_OP_TANH: return "quick_tanh";
  case WVI_OP_SIGMOID: return "quick_sigmoid";
  case WVI_OP_DIVIDE: return step->stored == WV_BFLOAT16 ? "quick_divide" : NULL;
  default: return NULL;
  }
}

wvi_expression wvi_cast_expression(wv_dtype from, wv_dtype to, const char *a) {
  const char *type = wvi_compute_type((int)to), *real = wvi_compute_type(wvi_dtypes[to].real);
  const bool complex = wvi_is_complex(from);
  const wvi_expression re = wvi_format(complex ? "%s.re" : "%s", a),
                       im = complex ? wvi_format("%s.im", a) : wvi_format("0");
  if (to == WV_BOOL) return wvi_format("%s != 0 || %s != 0", re.s, im.s);
  if (from == WV_BOOL && !wvi_is_complex(to)) return wvi_format("(%s ? (%s)1 : (%s)0)", a, type, type);
  if (wvi_is_complex(to)) return wvi_format("make_%s((%s)%s, (%s)%s)", type, real, re.s, real, im.s);
  if (wvi_is_inexact(from) && !wvi_is_inexact(to))
    return wvi_format("from_%s_%s(%s)", wvi_compute_type(wvi_dtypes[from].real), type, re.s);
  return wvi_format("(%s)%s", type, re.s);
}

wvi_expression wvi_elementwise_expression(const wvi_step *steps, const wvi_step *step,
                                          const wvi_expression *args) {
  const wv_dtype from = (wv_dtype)steps[step->arg[0]].type;
  const char *type = wvi_compute_type(step->type), *a = args[0].s, *b = args[1].s, *c = args[2].s;
  const char *real = wvi_compute_type(wvi_dtypes[from].real);
  switch (step->op) {
  case WVI_OP_WHERE: return wvi_format("%s ? %s : %s", a, b, c);
  case WVI_OP_FMA: return wvi_format("math_%s(fma)(%s, %s, %s)", type, a, b, c);
  case WVI_OP_NAN_TO_NUM:
    if (!wvi_is_complex(from)) return wvi_format("nan_to_num_%s(%s, %s)", type, a, b);
    return wvi_format("make_%s(nan_to_num_%s(%s.re, %s), nan_to_num_%s(%s.im, %s))", type, real, a, b, real,
                      a, b);
  case WVI_OP_CAST: return wvi_cast_expression(from, (wv_dtype)step->type, a);
  case WVI_OP_CAST_ODD: return wvi_format("odd_from_%s(%s)", wvi_compute_type((int)from), a);
  case WVI_OP_NARROW: return wvi_format("narrow_%s(%s)", wvi_storage_type(step->stored), a);
  default: break;
  }
  const char *quick = wvi_quick_form(step);
  const wvi_expression name =
      quick ? wvi_format("%s", quick)
            : wvi_format("op_%s_%s", wvi_ops[step->op].name, wvi_compute_type((int)from));
  return wvi_ops[step->op].arity == 1 ? wvi_format("%s(%s)", name.s, a)
                                      : wvi_format("%s(%s, %s)", name.s, a, b);
}
