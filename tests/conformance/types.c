/* Casts, promotion, and weak scalars. */
#include <stdlib.h>

#include "tests/conformance/twin.h"

void check_casts(twin *a) {
  for (wv_dtype to = 0; to < DTYPE_COUNT; to++) expect(twin_astype(a, to));
  settle();
}

/* wv_read casts too. */
static void check_read_as(twin *a, wv_dtype as) {
  const int size = dtypes[as].size;
  char *bytes = scratch(a->size, (size_t)size);
  if (!succeeded(wv_read(a->array, bytes, (size_t)a->size, as), "read")) return;
  verify(twin_claim("read", wv_from_host(scope, bytes, a->shape, as), twin_astype(a, as)));
}

static void casts(case_key key) {
  twin *specials = twin_specials(key.dtype);
  check_casts(specials);
  check_casts(twin_input(key.dtype, WV_DIMS(settings.small ? 301 : 4099), sample_any, DENSE));
  for (wv_dtype as = 0; as < DTYPE_COUNT; as++)
    if (!settings.thrifty || as == (key.dtype + 4) % DTYPE_COUNT) check_read_as(specials, as);
}

static void strided_casts(case_key key) {
  check_casts(twin_input(key.dtype, WV_DIMS(9, 35), sample_any, TRANSPOSED + key.dtype % PADDED));
}

/* No cast of a chain may be dropped or merged with the next. */
static void cast_chains(case_key key) {
  twin *a = twin_input(key.dtype, WV_DIMS(301), sample_any, DENSE);
  for (wv_dtype via = 0; via < DTYPE_COUNT; via++)
    for (wv_dtype to = 0; to < DTYPE_COUNT; to++)
      if (!settings.thrifty || to == key.dtype) expect(twin_astype(twin_astype(a, via), to));
}

static void check_type(op_id op, wv_array *result, wv_dtype common, const char *a, const char *b) {
  if (!op_takes(op, common) && wv_status_of(result) != WV_ERR_DTYPE)
    report("%s(%s, %s): got %s, wanted WV_ERR_DTYPE", ops[op].name, a, b,
           wv_status_name(wv_status_of(result)));
  if (op_takes(op, common) && (wv_error(result) || wv_dtype_of(result) != op_result_dtype(op, common)))
    report("%s(%s, %s): got %s, wanted %s", ops[op].name, a, b,
           wv_error(result) ? wv_error(result) : wv_dtype_name(wv_dtype_of(result)),
           dtypes[op_result_dtype(op, common)].name);
}

/* Every op with every pair of dtypes. This computes nothing. */
static void result_types(case_key key) {
  wv_array *a = wv_ones(scope, WV_DIMS(2), key.dtype);
  const char *name = dtypes[key.dtype].name;
  for (op_id op = 0; op < OP_COUNT; op++) {
    if (ops[op].unary) check_type(op, ops[op].unary(scope, a), key.dtype, name, "");
    for (wv_dtype other = 0; ops[op].binary && other < DTYPE_COUNT; other++)
      check_type(op, ops[op].binary(scope, a, wv_ones(scope, WV_NO_DIMS, other)), promoted(key.dtype, other),
                 name, dtypes[other].name);
    for (dtype_kind kind = KIND_INTEGER; ops[op].binary && kind <= KIND_COMPLEX; kind *= 2)
      check_type(op, ops[op].binary(scope, twin_weak(kind, 1)->array, a), promoted_with_weak(key.dtype, kind),
                 "weak", name);
  }
}

static void mixed(case_key key) {
  twin *a = twin_input(key.dtype, WV_DIMS(131), sample_any, DENSE);
  for (wv_dtype other = 0; other < DTYPE_COUNT; other++) {
    if (other == key.dtype) continue;
    twin *b = twin_input(other, a->shape, sample_any, DENSE);
    if (!settings.thrifty) {
      expect_binary_ops(a, b);
      expect(twin_where(a, a, b));
    } else {
      expect(twin_map(other < key.dtype ? OP_ADD : OP_LESS, a, b));
    }
  }
}

static void weak_scalars(case_key key) {
  twin *a = twin_input(key.dtype, WV_DIMS(131), sample_any, DENSE);
  twin *scalars[] = {twin_weak(KIND_INTEGER, 3), twin_float(-0.1),
                     twin_weak(KIND_COMPLEX, number_of(0.3L, -2))};
  for (int i = 0; i < COUNT_OF(scalars); i++) {
    if (!settings.thrifty) {
      expect_binary_ops(a, scalars[i]);
      expect_binary_ops(scalars[i], a);
    }
    expect(twin_map(OP_MULTIPLY, a, scalars[i]));
    expect(twin_map(OP_DIVIDE, scalars[i], a));
    expect(twin_map(OP_GREATER, a, scalars[i]));
    expect(twin_where(a, scalars[i], a));
  }
}

