/* The descriptors of the factorisations and solves.
 *
 * Their rules are written as in the literature (Giles, "Collected matrix derivative results"), where the
 * cotangent g of a complex z is dL/dRe z + i dL/dIm z. `vjp` converts from and to the inner convention, and
 * turns the routine's transposed outputs back. */
#include "core/ops/linalg.h"

#include "core/ops/index.h"
#include "core/transforms/rebuild.h"
#include "core/transforms/rules.h"

#define TRIL(a, diagonal) wv_tril(call.scope, a, diagonal)
#define TRIU(a, diagonal) wv_triu(call.scope, a, diagonal)
#define BESIDE(a, b, axis) wv_concatenate(call.scope, WV_ARRAYS(a, b), axis)

/* One step back, through output number `output`. */
typedef struct {
  const wvi_linalg_params *params;
  wv_array *a, *g;
  wvi_factors f;
  int output, input;
  int64_t m, n, k;
} step;

typedef wv_array *rule(wvi_call call, const step *s);

/* x t*^-1, for an upper triangular t. */
static wv_array *over_adjoint(wvi_call call, wv_array *x, wv_array *t) {
  return ADJOINT(wvi_substitute(call, t, ADJOINT(x), true, false));
}

/* The gradient by the lower triangle, from one by the Hermitian matrix that it stands for. */
static wv_array *folded(wvi_call call, wv_array *g, int64_t n) {
  wv_array *both = ADD(g, ADJOINT(g));
  return WHERE(ON_DIAGONAL(n), MUL(both, NUM(0.5)), TRIL(both, -1));
}

/* x[i,j] / (values[j] - values[i]) off the diagonal, and 0 on it. Where values repeat, it is not finite. */
static wv_array *over_gaps(wvi_call call, wv_array *x, wv_array *values, int64_t n) {
  wv_array *gaps = WHERE(ON_DIAGONAL(n), NUM(1), SUB(AS_ROW(values), AS_COLUMN(values)));
  return WHERE(ON_DIAGONAL(n), NUM(0), DIV(x, gaps));
}

static wv_array *refuse_complete(wvi_call call, const step *s) {
  return WVI_REFUSE(call, WV_ERR_ARGUMENT,
                    "the vectors that make %s complete are not unique, and have no gradient",
                    s->params->base.name);
}

/* The factors with k vectors, which are made again if none or more were asked for. */
static wvi_factors reduced_factors(wvi_call call, const step *s) {
  const bool are_reduced = s->f.at[1] && wvi_column_count(s->f.at[1]) == s->k;
  return are_reduced ? s->f : wvi_factorize(call, s->params->op, s->a, WVI_REDUCED);
}

/* x, with zeros where a solve does not read its matrix. */
static wv_array *part_read(wvi_call call, const wvi_linalg_params *params, wv_array *x) {
  return params->op == WVI_SOLVE ? x : params->upper ? TRIU(x, params->unit) : TRIL(x, -params->unit);
}

static wv_array *solve_rule(wvi_call call, const step *s) {
  const wvi_linalg_params *params = s->params;
  const bool general = params->op == WVI_SOLVE;
  wv_array *by_b = general ? wvi_solve(call, ADJOINT(s->a), s->g)
                           : wvi_substitute(call, ADJOINT(s->a), s->g, !params->upper, params->unit);
  if (s->input == 1) return by_b;
  return part_read(call, params, NEG(MATMUL(by_b, ADJOINT(s->f.at[0]))));
}

static wv_array *cholesky_rule(wvi_call call, const step *s) {
  wv_array *upper = ADJOINT(TRIL(s->f.at[0], 0)), *inner = TRIL(MATMUL(upper, TRIL(s->g, 0)), 0);
  inner = WHERE(ON_DIAGONAL(s->n), MUL(inner, NUM(0.5)), inner);
  return folded(call, over_adjoint(call, wvi_substitute(call, upper, inner, true, false), upper), s->n);
}

