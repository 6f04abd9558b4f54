/* The promises that kernel.h makes to a backend. */
#include <stdlib.h>
#include <string.h>

#include "backend/kernel/combiner.h"
#include "tests/support/number.h"
#include "tests/support/reference.h"

#define REQUIRE(condition, rule)                                                                             \
  do {                                                                                                       \
    if (!(condition)) return rule;                                                                           \
  } while (0)

static bool is_wide_integer(int type) { return type == WV_INT64 || type == WV_UINT64; }
static bool is_real_float(int type) { return type == WV_FLOAT32 || type == WV_FLOAT64; }

static bool table_types_fit(const wvi_step *step, int a, int b) {
  const wvi_op_info *info = &wvi_ops[step->op];
  if (!info->forms[wvi_dtypes[a].kind] || (info->arity == 2 && a != b)) return false;
  if (info->result == WVI_RESULT_BOOLEAN) return step->type == WV_BOOL;
  return step->type == (info->result == WVI_RESULT_REAL ? (int)dtypes[a].part : a);
}

static bool types_fit(const wvi_step *steps, const wvi_step *step) {
  const int type = step->type;
  const int a = steps[step->arg[0]].type, b = steps[step->arg[1]].type, c = steps[step->arg[2]].type;
  switch (step->op) {
  case WVI_OP_WHERE: return a == WV_BOOL && b == type && c == type;
  case WVI_OP_FMA: return is_real_float(type) && a == type && b == type && c == type;
  case WVI_OP_NAN_TO_NUM: return is_inexact(type) && a == type && b == (int)dtypes[type].part;
  case WVI_OP_CAST:
  case WVI_OP_CONSTANT: return true;
  case WVI_OP_THREEFRY: return type == WV_UINT64 && a == type && b == type;
  case WVI_OP_UNIT_SCALE:
  case WVI_OP_PLAIN_LOG:
  case WVI_OP_PLAIN_SIN: return is_real_float(type) && a == type;
  case WVI_OP_CAST_ODD: return type == WV_FLOAT32 && (a == WV_FLOAT64 || is_wide_integer(a));
  case WVI_OP_NARROW: return type == WV_FLOAT32 && a == type && is_half(step->stored);
  case WVI_OP_INDEX: return type == WV_INT64;
  case WVI_OP_LOAD: return type == (int)widened(step->stored);
  case WVI_OP_GATHER: return type == (int)widened(step->stored) && !is_inexact(a) && a != WV_BOOL;
  case WVI_OP_STORE: return type == (int)widened(step->stored) && a == type;
  case WVI_OP_SUM: return is_wide_integer(type) ? !is_inexact(a) : a == type;
  case WVI_OP_PROD: return a == type && (is_inexact(type) || is_wide_integer(type));
  case WVI_OP_COMBINE:
  case WVI_OP_MAX:
  case WVI_OP_MIN: return a == type;
  case WVI_OP_ARGMAX:
  case WVI_OP_ARGMIN: return type == WV_INT64;
  case WVI_OP_CUMSUM:
  case WVI_OP_CUMPROD:
  case WVI_OP_CUMMAX:
  case WVI_OP_CUMMIN:
  case WVI_OP_SUM_EXP: return is_real_float(type) && a == type;
  default: return table_types_fit(step, a, b);
  }
}

static const char *timing_fault(const wvi_kernel *k, const wvi_step *step, int varies, int stage) {
  const bool by_element = step->varies & WVI_BY_ELEMENT;
  REQUIRE(step->varies <= (WVI_BY_ROW | WVI_BY_ELEMENT), "varies has two bits");
  REQUIRE(k->reduced_rank || !by_element, "nothing in a map varies by element");
  REQUIRE(step->stage + by_element <= k->pass_count, "every stage that goes over elements is counted");
  if (wvi_op_is_fold(step->op)) {
    REQUIRE(step->varies == WVI_BY_ROW, "a fold varies by row alone");
    REQUIRE(step->stage > stage, "a fold comes a stage after its argument");
  } else if (step->op == WVI_OP_STORE) {
    REQUIRE(by_element || !(varies & WVI_BY_ELEMENT), "a store by row is given a value of the row");
    REQUIRE(step->stage >= stage, "a store comes no earlier than its value");
  } else {
    if (wvi_op_is_scan(step->op)) varies |= WVI_BY_ELEMENT;
    REQUIRE(step->varies == varies || wvi_op_has_operand(step->op), "a step varies as its arguments do");
    REQUIRE(step->stage == stage, "a step's stage is the first that can use it");
  }
  return NULL;
}

