#include "tests/support/reference.h"

#include <stdlib.h>
#include <string.h>

#include "backend/kernel/combiner.h"
#include "backend/registry.h"
#include "tests/support/oracle.h"

/* Fresh memory is filled with this, so that an element that was never written shows. */
#define POISON 0xa5

typedef struct block {
  struct block *next;
  char *memory;
  size_t bytes;
} block;

static block *blocks;

static wv_status allocate(wvi_device *device, size_t bytes, void **out_memory) {
  if (bytes % 64) return WVI_FAIL(WV_ERR_DEVICE, "reference: %zu bytes are no multiple of 64", bytes);
  block *b = malloc(sizeof *b);
  char *memory = b && bytes <= device->memory_bytes ? aligned_alloc(64, bytes) : NULL;
  if (!memory) {
    free(b);
    return WVI_FAIL(WV_ERR_MEMORY, "reference: no memory for %zu bytes", bytes);
  }
  *b = (block){blocks, memset(memory, POISON, bytes), bytes};
  blocks = b;
  *out_memory = memory;
  return WV_OK;
}

static void release(wvi_device *device, void *memory, size_t bytes) {
  (void)device;
  block **link = &blocks;
  while (*link && (*link)->memory != memory) link = &(*link)->next;
  block *b = *link;
  if (!b || b->bytes != bytes) abort();
  *link = b->next;
  free(memory);
  free(b);
}

bool reference_owns(const char *first, const char *end) {
  for (const block *b = blocks; b; b = b->next)
    if ((uintptr_t)first >= (uintptr_t)b->memory && (uintptr_t)end <= (uintptr_t)b->memory + b->bytes)
      return true;
  return false;
}

static wv_status copy(wvi_device *device, void *to, const void *from, size_t bytes) {
  (void)device;
  memcpy(to, from, bytes);
  return WV_OK;
}

/* The oracle's op for each row of elementwise.def, found by name. */
static op_id meanings[WVI_OP_WHERE];

typedef struct {
  const wvi_launch *launch;
  const wvi_step *steps;
  int64_t point[WVI_MAX_RANK];
  number values[WVI_MAX_STEPS];
  wvi_scalar loaded[WVI_MAX_STEPS]; /* a plain copy keeps the bits of a NaN */
  number totals[WVI_MAX_STEPS];     /* of each scan so far, not rounded */
  number *rows[WVI_MAX_STEPS];      /* what each fold has been given */
} machine;

static int64_t location(const machine *m, const wvi_step *step) {
  int64_t sum = 0;
  for (int d = 0; d < wvi_kernel_rank(m->launch->kernel); d++)
    sum += m->point[d] * m->launch->operands[step->slot].strides[d];
  return sum;
}

static char *address(const machine *m, const wvi_step *step) {
  return (char *)m->launch->operands[step->slot].data + location(m, step) * dtypes[step->stored].size;
}

/* An index that is out of range gives a value that nothing sound could rely on. */
static void gather(machine *m, int index) {
  const wvi_step *step = &m->steps[index];
  const wvi_table *table = m->launch->operands[step->slot].table;
  const real given = creall(m->values[step->arg[0]]),
             place = given < 0 ? given + (real)table->axis_size : given;
  const int size = dtypes[step->stored].size;
  if (place >= 0 && place < (real)table->axis_size) {
    memcpy(&m->loaded[index], address(m, step) + (int64_t)place * table->axis_stride * size, (size_t)size);
  } else {
    const bool is_signed = dtypes[m->steps[step->arg[0]].stored].lowest < 0;
    m->launch->faults[table->number] =
        (wvi_fault){is_signed ? WVI_SIGNED_FAULT : WVI_UNSIGNED_FAULT,
                    is_signed ? (uint64_t)(int64_t)given : (uint64_t)given, table->axis_size};
    memset(&m->loaded[index], 1, (size_t)size);
  }
  m->values[index] = number_load(step->stored, &m->loaded[index]);
}

static real rounded_to_odd(real a) {
  float nearest = (float)a;
  if (nearest == a || isnan(a)) return nearest;
  uint32_t bits;
  memcpy(&bits, &nearest, sizeof bits);
  return bits & 1 ? nearest : nextafterf(nearest, a > nearest ? INFINITY : -INFINITY);
}

static real clamped(real a, real bound) { return isnan(a) ? 0 : a > bound ? bound : a < -bound ? -bound : a; }

static number settled(const wvi_step *step, answer result) {
  return result.slack > 0 ? rounded(step->type, result.value) : result.value;
}

static real unit_scale(real a, int limit) {
  const int exponent = isnan(a) || fabsl(a) > ldexpl(1, limit) ? limit
                       : fabsl(a) < ldexpl(1, -limit)          ? -limit
                                                               : ilogbl(a);
  return ldexpl(1, -exponent);
}

