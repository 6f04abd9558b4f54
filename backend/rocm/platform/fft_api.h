/* What we use of rocFFT and cuFFT, in the form of hip_api.h. tests/amd/fft_declarations.c compares it with
 * their headers. */
#ifndef WEAVE_ROCM_FFT_API_H
#define WEAVE_ROCM_FFT_API_H

#include <stddef.h>

struct rocfft_plan_t;
struct rocfft_plan_description_t;
struct rocfft_execution_info_t;
struct CUstream_st;

/* clang-format off */
#define WVI_ROCFFT_FUNCTIONS(X)                                                                              \
  X(true, unsigned, rocfft_setup, (void))                                                                    \
  X(true, unsigned, rocfft_plan_create,                                                                      \
    (struct rocfft_plan_t **, unsigned, unsigned, unsigned, size_t, const size_t *, size_t,                  \
     struct rocfft_plan_description_t *))                                                                    \
  X(true, unsigned, rocfft_plan_destroy, (struct rocfft_plan_t *))                                           \
  X(true, unsigned, rocfft_plan_get_work_buffer_size, (struct rocfft_plan_t *, size_t *))                    \
  X(true, unsigned, rocfft_execution_info_create, (struct rocfft_execution_info_t **))                       \
  X(true, unsigned, rocfft_execution_info_destroy, (struct rocfft_execution_info_t *))                       \
  X(true, unsigned, rocfft_execution_info_set_stream, (struct rocfft_execution_info_t *, void *))            \
  X(true, unsigned, rocfft_execution_info_set_work_buffer, (struct rocfft_execution_info_t *, void *, size_t)) \
  X(true, unsigned, rocfft_execute, (struct rocfft_plan_t *, void **, void **, struct rocfft_execution_info_t *))

#define WVI_CUFFT_FUNCTIONS(X)                                                                               \
  X(true, unsigned, cufftCreate, (int *))                                                                    \
  X(true, unsigned, cufftDestroy, (int))                                                                     \
  X(true, unsigned, cufftSetAutoAllocation, (int, int))                                                      \
  X(true, unsigned, cufftMakePlanMany64,                                                                     \
    (int, int, long long *, long long *, long long, long long, long long *, long long, long long, unsigned,  \
     long long, size_t *))                                                                                   \
  X(true, unsigned, cufftSetStream, (int, struct CUstream_st *))                                             \
  X(true, unsigned, cufftSetWorkArea, (int, void *))                                                         \
  X(true, unsigned, cufftXtExec, (int, void *, void *, int))
/* clang-format on */

enum {
  WVI_ROCFFT_IN_PLACE = 0,
  WVI_ROCFFT_OUT_OF_PLACE = 1,
  WVI_ROCFFT_FORWARD = 0,
  WVI_ROCFFT_INVERSE = 1,
  WVI_ROCFFT_REAL_FORWARD = 2,
  WVI_ROCFFT_REAL_INVERSE = 3,
  WVI_ROCFFT_SINGLE = 0,
  WVI_ROCFFT_DOUBLE = 1
};

enum {
  WVI_CUFFT_FORWARD = -1,
  WVI_CUFFT_INVERSE = 1,
  WVI_CUFFT_C2C = 0x29,
  WVI_CUFFT_R2C = 0x2a,
  WVI_CUFFT_C2R = 0x2c,
  WVI_CUFFT_Z2Z = 0x69,
  WVI_CUFFT_D2Z = 0x6a,
  WVI_CUFFT_Z2D = 0x6c
};

#endif
