/* rocFFT and cuFFT behind one table. */
#ifndef WEAVE_ROCM_PLATFORM_FFT_H
#define WEAVE_ROCM_PLATFORM_FFT_H

#include "backend/rocm/platform/platform.h"
#include "backend/routines/fft.h"

/* What a plan is made for. It has no padding, so two compare as bytes. The output is dense. */
typedef struct {
  wvi_fft_kind kind;
  int rank;
  int is_double, in_place;
  int64_t lengths[WVI_MAX_FFT_AXES]; /* the signal's, outermost first; then zeros */
  int64_t count;                     /* of transforms */
  /* 0 for a dense input. Else it has one axis, and these are the elements from one point to the next, and
   * from one line to the next. */
  int64_t stride, distance;
} wvi_fft_layout;

typedef struct {
  wvi_fft_layout layout;
  void *handle;
  size_t work_bytes;
} wvi_fft_plan;

/* The card must be the current one for all but `load`. One thread at a time uses a plan. */
typedef struct {
  const char *name;
  const wvi_library *library; /* once it is loaded */
  /* Whether it leaves its input alone, but for WVI_FFT_REAL_INVERSE. Only then is it given a strided one. */
  bool keeps_input;
  /* Loads the library, if it can serve this card. Calls must not overlap. */
  wv_status (*load)(const wvi_gpu *gpu);
  wv_status (*create)(wvi_fft_plan *plan); /* from its layout */
  void (*destroy)(wvi_fft_plan *plan);     /* which must not be queued */
  wv_status (*execute)(const wvi_fft_plan *plan, void *stream, void *to, void *from, void *work);
} wvi_vendor_fft;

extern const wvi_vendor_fft wvi_rocfft, wvi_cufft;

#endif