static void scan(machine *m, int index) {
  static const op_id folds[] = {OP_ADD, OP_MULTIPLY, OP_MAXIMUM, OP_MINIMUM};
  const wvi_step *step = &m->steps[index];
  const number a = m->values[step->arg[0]], before = m->totals[index];
  m->totals[index] = !m->point[m->launch->kernel->outer_rank] ? a
                     : step->op == WVI_OP_CUMSUM
                         ? creall(before) + creall(a)
                         : oracle_map(folds[step->op - WVI_OP_CUMSUM], step->type, before, a).value;
  m->values[index] = rounded(step->type, m->totals[index]);
}

static void execute(machine *m, int index) {
  const wvi_step *step = &m->steps[index], *first = &m->steps[step->arg[0]];
  const number a = m->values[step->arg[0]], c = m->values[step->arg[2]];
  const number b = wvi_ops[step->op].arity > 1 ? m->values[step->arg[1]] : 0;
  const size_t size = (size_t)dtypes[step->stored].size;
  number *out = &m->values[index];
  switch (step->op) {
  case WVI_OP_WHERE: *out = a != 0 ? b : c; break;
  case WVI_OP_FMA:
    *out =
        step->type == WV_FLOAT32 ? fmaf((float)a, (float)b, (float)c) : fma((double)a, (double)b, (double)c);
    break;
  case WVI_OP_NAN_TO_NUM:
    *out = number_of(clamped(creall(a), creall(b)), clamped(cimagl(a), creall(b)));
    break;
  case WVI_OP_CAST: *out = converted(first->type, step->type, a); break;
  case WVI_OP_UNIT_SCALE: *out = unit_scale(creall(a), step->type == WV_FLOAT32 ? 100 : 900); break;
  case WVI_OP_THREEFRY: *out = oracle_threefry((uint64_t)creall(a), (uint64_t)creall(b)); break;
  case WVI_OP_PLAIN_LOG: *out = rounded(step->type, logl(creall(a))); break;
  case WVI_OP_PLAIN_SIN: *out = rounded(step->type, sinl(creall(a))); break;
  case WVI_OP_CAST_ODD: *out = rounded_to_odd(creall(a)); break;
  case WVI_OP_NARROW: *out = rounded(step->stored, a); break;
  case WVI_OP_CONSTANT: *out = number_load(step->type, &m->launch->constants[step->slot]); break;
  case WVI_OP_INDEX: *out = (real)(m->launch->operands[step->slot].first + location(m, step)); break;
  case WVI_OP_LOAD:
    *out = number_load(step->stored, memcpy(&m->loaded[index], address(m, step), size));
    break;
  case WVI_OP_CUMSUM:
  case WVI_OP_CUMPROD:
  case WVI_OP_CUMMAX:
  case WVI_OP_CUMMIN: scan(m, index); break;
  case WVI_OP_GATHER: gather(m, index); break;
  case WVI_OP_STORE:
    if (wvi_op_reads(first->op) && first->stored == step->stored)
      memcpy(address(m, step), &m->loaded[step->arg[0]], size);
    else
      number_store(step->stored, address(m, step), converted(step->type, step->stored, a));
    break;
  default: *out = settled(step, oracle_map(meanings[step->op], first->type, a, b));
  }
}

/* Where kernel.h allows any value, this gives one that nothing sound could rely on. */
static number sum_of_exponentials(const number *row, int64_t count) {
  const real top = creall(oracle_fold(FOLD_MAX, WV_FLOAT64, row, count, 0).value);
  if (!isfinite(top)) return -7;
  real total = 0;
  for (int64_t i = 0; i < count; i++) total += expl(creall(row[i]) - top);
  return total;
}

static number folded(const wvi_step *step, wv_dtype from, const number *row, int64_t count) {
  static const fold_id folds[WVI_OP_COUNT] = {
      [WVI_OP_SUM] = FOLD_SUM, [WVI_OP_PROD] = FOLD_PROD,     [WVI_OP_MAX] = FOLD_MAX,
      [WVI_OP_MIN] = FOLD_MIN, [WVI_OP_ARGMAX] = FOLD_ARGMAX, [WVI_OP_ARGMIN] = FOLD_ARGMIN};
  if (step->op == WVI_OP_SUM_EXP) return rounded(step->type, sum_of_exponentials(row, count));
  const answer result = oracle_fold(folds[step->op], from, row, count, 0);
  return converted(fold_result_dtype(folds[step->op], from), step->type, settled(step, result));
}

/* Folds the rows of all the parts that start at a step, from the last element to the first: no backend's
 * order. */
