/* Keeps the tables that were used last. Call it only inside an activity. */
#ifndef WEAVE_CPU_FFT_CACHE_H
#define WEAVE_CPU_FFT_CACHE_H

#include "backend/cpu/fft/tables.h"

/* Memory for a table, with one reference for wvi_fft_table_release; NULL if the host has none. */
void *wvi_fft_table_create(size_t bytes);

typedef void *wvi_fft_table_maker(size_t length, wv_dtype dtype);

/* A reference to what `make` gives for these arguments, now or earlier. */
const void *wvi_fft_table_find(wvi_fft_table_maker *make, size_t length, wv_dtype dtype);

#endif
