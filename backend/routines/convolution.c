/* From a call of a convolution or a pool to the work that a backend does. */
#include "backend/routines/convolution.h"

#include <stdlib.h>

#include "backend/buffer.h"
#include "base/integers.h"

enum { RANK = WVI_CONV_RANK, AXES = WVI_SPATIAL_AXES };

/* The axes of the image and the features, and those of the filter. */
enum { BATCH = 0, SPACE = 1, GROUP = 4, CHANNEL = 5 };
enum { FILTER_GROUP = 0, FILTER_OUTPUT = 1, TAPS = 2 };

static const int row_major[RANK] = {0, 1, 2, 3, 4, 5};

/* A tensor that can be changed, and the scratch memory that it lies in, if any. */
typedef struct {
  char *data;
  wv_dtype dtype;
  int64_t shape[RANK], pitches[RANK];
  wvi_buffer *scratch;
} operand;

typedef struct {
  wvi_device *device;
  const wvi_window_backend *backend;
  wvi_store_program *store;
} runner;

static operand operand_of(const wvi_tensor *t) {
  operand a = {.data = t->data, .dtype = t->dtype};
  for (int d = 0; d < RANK; d++) a.shape[d] = t->shape[d], a.pitches[d] = t->shape[d] > 1 ? t->strides[d] : 0;
  return a;
}

static int64_t size_of(const operand *a) {
  int64_t size = 1;
  for (int d = 0; d < RANK; d++) size *= a->shape[d];
  return size;
}

static wv_status copy(wvi_device *device, const operand *to, const operand *from) {
  return wvi_copy_tensor(device, &(wvi_tensor){to->data, to->dtype, RANK, to->shape, to->pitches},
                         &(wvi_tensor){from->data, from->dtype, RANK, from->shape, from->pitches});
}

/* Gives `a` scratch memory, with its axes in this order. */
static wv_status allocate(wvi_device *device, operand *a, const int *order) {
  int64_t pitch = 1;
  for (int i = RANK - 1; i >= 0; pitch *= a->shape[order[i--]]) a->pitches[order[i]] = pitch;
  a->scratch = NULL;
  WVI_TRY(wvi_buffer_create(device, (size_t)pitch * wvi_dtypes[a->dtype].size, &a->scratch));
  a->data = a->scratch->memory;
  return WV_OK;
}

/* Replaces `a` by a dense copy. */
static wv_status rearrange(wvi_device *device, operand *a, const int *order, wv_dtype dtype) {
  const operand old = *a;
  a->dtype = dtype;
  wv_status status = allocate(device, a, order);
  if (status == WV_OK) status = copy(device, a, &old);
  wvi_buffer_release(old.scratch);
  return status;
}

/* Whether one pitch goes through the axes from `first` to `last`. It is 1 if they hold one element. */
static bool joins(const operand *a, int first, int last, int64_t *out_pitch) {
  int64_t count = 1;
  *out_pitch = 1;
  for (int d = last; d >= first; count *= a->shape[d--]) {
    if (a->shape[d] == 1) continue;
    if (count == 1) *out_pitch = a->pitches[d];
    if (a->pitches[d] != *out_pitch * count) return false;
  }
  return true;
}

static bool has_dense_channels(const operand *a) {
  int64_t pitch;
  return joins(a, GROUP, CHANNEL, &pitch) && pitch == 1;
}

static wv_status make_channels_dense(wvi_device *device, operand *a) {
  return has_dense_channels(a) ? WV_OK : rearrange(device, a, row_major, a->dtype);
}

static wvi_patches patches_of(const operand *image, const int64_t *points, const int64_t *taps,
                              const wvi_conv_geometry *g) {
  wvi_patches p = {.data = image->data,
                   .dtype = image->dtype,
                   .batch = image->shape[BATCH],
                   .batch_pitch = image->pitches[BATCH],
                   .groups = image->shape[GROUP],
                   .channels = image->shape[CHANNEL]};
  for (int i = 0; i < AXES; i++)
    p.axes[i] = (wvi_window_axis){.size = image->shape[SPACE + i],
                                  .pitch = image->pitches[SPACE + i],
                                  .points = points[i],
                                  .taps = taps[i],
                                  .origin = -g->padding[i],
                                  .stride = points[i] > 1 ? g->stride[i] : 1,
                                  .dilation = taps[i] > 1 ? g->dilation[i] : 1};
  return p;
}

