/* Reductions of one row, with limits that hold for any sound order of the work. */
#include "tests/support/oracle.h"

/* A sum's limit in ULPs of the sum of the magnitudes, however long it is. Adding a long row from left to
 * right does not meet it. */
#define SUM_ULPS 32

/* What exp, log and a division may add to that. */
#define FINISH_ULPS 8

const char *const fold_names[FOLD_COUNT] = {"sum", "prod",   "mean",   "max", "min", "all",
                                            "any", "argmax", "argmin", "var", "std", "logsumexp"};

wv_dtype fold_result_dtype(fold_id fold, wv_dtype dtype) {
  switch (fold) {
  case FOLD_SUM:
  case FOLD_PROD:
    if (is_inexact(dtype)) return dtype;
    return dtype == WV_BOOL || dtypes[dtype].lowest < 0 ? WV_INT64 : WV_UINT64;
  case FOLD_MAX:
  case FOLD_MIN: return dtype;
  case FOLD_ALL:
  case FOLD_ANY: return WV_BOOL;
  case FOLD_ARGMAX:
  case FOLD_ARGMIN: return WV_INT64;
  case FOLD_VAR:
  case FOLD_STD: return dtypes[floating(dtype)].part;
  default: return floating(dtype);
  }
}

static real sum_ulps(int64_t count) { return count < SUM_ULPS ? (real)count : SUM_ULPS; }

static answer whole_fold(op_id op, wv_dtype wide, const number *row, int64_t count) {
  uint64_t total = op == OP_MULTIPLY;
  for (int64_t i = 0; i < count; i++) {
    const uint64_t term = (uint64_t)integer_of(row[i]);
    total = op == OP_MULTIPLY ? total * term : total + term;
  }
  return exactly(wrapped(wide, total));
}

typedef struct {
  number total;
  real size;  /* the sum of the magnitudes of the finite parts */
  bool whole; /* every part is an integer */
} row_sum;

/* Pairwise, so that the oracle's own error stays far below that of float64. */
static row_sum add_up(const number *row, int64_t count) {
  if (count > 64) {
    const row_sum a = add_up(row, count / 2), b = add_up(row + count / 2, count - count / 2);
    return (row_sum){a.total + b.total, a.size + b.size, a.whole && b.whole};
  }
  row_sum sum = {.whole = true};
  for (int64_t i = 0; i < count; i++) {
    const real re = creall(row[i]), im = cimagl(row[i]);
    sum.total += row[i];
    sum.size += (isfinite(re) ? fabsl(re) : 0) + (isfinite(im) ? fabsl(im) : 0);
    sum.whole = sum.whole && rintl(re) == re && rintl(im) == im;
  }
  return sum;
}

/* Small integers add up exactly in any order. */
static answer sum(wv_dtype dtype, const number *row, int64_t count) {
  const row_sum s = add_up(row, count);
  if (s.whole && ulp(widened(dtype), s.size) <= 1) return (answer){rounded(dtype, s.total), 0, true};
  if (s.size > dtypes[widened(dtype)].highest) return unspecified();
  return (answer){s.total, slack_of(dtype, sum_ulps(count), s.size, magnitude(s.total)), true};
}

static answer mean(wv_dtype dtype, const number *row, int64_t count) {
  if (count == 0) return exactly(number_of(NAN, is_complex(dtype) ? NAN : 0));
  const row_sum s = add_up(row, count);
  if (is_complex(dtype) && !is_finite(s.total)) return unspecified();
  const number value = s.total / (real)count;
  return (answer){value, slack_of(dtype, sum_ulps(count) + 2, s.size / (real)count, magnitude(value)), true};
}

/* Only factors that are not powers of two round. Some order could overflow if the large or the small
 * factors alone would. */
static answer product(wv_dtype dtype, const number *row, int64_t count) {
  number total = 1;
  real spread = 1, roundings = 0;
  for (int64_t i = 0; i < count; i++) {
    if (is_complex(dtype) && !is_finite(row[i])) return unspecified();
    total = is_complex(dtype) ? total * row[i] : creall(total) * creall(row[i]);
    const real size = magnitude(row[i]);
    if (size == 0 || !isfinite(size)) continue;
    int exponent;
    spread *= size > 1 ? size : 1 / size;
    roundings += (frexpl(size, &exponent) != 0.5 || creall(row[i]) * cimagl(row[i]) != 0);
  }
  if (spread > dtypes[widened(dtype)].highest / 16) return unspecified();
  if (roundings == 0) return (answer){rounded(dtype, total), 0, is_complex(dtype)};
  const real size = magnitude(total);
  return (answer){total, slack_of(dtype, (is_complex(dtype) ? 3 : 1) * roundings, size, size),
                  is_complex(dtype)};
}

static int64_t place_of_extreme(bool largest, const number *row, int64_t count) {
  int64_t best = 0;
  for (int64_t i = 0; i < count; i++) {
    if (has_nan(row[i])) return i;
    const bool by_real = creall(row[i]) != creall(row[best]);
    const real a = by_real ? creall(row[i]) : cimagl(row[i]),
               b = by_real ? creall(row[best]) : cimagl(row[best]);
    if (largest ? a > b : a < b) best = i;
  }
  return best;
}

