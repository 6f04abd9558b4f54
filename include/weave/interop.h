/* Sharing memory with other code, without copies. The DLPack structs are only named here, so this header
 * needs no dlpack.h. */
#ifndef WEAVE_INTEROP_H
#define WEAVE_INTEROP_H

#include <weave/types.h>

WV_BEGIN_DECLS

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* An array over the caller's memory, which lies on the scope's device. `data` is element (0, ..., 0), aligned
 * as its C type. `strides` has one entry for each axis, in elements, of any sign or zero; NULL means
 * row-major.
 *
 * Weave reads only from the lowest element to the highest. It never writes there, and nobody else may until
 * the memory is released. On a GPU the values must be complete, or be written by work queued on wv_stream.
 *
 * release(context) is called exactly once, also if this call fails, when no array and no queued work needs
 * the memory. It runs on the thread that drops the last use, which first waits for the device. It may call
 * Weave, and may be NULL.
 *
 * Two kinds of array are converted as they are read, so wv_data gives a copy of them: bool, where any byte
 * other than 0 is true, and complex numbers that are aligned only as their parts are. */
wv_array *wv_adopt(wv_scope *s, const void *data, wv_dims shape, const int64_t *strides, wv_dtype dtype,
                   void (*release)(void *context), void *context);

/* Computes a and gives the address of its element (0, ..., 0) on its device, or NULL if it is empty, and its
 * strides in elements. For a row-major array, ask for that of wv_contiguous(a); `strides` may then be NULL.
 * The memory is read-only. It is neither changed nor reused while the caller holds a.
 *
 * On a GPU this only queues the work, so the values are there for what follows on wv_stream. For any other
 * reader, and to hear of an index out of range, call wv_eval first. */
wv_status wv_data(wv_array *a, const void **data, wv_dims *strides);

/* The one stream on which all of a GPU's work is queued: a hipStream_t, or a CUstream of the primary context.
 * It lasts for good, and does not wait for the null stream. The CPU has none: that is WV_ERR_DEVICE. */
wv_status wv_stream(const char *device, void **stream);

/* wv_adopt for a tensor of DLPack 1.x, on the device that it names, whatever the scope's is. Weave owns the
 * tensor from here on, also if the call fails, and calls its deleter once. Ask the producer to order its work
 * before wv_stream. Page-locked host memory counts as the CPU's, and managed memory as its card's. */
wv_array *wv_from_dlpack(wv_scope *s, struct DLManagedTensorVersioned *tensor);

/* Computes a, waits, and gives a read-only tensor of DLPack 1.x that shares its memory and may outlive it.
 * The caller, or whoever it gives the tensor to, calls the deleter. On a GPU that waits for all the card's
 * streams. A view with a negative stride is copied, since PyTorch cannot take one. */
wv_status wv_to_dlpack(wv_array *a, struct DLManagedTensorVersioned **tensor);

/* The same two for the struct from before DLPack 1.0. It cannot say that a tensor is read-only, but it is. */
wv_array *wv_from_dlpack_legacy(wv_scope *s, struct DLManagedTensor *tensor);
wv_status wv_to_dlpack_legacy(wv_array *a, struct DLManagedTensor **tensor);

WV_END_DECLS

#endif
