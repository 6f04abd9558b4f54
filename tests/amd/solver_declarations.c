/* Compiles only if solver_api.h agrees with the installed cuSOLVER header, if CUSOLVER is defined, or else
 * rocSOLVER's. */
#ifdef CUSOLVER
#include <cusolverDn.h>
#else
#define __HIP_PLATFORM_AMD__
#include <rocsolver/rocsolver.h>
#endif

#include "backend/rocm/platform/solver_api.h"
#include "declarations.h"

#define SAME(start, letter, end, parameters) SAME_FUNCTION(true, unsigned, start##letter##end, parameters)

#ifdef CUSOLVER
#define SINGLE(member, start, real, complex, parameters) SAME(start, S, real, parameters)
#define DOUBLE(member, start, real, complex, parameters) SAME(start, D, real, parameters)
#define COMPLEX(member, start, real, complex, parameters) SAME(start, C, complex, parameters)
#define DOUBLE_COMPLEX(member, start, real, complex, parameters) SAME(start, Z, complex, parameters)
WVI_CUSOLVER_FUNCTIONS(SINGLE, float, float)
WVI_CUSOLVER_FUNCTIONS(DOUBLE, double, double)
WVI_CUSOLVER_FUNCTIONS(COMPLEX, cuComplex, float)
WVI_CUSOLVER_FUNCTIONS(DOUBLE_COMPLEX, cuDoubleComplex, double)
WVI_CUSOLVER_COMMON_FUNCTIONS(SAME_FUNCTION)
SAME_VALUE(0, CUSOLVER_STATUS_SUCCESS);
SAME_VALUE(WVI_CUBLAS_LOWER, CUBLAS_FILL_MODE_LOWER);
SAME_VALUE(WVI_CUBLAS_UPPER, CUBLAS_FILL_MODE_UPPER);
SAME_VALUE(WVI_CUBLAS_NON_UNIT, CUBLAS_DIAG_NON_UNIT);
SAME_VALUE(WVI_CUBLAS_UNIT, CUBLAS_DIAG_UNIT);
SAME_VALUE(WVI_CUBLAS_LEFT, CUBLAS_SIDE_LEFT);
SAME_VALUE(WVI_CUSOLVER_NO_VECTORS, CUSOLVER_EIG_MODE_NOVECTOR);
SAME_VALUE(WVI_CUSOLVER_VECTORS, CUSOLVER_EIG_MODE_VECTOR);
#else
#define SINGLE(member, start, real, complex, parameters) SAME(start, s, real, parameters)
#define DOUBLE(member, start, real, complex, parameters) SAME(start, d, real, parameters)
#define COMPLEX(member, start, real, complex, parameters) SAME(start, c, complex, parameters)
#define DOUBLE_COMPLEX(member, start, real, complex, parameters) SAME(start, z, complex, parameters)
WVI_ROCSOLVER_FUNCTIONS(SINGLE, float, float)
WVI_ROCSOLVER_FUNCTIONS(DOUBLE, double, double)
WVI_ROCSOLVER_FUNCTIONS(COMPLEX, rocblas_float_complex, float)
WVI_ROCSOLVER_FUNCTIONS(DOUBLE_COMPLEX, rocblas_double_complex, double)
SAME_VALUE(WVI_ROCBLAS_UPPER, rocblas_fill_upper);
SAME_VALUE(WVI_ROCBLAS_LOWER, rocblas_fill_lower);
SAME_VALUE(WVI_ROCBLAS_NON_UNIT, rocblas_diagonal_non_unit);
SAME_VALUE(WVI_ROCBLAS_UNIT, rocblas_diagonal_unit);
SAME_VALUE(WVI_ROCBLAS_LEFT, rocblas_side_left);
SAME_VALUE(WVI_ROCSOLVER_ALL_VECTORS, rocblas_svect_all);
SAME_VALUE(WVI_ROCSOLVER_SINGULAR_VECTORS, rocblas_svect_singular);
SAME_VALUE(WVI_ROCSOLVER_NO_SINGULAR_VECTORS, rocblas_svect_none);
SAME_VALUE(WVI_ROCSOLVER_OUT_OF_PLACE, rocblas_outofplace);
SAME_VALUE(WVI_ROCSOLVER_EIGENVECTORS, rocblas_evect_original);
SAME_VALUE(WVI_ROCSOLVER_NO_EIGENVECTORS, rocblas_evect_none);
#endif
