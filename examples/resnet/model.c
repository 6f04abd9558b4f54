#include "model.h"

#include <string.h>
#include <weave/short.h>

#include "files.h"

#define EPSILON 1e-5 /* of the batch norms */

static wv_array *apply(wv_scope *s, const layer *l, wv_array *x) {
  const wv_dims same = WV_DIMS(wv_dim(l->weight, 1) / 2);
  return wv_add(s, wv_conv(s, x, l->weight, WV_DIMS(l->stride), same, WV_DIMS(1), 1), l->bias);
}

wv_array *model_forward(wv_scope *s, const model *m, wv_array *x) {
  /* The bias and the ReLU keep the order of a channel's values, so they can wait for the smaller array. */
  x = wv_conv(s, x, m->stem.weight, WV_DIMS(2), WV_DIMS(wv_dim(m->stem.weight, 1) / 2), WV_DIMS(1), 1);
  x = wv_relu(s, wv_add(s, wv_max_pool(s, x, WV_DIMS(3), WV_DIMS(2), WV_DIMS(1)), m->stem.bias));
  for (const block *b = m->blocks; b < m->blocks + m->block_count; b++) {
    wv_array *y = apply(s, &b->layers[0], x);
    for (int i = 1; i < 3 && b->layers[i].weight; i++) y = apply(s, &b->layers[i], wv_relu(s, y));
    x = wv_relu(s, wv_add(s, y, b->shortcut.weight ? apply(s, &b->shortcut, x) : x));
  }
  return wv_add(s, wv_inner(s, wv_mean(s, x, WV_DIMS(1, 2), false), m->weight), m->bias);
}

typedef struct {
  wv_scope *scope;
  const wv_dict *dict;
  char prefix[32];
  bool sound;
} reader;

static path name_of(const reader *r, const char *part, const char *kind) {
  path name;
  snprintf(name.text, sizeof name.text, "%s%s.%s", r->prefix, part, kind);
  return name;
}

static bool has(const reader *r, const char *part) {
  return wv_dict_has(r->dict, name_of(r, part, "weight").text);
}

static wv_array *get(wv_scope *s, const reader *r, const char *part, const char *kind) {
  return wv_astype(s, wv_dict_get(s, r->dict, name_of(r, part, kind).text), WV_FLOAT32);
}

/* Computes an array, and keeps it with the model. */
static wv_array *kept(reader *r, wv_array *a) {
  if (r->sound && wv_eval(&a, 1) != WV_OK) r->sound = REFUSE("%s", wv_last_error());
  return wv_hold(r->scope, a);
}

static layer read_layer(reader *r, const char *conv, const char *norm, int64_t stride) {
  wv_scope *s = wv_scope_open(wv_scope_device(r->scope));
  wv_array *scale = wv_multiply(s, get(s, r, norm, "weight"),
                                wv_rsqrt(s, wv_add(s, get(s, r, norm, "running_var"), EPSILON)));
  wv_array *bias =
      wv_subtract(s, get(s, r, norm, "bias"), wv_multiply(s, get(s, r, norm, "running_mean"), scale));
  wv_array *weight = wv_moveaxis(s, get(s, r, conv, "weight"), 1, 3); /* PyTorch has (O, C, height, width) */
  weight = wv_contiguous(s, wv_multiply(s, weight, wv_reshape(s, scale, WV_DIMS(-1, 1, 1, 1))));
  const layer l = {kept(r, weight), kept(r, bias), stride};
  wv_scope_close(s);
  return l;
}

/* The stride is that of the first 3 by 3 convolution. */
static block read_block(reader *r, int64_t stride) {
  const bool bottleneck = has(r, "conv3");
  block b = {0};
  b.layers[0] = read_layer(r, "conv1", "bn1", bottleneck ? 1 : stride);
  b.layers[1] = read_layer(r, "conv2", "bn2", bottleneck ? stride : 1);
  if (bottleneck) b.layers[2] = read_layer(r, "conv3", "bn3", 1);
  if (has(r, "downsample.0")) b.shortcut = read_layer(r, "downsample.0", "downsample.1", stride);
  return b;
}

/* Other members of the family have the same weights' names, but compute something else with them. */
static bool is_plain_resnet(const char *architecture) {
  static const char *const known[] = {"resnet18", "resnet34", "resnet50", "resnet101", "resnet152"};
  for (size_t i = 0; i < sizeof known / sizeof *known; i++)
    if (strcmp(architecture, known[i]) == 0) return true;
  return REFUSE("the architecture is \"%s\", not timm's resnet18, 34, 50, 101 or 152", architecture);
}

bool model_load(wv_scope *s, const char *folder, const json_t *config, model *out) {
  if (!is_plain_resnet(text_at(config, "architecture"))) return false;
  wv_scope *file = wv_scope_open(wv_scope_device(s));
  reader r = {s, wv_load_safetensors(file, path_in(folder, "model.safetensors").text, NULL), .sound = true};
  *out = (model){.stem = read_layer(&r, "conv1", "bn1", 2)};
  out->weight = kept(&r, get(file, &r, "fc", "weight"));
  out->bias = kept(&r, get(file, &r, "fc", "bias"));
  for (int stage = 1; stage <= 4; stage++)
    for (int i = 0; r.sound; i++) {
      snprintf(r.prefix, sizeof r.prefix, "layer%d.%d.", stage, i);
      if (i > 0 && !has(&r, "conv1")) break;
      r.sound = out->block_count < MAX_BLOCKS || REFUSE("the model has more than %d blocks", MAX_BLOCKS);
      if (r.sound) out->blocks[out->block_count++] = read_block(&r, stage > 1 && i == 0 ? 2 : 1);
    }
  wv_scope_close(file);
  return r.sound;
}
