/* The names that the manual's fragments use without declaring them. */
#include <weave/weave.h>

extern const char *device;
extern wv_scope *s;
extern wv_array *a, *b, *i, *w, *x, *labels, *logits, *times, *loss, *grads[2];
extern wv_array *parts[2], *inverse, *counts;
extern wv_optimizer *optimizer;
extern float data[6];
extern double rate, value;
