/* Discrete Fourier transforms of any size, their frequencies, and window functions.
 *
 * A transform runs over `axes`, so one function is NumPy's fft, fft2 and fftn. `sizes` is WV_NO_DIMS, or has
 * the signal's length on each of `axes`: the input is cut to it or padded with zeros, and -1 leaves the
 * default. With sizes, WV_ALL_AXES means that many last axes. A length of 0 is WV_ERR_SHAPE.
 *
 * As by NumPy's default, a forward transform is not scaled, and an inverse one is divided by the product of
 * the lengths. float64 and complex128 are transformed in double precision, and all else in single. */
#ifndef WEAVE_FFT_H
#define WEAVE_FFT_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* X[k] = sum of a[j] exp(-2 pi i j k / n), and its inverse. The results are complex. */
wv_array *wv_fft(wv_scope *s, wv_array *a, wv_dims sizes, wv_dims axes);
wv_array *wv_ifft(wv_scope *s, wv_array *a, wv_dims sizes, wv_dims axes);

/* wv_fft of real values. The last of `axes` keeps only its n / 2 + 1 frequencies that are not negative. */
wv_array *wv_rfft(wv_scope *s, wv_array *a, wv_dims sizes, wv_dims axes);

/* The inverse of wv_rfft. By default m frequencies on the last of `axes` give 2 (m - 1) values, so an odd
 * length must be given. Imaginary parts that no real signal has, such as that of frequency 0, are ignored. */
wv_array *wv_irfft(wv_scope *s, wv_array *a, wv_dims sizes, wv_dims axes);

/* wv_fft of a signal with Hermitian symmetry, from its first half, and the inverse. Their shapes and dtypes
 * are those of wv_irfft and wv_rfft. */
wv_array *wv_hfft(wv_scope *s, wv_array *a, wv_dims sizes, wv_dims axes);
wv_array *wv_ihfft(wv_scope *s, wv_array *a, wv_dims sizes, wv_dims axes);

/* The frequency of each element of wv_fft, or of wv_rfft, for `count` samples that are `spacing` apart: in
 * hertz, if that is in seconds. The dtype is a real float. */
wv_array *wv_fftfreq(wv_scope *s, int64_t count, double spacing, wv_dtype dtype);
wv_array *wv_rfftfreq(wv_scope *s, int64_t count, double spacing, wv_dtype dtype);

/* Rolls frequency 0 to the middle of these axes, and back. They take any dtype. */
wv_array *wv_fftshift(wv_scope *s, wv_array *a, wv_dims axes);
wv_array *wv_ifftshift(wv_scope *s, wv_array *a, wv_dims axes);

/* NumPy's symmetric windows, worked out in float64 and rounded to a real float dtype. The periodic window of
 * n points, which spectral analysis uses, is the first n of n + 1. */
wv_array *wv_hanning(wv_scope *s, int64_t count, wv_dtype dtype);
wv_array *wv_hamming(wv_scope *s, int64_t count, wv_dtype dtype);
wv_array *wv_blackman(wv_scope *s, int64_t count, wv_dtype dtype);
wv_array *wv_bartlett(wv_scope *s, int64_t count, wv_dtype dtype);
wv_array *wv_kaiser(wv_scope *s, int64_t count, double beta, wv_dtype dtype);

WV_END_DECLS

#endif
