#ifndef WEAVE_TESTS_SCANS_H
#define WEAVE_TESTS_SCANS_H

#include "tests/conformance/twin.h"

/* Each of the four built-in scans once, on a strided vector that is longer than a block of a GPU holds. */
void check_long_scans(wv_dtype dtype);

#endif