static wv_status launch_steps(wvi_device *device, const wvi_kernel *header, const wvi_step *steps,
                              wvi_launch launch) {
  union {
    wvi_kernel kernel;
    char room[sizeof(wvi_kernel) + 3 * sizeof(wvi_step)];
  } made = {.kernel = *header};
  for (int i = 0; i < header->step_count; i++) made.kernel.steps[i] = steps[i];
  launch.kernel = &made.kernel;
  return device->backend->run(device, &launch);
}

static wv_status fill_with_zeros(wvi_device *device, const operand *out) {
  const uint8_t bits = (uint8_t)wvi_bits_dtype(out->dtype);
  const wvi_step steps[] = {{.op = WVI_OP_CONSTANT, .type = bits, .stored = bits},
                            {.op = WVI_OP_STORE, .type = bits, .stored = bits, .varies = WVI_BY_ROW}};
  return launch_steps(
      device, &(wvi_kernel){.outer_rank = 1, .operand_count = 1, .constant_count = 1, .step_count = 2}, steps,
      (wvi_launch){.sizes = (int64_t[]){size_of(out)},
                   .operands = &(wvi_operand){.data = out->data, .strides = (int64_t[]){1}},
                   .constants = &(wvi_scalar){.u64 = 0}});
}

/* `parts` holds `count` arrays like `out`, in its compute dtype. */
static wv_status add_parts(wvi_device *device, const operand *out, char *parts, int64_t count) {
  const uint8_t type = wvi_dtypes[out->dtype].compute;
  const int64_t size = size_of(out), step = size > 1;
  if (count == 1) {
    operand part = *out;
    part.data = parts, part.dtype = type;
    return copy(device, out, &part);
  }
  const wvi_step steps[] = {
      {.op = WVI_OP_LOAD, .type = type, .stored = type, .varies = WVI_BY_ELEMENT | (step ? WVI_BY_ROW : 0)},
      {.op = WVI_OP_SUM, .type = type, .stored = type, .varies = WVI_BY_ROW, .stage = 1},
      {.op = WVI_OP_STORE,
       .type = type,
       .arg = {1},
       .slot = 1,
       .stored = (uint8_t)out->dtype,
       .varies = WVI_BY_ROW,
       .stage = 1}};
  wvi_operand operands[] = {{.data = parts, .strides = (int64_t[]){step, size}},
                            {.data = out->data, .strides = (int64_t[]){1, 0}}};
  return launch_steps(
      device,
      &(wvi_kernel){.outer_rank = 1, .reduced_rank = 1, .operand_count = 2, .pass_count = 1, .step_count = 3},
      steps, (wvi_launch){.sizes = (int64_t[]){size, count}, .operands = operands});
}

/* Makes the filter the factor of `work`, after copying it if need be. */
static wv_status take_filter(wvi_device *device, operand *filter, wvi_window_work *work) {
  static const int groups_last[RANK] = {1, 2, 3, 4, 5, 0}, outputs_last[RANK] = {0, 2, 3, 4, 5, 1};
  const wv_dtype working = wvi_dtypes[work->dtype].compute;
  const bool has_rows = joins(filter, TAPS, CHANNEL, &work->factor.row);
  if (wvi_is_depthwise(work)) {
    const bool dense = filter->shape[FILTER_GROUP] == 1 || filter->pitches[FILTER_GROUP] == 1;
    if (!has_rows || !dense || filter->dtype != working)
      WVI_TRY(rearrange(device, filter, groups_last, working));
  } else if (!has_rows) {
    const bool by_outputs = filter->pitches[FILTER_OUTPUT] == 1;
    WVI_TRY(rearrange(device, filter, by_outputs ? outputs_last : row_major, filter->dtype));
  }
  (void)joins(filter, TAPS, CHANNEL, &work->factor.row);
  work->factor.data = filter->data;
  work->factor.dtype = filter->dtype;
  work->factor.group = filter->pitches[FILTER_GROUP];
  work->factor.column = filter->pitches[FILTER_OUTPUT];
  return WV_OK;
}

