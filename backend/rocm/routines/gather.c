/* One kernel for each width of what moves, whatever its dtype. See device/gather.inc. */
#include "backend/routines/gather.h"

#include "backend/rocm/device_code.h"
#include "backend/rocm/routines/index_launch.h"

typedef struct {
  wvi_index_form form;
  uint8_t unit; /* bytes */
} gather_key;

/* A thread stores a word or more at once. */
static int run_of(int unit) { return unit < 4 ? 4 / unit : 1; }
static int turns_of(int unit) { return unit == 1 ? 2 : 4; }

static wvi_expression write_gather(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const gather_key *key = recipe->key;
  wvi_write_index_space(text, key->form, card);
  wvi_line(text, "#define UNIT %d\n#define RUN %d\n#define TURNS %d", key->unit, run_of(key->unit),
           turns_of(key->unit));
  return wvi_write_block_kernel(text, wvi_gather_code, wvi_format("gather_%dB", key->unit), key->form);
}

wv_status wvi_gpu_gather(wvi_device *device, const wvi_routine_call *call) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  wvi_index_space space;
  wvi_index_space_of(&call->inputs[1], &call->inputs[0], ((const wvi_gather_params *)call->params)->axis,
                     call->outputs, 1, &space);
  const int unit = wvi_widen_points(&space, 16) * wvi_dtypes[call->outputs->dtype].size;
  const gather_key key = {wvi_index_form_of(&space, WVI_VALUES, &gpu->card), (uint8_t)unit};
  const wvi_loaded_kernel *kernel = NULL;
  WVI_TRY(wvi_gpu_find(gpu, &(wvi_recipe){.write = write_gather, .key = &key, .key_bytes = sizeof key}, 1,
                       &kernel));
  wvi_arguments arguments = {.wide = key.form.wide};
  wvi_put_bytes(&arguments, (const void *)&space.data[WVI_TABLE], 2 * sizeof *space.data);
  return wvi_queue_over(
      gpu, kernel, &arguments, &space, key.form, call->fault,
      wvi_ceil_div(space.points, (int64_t)WVI_INDEX_THREADS * run_of(unit) * turns_of(unit)));
}
