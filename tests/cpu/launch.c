#include "launch.h"

#include <stdlib.h>
#include <string.h>

test_launch *launch_create(int outer_rank, int reduced_rank, const int64_t *sizes) {
  test_launch *t = calloc(1, sizeof *t);
  assert_non_null(t);
  t->kernel = calloc(1, sizeof(wvi_kernel) + WVI_MAX_STEPS * sizeof(wvi_step));
  assert_non_null(t->kernel);
  t->kernel->outer_rank = (uint8_t)outer_rank;
  t->kernel->reduced_rank = (uint8_t)reduced_rank;
  memcpy(t->sizes, sizes, (size_t)(outer_rank + reduced_rank) * sizeof *sizes);
  t->launch = (wvi_launch){
      .kernel = t->kernel, .sizes = t->sizes, .operands = t->operands, .constants = t->constants};
  return t;
}

void launch_destroy(test_launch *t) {
  for (int i = 0; i < t->kernel->operand_count; i++) free(t->memory[i]);
  free(t->kernel);
  free(t);
}

int add_step(test_launch *t, wvi_op op, wv_dtype dtype, int a, int b, int c) {
  wvi_kernel *k = t->kernel;
  assert_true(k->step_count < WVI_MAX_STEPS);
  wvi_step step = {.op = (uint8_t)op, .type = wvi_dtypes[dtype].compute, .stored = (uint8_t)dtype};
  const int args[3] = {a, b, c};
  for (int i = 0; i < wvi_ops[op].arity; i++) {
    const wvi_step *arg = &k->steps[args[i]];
    step.arg[i] = (uint8_t)args[i];
    step.varies |= arg->varies;
    if (arg->stage > step.stage) step.stage = arg->stage;
  }
  if (wvi_op_is_fold(op)) {
    step.varies = WVI_BY_ROW;
    if (++step.stage > k->pass_count) k->pass_count = step.stage;
  }
  k->steps[k->step_count] = step;
  return k->step_count++;
}

int add_constant(test_launch *t, wv_dtype dtype, double value) {
  const int i = add_step(t, WVI_OP_CONSTANT, dtype, 0, 0, 0);
  t->kernel->steps[i].slot = t->kernel->constant_count;
  t->constants[t->kernel->constant_count++] =
      wvi_scalar_cast((wvi_scalar){.f64 = value}, WV_FLOAT64, wvi_dtypes[dtype].compute);
  return i;
}

static int add_operand(test_launch *t, wvi_op op, wv_dtype dtype, int value, const int64_t *strides) {
  wvi_kernel *k = t->kernel;
  const int i = add_step(t, op, dtype, value, 0, 0), slot = k->operand_count++;
  wvi_step *step = &k->steps[i];
  step->slot = (uint8_t)slot;
  step->varies = 0;
  int64_t low = 0, high = 0, dense = 1;
  for (int d = wvi_kernel_rank(k) - 1; d >= 0; dense *= t->sizes[d--]) {
    const int64_t stride = t->strides[slot][d] = strides ? strides[d] : dense;
    *(stride < 0 ? &low : &high) += stride * (t->sizes[d] - 1);
    if (stride) step->varies |= d < k->outer_rank ? WVI_BY_ROW : WVI_BY_ELEMENT;
  }
  t->operands[slot].strides = t->strides[slot];
  if (op == WVI_OP_INDEX) return i;
  t->bytes[slot] = (size_t)(high - low + 1) * wvi_dtypes[dtype].size;
  t->memory[slot] = calloc(1, t->bytes[slot]);
  assert_non_null(t->memory[slot]);
  t->operands[slot].data = t->memory[slot] - low * wvi_dtypes[dtype].size;
  return i;
}

int add_load(test_launch *t, wv_dtype dtype, const int64_t *strides) {
  return add_operand(t, WVI_OP_LOAD, dtype, 0, strides);
}

int add_index(test_launch *t, int64_t first, const int64_t *strides) {
  const int i = add_operand(t, WVI_OP_INDEX, WV_INT64, 0, strides);
  t->operands[t->kernel->steps[i].slot].first = first;
  return i;
}

int add_store(test_launch *t, int value, wv_dtype dtype, const int64_t *strides) {
  const int i = add_operand(t, WVI_OP_STORE, dtype, value, strides);
  const wvi_step *step = &t->kernel->steps[i];
  if ((step->varies & WVI_BY_ELEMENT) && step->stage >= t->kernel->pass_count)
    t->kernel->pass_count = step->stage + 1;
  return i;
}

void *data_of(const test_launch *t, int step) { return t->operands[t->kernel->steps[step].slot].data; }

double get_element(const test_launch *t, int step, int64_t offset) {
  const wv_dtype dtype = t->kernel->steps[step].stored;
  wvi_scalar value = {{0}};
  memcpy(&value, (char *)data_of(t, step) + offset * wvi_dtypes[dtype].size, wvi_dtypes[dtype].size);
  return wvi_scalar_cast(value, dtype, WV_FLOAT64).f64;
}

void set_element(test_launch *t, int step, int64_t offset, double value) {
  const wv_dtype dtype = t->kernel->steps[step].stored;
  const wvi_scalar cast = wvi_scalar_cast((wvi_scalar){.f64 = value}, WV_FLOAT64, dtype);
  memcpy((char *)data_of(t, step) + offset * wvi_dtypes[dtype].size, &cast, wvi_dtypes[dtype].size);
}

void launch_run(test_launch *t, size_t threads) { assert_int_equal(wvi_cpu_run(&t->launch, threads), WV_OK); }

uint32_t random_below(uint32_t bound) {
  static uint64_t state = 1;
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (uint32_t)((state >> 32) * bound >> 32);
}

bool variant_is_missing(void) {
  const char *wanted = getenv("WEAVE_CPU_ISA");
  return wanted && strcmp(wanted, wvi_cpu_loops_in_use()->name) != 0;
}
