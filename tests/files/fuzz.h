/* The entry point that libFuzzer calls, and that mutate.c calls in its place. */
#ifndef WEAVE_TESTS_FILES_FUZZ_H
#define WEAVE_TESTS_FILES_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The inputs so far that a loader accepted, and those that all refused. */
extern long fuzz_accepted, fuzz_refused;

#endif