static const char *part_fault(const wvi_kernel *k, const wvi_step *step) {
  const wvi_combiner *c = wvi_step_combiner(k, step, NULL);
  const wvi_step *first = step - wvi_step_part(step);
  REQUIRE(k->step_count + k->combiner_room <= WVI_MAX_STEPS, "combiners count as steps");
  for (int p = 0; p < c->parts; p++) {
    REQUIRE(first[p].op == WVI_OP_COMBINE && first[p].slot == step->slot && wvi_step_part(&first[p]) == p,
            "a fold's parts are steps in a row");
    REQUIRE(first[p].stage == step->stage && first[p].type == c->steps[p].type,
            "a fold's parts have one stage, and the combiner's types");
  }
  for (int i = 2 * c->parts; i < c->step_count; i++)
    REQUIRE(types_fit(c->steps, &c->steps[i]), "a combiner's types fit its ops");
  return NULL;
}

static const char *step_fault(const wvi_kernel *k, int index, bool used[WVI_MAX_STEPS]) {
  const wvi_step *step = &k->steps[index];
  REQUIRE(step->op < WVI_OP_COUNT && step->type < DTYPE_COUNT && step->stored < DTYPE_COUNT,
          "ops and dtypes exist");
  REQUIRE(!is_half(step->type), "no step's type is a 16-bit float");
  REQUIRE(index == 0 || k->steps[index - 1].op != WVI_OP_STORE || step->op == WVI_OP_STORE,
          "stores come last");
  int varies = 0, stage = 0;
  for (int a = 0; a < 3; a++) {
    if (a >= wvi_ops[step->op].arity) {
      REQUIRE(step->arg[a] == (a == 1 ? wvi_step_part(step) : 0), "unused arguments are zero");
      continue;
    }
    const wvi_step *arg = &k->steps[step->arg[a]];
    REQUIRE(step->arg[a] < index && arg->op != WVI_OP_STORE, "arguments are earlier values");
    REQUIRE(step->op == WVI_OP_GATHER ? arg == step - 1 && arg->op == WVI_OP_LOAD : !wvi_loads_indices(arg),
            "a gather's indices are the load before it, which nothing else uses");
    used[step->arg[a]] = true;
    varies |= arg->varies;
    if (arg->stage > stage) stage = arg->stage;
  }
  REQUIRE(types_fit(k->steps, step), "the types fit the op");
  const char *fault = timing_fault(k, step, varies, stage);
  return fault || step->op != WVI_OP_COMBINE ? fault : part_fault(k, step);
}

static const char *slot_fault(const wvi_kernel *k, int *step) {
  bool taken[2][UINT8_MAX + 1] = {{false}};
  int left[2] = {k->operand_count, k->constant_count};
  for (*step = 0; *step < k->step_count; ++*step) {
    const wvi_step *s = &k->steps[*step];
    const bool constant = s->op == WVI_OP_CONSTANT;
    if (!constant && !wvi_op_has_operand(s->op)) {
      REQUIRE(s->slot == 0 || s->op == WVI_OP_COMBINE, "an unused slot is zero");
      continue;
    }
    REQUIRE(s->slot < (constant ? k->constant_count : k->operand_count), "slots are in range");
    REQUIRE(!taken[constant][s->slot], "no two steps share a slot");
    taken[constant][s->slot] = true;
    left[constant]--;
  }
  *step = -1;
  REQUIRE(left[0] == 0 && left[1] == 0, "every slot has a step");
  return NULL;
}

const char *kernel_fault(const wvi_kernel *kernel, int *step) {
  const int rank = wvi_kernel_rank(kernel);
  bool used[WVI_MAX_STEPS] = {false};
  int folds = 0, passes = 0, words = kernel->operand_count * (1 + rank) + 3 * rank;
  for (*step = 0; *step < kernel->step_count; ++*step) {
    const wvi_step *s = &kernel->steps[*step];
    const char *fault = step_fault(kernel, *step, used);
    if (fault) return fault;
    folds += wvi_op_is_fold(s->op) || wvi_op_is_scan(s->op);
    used[*step] = s->op == WVI_OP_COMBINE;
    if (used[*step] && !wvi_step_part(s)) words += wvi_combiner_words(wvi_step_combiner(kernel, s, NULL));
    if (s->op == WVI_OP_CONSTANT) words += (dtypes[s->type].size + 7) / 8;
    if (s->op == WVI_OP_GATHER) words += WVI_GATHER_WORDS;
    const int reached = s->stage + !!(s->varies & WVI_BY_ELEMENT);
    if (reached > passes) passes = reached;
  }
  for (*step = 0; *step < kernel->step_count; ++*step)
    REQUIRE(used[*step] || kernel->steps[*step].op == WVI_OP_STORE, "every step but a store is used");
  *step = -1;
  REQUIRE(kernel->step_count > 0, "a kernel has a store");
  REQUIRE(kernel->outer_rank >= 1 && rank <= WVI_MAX_RANK, "the ranks are in range");
  REQUIRE(!folds == !kernel->reduced_rank,
          "there are reduced dimensions if and only if there are folds or scans");
  REQUIRE(passes == kernel->pass_count, "pass_count is the number of passes");
  REQUIRE(kernel->operand_count <= WVI_MAX_OPERANDS && words <= WVI_MAX_ARGUMENT_WORDS, "the arguments fit");
  return slot_fault(kernel, step);
}

