/* From a picture to a model's input, as timm does it for evaluation. */
#ifndef RESNET_PREPROCESS_H
#define RESNET_PREPROCESS_H

#include <jansson.h>
#include <weave/weave.h>

typedef struct {
  int64_t size;       /* of the square that the model sees */
  int64_t short_side; /* of the scaled picture, whose middle that is */
  bool cubic;         /* or else linear */
  float mean[3], deviation[3];
} preprocessing;

/* From the model's config.json. False after a complaint. */
bool read_preprocessing(const json_t *config, preprocessing *out);

/* float32 (size, size, 3), from uint8 (height, width, 3). */
wv_array *preprocess(wv_scope *s, const preprocessing *p, wv_array *picture);

#endif
