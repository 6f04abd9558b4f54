/* Wraps a user's source in a kernel, and launches it. See device/custom.inc. */
#include "backend/routines/custom_kernel.h"

#include <stdlib.h>
#include <string.h>

#include "backend/rocm/device_code.h"
#include "backend/rocm/programs.h"
#include "backend/rocm/write/source.h"

_Static_assert(WVI_MAX_PARAMETER_BYTES + 8 <= WVI_MAX_ARGUMENT_BYTES, "the arguments fit");
_Static_assert(sizeof(wvi_signature) == 5 + WVI_MAX_PARAMETERS * sizeof(wvi_parameter), "no padding");

static const char *next_string(const char *string) { return string + strlen(string) + 1; }

/* A scalar array is given one axis, since C has no empty lists. */
static int axes_of(const wvi_parameter *p) { return p->rank ? p->rank : 1; }

static const char *element_type(const wvi_parameter *p) {
  return wvi_is_half((wv_dtype)p->dtype) ? "u16" : wvi_storage_type(p->dtype);
}

static void write_for(wvi_text *text, const char *type, const char *code) {
  wvi_line(text, "#define T %s", type);
  wvi_paste(text, code);
  wvi_line(text, "#undef T");
}

/* NVRTC has C's names already. */
static void write_amd_math(wvi_text *text) {
  static const char names[] =
      "fabs sqrt exp expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh "
      "acosh atanh erf floor ceil trunc rint copysign fmax fmin fmod hypot atan2 pow fma ";
  write_for(text, "f32", wvi_amd_math_code);
  write_for(text, "f64", wvi_amd_math_code);
  for (const char *name = names; *name; name = strchr(name, ' ') + 1) {
    const wvi_expression own = wvi_format("%.*s", (int)strcspn(name, " "), name);
    wvi_line(text, "#define %sf __ocml_%s_f32\n#define %s __ocml_%s_f64", own.s, own.s, own.s, own.s);
  }
}

static void write_used_ops(wvi_text *text, const wvi_signature *s, const wvi_card *card) {
  static const char *const folded[] = {"i32", "u32", "i64", "u64", "f32", "f64"};
  wvi_write_utils(text, card, s->wide);
  if (!card->nvidia) write_amd_math(text);
  wvi_line(text, "#define WVI_THREADS %d", s->threads);
  wvi_paste(text, wvi_custom_code);
  for (size_t i = 0; i < sizeof folded / sizeof *folded; i++)
    write_for(text, folded[i], wvi_custom_fold_code);
}

/* In the order of pack_arguments. */
static void declare_arguments(wvi_text *text, const wvi_signature *s) {
  wvi_line(text, "typedef struct {");
  for (int i = 0; i < s->count; i++)
    wvi_line(text, s->parameters[i].role == WVI_INPUT_SCALAR ? "%s wvi_value%d;" : "%s *wvi_value%d;",
             element_type(&s->parameters[i]), i);
  for (int i = 0; i < s->count; i++) {
    const int axes = axes_of(&s->parameters[i]);
    if (s->parameters[i].role != WVI_INPUT_SCALAR)
      wvi_line(text, "i64 wvi_size%d;\nextent wvi_extents%d[%d];\nidx wvi_strides%d[%d];", i, i, axes, i,
               axes);
  }
  wvi_line(text, "u32 wvi_blocks;\n} wvi_arguments;");
}

/* What is known of an array when it is compiled. */
static void define_array(wvi_text *text, const wvi_signature *s, int i, const char *name) {
  const wvi_parameter *p = &s->parameters[i];
  const char *tag = wvi_storage_type(p->dtype);
  wvi_line(text, "typedef %s %s_type;\nenum { %s_ndim = %d };", wvi_compute_type(p->dtype), name, name,
           p->rank);
  if (wvi_is_half((wv_dtype)p->dtype))
    wvi_line(text, "#define wvi_load_%s f32_of_%s\n#define wvi_store_%s %s_of_f32", name, tag, name, tag);
  else
    wvi_line(text, "#define wvi_load_%s wvi_as_it_is\n#define wvi_store_%s %s", name, name,
             p->dtype == WV_BOOL ? "wvi_truth" : "wvi_as_it_is");
  if (s->strided && p->role == WVI_INPUT_ARRAY)
    wvi_line(
        text,
        "#define wvi_loc_%s(elem) wvi_strided_loc(elem, wvi_args.wvi_extents%d, %d, wvi_args.wvi_strides%d)",
        name, i, axes_of(p), i);
  else
    wvi_line(text, "#define wvi_loc_%s(elem) ((i64)(elem))", name);
}

static void unpack(wvi_text *text, const wvi_parameter *p, int i, const char *name) {
  if (p->role == WVI_INPUT_SCALAR) {
    wvi_line(text, "const %s %s = wvi_args.wvi_value%d;", element_type(p), name, i);
    return;
  }
  wvi_line(text, "%s%s *const __restrict__ %s = wvi_args.wvi_value%d;",
           p->role == WVI_INPUT_ARRAY ? "const " : "", element_type(p), name, i);
  wvi_line(text, "const i64 %s_size = wvi_args.wvi_size%d, %s_shape[] = {", name, i, name);
  for (int d = 0; d < axes_of(p); d++) wvi_line(text, "wvi_args.wvi_extents%d[%d].size,", i, d);
  wvi_line(text, "}, %s_strides[] = {", name);
  for (int d = 0; d < axes_of(p); d++) wvi_line(text, "wvi_args.wvi_strides%d[%d],", i, d);
  wvi_line(text, "};");
}

/* The namespace keeps the user's names apart from ours, and the inner braces let the source hide a parameter.
 */
