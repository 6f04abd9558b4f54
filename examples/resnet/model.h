/* A residual network, as timm and torchvision lay it out. */
#ifndef RESNET_MODEL_H
#define RESNET_MODEL_H

#include <jansson.h>
#include <weave/weave.h>

enum { MAX_BLOCKS = 64 };

/* A convolution with its batch norm folded in. One that is absent has no weight. */
typedef struct {
  wv_array *weight, *bias;
  int64_t stride;
} layer;

typedef struct {
  layer layers[3], shortcut; /* the third is only in a bottleneck */
} block;

typedef struct {
  layer stem;
  block blocks[MAX_BLOCKS];
  int block_count;
  wv_array *weight, *bias; /* of the classifier */
} model;

/* Reads model.safetensors into the scope. False after a complaint. */
bool model_load(wv_scope *s, const char *folder, const json_t *config, model *out);

/* The logits (pictures, classes) of x (pictures, height, width, 3). */
wv_array *model_forward(wv_scope *s, const model *m, wv_array *x);

#endif