/* Which of several complex NaNs is the extreme is not specified. */
static answer extreme(bool largest, wv_dtype dtype, const number *row, int64_t count) {
  const int64_t best = place_of_extreme(largest, row, count);
  if (is_complex(dtype) && has_nan(row[best]))
    for (int64_t i = best + 1; i < count; i++)
      if (has_nan(row[i]) && !answer_admits(dtype, &(answer){.value = row[best]}, row[i]))
        return unspecified();
  return (answer){.value = row[best], .any_signs = true};
}

static int64_t count_true(const number *row, int64_t count) {
  int64_t found = 0;
  for (int64_t i = 0; i < count; i++) found += row[i] != 0;
  return found;
}

/* The square of the error in the mean is taken off again, which leaves only its own rounding. */
static answer variance(bool root, wv_dtype from, const number *row, int64_t count, int ddof) {
  const wv_dtype dtype = floating(from), working = widened(dtype);
  const answer centre = mean(working, row, count);
  if (count == 0 || !is_finite(add_up(row, count).total)) return exactly(NAN);
  real squares = 0;
  for (int64_t i = 0; i < count; i++) {
    const number deviation = row[i] - centre.value;
    squares += creall(deviation) * creall(deviation) + cimagl(deviation) * cimagl(deviation);
  }
  if (isinf(centre.slack) || squares > dtypes[working].highest / 2) return unspecified();
  if (count <= ddof) return exactly(count == 1 ? NAN : squares > 0 ? INFINITY : NAN);
  const real freedom = (real)(count - ddof), value = squares / freedom;
  const real error =
      (sum_ulps(count) + FINISH_ULPS) * ulp(working, value) +
      (sum_ulps(count) + FINISH_ULPS) * ulp(working, 1) * centre.slack * centre.slack * (real)count / freedom;
  if (!root) return (answer){value, error + slack_of(dtype, 0, 0, value), true};
  const real deviation = sqrtl(value), root_error = deviation - sqrtl(fmaxl(0, value - error));
  return (answer){
      deviation,
      fmaxl(root_error, sqrtl(value + error) - deviation) + slack_of(dtype, 1, deviation, deviation), true};
}

/* Gives the largest element, and the sum of the exponentials less that if it is finite. */
static real shifted_exponentials(const number *row, int64_t count, real *total) {
  const real top = count ? creall(row[place_of_extreme(true, row, count)]) : -INFINITY;
  *total = 0;
  for (int64_t i = 0; i < count && isfinite(top); i++) *total += expl(creall(row[i]) - top);
  return top;
}

static answer log_sum_exp(wv_dtype from, const number *row, int64_t count) {
  real total;
  const real top = shifted_exponentials(row, count, &total);
  if (!isfinite(top)) return exactly(top);
  const wv_dtype dtype = floating(from);
  const real value = top + logl(total), error = slack_of(dtype, sum_ulps(count) + FINISH_ULPS, 1, value);
  return (answer){value, error + 4 * ulp(widened(dtype), logl(total)) + ulp(widened(dtype), value), true};
}

/* The rounding of an element's gap to the largest becomes a relative error of its exponential. */
void oracle_softmax(bool logarithm, wv_dtype dtype, const number *row, int64_t count, answer *out) {
  const wv_dtype result = floating(dtype);
  const real ulps = sum_ulps(count) + FINISH_ULPS;
  real total;
  const real top = shifted_exponentials(row, count, &total), log_total = logl(total);
  for (int64_t i = 0; i < count; i++) {
    const real gap = top - creall(row[i]), value = logarithm ? -gap - log_total : expl(-gap) / total;
    if (!isfinite(top))
      out[i] = exactly(logarithm && top > 0 ? -gap : NAN);
    else if (isinf(gap))
      out[i] = exactly(value);
    else if (logarithm)
      out[i] = (answer){value, slack_of(result, ulps, 1, value) + 5 * ulp(widened(result), value), true};
    else
      out[i] = (answer){value, slack_of(result, ulps + fminl(gap, 800), value, value), true};
  }
}

answer oracle_fold(fold_id fold, wv_dtype dtype, const number *row, int64_t count, int ddof) {
  const wv_dtype result = fold_result_dtype(fold, dtype);
  switch (fold) {
  case FOLD_SUM: return is_inexact(dtype) ? sum(dtype, row, count) : whole_fold(OP_ADD, result, row, count);
  case FOLD_PROD:
    return is_inexact(dtype) ? product(dtype, row, count) : whole_fold(OP_MULTIPLY, result, row, count);
  case FOLD_MEAN: return mean(result, row, count);
  case FOLD_MAX:
  case FOLD_MIN: return extreme(fold == FOLD_MAX, dtype, row, count);
  case FOLD_ALL: return exactly(count_true(row, count) == count);
  case FOLD_ANY: return exactly(count_true(row, count) > 0);
  case FOLD_ARGMAX:
  case FOLD_ARGMIN: return exactly((real)place_of_extreme(fold == FOLD_ARGMAX, row, count));
  case FOLD_VAR:
  case FOLD_STD: return variance(fold == FOLD_STD, dtype, row, count, ddof);
  default: return log_sum_exp(dtype, row, count);
  }
}