static wvi_expression write_custom(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const wvi_signature *s = recipe->key;
  const char *name = recipe->second_key, *header = next_string(name), *source = next_string(header);
  const char *names[WVI_MAX_PARAMETERS];
  for (int i = 0; i < s->count; i++) names[i] = next_string(i ? names[i - 1] : source);

  write_used_ops(text, s, card);
  declare_arguments(text, s);
  wvi_paste(text, "#ifdef __cplusplus\nnamespace wvi_user {\n#endif\n");
  for (int i = 0; i < s->count; i++)
    if (s->parameters[i].role != WVI_INPUT_SCALAR) define_array(text, s, i, names[i]);
  wvi_line(text, "#line 1 \"%s.header\"", name);
  wvi_paste(text, header);
  wvi_line(text, "\n#line 1 \"%s.parameters\"\nKERNEL(%d) custom_%s(wvi_arguments wvi_args) {", name,
           s->threads, name);
  for (int i = 0; i < s->count; i++) unpack(text, &s->parameters[i], i, names[i]);
  wvi_line(text, "{\n#line 1 \"%s\"", name);
  wvi_paste(text, source);
  wvi_paste(text, "\n}}\n#ifdef __cplusplus\n}\n#endif\n");
  return wvi_format("custom_%s", name);
}

/* An array parameter of a call. */
typedef struct {
  const void *data;
  int64_t size, shape[WV_MAX_DIMS], strides[WV_MAX_DIMS];
} operand;

/* NULL strides mean row-major. */
static operand operand_of(const void *data, int rank, const int64_t *shape, const int64_t *strides) {
  operand o = {.data = data, .size = 1, .shape = {1}};
  for (int d = rank - 1; d >= 0; d--) {
    o.shape[d] = shape[d];
    o.strides[d] = strides ? strides[d] : o.size;
    o.size *= shape[d];
  }
  return o;
}

static bool is_narrow(const operand *o, int axes) {
  int64_t reach = 0;
  for (int d = 0; d < axes; d++) {
    if (o->shape[d] > INT32_MAX || llabs(o->strides[d]) > INT32_MAX) return false;
    reach += llabs(o->strides[d]) * (o->shape[d] ? o->shape[d] - 1 : 0);
    if (reach > INT32_MAX) return false;
  }
  return o->size <= INT32_MAX;
}

static void pack_arguments(const wvi_custom_params *d, const operand *operands, wvi_arguments *out) {
  const wvi_signature *s = &d->signature;
  for (int i = 0; i < s->count; i++)
    if (s->parameters[i].role == WVI_INPUT_SCALAR)
      wvi_put_bytes(out, &d->values[i], wvi_parameter_bytes(&s->parameters[i]));
    else
      wvi_put_bytes(out, (const void *)&operands[i].data, sizeof operands[i].data);
  for (int i = 0; i < s->count; i++) {
    if (s->parameters[i].role == WVI_INPUT_SCALAR) continue;
    wvi_put_bytes(out, &operands[i].size, sizeof operands[i].size);
    for (int axis = 0; axis < axes_of(&s->parameters[i]); axis++)
      wvi_put_extent(out, operands[i].shape[axis]);
    for (int axis = 0; axis < axes_of(&s->parameters[i]); axis++)
      wvi_put_index(out, operands[i].strides[axis]);
  }
  wvi_put_bytes(out, &(uint32_t){(uint32_t)d->blocks}, sizeof(uint32_t));
  wvi_finish_arguments(out);
}

static wv_status fill_with_zeros(wvi_device *device, const wvi_tensor *output) {
  static const int64_t still[WV_MAX_DIMS];
  uint32_t *zeros = NULL;
  WVI_TRY(wvi_gpu_counters((wvi_gpu *)device, &zeros));
  return wvi_copy_tensor(device, output,
                         &(wvi_tensor){zeros, output->dtype, output->rank, output->shape, still});
}

wv_status wvi_gpu_custom_kernel(wvi_device *device, const wvi_routine_call *call) {
  const wvi_custom_params *d = (const wvi_custom_params *)call->params;
  wvi_signature s = d->signature;
  s.wide = !s.strided; /* only elem_to_loc gains from narrow indices */
  operand operands[WVI_MAX_PARAMETERS];
  const wvi_tensor *input = call->inputs, *output = call->outputs;
  for (int i = 0; i < s.count; i++) {
    const wvi_parameter *p = &s.parameters[i];
    if (p->role == WVI_INPUT_SCALAR) continue;
    if (p->role == WVI_OUTPUT_ARRAY) {
      operands[i] = operand_of(output->data, p->rank, output->shape, NULL);
      output++;
    } else {
      operands[i] = operand_of(input->data, p->rank, input->shape, s.strided ? input->strides : NULL);
      input++;
    }
    /* A narrow extent is a divisor, so it cannot be 0. */
    s.wide = s.wide || !operands[i].size || !is_narrow(&operands[i], axes_of(p));
  }

  const wvi_loaded_kernel *kernel = NULL;
  WVI_TRY(wvi_gpu_find((wvi_gpu *)device, &(wvi_recipe){write_custom, &s, d->text, sizeof s, d->text_bytes},
                       1, &kernel));
  for (int i = 0; d->zeroed && i < call->output_count; i++)
    WVI_TRY(fill_with_zeros(device, &call->outputs[i]));
  wvi_arguments arguments = {.wide = s.wide};
  pack_arguments(d, operands, &arguments);
  return wvi_gpu_queue((wvi_gpu *)device, kernel, (uint32_t)d->blocks, s.threads, arguments.bytes,
                       arguments.size);
}
