/* The device "reference": a plain scalar interpreter of the kernel description, on the oracle's functions.
 * A fault that shows here is the core's; one that shows only elsewhere is a backend's. */
#ifndef WEAVE_TESTS_REFERENCE_H
#define WEAVE_TESTS_REFERENCE_H

#include "backend/backend.h"

/* Makes the device known. One thread at a time may use it. */
wv_status reference_register(void);

/* The first promise of kernel.h that is broken, or NULL. *step is the step at fault, or -1. */
const char *kernel_fault(const wvi_kernel *kernel, int *step);
const char *launch_fault(const wvi_launch *launch, int *step);

/* Whether these bytes lie within one allocation of the device. */
bool reference_owns(const char *first, const char *end);

#endif
