/* How many threads the process can keep running. */
#ifndef WEAVE_BASE_CORES_H
#define WEAVE_BASE_CORES_H

#include <stddef.h>

/* The cores that this thread may run on or, if that is less, the CPU quota of the process's control groups.
 */
size_t wvi_core_count(void);

#endif
