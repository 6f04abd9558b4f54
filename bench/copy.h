/* The yardstick: a plain copy that owes nothing to Weave's kernels. */
#ifndef WEAVE_BENCH_COPY_H
#define WEAVE_BENCH_COPY_H

typedef struct {
  char hardware[256];      /* the card or the processor */
  double bytes_per_second; /* read plus written */
} bench_copy;

/* Times the driver's device-to-device copy, or memcpy on Weave's number of threads. device is a full name.
 * Exits if that fails. */
bench_copy bench_measure_copy(const char *device);

#endif