static void combine(machine *m, int first, int64_t count) {
  static machine inner;
  int first_constant = 0;
  const wvi_combiner *c = wvi_step_combiner(m->launch->kernel, &m->steps[first], &first_constant);
  const wvi_launch launch = {.constants = m->launch->constants + first_constant};
  inner.launch = &launch;
  inner.steps = c->steps;
  for (int p = 0; p < c->parts; p++)
    m->values[first + p] = number_load(c->steps[p].type, &launch.constants[p]);
  while (count--) {
    for (int p = 0; p < c->parts; p++) {
      inner.values[p] = m->values[first + p];
      inner.values[c->parts + p] = m->rows[first + p][count];
    }
    for (int i = 2 * c->parts; i < c->step_count; i++) execute(&inner, i);
    for (int p = 0; p < c->parts; p++) m->values[first + p] = inner.values[c->result[p]];
  }
  inner.launch = NULL;
}

static int64_t volume(const int64_t *sizes, int rank) {
  int64_t product = 1;
  for (int d = 0; d < rank; d++) product *= sizes[d];
  return product;
}

/* Steps in row-major order, and from the last point back to the first. */
static void advance(int64_t *point, const int64_t *sizes, int rank) {
  for (int d = rank - 1; d >= 0 && ++point[d] == sizes[d]; d--) point[d] = 0;
}

static void run_pass(machine *m, int pass, int64_t length) {
  const wvi_kernel *k = m->launch->kernel;
  bool needed[WVI_MAX_STEPS];
  wvi_kernel_pass(k, pass, needed);
  for (int64_t e = 0; e < length; e++) {
    for (int i = 0; i < k->step_count; i++) {
      if (needed[i]) execute(m, i);
      if (m->rows[i] && m->steps[i].stage == pass + 1) m->rows[i][e] = m->values[m->steps[i].arg[0]];
    }
    advance(m->point + k->outer_rank, m->launch->sizes + k->outer_rank, k->reduced_rank);
  }
}

static void run_row(machine *m, int64_t length) {
  const wvi_kernel *k = m->launch->kernel;
  for (int stage = 0; stage <= k->pass_count; stage++) {
    for (int i = 0; i < k->step_count; i++) {
      const wvi_step *step = &m->steps[i];
      if (step->stage != stage || step->varies & WVI_BY_ELEMENT) continue;
      if (wvi_step_part(step)) continue;
      if (step->op == WVI_OP_COMBINE)
        combine(m, i, length);
      else if (m->rows[i])
        m->values[i] = folded(step, m->steps[step->arg[0]].type, m->rows[i], length);
      else
        execute(m, i);
    }
    if (stage < k->pass_count) run_pass(m, stage, length);
  }
}

static wv_status run(wvi_device *device, const wvi_launch *launch) {
  (void)device;
  const wvi_kernel *k = launch->kernel;
  int at;
  const char *fault = kernel_fault(k, &at);
  if (!fault) fault = launch_fault(launch, &at);
  if (fault)
    return WVI_FAIL(
        WV_ERR_DEVICE,
        "reference: step %d (%s) of %d, with ranks %d + %d and %d operands, breaks the rule that %s", at,
        at >= 0 && k->steps[at].op < WVI_OP_COUNT ? wvi_ops[k->steps[at].op].name : "none", k->step_count,
        k->outer_rank, k->reduced_rank, k->operand_count, fault);

  static machine m;
  m = (machine){.launch = launch, .steps = k->steps};
  const int64_t length = volume(launch->sizes + k->outer_rank, k->reduced_rank);
  bool ready = true;
  for (int i = 0; i < k->step_count; i++)
    if (wvi_op_is_fold(k->steps[i].op) && !(m.rows[i] = malloc((size_t)length * sizeof(number))))
      ready = false;
  for (int64_t left = volume(launch->sizes, k->outer_rank); ready && left > 0; left--) {
    run_row(&m, length);
    advance(m.point, launch->sizes, k->outer_rank);
  }
  for (int i = 0; i < k->step_count; i++) free(m.rows[i]);
  return ready ? WV_OK : WVI_NO_HOST_MEMORY();
}

wv_status reference_register(void) {
  static wvi_backend backend = {
      .allocate = allocate, .free = release, .upload = copy, .download = copy, .run = run};
  static wvi_device device = {.backend = &backend, .name = "reference", .memory_bytes = (size_t)1 << 30};
  for (int row = 0; row < WVI_OP_WHERE; row++) {
    int op = 0;
    while (op < OP_COUNT && strcmp(ops[op].name, wvi_ops[row].name) != 0) op++;
    if (op == OP_COUNT) return WVI_FAIL(WV_ERR_DEVICE, "reference: the oracle has no %s", wvi_ops[row].name);
    meanings[row] = op;
  }
  /* Routines have no description to interpret, and its memory is the host's. */
  backend.form = WVI_CPU_FORM;
  return wvi_device_add(&device);
}
