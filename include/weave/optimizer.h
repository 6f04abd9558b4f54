/* Optimisers, which train the arrays of a dictionary:
 *
 *   wv_optimizer *adam = wv_adamw(outer, weights, 0.9, 0.999, 1e-8, 0.01);
 *   for (...) {
 *     wv_scope *s = wv_scope_open(device);
 *     wv_assign(&loss, loss_of(s, weights));
 *     wv_optimizer_accumulate(adam, wv_grad_dict(s, loss, weights), WV_ARRAYS(loss));
 *     wv_scope_close(s);
 *     if (wv_optimizer_step(adam, 1e-3) != WV_OK) break;
 *   }
 *
 * The formulas are PyTorch's. The weights are real floats, on any devices. A 16-bit weight has its state in
 * float32, with a float32 copy of itself in which small steps add up.
 *
 * The scope that makes an optimiser frees it when it closes, and the dictionary must last as long as it is
 * used. A call that returns one never returns NULL: after a bad argument, every call on it gives that error.
 * One thread at a time uses an optimiser and its dictionary. */
#ifndef WEAVE_OPTIMIZER_H
#define WEAVE_OPTIMIZER_H

#include <weave/dict.h>

WV_BEGIN_DECLS

typedef struct wv_optimizer wv_optimizer;

/* wv_grad by every array of a dictionary, under the same names, in a new one that s owns. After an error that
 * keeps the error. Each is a variable of its own, even if it was made from another. */
wv_dict *wv_grad_dict(wv_scope *s, wv_array *loss, const wv_dict *wrt);

/* g += weight_decay w;  v = momentum v + g;  w -= rate v, or if nesterov, w -= rate (g + momentum v). */
wv_optimizer *wv_sgd(wv_scope *s, wv_dict *weights, double momentum, bool nesterov, double weight_decay);

/* Adam, and apart from that w -= rate weight_decay w. The usual values are 0.9, 0.999, 1e-8 and 0.01. */
wv_optimizer *wv_adamw(wv_scope *s, wv_dict *weights, double beta1, double beta2, double epsilon,
                       double weight_decay);

/* Gives one weight another decay, such as 0 for a bias. */
wv_status wv_optimizer_set_weight_decay(wv_optimizer *o, const char *name, double weight_decay);

/* From now on, each step scales its gradients down so that their norm, all taken as one vector, is at most
 * this. INFINITY only has the norm measured. */
wv_status wv_optimizer_set_max_norm(wv_optimizer *o, double max_norm);

/* Adds gradients, by the names of their weights, to those for the next step. They are computed by that step
 * or the next call of this, so a large batch can be taken in parts. If this fails, so does that step.
 *
 * `also` lists arrays to compute with them, such as the loss. Later those would need the old weights, and the
 * forward pass again. */
wv_status wv_optimizer_accumulate(wv_optimizer *o, const wv_dict *gradients, wv_array *const *also,
                                  size_t count);

/* Computes the gradients and waits for them. If that fails, say by a label out of range, they are dropped and
 * nothing else changes. Then it queues the update of each weight that has one, and puts the new array in the
 * dictionary. That takes the memory of the old one unless something still holds it, so close the step's scope
 * first. If only the update fails, for want of memory, the new weights stay lazy. */
wv_status wv_optimizer_step(wv_optimizer *o, double rate);

/* The steps taken, with those before a restore. */
int64_t wv_optimizer_steps(const wv_optimizer *o);

/* The norm of the last step's gradients before they were scaled. It is an error without a maximum norm. */
wv_array *wv_optimizer_norm(wv_scope *s, const wv_optimizer *o);

/* A new dictionary to save: the weights, and their state under names that end in ".mean" and ".square" or
 * ".velocity", and ".master". The metadata "step" has the count, so the format must be one that keeps
 * metadata. The next step copies whatever this still holds. */
wv_dict *wv_optimizer_state(wv_scope *s, const wv_optimizer *o);

/* Takes the weights and their state from such a dictionary, which may have other entries too. The weights
 * keep their shapes, dtypes and devices. With the same settings, the steps that follow have the same bits as
 * those of an unbroken run. If it fails, nothing changes. */
wv_status wv_optimizer_restore(wv_optimizer *o, const wv_dict *state);

WV_END_DECLS

#endif
