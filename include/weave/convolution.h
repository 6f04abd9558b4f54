/* Convolutions and pools along 1 to 3 spatial axes, with the channels last.
 *
 * x is (N, spatial..., C). Each list has an entry for each spatial axis, or one for all, below 2^31. Padding
 * is added at both ends of an axis. For uneven padding, give x as a wv_pad with zeros, which a convolution
 * does not store.
 *
 * The result has the promoted dtype of the float arguments, and 16-bit floats are computed in float32 and
 * rounded once. Integers and bool give float32, except in wv_max_pool. None is for complex. All work with
 * gradients, wv_jvp and wv_vmap. */
#ifndef WEAVE_CONVOLUTION_H
#define WEAVE_CONVOLUTION_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* The cross-correlation of x with each of O kernels, which are not flipped. weight is (O, kernel...,
 * C / groups), and the result (N, spatial..., O). The channels of x and of the result are each cut into
 * `groups` runs, and a run of the result sees only that run of x; groups = C is a depthwise convolution. An
 * axis of size n gives
 *
 *   (n + 2 padding - dilation (kernel - 1) - 1) / stride + 1.
 *
 * A kernel that does not fit the padded axis is WV_ERR_SHAPE. Where padding meets a weight that is not
 * finite, the term is either NaN or left out. */
wv_array *wv_conv(wv_scope *s, wv_array *x, wv_array *weight, wv_dims stride, wv_dims padding,
                  wv_dims dilation, int64_t groups);

/* The transpose of a convolution: each point of x adds a copy of the kernel, times its value, to the result,
 * and the copies are `stride` apart. weight is (O, kernel..., C / groups) here too. Padding is cut from both
 * ends, and output_padding is given back at the far one, so an axis of size n, which is at least 1, gives
 *
 *   (n - 1) stride - 2 padding + dilation (kernel - 1) + 1 + output_padding. */
wv_array *wv_conv_transpose(wv_scope *s, wv_array *x, wv_array *weight, wv_dims stride, wv_dims padding,
                            wv_dims output_padding, wv_dims dilation, int64_t groups);

/* The maximum of each window, in each channel, with the sizes of wv_conv. Padding must be less than the
 * window's size, and is never the maximum. A NaN is. The gradient goes to the first of equal elements. */
wv_array *wv_max_pool(wv_scope *s, wv_array *x, wv_dims size, wv_dims stride, wv_dims padding);

/* The same for the mean, in which padding counts as zeros. */
wv_array *wv_avg_pool(wv_scope *s, wv_array *x, wv_dims size, wv_dims stride, wv_dims padding);

WV_END_DECLS

#endif
