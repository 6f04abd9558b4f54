/* Makes requests for host memory fail. */
#ifndef WEAVE_TESTS_RELIABILITY_REFUSALS_H
#define WEAVE_TESTS_RELIABILITY_REFUSALS_H

#include <stdbool.h>

/* Refuses the n-th request from now, and with `for_good` all after it. */
void start_refusing(long n, bool for_good);

/* Returns whether a request was refused. */
bool stop_refusing(void);

#endif
