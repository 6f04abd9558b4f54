/* A user's GPU kernel as an op. */
#include "backend/routines/custom_kernel.h"

#include <string.h>

#include "core/ops/ops.h"

#define MAX_NAME_LENGTH 64

typedef struct {
  const char *start;
  size_t length;
} word;

/* A call, as it is checked. */
typedef struct {
  const wv_kernel *kernel;
  wv_array *const *inputs;
  const wv_output *outputs;
  size_t input_count, output_count;
  int64_t blocks;
  int threads;

  wvi_signature signature;
  word names[WVI_MAX_PARAMETERS];
  bool has_elements; /* in any output */
} request;

static word whole(const char *text) { return (word){text ? text : "", text ? strlen(text) : 0}; }

/* 0 if the text does not start with one. */
static size_t identifier_length(const char *text) {
  const size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
  return (*text >= '0' && *text <= '9') || length > MAX_NAME_LENGTH ? 0 : length;
}

static bool is_identifier(const char *text) { return text && *text && !text[identifier_length(text)]; }

/* Adds the names in a list, which must be `expected` many. */
static wv_status read_names(request *r, const char *list, const char *what, size_t expected) {
  size_t count = 0;
  for (const char *at = whole(list).start; *(at += strspn(at, " ")); count++) {
    const word name = {at, identifier_length(at)};
    at += name.length + strspn(at + name.length, " ");
    if (!name.length || (*at && *at != ','))
      return WVI_FAIL(WV_ERR_ARGUMENT, "the %s \"%s\" are not identifiers with commas between", what, list);
    at += *at == ',';
    for (int i = 0; i < r->signature.count; i++)
      if (r->names[i].length == name.length && memcmp(r->names[i].start, name.start, name.length) == 0)
        return WVI_FAIL(WV_ERR_ARGUMENT, "the name %.*s is used twice", (int)name.length, name.start);
    if (r->signature.count == WVI_MAX_PARAMETERS)
      return WVI_FAIL(WV_ERR_ARGUMENT, "there are more than %d inputs and outputs", WVI_MAX_PARAMETERS);
    r->names[r->signature.count++] = name;
  }
  if (count == expected) return WV_OK;
  return WVI_FAIL(WV_ERR_ARGUMENT, "the kernel names %zu %s, and is given %zu", count, what, expected);
}

static wv_status check_description(request *r) {
  const wv_kernel *k = r->kernel;
  if (!k) return WVI_FAIL(WV_ERR_ARGUMENT, "the kernel is NULL");
  if (!is_identifier(k->name))
    return WVI_FAIL(WV_ERR_ARGUMENT, "the kernel's name is not an identifier of up to %d characters",
                    MAX_NAME_LENGTH);
  if (!k->source) return WVI_FAIL(WV_ERR_ARGUMENT, "the source is NULL");
  if (k->flags & ~(unsigned)(WV_KERNEL_STRIDED | WV_KERNEL_ZEROED))
    return WVI_FAIL(WV_ERR_ARGUMENT, "the flags %#x are not known", k->flags);
  if (r->input_count && !r->inputs) return WVI_FAIL(WV_ERR_ARGUMENT, "the list of inputs is NULL");
  if (!r->outputs || !r->output_count) return WVI_FAIL(WV_ERR_ARGUMENT, "there are no outputs");
  WVI_TRY(read_names(r, k->inputs, "inputs", r->input_count));
  return read_names(r, k->outputs, "outputs", r->output_count);
}

static wv_status check_outputs(request *r) {
  for (size_t i = 0; i < r->output_count; i++) {
    const wv_output *o = &r->outputs[i];
    WVI_TRY(wvi_dtype_check(o->dtype));
    WVI_TRY(wvi_shape_check(o->shape.n, o->shape.at, o->dtype));
    r->has_elements |= wvi_shape_size(o->shape.n, o->shape.at) > 0;
    r->signature.parameters[r->input_count + i] =
        (wvi_parameter){WVI_OUTPUT_ARRAY, (uint8_t)o->dtype, (uint8_t)o->shape.n};
  }
  return WV_OK;
}

