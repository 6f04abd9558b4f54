/* Random programs under the transforms. A batch must have the oracle's values in the slice that was given the
 * example's, whatever the others were given. Tangents and gradients must satisfy <w, J v> = <J* w, v>. The
 * same program with checkpoints must have the same gradients. */
#include "tests/conformance/program_ops.h"

enum { CASES = 8, MAX_STEPS = 14, BATCH = 3, OUTPUTS = 3 };

typedef struct {
  graph g;
  twin *raw[MAX_NODES]; /* each node before it was rounded to whole numbers, which ends a gradient */
  wv_dtype coarsest;
} program;

static twin *with_checkpoint(const graph *g, twin *t, bool marks) {
  wv_array *inputs[] = {random_node(g)->array, g->nodes[random_between(0, g->count - 1)]->array};
  const size_t count = (size_t)random_between(1, 2);
  if (!one_in(3) || !marks) return t;
  return twin_claim("checkpoint", wv_checkpoint(scope, t->array, inputs, count), t);
}

static void note_precision(program *p, const twin *t) {
  if (is_inexact(t->dtype) && dtypes[t->dtype].digits < dtypes[p->coarsest].digits) p->coarsest = t->dtype;
}

/* The first node is a float or complex input, unless `any_dtype`. */
static void build(program *p, uint64_t seed, bool any_dtype, bool marks) {
  static const wv_dtype inexact[] = {WV_FLOAT64, WV_FLOAT64, WV_FLOAT32, WV_COMPLEX128, WV_BFLOAT16};
  random_seed(seed);
  *p = (program){.g = {.most_elements = 200, .count = 1}, .coarsest = WV_FLOAT32};
  const wv_dims shape = random_shape(p->g.most_elements);
  const wv_dtype dtype = inexact[random_between(0, COUNT_OF(inexact) - 1)];
  p->raw[0] = p->g.nodes[0] =
      any_dtype ? exact_source(shape) : made_exact(twin_input(dtype, shape, sample_whole, DENSE), true);
  note_precision(p, p->raw[0]);
  for (int64_t steps = random_between(2, MAX_STEPS); steps > 0; steps--) {
    twin *a = random_node(&p->g), **raw = &p->raw[p->g.count];
    if (!any_dtype && !is_inexact(a->dtype)) a = p->g.nodes[0];
    twin *made = exact_op(&p->g, a, raw);
    const bool is_raw = made == *raw;
    made = with_checkpoint(&p->g, made, marks);
    *raw = is_raw ? made : with_checkpoint(&p->g, *raw, marks);
    p->g.nodes[p->g.count++] = made;
    note_precision(p, *raw);
    if (one_in(12)) verify(made);
  }
}

/* Its values in one slice, and in the others the same ones in other places. */
static wv_array *batch_around(wv_array *a, int place) {
  wv_array *slices[BATCH], *flat = wv_flatten(scope, a, 0, -1);
  for (int b = 0; b < BATCH; b++)
    slices[b] = wv_reshape(scope, wv_roll(scope, flat, (int64_t)(b - place) * 3, 0), wv_shape(a));
  return wv_stack(scope, slices, BATCH, 0);
}

static void check_batch(uint64_t seed) {
  program p;
  build(&p, seed, true, true);
  const int place = (int)random_between(0, BATCH - 1);
  wv_array *examples[] = {p.g.nodes[0]->array, random_node(&p.g)->array}, *batches[2], *outputs[OUTPUTS];
  const size_t first = one_in(4), count = first || examples[0] == examples[1] || one_in(2) ? 1 : 2;
  for (size_t i = first; i < first + count; i++) {
    /* Such a constant is refused, as it may be a key. */
    if (wv_dtype_of(examples[i]) == WV_UINT64 && !wv_ndim(examples[i])) return;
    batches[i] = batch_around(examples[i], place);
  }
  twin *wanted[OUTPUTS] = {p.g.nodes[p.g.count - 1], p.raw[p.g.count - 1], random_node(&p.g)};
  for (int i = 0; i < OUTPUTS; i++) outputs[i] = wanted[i]->array;
  if (!succeeded(wv_vmap(scope, outputs, OUTPUTS, examples + first, batches + first, count, outputs),
                 "vmap") ||
      !succeeded(wv_eval(outputs, OUTPUTS), "eval"))
    return;
  for (int i = 0; i < OUTPUTS; i++)
    verify(twin_claim("vmap", wv_index(scope, outputs[i], "%d", place), wanted[i]));
}

