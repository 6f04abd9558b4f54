/* The descriptor of a Fourier transform. */
#include "core/ops/fft.h"

#include "core/transforms/rules.h"

/* A half spectrum with `factor` on each frequency that also stands for its negative: all but 0 and n / 2. */
static wv_array *weighted(wvi_call call, wv_array *half, int64_t length, double factor) {
  const int64_t count = length / 2 + 1;
  wv_array *twice = MUL(wvi_positions(call, 1, &count), wv_int(call.scope, 2));
  wv_array *paired = OP2(LOGICAL_AND, twice, OP2(LESS, twice, wv_int(call.scope, length)));
  return MUL(half, WHERE(paired, NUM(factor), NUM(1)));
}

/* The matrix of a complex transform is symmetric, so it is its own transpose. */
static wv_array *vjp(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  const wvi_fft_params *params = (const wvi_fft_params *)p->out->params;
  const int64_t length = wv_dim(params->kind == WVI_FFT_REAL_INVERSE ? p->out : p->in[which], -1);
  wv_array *g = p->cotangent;
  switch (params->kind) {
  case WVI_FFT_REAL_FORWARD:
    g = weighted(call, OP1(CONJUGATE, g), length, 0.5);
    return wvi_fft(call, WVI_FFT_REAL_INVERSE, g, params->axis_count, length);
  case WVI_FFT_REAL_INVERSE:
    g = wvi_fft(call, WVI_FFT_REAL_FORWARD, g, params->axis_count, length);
    return weighted(call, OP1(CONJUGATE, g), length, 2);
  default: return wvi_fft(call, params->kind, g, params->axis_count, length);
  }
}

const wvi_primitive wvi_fft_primitive = {
    .forms = {wvi_cpu_fft, wvi_gpu_fft},
    .rules = &(const wvi_rules){.vjp = vjp, .jvp = wvi_linear_jvp, .vmap = wvi_leading_axis_vmap},
};