static wv_status check_launch(request *r, wvi_device *device) {
  if (!device->backend->check_grid)
    return WVI_FAIL(WV_ERR_DEVICE, "a custom kernel needs a GPU, and the scope is on %s", device->name);
  WVI_TRY(check_outputs(r));
  WVI_TRY(device->backend->check_grid(device, r->has_elements || r->blocks ? r->blocks : 1, r->threads));
  r->signature.threads = (uint16_t)r->threads;
  r->signature.strided = (r->kernel->flags & WV_KERNEL_STRIDED) != 0;
  for (size_t i = 0; i < r->input_count; i++) {
    const wv_array *a = r->inputs[i];
    r->signature.parameters[i] = (wvi_parameter){a->weak ? WVI_INPUT_SCALAR : WVI_INPUT_ARRAY,
                                                 (uint8_t)wvi_constant_dtype(a), a->rank};
  }
  size_t bytes = 0;
  for (int i = 0; i < r->signature.count; i++) bytes += wvi_parameter_bytes(&r->signature.parameters[i]);
  if (bytes <= WVI_MAX_PARAMETER_BYTES) return WV_OK;
  return WVI_FAIL(WV_ERR_ARGUMENT,
                  "the arguments take %zu bytes, at 16 for each array and each axis, and %d is the most",
                  bytes, WVI_MAX_PARAMETER_BYTES);
}

static wvi_params *create_params(const request *r) {
  word strings[3 + WVI_MAX_PARAMETERS] = {whole(r->kernel->name), whole(r->kernel->header),
                                          whole(r->kernel->source)};
  const size_t count = r->signature.count;
  memcpy(strings + 3, r->names, count * sizeof *r->names);
  size_t text_bytes = 0;
  for (size_t i = 0; i < 3 + count; i++) text_bytes += strings[i].length + 1;
  wvi_custom_params *d = wvi_params_create(sizeof *d + count * sizeof *d->values + text_bytes, NULL);
  if (!d) return NULL;

  char *text = (char *)(d->values + count);
  d->base.name = d->text = text;
  d->text_bytes = text_bytes;
  for (size_t i = 0; i < 3 + count; text += strings[i++].length + 1)
    memcpy(text, strings[i].start, strings[i].length);
  d->signature = r->signature;
  d->blocks = r->blocks;
  d->zeroed = r->kernel->flags & WV_KERNEL_ZEROED;
  for (size_t i = 0; i < r->input_count; i++)
    if (r->inputs[i]->weak) d->values[i] = r->inputs[i]->constant;
  return &d->base;
}

/* Returns NULL, or an error. */
static wv_array *launch(wvi_call call, request *r, wv_array **results) {
  WVI_CHECK_SCOPE(call);
  WVI_REQUIRE(call, check_description(r));
  WVI_CHECK_LIST(call, r->inputs, r->input_count);
  WVI_REQUIRE(call, check_launch(r, wvi_scope_device(call.scope)));
  wv_array *arrays[WVI_MAX_PARAMETERS];
  int count = 0;
  for (size_t i = 0; i < r->input_count; i++)
    if (!r->inputs[i]->weak)
      arrays[count++] = r->signature.strided ? r->inputs[i] : wv_contiguous(call.scope, r->inputs[i]);
  /* A kernel may leave any byte in a bool. */
  wv_output raw[WVI_MAX_PARAMETERS];
  for (size_t i = 0; i < r->output_count; i++) {
    raw[i] = r->outputs[i];
    if (raw[i].dtype == WV_BOOL) raw[i].dtype = WV_UINT8;
  }
  (void)wvi_routine_outputs(call, &wvi_custom_kernel_primitive, create_params(r), raw, (int)r->output_count,
                            arrays, count, results);
  for (size_t i = 0; i < r->output_count; i++) {
    results[i] = wvi_cast(call, results[i], r->outputs[i].dtype);
    if (wvi_is_error(results[i])) return results[i];
  }
  return NULL;
}

wv_status wv_custom_kernel(wv_scope *s, const wv_kernel *kernel, wv_array *const *inputs, size_t input_count,
                           const wv_output *outputs, size_t output_count, int64_t blocks, int threads,
                           wv_array **results) {
  const wvi_call call = {s, kernel && is_identifier(kernel->name) ? kernel->name : "custom_kernel"};
  if (!results) return wv_status_of(WVI_REFUSE(call, WV_ERR_ARGUMENT, "the list of results is NULL"));
  request r = {.kernel = kernel,
               .inputs = inputs,
               .outputs = outputs,
               .input_count = input_count,
               .output_count = output_count,
               .blocks = blocks,
               .threads = threads};
  return wvi_report_list(launch(call, &r, results), output_count, results);
}
