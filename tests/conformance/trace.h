/* Writes down the calls that a random program makes of the library, as a C program that makes them again. */
#ifndef WEAVE_TESTS_TRACE_H
#define WEAVE_TESTS_TRACE_H

#include <stdio.h>

#include "tests/conformance/twin.h"

/* Between these two, calls go to `out`. The running case's scope is the program's first. */
void trace_start(FILE *out);
void trace_stop(void);

/* Leaves calls out, or takes them in again. */
void trace_pause(bool paused);

/* Makes the program fail unless an element of an array is right. Only the first such check is written. */
void trace_check(wv_array *array, int64_t place, const answer *right);

/* The programs' own operator, on int64 pairs: the largest first part, and the sum of its second parts. */
extern const wv_operator peak;

#endif
