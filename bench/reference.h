/* The inputs of the workloads, and their results in plain C. */
#ifndef WEAVE_BENCH_REFERENCE_H
#define WEAVE_BENCH_REFERENCE_H

#include "workloads.h"

/* Makes the inputs in s. */
void bench_make_inputs(wv_scope *s, const bench_workload *workload, wv_array **in);

/* Checks the results for those inputs. Returns NULL, or what is wrong, valid until the next check. */
const char *bench_check_workload(const bench_workload *workload, wv_array *const *out);

#endif
