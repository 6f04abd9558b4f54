/* The entry points of librocfft that Weave calls. It waits for its stream and sums on the host. It takes the
 * liberties that the real one's manual allows: it overwrites its input and its work buffer, and refuses a
 * spectrum that no real signal has. */
#include <complex.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "hip.h"

enum { SUCCESS, FAILURE, INVALID_VALUE, INVALID_DIMENSIONS, INVALID_WORK_BUFFER = 8 };
enum { FORWARD, INVERSE, REAL_FORWARD, REAL_INVERSE };

/* The processors that it has code for, named as in a bundle of code objects. */
const char hipsim_rocfft_bundle[] =
    "hipv4-amdgcn-amd-amdhsa--gfx90a\0hipv4-amdgcn-amd-amdhsa--gfx942:xnack-\0 and no more";

/* For tests: the calls that have transformed, and the plans that exist. */
atomic_int hipsim_rocfft_transforms, hipsim_rocfft_plans;

static atomic_bool is_set_up;

typedef struct {
  int card, type;
  bool in_place, is_double;
  size_t lengths[3], count; /* innermost first */
} plan;

typedef struct {
  hipsim_stream *stream;
  void *work;
  size_t work_bytes;
} execution;

int rocfft_setup(void) {
  is_set_up = true;
  return SUCCESS;
}

int rocfft_plan_create(plan **out, int placement, int type, int precision, size_t rank, const size_t *lengths,
                       size_t count, void *description) {
  int card;
  if (!is_set_up) hipsim_violation("rocFFT was not set up");
  if (hipsim_should_fail(__func__) || hipGetDevice(&card) != hipSuccess) return FAILURE;
  if (rank < 1 || rank > 3) return INVALID_DIMENSIONS;
  if (placement >> 1 || type >> 2 || precision >> 1 || description ||
      (type >= REAL_FORWARD && placement == 0))
    return INVALID_VALUE;
  *out = hipsim_new(sizeof **out);
  **out = (plan){card, type, placement == 0, precision == 1, {1, 1, 1}, count};
  memcpy((*out)->lengths, lengths, rank * sizeof *lengths);
  hipsim_rocfft_plans++;
  return SUCCESS;
}

int rocfft_plan_destroy(plan *p) {
  free(p);
  hipsim_rocfft_plans--;
  return SUCCESS;
}

int rocfft_plan_get_work_buffer_size(const plan *p, size_t *out) {
  *out = p->lengths[0] % 2 * p->lengths[0] * 16;
  return SUCCESS;
}

int rocfft_execution_info_create(execution **out) {
  if (hipsim_should_fail(__func__)) return FAILURE;
  *out = hipsim_new(sizeof **out);
  return SUCCESS;
}

int rocfft_execution_info_destroy(execution *e) {
  free(e);
  return SUCCESS;
}

int rocfft_execution_info_set_stream(execution *e, hipsim_stream *stream) {
  e->stream = stream;
  return SUCCESS;
}

int rocfft_execution_info_set_work_buffer(execution *e, void *work, size_t bytes) {
  e->work = work, e->work_bytes = bytes;
  return work ? SUCCESS : INVALID_WORK_BUFFER;
}

static void *resolved(const void *address, size_t bytes) {
  void *memory = hipsim_resolve(address, bytes);
  if (!memory) hipsim_violation("rocFFT was given an array that no allocation holds");
  return memory;
}

static double get(const plan *p, const void *parts, size_t i) {
  return p->is_double ? ((const double *)parts)[i] : ((const float *)parts)[i];
}

static double complex get_complex(const plan *p, const void *parts, size_t i) {
  double complex z;
  memcpy(&z, (double[]){get(p, parts, 2 * i), get(p, parts, 2 * i + 1)}, sizeof z);
  return z;
}

static void put(const plan *p, void *parts, size_t i, double value) {
  if (p->is_double)
    ((double *)parts)[i] = value;
  else
    ((float *)parts)[i] = (float)value;
}

