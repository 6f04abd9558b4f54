/* Weighs what the CPU's fused kernels do, between a start and a stop. */
#ifndef WEAVE_TESTS_METER_H
#define WEAVE_TESTS_METER_H

#include <stdint.h>

typedef struct {
  int64_t kernels;
  int64_t bytes_moved; /* each element that a kernel loads or stores counts once */
  int64_t steps_run;   /* a kernel's steps times its points */
  int64_t peak;        /* beyond the bytes that were active at the start */
} meter_reading;

void meter_start(void);
meter_reading meter_stop(void);

#endif
