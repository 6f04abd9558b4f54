/* Weave: lazy arrays that run fused on a GPU or on the CPU.
 *
 * Ops build a graph and compute nothing; wv_eval, or reading a result, runs it.
 *
 * Errors. A call that returns an array never returns NULL. A bad call returns an error array, later ops
 * pass it on, and whatever computes or reads it returns its status. A NULL argument is such an error.
 *
 * Ownership. An op borrows its inputs, from any scope and any device. Its scope owns the result and says
 * where it is computed.
 *
 * Threads. One thread at a time uses a scope. Any thread may read, evaluate, retain or release any array. */
#ifndef WEAVE_WEAVE_H
#define WEAVE_WEAVE_H

#include <weave/array.h>
#include <weave/assemble.h>
#include <weave/convolution.h>
#include <weave/create.h>
#include <weave/custom.h>
#include <weave/device.h>
#include <weave/dict.h>
#include <weave/dtype.h>
#include <weave/elementwise.h>
#include <weave/eval.h>
#include <weave/fft.h>
#include <weave/grad.h>
#include <weave/index.h>
#include <weave/inspect.h>
#include <weave/interop.h>
#include <weave/io.h>
#include <weave/linalg.h>
#include <weave/nn.h>
#include <weave/operator.h>
#include <weave/optimizer.h>
#include <weave/quantize.h>
#include <weave/random.h>
#include <weave/reduce.h>
#include <weave/scan.h>
#include <weave/scope.h>
#include <weave/sort.h>
#include <weave/statistics.h>
#include <weave/types.h>
#include <weave/view.h>

#endif
