/* Reading and writing elements at places that an array of indices gives.
 *
 * Indices may have any integer dtype, and a negative one counts from the end. One that is out of range
 * touches no memory: computing the result, or anything made from it, gives WV_ERR_INDEX with that index and
 * the axis's size. An axis of size 0 refuses any index at the call. A result that is empty for another reason
 * looks at no index. */
#ifndef WEAVE_INDEX_H
#define WEAVE_INDEX_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* The slices of a at these places of an axis, which the indices' axes replace in the result. With axis 0, it
 * looks up rows: (V,D) and (B,T) give (B,T,D). */
wv_array *wv_take(wv_scope *s, wv_array *a, wv_array *indices, int axis);

/* One element of a for each index: with axis 1, result[i][j] is a[i][indices[i][j]]. The two have one rank,
 * and broadcast against each other on the other axes. */
wv_array *wv_take_along_axis(wv_scope *s, wv_array *a, wv_array *indices, int axis);

WV_END_DECLS

#endif
