/* Compiles only if fft_api.h agrees with the installed cuFFT header, if CUFFT is defined, or else rocFFT's.
 */
#ifdef CUFFT
#include <cufftXt.h>
#else
#include <stddef.h> /* which the next forgets */

#include <rocfft/rocfft.h>
#endif

#include "backend/rocm/platform/fft_api.h"
#include "declarations.h"

#ifdef CUFFT
WVI_CUFFT_FUNCTIONS(SAME_FUNCTION)
SAME_VALUE(0, CUFFT_SUCCESS);
SAME_VALUE(WVI_CUFFT_FORWARD, CUFFT_FORWARD);
SAME_VALUE(WVI_CUFFT_INVERSE, CUFFT_INVERSE);
SAME_VALUE(WVI_CUFFT_C2C, CUFFT_C2C);
SAME_VALUE(WVI_CUFFT_R2C, CUFFT_R2C);
SAME_VALUE(WVI_CUFFT_C2R, CUFFT_C2R);
SAME_VALUE(WVI_CUFFT_Z2Z, CUFFT_Z2Z);
SAME_VALUE(WVI_CUFFT_D2Z, CUFFT_D2Z);
SAME_VALUE(WVI_CUFFT_Z2D, CUFFT_Z2D);
#else
WVI_ROCFFT_FUNCTIONS(SAME_FUNCTION)
SAME_VALUE(0, rocfft_status_success);
SAME_VALUE(WVI_ROCFFT_IN_PLACE, rocfft_placement_inplace);
SAME_VALUE(WVI_ROCFFT_OUT_OF_PLACE, rocfft_placement_notinplace);
SAME_VALUE(WVI_ROCFFT_FORWARD, rocfft_transform_type_complex_forward);
SAME_VALUE(WVI_ROCFFT_INVERSE, rocfft_transform_type_complex_inverse);
SAME_VALUE(WVI_ROCFFT_REAL_FORWARD, rocfft_transform_type_real_forward);
SAME_VALUE(WVI_ROCFFT_REAL_INVERSE, rocfft_transform_type_real_inverse);
SAME_VALUE(WVI_ROCFFT_SINGLE, rocfft_precision_single);
SAME_VALUE(WVI_ROCFFT_DOUBLE, rocfft_precision_double);
#endif
