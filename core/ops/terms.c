#include "core/ops/terms.h"

#include <string.h>

#include "backend/kernel/emit.h"
#include "core/lock.h"

typedef struct {
  wvi_formula *formula;
  const wv_array *nodes[WVI_FORMULA_TERMS]; /* that each term stands for, or NULL */
} reader;

static wv_status too_long(void) { return WVI_FAIL(WV_ERR_ARGUMENT, "has too many ops"); }

static wv_status add(reader *r, wvi_term term, uint8_t *out) {
  wvi_formula *f = r->formula;
  if (f->term_count == WVI_FORMULA_TERMS) return too_long();
  r->nodes[f->term_count] = NULL;
  f->terms[f->term_count] = term;
  *out = (uint8_t)f->term_count++;
  return WV_OK;
}

/* Each use of a constant has a term of its own, which is converted where it is. */
static wv_status cast(reader *r, uint8_t *term, wv_dtype dtype) {
  wvi_term *t = &r->formula->terms[*term];
  if (t->dtype == dtype) return WV_OK;
  if (t->op != WVI_OP_CONSTANT)
    return add(r, (wvi_term){.op = WVI_OP_CAST, .dtype = (uint8_t)dtype, .arg = {*term}}, term);
  t->value = wvi_scalar_cast(t->value, (wv_dtype)t->dtype, dtype);
  t->dtype = (uint8_t)dtype;
  return WV_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a formula is long */
static wv_status read_node(reader *r, const wv_array *node, int depth, uint8_t *out) {
  for (*out = 0; *out < r->formula->term_count; ++*out)
    if (r->nodes[*out] == node) return WV_OK;
  if (node->rank)
    return WVI_FAIL(WV_ERR_ARGUMENT, "uses an array of shape %s, not a scalar", WVI_SHAPE_TEXT(node));
  if (node->kind == WVI_NODE_CONSTANT)
    return add(r,
               (wvi_term){.op = WVI_OP_CONSTANT,
                          .dtype = (uint8_t)wvi_constant_dtype(node),
                          .value = node->constant},
               out);
  if (node->buffer)
    return WVI_FAIL(WV_ERR_ARGUMENT, "uses an array that is neither its argument nor a constant");
  if (node->flags & WVI_DIVERTS_GRADIENT && !node->has_params)
    return read_node(r, node->inputs[0], depth, out);
  if (node->kind != WVI_NODE_MAP) return WVI_FAIL(WV_ERR_ARGUMENT, "uses an op that is not elementwise");
  if (depth == WVI_FORMULA_TERMS) return too_long();

  wvi_term term = {.op = node->op, .dtype = node->dtype};
  for (int i = 0; i < node->input_count; i++) {
    WVI_TRY(read_node(r, node->inputs[i], depth + 1, &term.arg[i]));
    WVI_TRY(cast(r, &term.arg[i], wvi_operand_dtype((wvi_op)node->op, (wv_dtype)node->operand_dtype, i)));
  }
  *out = term.arg[0];
  if (node->op != WVI_OP_CAST) WVI_TRY(add(r, term, out));
  if (r->formula->terms[*out].op != WVI_OP_CONSTANT && !r->nodes[*out]) r->nodes[*out] = node;
  return WV_OK;
}

wv_status wvi_formula_read(wv_array *const *arguments, int argument_count, wv_array *const *results,
                           const wv_dtype *dtypes, int parts, wvi_formula *out) {
  reader r = {.formula = out};
  out->parts = parts;
  out->term_count = argument_count;
  for (int i = 0; i < argument_count; i++) {
    out->terms[i] = (wvi_term){.op = WVI_OP_LOAD, .dtype = arguments[i]->dtype};
    r.nodes[i] = arguments[i];
  }
  wv_status status = WV_OK;
  wvi_lock(); /* the graph may lead to nodes that another thread is storing */
  for (int p = 0; p < parts && status == WV_OK; p++) {
    status = read_node(&r, results[p], 0, &out->result[p]);
    if (status == WV_OK) status = cast(&r, &out->result[p], dtypes[p]);
  }
  wvi_unlock();
  return status;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a formula is long */
wv_array *wvi_formula_build(wvi_call call, const wvi_formula *formula, int term, wvi_replay *replay) {
  wv_array **values = replay->terms;
  if (values[term]) return values[term];
  const wvi_term *t = &formula->terms[term];
  const wvi_op op = (wvi_op)t->op;
  wv_array *args[3] = {NULL, NULL, NULL};
  for (int i = 0; i < wvi_ops[op].arity; i++) args[i] = wvi_formula_build(call, formula, t->arg[i], replay);
  switch (op) {
  case WVI_OP_LOAD: return values[term] = wvi_cast(call, replay->arguments[term], (wv_dtype)t->dtype);
  case WVI_OP_CONSTANT: return values[term] = wvi_constant(call, 0, NULL, t->value, (wv_dtype)t->dtype);
  case WVI_OP_CAST: return values[term] = wvi_cast(call, args[0], (wv_dtype)t->dtype);
  case WVI_OP_WHERE: return values[term] = wvi_where(call, args[0], args[1], args[2]);
  default: break;
  }
  if (!args[1]) return values[term] = wvi_unary(call, op, args[0]);
  return values[term] = wvi_binary_as(call, op, (wv_dtype)formula->terms[t->arg[0]].dtype, args[0], args[1]);
}

/* It has room to overrun the limit by one term, of up to three steps, and by a step for each part. */
typedef struct {
  int step_count, constant_count;
  wvi_step steps[WVI_MAX_COMBINER_STEPS + 3 + WV_MAX_PARTS];
} step_list;

/* A 16-bit float is rounded after every op. */
static uint8_t emit_op(step_list *list, const wvi_term *term, const uint8_t *step_of) {
  const wv_dtype dtype = (wv_dtype)term->dtype;
  uint8_t step = step_of[term->arg[0]];
  if (term->op == WVI_OP_CAST) {
    step = wvi_emit_cast(list->steps, &list->step_count, step, dtype);
  } else {
    step =
        wvi_emit(list->steps, &list->step_count, (wvi_op)term->op, (wv_dtype)wvi_dtypes[dtype].compute, step);
    for (int a = 1; a < wvi_ops[term->op].arity; a++) list->steps[step].arg[a] = step_of[term->arg[a]];
  }
  return wvi_is_half(dtype) ? wvi_emit(list->steps, &list->step_count, WVI_OP_NARROW, dtype, step) : step;
}

static wv_status too_many_constants(void) { return WVI_FAIL(WV_ERR_ARGUMENT, "has too many constants"); }

wv_status wvi_formula_fold(const wvi_formula *formula, wvi_folding *folding) {
  step_list list = {.constant_count = formula->parts};
  uint8_t step_of[WVI_FORMULA_TERMS] = {0};
  for (int i = 0; i < formula->term_count; i++) {
    const wvi_term *term = &formula->terms[i];
    const wv_dtype type = (wv_dtype)wvi_dtypes[term->dtype].compute;
    if (list.step_count > WVI_MAX_COMBINER_STEPS) return too_long();
    step_of[i] = wvi_ops[term->op].arity ? emit_op(&list, term, step_of)
                                         : wvi_emit(list.steps, &list.step_count, (wvi_op)term->op, type, 0);
    if (term->op != WVI_OP_CONSTANT) continue;
    if (list.constant_count == WVI_MAX_COMBINER_WORDS) return too_many_constants();
    list.steps[step_of[i]].slot = (uint8_t)list.constant_count;
    folding->constants[list.constant_count++] = wvi_scalar_cast(term->value, (wv_dtype)term->dtype, type);
  }
  wvi_combiner head = {.parts = (uint8_t)formula->parts, .constant_count = (uint8_t)list.constant_count};
  for (int p = 0; p < formula->parts; p++) {
    const uint8_t step = step_of[formula->result[p]];
    const bool own = wvi_ops[list.steps[step].op].arity && !memchr(head.result, step, (size_t)p);
    head.result[p] =
        own ? step : wvi_emit(list.steps, &list.step_count, WVI_OP_CAST, (wv_dtype)list.steps[p].type, step);
  }
  if (list.step_count > WVI_MAX_COMBINER_STEPS) return too_long();
  head.step_count = (uint8_t)list.step_count;
  memcpy(folding->bytes, &head, sizeof head);
  memcpy(folding->bytes + sizeof head, list.steps, (size_t)list.step_count * sizeof *list.steps);
  return wvi_combiner_words(wvi_combiner_of(folding)) > WVI_MAX_COMBINER_WORDS ? too_many_constants() : WV_OK;
}
