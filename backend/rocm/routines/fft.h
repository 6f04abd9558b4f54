/* A card's FFT library, and the plans that it keeps. */
#ifndef WEAVE_ROCM_ROUTINES_FFT_H
#define WEAVE_ROCM_ROUTINES_FFT_H

#include "backend/rocm/platform/fft.h"

/* Loads the library that the card would use, or says why not. It gives the table in either case. */
WVI_CHECKED wv_status wvi_vendor_fft_find(const wvi_gpu *gpu, const wvi_vendor_fft **out_library);

/* The same, but found once for each card; NULL if it has none. */
const wvi_vendor_fft *wvi_vendor_fft_of(wvi_gpu *gpu);

/* Why the library was last passed over; "" if it never was. */
const char *wvi_vendor_fft_refusal(const wvi_gpu *gpu);

/* Queues a transform on a card that has a library. If that fails or is wrong, the status is still WV_OK, but
 * *out_done is false, and an input that the library may overwrite is lost. */
WVI_CHECKED wv_status wvi_vendor_transform(wvi_gpu *gpu, const wvi_fft_layout *layout, void *to, void *from,
                                           bool *out_done);

#endif