static wv_array *direction_for(const twin *t) {
  return twin_input(t->dtype, t->shape, sample_whole, DENSE)->array;
}

/* An inner product, and the sum of its terms' sizes. */
typedef struct {
  double value, size;
} product;

static void add_product(product *sum, wv_array *a, wv_array *b) {
  wv_array *terms = wv_multiply(scope, wv_conjugate(scope, wv_astype(scope, a, WV_COMPLEX128)), b);
  product own = {0, 0};
  (void)(succeeded(wv_item(wv_real(scope, wv_sum(scope, terms, WV_ALL_AXES, false)), &own.value), "item") &&
         succeeded(wv_item(wv_sum(scope, wv_abs(scope, terms), WV_ALL_AXES, false), &own.size), "item"));
  sum->value += own.value;
  sum->size += own.size;
}

/* Fills in <w, J v> and <J* w, v>, for every float that the program makes. */
static wv_dtype derivatives(uint64_t seed, bool marks, product *forward, product *backward) {
  program p;
  build(&p, seed, false, marks);
  wv_array *outputs[MAX_NODES], *cotangents[MAX_NODES], *tangents[MAX_NODES], *x = p.raw[0]->array, *gradient;
  wv_array *v = direction_for(p.raw[0]);
  size_t count = 0;
  for (int i = 0; i < p.g.count; i++) {
    if (!is_inexact(p.raw[i]->dtype) || (i && i < p.g.count - 2 && one_in(2))) continue;
    outputs[count] = p.raw[i]->array;
    cotangents[count++] = direction_for(p.raw[i]);
  }
  *forward = *backward = (product){0, 0};
  if (!succeeded(wv_vjp(scope, outputs, cotangents, count, &x, 1, &gradient), "vjp") ||
      !succeeded(wv_jvp(scope, outputs, count, &x, &v, 1, tangents), "jvp"))
    return p.coarsest;
  add_product(backward, gradient, v);
  for (size_t i = 0; i < count; i++) add_product(forward, cotangents[i], tangents[i]);
  return p.coarsest;
}

/* Returns whether there was anything to compare. An infinite slope leaves nothing. */
static bool check_derivatives(uint64_t seed) {
  product forward, backward, marked_forward, marked_backward;
  const wv_dtype coarsest = derivatives(seed, false, &forward, &backward);
  (void)derivatives(seed, true, &marked_forward, &marked_backward);
  const double slack = 4 * (double)ulp(coarsest, 1) * (1 + forward.size + backward.size);
  if (!isfinite(slack)) return false;
  if (!(fabs(forward.value - backward.value) <= slack))
    report("the tangents give %.9g, and the gradient %.9g", forward.value, backward.value);
  if (!(fabs(marked_backward.value - backward.value) <= slack &&
        fabs(marked_forward.value - forward.value) <= slack))
    report("with checkpoints they give %.9g and %.9g, not %.9g", marked_forward.value, marked_backward.value,
           backward.value);
  return backward.size > 0;
}

static void transformed(case_key key) {
  const int64_t total = settings.programs ? settings.programs : settings.thrifty ? 1 : 60 * CASES;
  uint64_t seed = (uint64_t)random_between(0, INT64_MAX / 2);
  int64_t compared = 0, count = 0;
  for (int64_t i = key.index; i < total && !report_count(); i += CASES, seed++, count++) {
    check_batch(seed);
    start_afresh();
    compared += check_derivatives(seed);
    start_afresh();
    if (report_count()) report("in program %lld of this case", (long long)count);
  }
  if (count >= 20 && 2 * compared < count) report("too few programs had finite derivatives");
}

void add_transform_cases(void) {
  const int count = settings.thrifty && !settings.programs ? 1 : CASES;
  for (int i = 0; i < count; i++)
    add_case(FULL_ONLY, transformed, (case_key){.index = i}, "transform/%02d", i);
}