/* What lies beside or below the leading square follows from that square's factors by a substitution. */
static wv_array *lu_rule(wvi_call call, const step *s) {
  const int64_t k = s->k;
  wv_array *both = s->f.at[0], *square = ROWS(COLUMNS(both, 0, k), 0, k), *u = TRIU(square, 0), *rest = NULL;
  wv_array *l_adjoint = ADJOINT(WHERE(ON_DIAGONAL(k), NUM(1), TRIL(square, -1)));
  wv_array *by_l = ROWS(COLUMNS(s->g, 0, k), 0, k), *by_u = by_l;
  if (s->n > k) {
    rest = wvi_substitute(call, l_adjoint, COLUMNS(s->g, k, WV_NONE), true, true);
    by_l = SUB(by_l, MATMUL(rest, ADJOINT(COLUMNS(both, k, WV_NONE))));
  } else if (s->m > k) {
    rest = over_adjoint(call, ROWS(s->g, k, WV_NONE), u);
    by_u = SUB(by_u, MATMUL(ADJOINT(ROWS(both, k, WV_NONE)), rest));
  }
  /* Of L*^-1 (tril(L* gL) + triu(gU U*)) U*^-1, the first term has a last column of zeros, and the second is
   * gU less such a matrix. So the last pivot, which is a singular matrix's zero, never divides. */
  wv_array *g = TRIU(by_u, 0);
  if (k > 1) {
    wv_array *lower = TRIL(SUB(MATMUL(l_adjoint, TRIL(by_l, -1)), MATMUL(g, ADJOINT(u))), -1);
    wv_array *is_last = OP2(EQUAL, wvi_positions(call, 1, &k), wv_int(call.scope, k - 1));
    g = ADD(g, over_adjoint(call, lower, WHERE(OP2(LOGICAL_AND, is_last, ON_DIAGONAL(k)), NUM(1), u)));
  }
  g = wvi_substitute(call, l_adjoint, g, true, true);
  if (rest) g = BESIDE(g, rest, s->n > k ? -1 : -2);
  return wvi_scatter(call, WVI_SCATTER_SET, wvi_zeros_like(call, s->a), AS_COLUMN(s->f.at[1]), g, -2,
                     WV_SCATTER_EXCLUSIVE);
}

static wv_array *qr_rule(wvi_call call, const step *s) {
  const int64_t k = s->k;
  if (s->output == 1 && wvi_column_count(s->g) > k) return refuse_complete(call, s);
  const wvi_factors f = reduced_factors(call, s);
  wv_array *q = f.at[1], *r = TRIU(ROWS(COLUMNS(f.at[0], 0, k), 0, k), 0);
  wv_array *by_q = s->output == 1 ? s->g : NULL, *by_r = by_q ? NULL : TRIU(ROWS(s->g, 0, k), 0);
  wv_array *inner = by_r ? MATMUL(COLUMNS(by_r, 0, k), ADJOINT(r)) : NULL;
  if (by_r && s->n > k) by_q = MATMUL(COLUMNS(s->a, k, WV_NONE), ADJOINT(COLUMNS(by_r, k, WV_NONE)));
  if (by_q) inner = wvi_accumulate(call, inner, NEG(MATMUL(ADJOINT(q), by_q)));
  inner = ADD(TRIU(inner, 0), ADJOINT(TRIU(inner, 0)));
  inner = WHERE(ON_DIAGONAL(k), MUL(inner, NUM(0.5)), inner);
  wv_array *g = over_adjoint(call, wvi_accumulate(call, by_q, MATMUL(q, inner)), r);
  if (s->n == k) return g;
  return BESIDE(
      g, by_r ? MATMUL(q, COLUMNS(by_r, k, WV_NONE)) : COLUMNS(wvi_zeros_like(call, s->a), k, WV_NONE), -1);
}