/* The image's channels and all the features are dense. */
static wv_status convolve(runner r, const operand *image, operand filter, const operand *features,
                          const wvi_conv_geometry *g) {
  wvi_window_work work = {.op = WVI_CONVOLVE,
                          .patches = patches_of(image, features->shape + SPACE, filter.shape + TAPS, g),
                          .outputs = features->shape[CHANNEL],
                          .out = features->data,
                          .dtype = features->dtype,
                          .store = r.store};
  wv_status status = take_filter(r.device, &filter, &work);
  if (status == WV_OK) status = r.backend->run(r.device, &work);
  wvi_buffer_release(filter.scratch);
  return status;
}

/* A transposed convolution is cut into *phases*: the elements of the image that lie whole strides apart,
 * along every axis. All of a phase meets the same taps, so it is a plain convolution of the features by
 * those, and nothing is multiplied by the zeros in between. */
typedef struct {
  int64_t first, points;        /* in the image */
  int64_t taps, tap_step;       /* in the filter */
  int64_t origin, feature_step; /* the feature that its first point's first tap meets, and the next tap's */
} phase;

/* The phase of an axis whose first tap is this one. It has no points if it lies beyond the image. */
static phase phase_of(const wvi_conv_geometry *g, int axis, int64_t size, int64_t taps, int64_t tap) {
  const int64_t stride = g->stride[axis], common = wvi_gcd(stride, g->dilation[axis]);
  const int64_t reach = tap * g->dilation[axis] - g->padding[axis],
                first = (reach % stride + stride) % stride;
  return (phase){.first = first,
                 .points = first < size ? (size - first - 1) / stride + 1 : 0,
                 .taps = (taps - tap - 1) / (stride / common) + 1,
                 .tap_step = stride / common,
                 .origin = (first - reach) / stride,
                 .feature_step = -g->dilation[axis] / common};
}

static void slice(operand *a, int axis, int64_t first, int64_t count, int64_t step) {
  a->data += first * a->pitches[axis] * wvi_dtypes[a->dtype].size;
  a->shape[axis] = count;
  a->pitches[axis] *= count > 1 ? step : 0;
}

static wv_status run_phase(runner r, const operand *image, operand filter, const operand *features,
                           const wvi_conv_geometry *g, const int64_t *first_taps) {
  operand place = *image;
  wvi_conv_geometry plain = {.stride = {1, 1, 1}};
  for (int i = 0; i < AXES; i++) {
    const phase p = phase_of(g, i, image->shape[SPACE + i], filter.shape[TAPS + i], first_taps[i]);
    if (!p.points) return WV_OK;
    slice(&place, SPACE + i, p.first, p.points, g->stride[i]);
    slice(&filter, TAPS + i, first_taps[i], p.taps, p.tap_step);
    plain.padding[i] = -p.origin, plain.dilation[i] = p.feature_step;
  }
  if (size_of(&place) == size_of(image)) return convolve(r, features, filter, image, &plain);
  operand dense = place;
  wv_status status = allocate(r.device, &dense, row_major);
  if (status == WV_OK) status = convolve(r, features, filter, &dense, &plain);
  if (status == WV_OK) status = copy(r.device, &place, &dense);
  wvi_buffer_release(dense.scratch);
  return status;
}

static wv_status convolve_transposed(runner r, const operand *image, const operand *filter, operand *features,
                                     const wvi_conv_geometry *g) {
  operand turned = *filter;
  turned.shape[FILTER_OUTPUT] = filter->shape[CHANNEL],
  turned.pitches[FILTER_OUTPUT] = filter->pitches[CHANNEL];
  turned.shape[CHANNEL] = filter->shape[FILTER_OUTPUT],
  turned.pitches[CHANNEL] = filter->pitches[FILTER_OUTPUT];
  int64_t phases[AXES], tap[AXES];
  bool covered = true;
  for (int i = 0; i < AXES; i++) {
    const int64_t size = image->shape[SPACE + i], taps = filter->shape[TAPS + i];
    const int64_t step = phase_of(g, i, size, taps, 0).tap_step;
    int64_t points = 0;
    phases[i] = step < taps ? step : taps;
    for (int64_t t = 0; t < phases[i]; t++) points += phase_of(g, i, size, taps, t).points;
    covered = covered && points == size;
  }
  WVI_TRY(make_channels_dense(r.device, features));
  if (!covered) WVI_TRY(fill_with_zeros(r.device, image));
  for (tap[0] = 0; tap[0] < phases[0]; tap[0]++)
    for (tap[1] = 0; tap[1] < phases[1]; tap[1]++)
      for (tap[2] = 0; tap[2] < phases[2]; tap[2]++) WVI_TRY(run_phase(r, image, turned, features, g, tap));
  return WV_OK;
}

