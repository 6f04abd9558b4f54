/* Transforms: gradients, tangents, batches and checkpoints. Each takes a lazy graph and gives ordinary lazy
 * arrays, so they fuse, and compose in any order.
 *
 * A gradient is the same whatever has been read before, or an error. A loop's state is cut from its past once
 * it is stored and its scope has closed; a gradient that would have to cross such a cut is WV_ERR_ARGUMENT. A
 * result that a helper holds in an older scope keeps its past.
 *
 * A gradient has the shape and dtype of its array. With respect to a complex z it is dL/dRe z + i dL/dIm z,
 * as in PyTorch, so z - rate * gradient descends. Ties in a maximum or a minimum share the gradient equally.
 * Each op's rule runs on that op's device, and the results are on the device of the scope. */
#ifndef WEAVE_GRAD_H
#define WEAVE_GRAD_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* grads[i] = d loss / d wrt[i]. loss is one real float, and each wrt is float or complex.
 *
 * A wrt that loss does not depend on, or only through integers and bools, is WV_ERR_ARGUMENT. So is a path
 * through an op without a rule; the message names it. If its only paths go through wv_stop_gradient, a step
 * such as wv_floor, or the condition of wv_where, it gets zeros. On any error, grads holds error arrays. */
wv_status wv_grad(wv_scope *s, wv_array *loss, wv_array *const *wrt, size_t count, wv_array **grads);

/* The vector-Jacobian product: the gradients of the sum over j of sum(cotangents[j] * outputs[j]), with the
 * cotangents held constant. For complex arrays the terms are real(conjugate(cotangent) * output). Each
 * cotangent has the shape of its output, and is cast to its dtype. Otherwise it is as wv_grad. */
wv_status wv_vjp(wv_scope *s, wv_array *const *outputs, wv_array *const *cotangents, size_t output_count,
                 wv_array *const *wrt, size_t count, wv_array **grads);

/* The Jacobian-vector product: results[j] is the rate at which outputs[j] changes as each wrt[i] moves along
 * tangents[i], which has its shape and is cast to its dtype. An output that depends on no wrt gets zeros. The
 * errors are those of wv_vjp. Of a gradient, this is the product with the Hessian. */
wv_status wv_jvp(wv_scope *s, wv_array *const *outputs, size_t output_count, wv_array *const *wrt,
                 wv_array *const *tangents, size_t count, wv_array **results);

/* The outputs with each examples[i] replaced by every slice of batches[i] along axis 0, stacked along axis 0.
 * The graph is batched, so its kernels do not grow in number with the batch.
 *
 * An example is any array of a slice's shape and dtype, such as the first slice or wv_zeros, but not a weak
 * scalar or a constant random key. It is not computed. A value that the program has read is a constant.
 * WV_ERR_ARGUMENT names an op whose shape depends on an example's values, and a custom kernel or a callback
 * that depends on an example and has no wv_custom_vmap. On any error, results holds error arrays. */
wv_status wv_vmap(wv_scope *s, wv_array *const *outputs, size_t output_count, wv_array *const *examples,
                  wv_array *const *batches, size_t count, wv_array **results);

/* The values of `output`. A gradient computes what lies between up to 31 inputs and it again, instead of
 * keeping that. List a layer's activations, not its weights: gradients reach those anyway. It takes no
 * kernel. */
wv_array *wv_checkpoint(wv_scope *s, wv_array *output, wv_array *const *inputs, size_t count);

/* The same values, as a constant for gradients. It takes no kernel. */
wv_array *wv_stop_gradient(wv_scope *s, wv_array *a);

/* A user's rule: the gradient with respect to inputs[which], given the one with respect to `output`. It
 * builds that from ordinary ops in s, with the shape of the input or a shape that the input broadcasts to,
 * and returns it, or an error array. It is called within wv_grad, wv_vjp or wv_jvp, only for the inputs that
 * need it. wv_jvp transposes what it builds, and after wv_vmap it is called on placeholders for one example.
 */
typedef wv_array *wv_vjp_rule(wv_scope *s, wv_array *cotangent, wv_array *output, wv_array *const *inputs,
                              size_t which, void *context);

/* The values of `output`, whose gradient goes to up to 31 inputs by `rule`, and not through the ops that made
 * it. It takes no kernel. `release`, unless NULL, is called once with the context when that is no longer
 * needed, also after a failure; it may run on any thread, and must not call Weave. */
wv_array *wv_custom_vjp(wv_scope *s, wv_array *output, wv_array *const *inputs, size_t count,
                        wv_vjp_rule *rule, void *context, void (*release)(void *context));

/* A user's rule for wv_vmap: the batch of an output, from a batch of each input. Those all have the same
 * first axis; an input that the examples share is broadcast along it. It returns an array of s, or an error
 * array. */
typedef wv_array *wv_vmap_rule(wv_scope *s, wv_array *const *batches, void *context);

/* The values of `output`, which wv_vmap makes from up to 31 inputs by `rule`, and not through the ops that
 * made it. For both rules, pass the result to wv_custom_vjp. Otherwise it is as that function. */
wv_array *wv_custom_vmap(wv_scope *s, wv_array *output, wv_array *const *inputs, size_t count,
                         wv_vmap_rule *rule, void *context, void (*release)(void *context));

WV_END_DECLS

#endif