/* The constants that invite a short cut, such as x * 0, x + 0, x / 3 or the power 0.5. */
static void tempting_scalars(case_key key) {
  static const double values[] = {0, 1, 2, 3, 7, 64, -1, -2, -0.0, 0.5, -0.5, 1.5, 0.1, INFINITY, NAN};
  static const op_id tempted[] = {OP_ADD,   OP_SUBTRACT,     OP_MULTIPLY,  OP_DIVIDE,
                                  OP_POWER, OP_FLOOR_DIVIDE, OP_REMAINDER, OP_MAXIMUM};
  const bool inexact = is_inexact(key.dtype);
  twin *a = twin_specials(key.dtype);
  for (int i = 0; i < (inexact ? COUNT_OF(values) : dtypes[key.dtype].lowest < 0 ? 8 : 6); i++) {
    twin *scalar = twin_weak(inexact ? KIND_FLOAT : KIND_INTEGER, values[i]);
    for (int k = 0; k < COUNT_OF(tempted); k++) {
      if (!op_takes(tempted[k], key.dtype)) continue;
      expect(twin_map(tempted[k], a, scalar));
      expect(twin_map(tempted[k], scalar, a));
    }
    settle();
  }
}

/* Small powers are multiplied out. These bases lead to every size of result, the subnormals too. */
static void small_powers(case_key key) {
  enum { BASES = 400 };
  const real reach = log2l(dtypes[key.dtype].highest) + 60;
  for (int halves = -26; halves <= 26; halves += abs(halves) < 6 || halves == -6 ? 1 : 2) {
    const real n = halves / 2.0L;
    number bases[BASES];
    for (int i = 0; i < BASES; i++)
      bases[i] = (i % 3 ? 1 : -1) * exp2l(reach * (2 * i - BASES + 0.3L) / BASES / (halves ? n : 1));
    twin *exponent = twin_weak(halves % 2 ? KIND_FLOAT : KIND_INTEGER, n);
    expect(twin_map(OP_POWER, twin_listed(key.dtype, WV_DIMS(BASES), bases), exponent));
    expect(twin_map(OP_POWER, twin_specials(key.dtype), exponent));
  }
  settle();
}

static void scalars_out_of_range(case_key key) {
  twin *a = twin_specials(key.dtype);
  const real beyond[] = {dtypes[key.dtype].lowest - 1, dtypes[key.dtype].highest + 1};
  for (int i = 0; i < COUNT_OF(beyond); i++) {
    if (beyond[i] < INT64_MIN || beyond[i] > INT64_MAX) continue;
    twin *scalar = twin_weak(KIND_INTEGER, beyond[i]);
    for (op_id op = OP_EQUAL; op <= OP_GREATER_EQUAL; op++) {
      expect(twin_map(op, a, scalar));
      expect(twin_map(op, scalar, a));
    }
    expect(twin_map(OP_DIVIDE, a, scalar));
    if (wv_status_of(wv_add(scope, a->array, scalar->array)) != WV_ERR_DTYPE)
      report("add(%s, %.0Lf) is not WV_ERR_DTYPE", dtypes[key.dtype].name, beyond[i]);
  }
}

static void lone_scalars(case_key key) {
  (void)key;
  verify(twin_weak(KIND_INTEGER, INT32_MIN));
  verify(twin_weak(KIND_INTEGER, INT64_MAX));
  verify(twin_claim("float", wv_float(scope, 0.1), LISTED(WV_FLOAT32, WV_NO_DIMS, 0.1)));
  verify(twin_claim("complex", wv_complex(scope, 0.1, -0.0),
                    LISTED(WV_COMPLEX64, WV_NO_DIMS, number_of(0.1, -0.0))));
  verify(twin_map(OP_ADD, twin_weak(KIND_INTEGER, 2), twin_float(0.5)));
  verify(twin_map(OP_ADD, LISTED(WV_INT64, WV_DIMS(2), 0, -2), twin_weak(KIND_INTEGER, INT64_MAX - 2)));
}

void add_type_cases(void) {
  add_case(ALSO_SMALL, lone_scalars, (case_key){0}, "weak/alone");
  for (wv_dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
    const char *name = dtypes[dtype].name;
    const case_key key = {.dtype = dtype};
    const case_reach some = small_if(dtype % 3 == 1);
    add_case(ALSO_SMALL, casts, key, "cast/%s/dense", name);
    add_case(some, strided_casts, key, "cast/%s/strided", name);
    add_case(some, cast_chains, key, "cast/%s/chains", name);
    add_case(ALSO_SMALL, result_types, key, "promote/%s/types", name);
    add_case(some, mixed, key, "promote/%s/values", name);
    add_case(some, weak_scalars, key, "weak/%s/kinds", name);
    if (dtype != WV_BOOL && (!settings.thrifty || dtype % 4 == 3))
      add_case(small_if(dtype == WV_FLOAT32), tempting_scalars, key, "weak/%s/constants", name);
    if (dtypes[dtype].kind == KIND_FLOAT && (!settings.thrifty || dtype == WV_FLOAT32))
      add_case(small_if(dtype == WV_FLOAT32), small_powers, key, "weak/%s/powers", name);
    if (dtypes[dtype].kind == KIND_INTEGER && dtype != WV_INT64 && (!settings.thrifty || dtype % 7 == 1))
      add_case(some, scalars_out_of_range, key, "weak/%s/out_of_range", name);
  }
}