static wv_array *eigh_rule(wvi_call call, const step *s) {
  const wvi_factors f = reduced_factors(call, s);
  wv_array *v = f.at[1];
  if (s->output == 0) return folded(call, MATMUL(MUL(v, AS_ROW(s->g)), ADJOINT(v)), s->n);
  wv_array *inner = MATMUL(ADJOINT(v), s->g);
  inner = over_gaps(call, MUL(SUB(inner, ADJOINT(inner)), NUM(0.5)), f.at[0], s->n);
  return folded(call, MATMUL(MATMUL(v, inner), ADJOINT(v)), s->n);
}

/* A complex pair of vectors has a common phase, on which the loss must not depend. So U takes all of it. */
static wv_array *svd_rule(wvi_call call, const step *s) {
  if (s->output == 1 && wvi_column_count(s->g) > s->k) return refuse_complete(call, s);
  const wvi_factors f = reduced_factors(call, s);
  wv_array *values = f.at[0], *u = f.at[1], *vh = f.at[2];
  if (s->output == 0) return MATMUL(MUL(u, AS_ROW(s->g)), vh);
  const bool left = s->output == 1;
  wv_array *inside = left ? MATMUL(ADJOINT(u), s->g) : MATMUL(vh, ADJOINT(s->g));
  wv_array *skew = SUB(inside, ADJOINT(inside));
  wv_array *sums = WHERE(ON_DIAGONAL(s->n), NUM(1), ADD(AS_ROW(values), AS_COLUMN(values)));
  wv_array *inner =
      MUL(over_gaps(call, skew, values, s->n), DIV(left ? AS_ROW(values) : AS_COLUMN(values), sums));
  if (left && wvi_is_complex(s->a->dtype))
    inner = WHERE(ON_DIAGONAL(s->n), DIV(skew, MUL(AS_ROW(values), NUM(2))), inner);
  wv_array *g = MATMUL(u, inner);
  if (left && s->m > s->n) g = ADD(g, DIV(SUB(s->g, MATMUL(u, inside)), AS_ROW(values)));
  return MATMUL(g, vh);
}

/* The cotangent of eigenvalues, for the same ones found again. LAPACK may give those in another order. */
static wv_array *reordered(wvi_call call, const step *s, wv_array *again) {
  wv_scope *scope = call.scope;
  wv_array *first = s->f.at[0], *distances = OP1(ABS, SUB(AS_COLUMN(first), AS_ROW(again)));
  const double rounding = first->dtype == WV_COMPLEX64 ? 0x1p-18 : 0x1p-44;
  wv_array *stays = OP2(LESS_EQUAL, OP1(ABS, SUB(first, again)),
                        MUL(wv_max(scope, OP1(ABS, first), WV_DIMS(-1), true), NUM(rounding)));
  wv_array *places = WHERE(stays, wvi_positions(call, 1, &s->n), wv_argmin(scope, distances, -1, false));
  return wvi_scatter(call, WVI_SCATTER_ADD, wvi_zeros_like(call, first), places, s->g, -1, WV_SCATTER_SHARED);
}

static wv_array *eig_rule(wvi_call call, const step *s) {
  const wvi_factors f = reduced_factors(call, s);
  wv_array *v = f.at[1], *adjoint = ADJOINT(v);
  if (s->output == 0)
    return wvi_solve(call, adjoint, MUL(AS_COLUMN(s->f.at[1] ? s->g : reordered(call, s, f.at[0])), adjoint));
  wv_array *inner = MATMUL(adjoint, s->g);
  inner = SUB(inner, MATMUL(adjoint, MUL(v, AS_ROW(OP1(REAL, DIAGONAL(inner))))));
  return wvi_solve(call, adjoint,
                   MATMUL(over_gaps(call, inner, wvi_conjugated(call, f.at[0]), s->n), adjoint));
}

static wv_array *turned_back(wvi_call call, wv_array *raw) {
  return !wvi_is_error(raw) && raw->rank == 3 ? TRANSPOSED(raw) : raw;
}