static wv_status filter_gradient(runner r, operand *image, const operand *filter, operand *features,
                                 const wvi_conv_geometry *g) {
  const bool depthwise = filter->shape[FILTER_OUTPUT] == 1 && filter->shape[CHANNEL] == 1;
  const bool widens = depthwise && image->dtype != features->dtype;
  wvi_window_work work = {.op = WVI_FILTER_GRADIENT,
                          .outputs = features->shape[CHANNEL],
                          .dtype = wvi_dtypes[filter->dtype].compute};
  if (widens && image->dtype != work.dtype) WVI_TRY(rearrange(r.device, image, row_major, work.dtype));
  if (widens && features->dtype != work.dtype) WVI_TRY(rearrange(r.device, features, row_major, work.dtype));
  WVI_TRY(make_channels_dense(r.device, image));
  if (!has_dense_channels(features) || !joins(features, BATCH, SPACE + AXES - 1, &work.factor.row))
    WVI_TRY(rearrange(r.device, features, row_major, features->dtype));
  (void)joins(features, BATCH, SPACE + AXES - 1, &work.factor.row);
  work.patches = patches_of(image, features->shape + SPACE, filter->shape + TAPS, g);
  work.factor.data = features->data;
  work.factor.dtype = features->dtype;
  work.factor.group = work.outputs;
  work.factor.column = 1;

  const int64_t pixels = wvi_pixel_count(&work.patches);
  work.part_pixels = (pixels - 1) / r.backend->parts_wanted(r.device, &work) + 1;
  work.parts = (pixels - 1) / work.part_pixels + 1;
  wvi_buffer *parts = NULL;
  if (work.parts > 1 || work.dtype != filter->dtype)
    WVI_TRY(wvi_buffer_create(r.device, (size_t)(work.parts * size_of(filter)) * wvi_dtypes[work.dtype].size,
                              &parts));
  work.out = parts ? parts->memory : filter->data;
  wv_status status = r.backend->run(r.device, &work);
  if (status == WV_OK && parts) status = add_parts(r.device, filter, parts->memory, work.parts);
  wvi_buffer_release(parts);
  return status;
}

wv_status wvi_run_conv(wvi_device *device, const wvi_routine_call *call, const wvi_window_backend *backend) {
  const wvi_conv_params *params = (const wvi_conv_params *)call->params;
  const wvi_conv_geometry *g = &params->geometry;
  const runner r = {device, backend, params->result == WVI_FEATURES ? call->store : NULL};
  operand all[3], *image = &all[WVI_IMAGE], *filter = &all[WVI_FILTER], *features = &all[WVI_FEATURES];
  all[params->result] = operand_of(call->outputs);
  for (int i = 0; i < 2; i++) all[wvi_input_role(params->result, i)] = operand_of(&call->inputs[i]);
  if (!size_of(image) || !size_of(filter) || !size_of(features))
    return fill_with_zeros(device, &all[params->result]);

  wv_status status;
  if (params->result == WVI_IMAGE)
    status = convolve_transposed(r, image, filter, features, g);
  else if (params->result == WVI_FILTER)
    status = filter_gradient(r, image, filter, features, g);
  else if ((status = make_channels_dense(device, image)) == WV_OK)
    status = convolve(r, image, *filter, features, g);
  wvi_buffer_release(image->scratch);
  wvi_buffer_release(features->scratch);
  return status;
}

wv_status wvi_run_max_pool(wvi_device *device, const wvi_routine_call *call,
                           const wvi_window_backend *backend) {
  const wvi_pool_params *params = (const wvi_pool_params *)call->params;
  const wvi_tensor *out = call->outputs;
  operand image = operand_of(call->inputs);
  wv_status status = make_channels_dense(device, &image);
  const wvi_window_work work = {.op = out->dtype == WV_INT64 ? WVI_WINDOW_ARGMAX : WVI_WINDOW_MAX,
                                .patches =
                                    patches_of(&image, out->shape + SPACE, params->taps, &params->geometry),
                                .outputs = 1,
                                .out = out->data,
                                .dtype = out->dtype};
  if (status == WV_OK) status = backend->run(device, &work);
  wvi_buffer_release(image.scratch);
  return status;
}