typedef struct {
  const char *first, *end;
} extent;

static extent extent_of(const wvi_launch *launch, const wvi_step *step) {
  const wvi_operand *operand = &launch->operands[step->slot];
  const int size = dtypes[step->stored].size;
  extent bytes = {operand->data, (const char *)operand->data + size};
  for (int d = 0; d < wvi_kernel_rank(launch->kernel); d++) {
    const int64_t reach = (launch->sizes[d] - 1) * operand->strides[d] * size;
    *(reach < 0 ? &bytes.first : &bytes.end) += reach;
  }
  const int64_t along =
      operand->table ? (operand->table->axis_size - 1) * operand->table->axis_stride * size : 0;
  *(along < 0 ? &bytes.first : &bytes.end) += along;
  return bytes;
}

static const char *operand_fault(const wvi_launch *launch, const wvi_step *step) {
  const wvi_kernel *k = launch->kernel;
  const wvi_operand *operand = &launch->operands[step->slot];
  for (int d = 0; d < wvi_kernel_rank(k); d++) {
    if (launch->sizes[d] == 1) continue;
    const bool varies = step->varies & (d < k->outer_rank ? WVI_BY_ROW : WVI_BY_ELEMENT);
    REQUIRE(varies || operand->strides[d] == 0, "an operand has strides only where it varies");
    if (step->op == WVI_OP_STORE)
      REQUIRE(operand->strides[d] != 0 || (d >= k->outer_rank && !varies), "a store writes each place once");
  }
  REQUIRE(!operand->table == (step->op != WVI_OP_GATHER), "gathers alone have tables");
  if (step->op == WVI_OP_INDEX) return operand->data ? "an index has no data" : NULL;
  REQUIRE(operand->data && (uintptr_t)operand->data % (uintptr_t)dtypes[step->stored].size == 0,
          "data is aligned to its size");
  const extent bytes = extent_of(launch, step);
  REQUIRE(reference_owns(bytes.first, bytes.end), "an operand lies within an allocation");
  return NULL;
}

/* Marks an operand's elements in a map of the bytes of `within`, or else says whether any of them is marked.
 */
static bool visit(const wvi_launch *launch, const wvi_step *step, extent within, bool *marks, bool marking) {
  const wvi_operand *operand = &launch->operands[step->slot];
  const int size = dtypes[step->stored].size;
  int64_t points = 1;
  for (int d = 0; d < wvi_kernel_rank(launch->kernel); d++) points *= launch->sizes[d];
  for (int64_t point = 0; point < points; point++) {
    int64_t at = (const char *)operand->data - within.first, rest = point;
    for (int d = 0; d < wvi_kernel_rank(launch->kernel); rest /= launch->sizes[d++])
      at += rest % launch->sizes[d] * operand->strides[d] * size;
    if (at < 0 || at >= within.end - within.first) continue;
    if (!marking && marks[at]) return true;
    marks[at] = marks[at] || marking;
  }
  return false;
}

static bool share_an_element(const wvi_launch *launch, const wvi_step *store, const wvi_step *load) {
  const extent within = extent_of(launch, store);
  bool *marks = calloc((size_t)(within.end - within.first), 1);
  if (!marks) abort();
  const bool shared = visit(launch, store, within, marks, true) || visit(launch, load, within, marks, false);
  free(marks);
  return shared;
}

static const char *overlap_fault(const wvi_launch *launch, const wvi_step *store, const wvi_step *other) {
  const wvi_kernel *k = launch->kernel;
  const extent a = extent_of(launch, store), b = extent_of(launch, other);
  if ((uintptr_t)a.end <= (uintptr_t)b.first || (uintptr_t)b.end <= (uintptr_t)a.first) return NULL;
  REQUIRE(other->op != WVI_OP_GATHER && !wvi_loads_indices(other),
          "no store overlaps a table or its indices");
  REQUIRE(other->op == WVI_OP_LOAD, "stores do not overlap");
  REQUIRE(launch->in_place, "a store overlaps a load only in place");
  const wvi_operand *to = &launch->operands[store->slot], *from = &launch->operands[other->slot];
  REQUIRE(dtypes[store->stored].size == dtypes[other->stored].size,
          "a store in place has the load's element size");
  if (to->data != from->data) {
    REQUIRE(!share_an_element(launch, store, other),
            "a store in place has the load's address, or none of its elements");
    return NULL;
  }
  for (int d = 0; d < wvi_kernel_rank(k); d++)
    REQUIRE(launch->sizes[d] == 1 || to->strides[d] == from->strides[d],
            "a store in place has the load's strides");
  const bool is_only_store = k->steps[k->step_count - 2].op != WVI_OP_STORE;
  REQUIRE(!k->reduced_rank ||
              (store->varies & WVI_BY_ELEMENT ? store->stage == k->pass_count - 1 : is_only_store),
          "with folds, a store in place is in the last pass, or by row and the only one");
  return NULL;
}

