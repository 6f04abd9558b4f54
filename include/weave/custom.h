/* Ops of the user's own: a GPU kernel from source, or a function on the host. Both are lazy like any op.
 * Neither has a gradient unless it is given one. */
#ifndef WEAVE_CUSTOM_H
#define WEAVE_CUSTOM_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* Flags of a wv_kernel. */
enum {
  WV_KERNEL_STRIDED = 1, /* views are passed as they are; else each input is made row-major first */
  WV_KERNEL_ZEROED = 2   /* the outputs start as zeros; else the kernel must write every element */
};

/* A kernel in HIP's C++, without headers. The same text runs on AMD and NVIDIA cards.
 *
 *   static const wv_kernel scale = {.name = "scale", .inputs = "x, factor", .outputs = "y", .source =
 *       "for (i64 i = grid_rank(); i < y_size; i += grid_size())\n"
 *       "  store(y, i, load(x, i) * (f32)factor);\n"};
 *
 * What the source may rely on, for good. Other names that happen to be there may go.
 *
 * Types: b8 (bool), i8 to i64, u8 to u64, f32, f64, and c64 and c128 with members re and im.
 *
 * For an input or output named x:
 *   x                     a pointer to its element (0, ..., 0); the 16-bit floats lie there as u16
 *   x_type                the type to compute it in, which for those is f32
 *   x_ndim                a constant
 *   x_size, x_shape[d], x_strides[d]    as i64; strides count elements
 *   elem_to_loc(x, i)     the location of its i-th element in row-major order
 *   load(x, loc)          x[loc] as x_type
 *   store(x, loc, value)  the reverse, rounding to nearest
 * An input from wv_float, wv_int or wv_complex is instead a plain f64, i64 or c128 of that name.
 *
 * The grid, which has one dimension:
 *   grid_rank(), grid_size()    this thread's number and the count of all, as i64
 *   threadIdx.x, blockIdx.x, blockDim.x, gridDim.x, and warpSize, which is 32 or 64
 *
 * Working together, on i32, u32, i64, u64, f32 or f64. The first two kinds need blocks of whole waves, which
 * any multiple of 64 threads gives, and every thread of the wave or block must call them. NaN wins.
 *   wave_sum(v), wave_max(v), wave_min(v), and wave_xor(v, mask): the v of lane (own ^ mask)
 *   block_sum(v), block_max(v), block_min(v)
 *   atomicAdd(pointer, v), except on i64; __shared__ arrays of a constant size; __syncthreads()
 *
 * Numbers: f32_of_f16, f16_of_f32, f32_of_bf16, bf16_of_f32, INFINITY, NAN, and these functions of C, each
 * also with f: fabs sqrt rsqrt exp expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh
 * acosh atanh erf floor ceil trunc rint copysign fmax fmin fmod hypot atan2 pow fma. Nothing is contracted
 * into an fma.
 *
 * The header comes before the kernel. It can use the types, x_type and x_ndim, and all that does not need an
 * array or the grid's size. Its functions are marked __device__, and may be __forceinline__. */
typedef struct {
  const char *name;    /* an identifier; a profiler shows custom_<name> */
  const char *inputs;  /* identifiers with commas between; NULL for none */
  const char *outputs; /* at least one; with the inputs, at most 31 */
  const char *source;  /* the kernel's body */
  const char *header;  /* may be NULL */
  unsigned flags;
} wv_kernel;

typedef struct {
  wv_dims shape;
  wv_dtype dtype;
} wv_output;

/* Fills `results` with a lazy array for each output of a launch of `blocks` blocks of `threads` threads. On
 * any error they are error arrays. The kernel's text is copied. It is not launched if all its outputs are
 * empty.
 *
 * A scope on the CPU is WV_ERR_DEVICE, and a grid beyond the card's limits WV_ERR_ARGUMENT. Every card takes
 * 256 threads and 2^22 blocks of them. The kernel is compiled at its first evaluation, and cached like the
 * library's own, for each set of dtypes, ranks and `threads`: sizes, strides, scalars and `blocks` are
 * arguments. A compile error fails that evaluation with WV_ERR_DEVICE and the log, whose lines are counted in
 * "<name>" for the source and in "<name>.header".
 *
 * Nothing checks the kernel's accesses. A stray one can lose the card, and with HIP before 7 end the process.
 */
wv_status wv_custom_kernel(wv_scope *s, const wv_kernel *kernel, wv_array *const *inputs, size_t input_count,
                           const wv_output *outputs, size_t output_count, int64_t blocks, int threads,
                           wv_array **results);

/* A function on the host. Each of the three is given `context`, and the last two may be NULL. */
typedef struct {
  const char *name; /* for messages */

  /* Fills the output from the inputs, which are all row-major in host memory, and NULL if empty. It runs on
   * the thread that evaluates, until it has succeeded once. To fail that evaluation it returns wv_fail(...),
   * or the status of a call that failed. It may compute arrays of its own, but none of the graph that it is
   * part of. */
  wv_status (*run)(void *context, const void *const *inputs, void *output);

  /* Tells of an evaluation that needed the result and will not get it: an input depends on an index out of
   * range, or something failed, perhaps `run`. wv_last_error has the reason. */
  void (*abandon)(void *context, wv_status status);

  /* Called once, when the array is freed or wv_callback fails. */
  void (*release)(void *context);

  void *context;
} wv_host_op;

/* The lazy result of a host function of up to 32 inputs. On a GPU, they and the result pass through the host.
 * It is kept once it is computed. For an empty result, nothing runs. */
wv_array *wv_callback(wv_scope *s, const wv_host_op *op, wv_array *const *inputs, size_t count, wv_dims shape,
                      wv_dtype dtype);

/* For an op that is written outside the library to fail as its own do. The first sets wv_last_error and
 * returns `status`. The second gives an error array; a status that is no error becomes WV_ERR_ARGUMENT. */
wv_status wv_fail(wv_status status, const char *message);
wv_array *wv_error_array(wv_scope *s, wv_status status, const char *message);

WV_END_DECLS

#endif
