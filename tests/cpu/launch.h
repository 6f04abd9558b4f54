/* Launches built by hand, for tests that need no planner. */
#ifndef WEAVE_TESTS_CPU_LAUNCH_H
#define WEAVE_TESTS_CPU_LAUNCH_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "backend/cpu/engine.h"

#define SKIPPED 77

typedef struct {
  wvi_launch launch;
  wvi_kernel *kernel;
  int64_t sizes[WVI_MAX_RANK], strides[WVI_MAX_OPERANDS][WVI_MAX_RANK];
  wvi_operand operands[WVI_MAX_OPERANDS];
  wvi_scalar constants[WVI_MAX_STEPS];
  char *memory[WVI_MAX_OPERANDS]; /* each operand's, with nothing to spare; NULL if it shares another's */
  size_t bytes[WVI_MAX_OPERANDS];
} test_launch;

test_launch *launch_create(int outer_rank, int reduced_rank, const int64_t *sizes);
void launch_destroy(test_launch *t);

/* Each adds a step and returns its number. NULL strides are row-major, and an operand starts as zeros. */
int add_step(test_launch *t, wvi_op op, wv_dtype dtype, int a, int b, int c);
int add_constant(test_launch *t, wv_dtype dtype, double value);
int add_load(test_launch *t, wv_dtype dtype, const int64_t *strides);
int add_index(test_launch *t, int64_t first, const int64_t *strides);
int add_store(test_launch *t, int value, wv_dtype dtype, const int64_t *strides);

/* The elements of a load's or a store's operand, by their distance from the first. */
void *data_of(const test_launch *t, int step);
double get_element(const test_launch *t, int step, int64_t offset);
void set_element(test_launch *t, int step, int64_t offset, double value);

void launch_run(test_launch *t, size_t threads);

/* A repeatable number from 0 to bound - 1. */
uint32_t random_below(uint32_t bound);

/* Whether WEAVE_CPU_ISA names loops other than those in use. */
bool variant_is_missing(void);

#endif