static bool mergeable(const wvi_launch *launch, int d) {
  for (int slot = 0; slot < launch->kernel->operand_count; slot++) {
    const int64_t *strides = launch->operands[slot].strides;
    if (strides[d] != strides[d + 1] * launch->sizes[d + 1]) return false;
    const wvi_table *table = launch->operands[slot].table;
    if (table && table->result_strides[d] != table->result_strides[d + 1] * launch->sizes[d + 1])
      return false;
  }
  return true;
}

/* Dimensions along which the operand does not move may lie anywhere. */
static bool descends(const int64_t *strides, int first, int end) {
  int64_t last = INT64_MAX;
  for (int d = first; d < end; d++) {
    if (llabs(strides[d]) > last) return false;
    if (strides[d]) last = llabs(strides[d]);
  }
  return true;
}

static bool has_op(const wvi_kernel *k, int op) {
  for (int i = 0; i < k->step_count; i++)
    if (k->steps[i].op == op) return true;
  return false;
}

static double bytes_loaded(const wvi_launch *launch, const wvi_step *step) {
  if (!wvi_op_reads(step->op) || wvi_loads_indices(step)) return 0;
  double bytes = dtypes[step->stored].size;
  for (int d = 0; d < wvi_kernel_rank(launch->kernel); d++)
    if (launch->operands[step->slot].strides[d]) bytes *= (double)launch->sizes[d];
  return bytes;
}

/* Any of the largest loads may set the order. An index into a row keeps the row's own order. */
static bool ordered(const wvi_launch *launch) {
  const wvi_kernel *k = launch->kernel;
  const bool indexed = has_op(k, WVI_OP_ARGMAX) || has_op(k, WVI_OP_ARGMIN);
  double most = 0;
  for (int i = 0; i < k->step_count; i++) most = fmax(most, bytes_loaded(launch, &k->steps[i]));
  for (int i = 0; i < k->step_count; i++) {
    const wvi_step *step = &k->steps[i];
    if (k->reduced_rank ? !wvi_op_reads(step->op) : step->op != WVI_OP_STORE) continue;
    const int64_t *strides = launch->operands[step->slot].strides;
    if (!k->reduced_rank) return descends(strides, 0, k->outer_rank);
    if (bytes_loaded(launch, step) == most && descends(strides, 0, k->outer_rank) &&
        (indexed || descends(strides, k->outer_rank, wvi_kernel_rank(k))))
      return true;
  }
  return most == 0;
}

static const char *space_fault(const wvi_launch *launch) {
  const wvi_kernel *k = launch->kernel;
  int64_t length = 1;
  for (int d = 0; d < wvi_kernel_rank(k); d++) {
    REQUIRE(launch->sizes[d] >= (d == 0 && k->outer_rank == 1 ? 1 : 2), "only a lone outer size is below 2");
    REQUIRE(d + 1 == k->outer_rank || d + 1 == wvi_kernel_rank(k) || launch->writes_scratch ||
                !mergeable(launch, d),
            "dimensions are merged");
    if (d >= k->outer_rank) length *= launch->sizes[d];
  }
  REQUIRE(k->pass_count <= 1 || length <= WVI_MAX_FUSED_ROW, "a row of several passes is short");
  REQUIRE(!wvi_kernel_scans(k) || (k->reduced_rank == 1 && length <= WVI_MAX_SCANNED_ROW),
          "a scanned row is one short dimension");
  wvi_operand operands[WVI_MAX_OPERANDS];
  const wvi_launch gathered = wvi_as_if_gathered(launch, operands);
  REQUIRE(ordered(&gathered), "dimensions are in the order of the strides");
  return NULL;
}

const char *launch_fault(const wvi_launch *launch, int *step) {
  const wvi_kernel *k = launch->kernel;
  *step = -1;
  const char *fault = space_fault(launch);
  for (int i = 0; i < k->step_count && !fault; i++) {
    const wvi_step *s = &k->steps[i];
    *step = i;
    if (wvi_op_has_operand(s->op)) fault = operand_fault(launch, s);
    for (int other = 0; other < i && !fault && s->op == WVI_OP_STORE; other++)
      if (wvi_op_reads(k->steps[other].op) || k->steps[other].op == WVI_OP_STORE)
        fault = overlap_fault(launch, s, &k->steps[other]);
  }
  return fault;
}
