/* What each op must give, one element or one row at a time, and how far from that a result may be. */
#ifndef WEAVE_TESTS_ORACLE_H
#define WEAVE_TESTS_ORACLE_H

#include <weave/weave.h>

#include "tests/support/number.h"

/* A right answer. With no slack it is a value of the result's dtype, which must be matched exactly. */
typedef struct {
  number value;
  real slack;     /* the error allowed in each part; infinite if the result is not specified */
  bool any_signs; /* the signs of zeros are not specified */
} answer;

static inline answer exactly(number value) { return (answer){.value = value}; }
static inline answer unspecified(void) { return (answer){.value = NAN, .slack = INFINITY}; }

/* Whether `got`, a value of the dtype, is acceptable. All NaNs are alike. */
bool answer_admits(wv_dtype dtype, const answer *want, number got);

/* The slack for an error of so many ULPs at this size. The 16-bit floats are computed in float32, and get
 * that error plus one ULP of their own at the size of the result. */
real slack_of(wv_dtype dtype, real ulps, real size, real result);

typedef enum {
#define UNARY(NAME, ...) OP_##NAME,
#define BINARY UNARY
#include "tests/support/ops.def"
#undef UNARY
#undef BINARY
  OP_COUNT
} op_id;

typedef enum { RULE_SAME, RULE_NUMERIC, RULE_FLOATING, RULE_PART, RULE_TEST, RULE_LOGIC } type_rule;

/* A row of ops.def. */
typedef struct {
  const char *name;
  wv_array *(*unary)(wv_scope *, wv_array *);
  wv_array *(*binary)(wv_scope *, wv_array *, wv_array *);
  int takes;
  type_rule rule;
  double real_ulps, complex_ulps;
} op_facts;

extern const op_facts ops[OP_COUNT];

/* For operands that promote to `common`: whether the op takes them, what they are cast to, what it gives. */
bool op_takes(op_id op, wv_dtype common);
wv_dtype op_operand_dtype(op_id op, wv_dtype common);
wv_dtype op_result_dtype(op_id op, wv_dtype common);

/* a and b are values of the operand dtype. A unary op ignores b. */
answer oracle_map(op_id op, wv_dtype dtype, number a, number b);

/* Its parts for each kind of dtype. */
answer oracle_integer(op_id op, wv_dtype dtype, number a, number b);
answer oracle_real(op_id op, wv_dtype dtype, real a, real b);
answer oracle_complex(op_id op, wv_dtype dtype, number a, number b);

typedef enum {
  FOLD_SUM,
  FOLD_PROD,
  FOLD_MEAN,
  FOLD_MAX,
  FOLD_MIN,
  FOLD_ALL,
  FOLD_ANY,
  FOLD_ARGMAX,
  FOLD_ARGMIN,
  FOLD_VAR,
  FOLD_STD,
  FOLD_LOGSUMEXP,
  FOLD_COUNT
} fold_id;

extern const char *const fold_names[FOLD_COUNT];

wv_dtype fold_result_dtype(fold_id fold, wv_dtype dtype);

/* A reduction of `count` values of the dtype. Only var and std look at ddof. */
answer oracle_fold(fold_id fold, wv_dtype dtype, const number *row, int64_t count, int ddof);

/* softmax, or its logarithm, of `count` values of a real dtype. */
void oracle_softmax(bool logarithm, wv_dtype dtype, const number *row, int64_t count, answer *out);

/* Threefry-2x32 with 20 rounds; word 0 is the lower half. */
uint64_t oracle_threefry(uint64_t key, uint64_t counter);

#endif