static wv_array *vjp(const wvi_pullback *p, int which) {
  static rule *const rule_of[WVI_LINALG_OPS] = {[WVI_LU] = lu_rule,
                                                [WVI_SOLVE] = solve_rule,
                                                [WVI_SUBSTITUTE] = solve_rule,
                                                [WVI_CHOLESKY] = cholesky_rule,
                                                [WVI_QR] = qr_rule,
                                                [WVI_EIGH] = eigh_rule,
                                                [WVI_SVD] = svd_rule,
                                                [WVI_EIG] = eig_rule};
  const wvi_call call = p->call;
  wv_array *a = p->in[0];
  step s = {.params = (const wvi_linalg_params *)p->out->params,
            .a = a,
            .g = turned_back(call, wvi_mirrored(call, p->cotangent)),
            .output = p->routine ? p->out->output_number : 0,
            .input = which,
            .m = wvi_row_count(a),
            .n = wvi_column_count(a),
            .k = wvi_shorter_side(a)};
  const int count = !p->routine ? 1 : s.params->op == WVI_SVD ? 3 : 2;
  for (int i = 0; i < count; i++)
    s.f.at[i] = turned_back(call, i == s.output ? p->out : wvi_output(call, p->routine, i));
  WVI_CHECK_LIST(call, s.f.at, (size_t)count);
  WVI_CHECK_INPUTS(call, s.g);
  return wvi_mirrored(call, rule_of[s.params->op](call, &s));
}

/* The same kind of solve, with its result turned as the routine gives it. */
static wv_array *solved_again(wv_scope *s, const wvi_linalg_params *params, wv_array *a, wv_array *b) {
  const wvi_call call = {s, params->base.name};
  return TRANSPOSED(params->op == WVI_SOLVE ? wvi_solve(call, a, b)
                                            : wvi_substitute(call, a, b, params->upper, params->unit));
}

/* A solve's two inputs share one more solve, where the transposed rule would make one for each. */
static wv_array *jvp(const wvi_pushforward *p) {
  const wvi_call call = p->at.call;
  const wvi_linalg_params *params = (const wvi_linalg_params *)p->at.out->params;
  if (!wvi_linalg_has_b(params->op)) return wvi_transposed_jvp(p);
  wv_array *of_a = p->tangents[0], *b = p->tangents[1];
  if (of_a) b = wvi_accumulate(call, b, NEG(MATMUL(part_read(call, params, of_a), TRANSPOSED(p->at.out))));
  return solved_again(call.scope, params, p->at.in[0], b);
}

/* The examples join the routine's one batch axis, unless one factorisation serves them all. */
static wv_array *vmap(const wvi_batching *b) {
  const wvi_call call = b->call;
  if (!wvi_is_batched(b, 0) && wv_dim(b->in[0], 0) == 1)
    return solved_again(call.scope, (const wvi_linalg_params *)b->node->params, b->in[0], b->in[1]);
  wv_array *in[2];
  for (int i = 0; i < b->input_count; i++) in[i] = wv_flatten(call.scope, wvi_batched_input(b, i), 0, 1);
  return wvi_rebuild(call, b->node, in, b->input_count, (wvi_growth){b->size, true});
}

#define PRIMITIVE(can_fail)                                                                                  \
  { .forms = {wvi_cpu_linalg, wvi_gpu_linalg}, .rules = &rules, .checks_indices = (can_fail) }

static const wvi_rules rules = {.vjp = vjp, .jvp = jvp, .vmap = vmap};

const wvi_primitive wvi_linalg_primitives[WVI_LINALG_OPS] = {
    [WVI_LU] = PRIMITIVE(false),      [WVI_SOLVE] = PRIMITIVE(true), [WVI_SUBSTITUTE] = PRIMITIVE(true),
    [WVI_CHOLESKY] = PRIMITIVE(true), [WVI_QR] = PRIMITIVE(false),   [WVI_EIGH] = PRIMITIVE(true),
    [WVI_SVD] = PRIMITIVE(true),      [WVI_EIG] = PRIMITIVE(true)};
