/* What the benchmarks of a network's layers share. layers.py drives them. */
#ifndef WEAVE_BENCH_LAYER_H
#define WEAVE_BENCH_LAYER_H

#include "timing.h"

/* Stored normal numbers. */
wv_array *layer_input(wv_scope *s, wv_dims shape, wv_dtype dtype, uint64_t seed);

/* Times a layer alone and with its gradients, and prints both. */
void layer_report(const char *text, const bench_formula *alone, const bench_formula *training);

/* The main function of PROGRAM DEVICE DTYPE CASE... `cases` says what a case is. */
int layer_main(int argc, char **argv, void (*measure)(const char *device, wv_dtype dtype, const char *text),
               const char *cases);

#endif
