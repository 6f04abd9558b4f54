/* What convolutions, pools and their rules share. */
#ifndef WEAVE_OPS_CONVOLUTION_H
#define WEAVE_OPS_CONVOLUTION_H

#include "backend/routines/convolution.h"
#include "core/ops/ops.h"

/* The node that makes one array of backend/routines/convolution.h from the other two in `arrays`, which is
 * indexed by role. */
wv_array *wvi_conv_node(wvi_call call, const wvi_conv_geometry *geometry, wv_array *const *arrays,
                        wvi_conv_role result, wv_dtype dtype, const int64_t *shape);

/* The maxima of an image's windows, or their places if the dtype is int64. */
wv_array *wvi_max_pool_node(wvi_call call, const wvi_pool_params *params, wv_array *image, wv_dtype dtype,
                            const int64_t *shape);

/* That x is real, and has 1 to 3 spatial axes. */
WVI_CHECKED wv_status wvi_check_image(wv_array *x);

/* Reads a caller's list for the spatial axes of x into the last of WVI_SPATIAL_AXES places. The others get
 * `least`, which is also the smallest entry allowed. */
WVI_CHECKED wv_status wvi_spatial_list(const wv_array *x, const char *name, const wv_dims *list,
                                       int64_t least, int64_t *out);

/* The spatial sizes of x, or of a weight, after as many ones as make WVI_SPATIAL_AXES. */
void wvi_spatial_sizes(const wv_array *x, int64_t *out);

/* How many windows fit along each of those. */
WVI_CHECKED wv_status wvi_count_windows(const wv_array *x, const int64_t *taps,
                                        const wvi_conv_geometry *geometry, int64_t *out_points);

/* x in the shape of a routine's image or features, and such an array back in the caller's `rank` axes. */
wv_array *wvi_in_groups(wvi_call call, wv_array *x, int64_t groups);
wv_array *wvi_out_of_groups(wvi_call call, wv_array *a, int rank);

#endif
