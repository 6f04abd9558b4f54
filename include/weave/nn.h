/* The formulas of neural networks. They are made of ordinary ops, so they fuse with their neighbours and have
 * gradients. The result has the promoted dtype of the float arguments, and 16-bit floats are computed in
 * float32 and rounded once. Integers and bool give float32, except in wv_relu. None is for complex. */
#ifndef WEAVE_NN_H
#define WEAVE_NN_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* max(a, 0), with a gradient of 0 at 0. */
wv_array *wv_relu(wv_scope *s, wv_array *a);

/* a (1 + erf(a / sqrt 2)) / 2, and GPT-2's form: a (1 + tanh(sqrt(2 / pi) (a + 0.044715 a^3))) / 2. */
wv_array *wv_gelu(wv_scope *s, wv_array *a);
wv_array *wv_gelu_tanh(wv_scope *s, wv_array *a);

/* a sigmoid(a). */
wv_array *wv_silu(wv_scope *s, wv_array *a);

/* (a - mean a) / sqrt(var a + epsilon) * weight + bias, over the last axis. weight and bias broadcast to a:
 * wv_float(s, 1) and wv_float(s, 0) leave them out. */
wv_array *wv_layer_norm(wv_scope *s, wv_array *a, wv_array *weight, wv_array *bias, double epsilon);

/* a / sqrt(mean a^2 + epsilon) * weight, over the last axis. */
wv_array *wv_rms_norm(wv_scope *s, wv_array *a, wv_array *weight, double epsilon);

/* The layer norm's formula for a (batch, ..., channels), over all of an example's values in each of `groups`
 * runs of channels. The weight and the bias usually have the shape (channels). */
wv_array *wv_group_norm(wv_scope *s, wv_array *a, int64_t groups, wv_array *weight, wv_array *bias,
                        double epsilon);

/* The same for each channel, over all the other axes. `mean` and `variance` are slots, as for wv_assign, with
 * the running statistics (channels); an empty one stands for 0 or 1. In training the batch's own are used,
 * and each slot moves towards them by `momentum`, usually 0.1, as in PyTorch. Compute the slots with the
 * step; both may be NULL to keep none. Otherwise the running statistics are used, and stay as they are. */
wv_array *wv_batch_norm(wv_scope *s, wv_array *a, wv_array *weight, wv_array *bias, wv_array **mean,
                        wv_array **variance, bool training, double momentum, double epsilon);

/* Each element is 0 with the probability `rate`, and is otherwise divided by 1 - rate. It stays where
 * wv_random_bernoulli of the key and 1 - rate is true, so give each use its own key. A rate of 0 costs
 * nothing. */
wv_array *wv_dropout(wv_scope *s, wv_array *key, wv_array *a, double rate);

/* Rotary position embedding: turns pair i of the d elements of the last axis by the angle position *
 * base^(-2i / d). A pair is the elements i and i + d / 2, or if interleaved 2i and 2i + 1. positions, of any
 * real dtype, broadcasts to the other axes of a: for (..., tokens, d) it may be wv_arange from the first
 * token's. Angles are found in float64, so far positions are as accurate as near ones. */
wv_array *wv_rope(wv_scope *s, wv_array *a, wv_array *positions, double base, bool interleaved);

/* The same with the angle position * frequencies[i], in radians, as Llama 3's scaled positions need. */
wv_array *wv_rope_frequencies(wv_scope *s, wv_array *a, wv_array *positions, wv_array *frequencies,
                              bool interleaved);

/* The loss of each row of logits (..., classes), in nats; take wv_mean of it for a batch. Integer targets
 * (...) are the right classes, and one outside 0 to classes - 1 is WV_ERR_INDEX, whose message shows a
 * negative one as unsigned. Float targets (..., classes) are probabilities. */
wv_array *wv_cross_entropy(wv_scope *s, wv_array *logits, wv_array *targets);

/* softmax(scale * queries keys^T + mask) values, where the usual scale is 1 / sqrt(d). The shapes are:
 *
 *   queries (..., heads, m, d)    keys   (..., heads, n, d)
 *   values  (..., heads, n, e)    result (..., heads, m, e)
 *
 * The leading axes broadcast, and may be absent. Keys and values may have fewer heads, each of which then
 * serves a run of query heads. Slices of a cache are read where they lie. The (m, n) scores are not stored,
 * for the gradients of these three either.
 *
 * The mask may be NULL. It is bool (true takes part) or a float to add (-inf hides), and broadcasts to
 * (..., heads, m, n). If causal, the last query is at the last key, as with a cache: query i sees the keys up
 * to i + n - m, and m is at most n. A hidden key has no effect on a query, even if it or its value is
 * infinite or NaN. A query that sees no key gives zeros. */
wv_array *wv_attention(wv_scope *s, wv_array *queries, wv_array *keys, wv_array *values, wv_array *mask,
                       double scale, bool causal);

/* The same with no mask. */
wv_array *wv_scaled_dot_product_attention(wv_scope *s, wv_array *queries, wv_array *keys, wv_array *values,
                                          double scale, bool causal);

WV_END_DECLS

#endif