/* The definition, along an axis of length n whose elements are `stride` apart. */
static void sum_along(double complex *z, size_t size, size_t n, size_t stride, double sign) {
  double complex *roots = hipsim_new(2 * n * sizeof *roots), *line = roots + n;
  for (size_t j = 0; j < n; j++)
    roots[j] = (double complex)cexpl(sign * 2 * M_PIl * I * (long double)j / (long double)n);
  for (size_t first = 0; first < size; first++) {
    if (first / stride % n != 0) continue;
    for (size_t j = 0; j < n; j++) line[j] = z[first + j * stride];
    for (size_t k = 0; k < n; k++) {
      double complex sum = 0;
      for (size_t j = 0, power = 0; j < n; j++, power += k, power -= power < n ? 0 : n)
        sum += line[j] * roots[power];
      z[first + k * stride] = sum;
    }
  }
  free(roots);
}

/* Element i of the whole spectrum, from its half. */
static double complex completed(const plan *p, const void *half, size_t i) {
  const size_t *n = p->lengths, column = i % n[0], line = i / n[0], row = line % n[1],
               plane = line / n[1] % n[2];
  const size_t opposite = (line / n[1] - plane + (n[2] - plane) % n[2]) * n[1] + (n[1] - row) % n[1];
  const size_t own = line * (n[0] / 2 + 1) + column,
               other = opposite * (n[0] / 2 + 1) + (n[0] - column) % n[0];
  if (2 * column > n[0]) return conj(get_complex(p, half, other));
  const double complex z = get_complex(p, half, own);
  if (2 * column % n[0] == 0 && cabs(z - conj(get_complex(p, half, other))) > 0)
    hipsim_violation("rocFFT was given a spectrum that is not Hermitian");
  return z;
}

int rocfft_execute(const plan *p, void **inputs, void **outputs, const execution *e) {
  int card;
  size_t work_bytes;
  if (hipGetDevice(&card) != hipSuccess) return FAILURE;
  if (card != p->card || !e->stream || card != hipsim_stream_card(e->stream))
    hipsim_violation("rocFFT was called for another card or stream");
  rocfft_plan_get_work_buffer_size(p, &work_bytes);
  if (e->work_bytes < work_bytes) return INVALID_WORK_BUFFER;
  hipsim_finish_stream(e->stream);
  if (work_bytes) memset(resolved(e->work, work_bytes), HIPSIM_POISON, work_bytes);

  const size_t n = p->lengths[0], size = n * p->lengths[1] * p->lengths[2] * p->count,
               part = p->is_double ? 8 : 4;
  const size_t half = size / n * (n / 2 + 1);
  const size_t input_bytes = part * (p->type == REAL_FORWARD   ? size
                                     : p->type == REAL_INVERSE ? 2 * half
                                                               : 2 * size);
  const size_t output_bytes = part * (p->type == REAL_INVERSE   ? size
                                      : p->type == REAL_FORWARD ? 2 * half
                                                                : 2 * size);
  void *from = resolved(inputs[0], input_bytes),
       *to = p->in_place ? from : resolved(outputs[0], output_bytes);
  double complex *z = hipsim_new(size * sizeof *z);
  for (size_t i = 0; i < size; i++)
    z[i] = p->type == REAL_FORWARD   ? get(p, from, i)
           : p->type == REAL_INVERSE ? completed(p, from, i)
                                     : get_complex(p, from, i);
  memset(from, HIPSIM_POISON, input_bytes);
  const bool fails = hipsim_should_fail(__func__);
  for (size_t d = 0, stride = 1; d < 3 && !fails; stride *= p->lengths[d++])
    if (p->lengths[d] > 1) sum_along(z, size, p->lengths[d], stride, p->type % 2 ? 1 : -1);
  z[0] += (double)hipsim_number("HIPSIM_ROCFFT_ERROR", 0);
  for (size_t i = 0, at = 0; i < size && !fails; i++) {
    if (p->type == REAL_FORWARD && i % n > n / 2) continue;
    put(p, to, at++, creal(z[i]));
    if (p->type != REAL_INVERSE) put(p, to, at++, cimag(z[i]));
  }
  free(z);
  hipsim_rocfft_transforms += !fails;
  return fails ? FAILURE : SUCCESS;
}
