/* Transforms go to the vendor's library, once it has got a small one of their precision right. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/buffer.h"
#include "backend/rocm/programs.h"
#include "backend/rocm/routines/fft.h"
#include "base/settings.h"

/* A plan takes a millisecond or more to make, and holds tables on the card. */
#define MOST_PLANS 32

typedef enum { UNTRIED, RIGHT, UNFIT } verdict;

typedef struct wvi_card_fft {
  pthread_mutex_t lock;
  const wvi_vendor_fft *library; /* NULL if the card has none */
  verdict verdicts[2];           /* by wvi_fft_layout.is_double */
  int plan_count;
  wvi_fft_plan plans[MOST_PLANS]; /* the one used last comes first */
  char refusal[WVI_MESSAGE_SIZE];
} card_fft;

typedef struct {
  wvi_gpu *gpu;
  wvi_fft_plan *plan;
  void *to, *from, *work;
} request;

static void note_refusal(wvi_gpu *gpu, card_fft *fft) {
  (void)snprintf(fft->refusal, sizeof fft->refusal, "%s", wv_last_error());
  if (wvi_gpu_shows_launches(gpu)) (void)fprintf(stderr, "weave: %s: %s\n", gpu->device.name, fft->refusal);
}

static wv_status create(void *argument) {
  const request *r = argument;
  return r->gpu->fft->library->create(r->plan);
}

static wv_status destroy(void *argument) {
  const request *r = argument;
  r->gpu->fft->library->destroy(r->plan);
  return WV_OK;
}

static wv_status execute(void *argument) {
  const request *r = argument;
  return r->gpu->fft->library->execute(r->plan, ((wvi_context *)r->gpu->context)->stream, r->to, r->from,
                                       r->work);
}

/* Whether a call of the library succeeds. */
static bool succeeds(wv_status (*function)(void *), request *r) {
  if (wvi_gpu_within(r->gpu, function, r) == WV_OK) return true;
  note_refusal(r->gpu, r->gpu->fft);
  return false;
}

/* Gives NULL if the library cannot make it. */
static wv_status find_plan(wvi_gpu *gpu, const wvi_fft_layout *layout, wvi_fft_plan **out_plan) {
  card_fft *fft = gpu->fft;
  int at = 0;
  while (at < fft->plan_count && memcmp(&fft->plans[at].layout, layout, sizeof *layout) != 0) at++;
  if (at == MOST_PLANS) {
    WVI_TRY(wvi_device_wait(&gpu->device));
    WVI_TRY(wvi_gpu_within(gpu, destroy, &(request){gpu, .plan = &fft->plans[at - 1]}));
    fft->plan_count = --at;
  }
  *out_plan = NULL;
  if (at == fft->plan_count) {
    fft->plans[at] = (wvi_fft_plan){.layout = *layout};
    if (!succeeds(create, &(request){gpu, .plan = &fft->plans[at]})) return WV_OK;
    fft->plan_count++;
  }
  const wvi_fft_plan found = fft->plans[at];
  memmove(fft->plans + 1, fft->plans, (size_t)at * sizeof found);
  *(*out_plan = fft->plans) = found;
  return WV_OK;
}

static wv_status transform(wvi_gpu *gpu, const wvi_fft_layout *layout, void *to, void *from, bool *out_done) {
  wvi_fft_plan *plan = NULL;
  WVI_TRY(find_plan(gpu, layout, &plan));
  if (!plan) return WV_OK;
  wvi_buffer *work = NULL;
  if (plan->work_bytes) WVI_TRY(wvi_buffer_create(&gpu->device, plan->work_bytes, &work));
  *out_done = succeeds(execute, &(request){gpu, plan, to, from, work ? work->memory : NULL});
  wvi_buffer_release(work);
  return WV_OK;
}

/* The trial is two lines, with a 1 at place 1 of the first and at place 7 of the second. */
enum { LENGTH = 60, POINTS = 2 * LENGTH, SECOND_PLACE = 7 };

typedef union {
  float f32[POINTS][2];
  double f64[POINTS][2];
} trial_points;

static bool trial_is_right(const trial_points *got, bool is_double) {
  for (int i = 0; i < POINTS; i++) {
    const double angle = -2 * M_PI * (i < LENGTH ? i : i * SECOND_PLACE % LENGTH) / LENGTH;
    const double re = is_double ? got->f64[i][0] : got->f32[i][0],
                 im = is_double ? got->f64[i][1] : got->f32[i][1];
    if (!(hypot(re - cos(angle), im - sin(angle)) < (is_double ? 1e-13 : 1e-5))) return false;
  }
  return true;
}

/* A trial that did not run leaves the verdict open. */
static wv_status try_out(wvi_gpu *gpu, bool is_double) {
  const wvi_fft_layout layout = {WVI_FFT_FORWARD, 1, is_double, .in_place = true, {LENGTH}, .count = 2};
  trial_points points = {.f64 = {{0}}};
  if (is_double)
    points.f64[1][0] = points.f64[LENGTH + SECOND_PLACE][0] = 1;
  else
    points.f32[1][0] = points.f32[LENGTH + SECOND_PLACE][0] = 1;
  wvi_buffer *buffer = NULL;
  WVI_TRY(wvi_buffer_create(&gpu->device, sizeof points, &buffer));
  bool ran = false;
  wv_status status = wvi_buffer_write(buffer, 0, &points, sizeof points);
  if (status == WV_OK) status = transform(gpu, &layout, buffer->memory, buffer->memory, &ran);
  if (status == WV_OK && ran) status = wvi_buffer_read(buffer, 0, &points, sizeof points);
  wvi_buffer_release(buffer);
  if (status != WV_OK || !ran) return status;
  card_fft *fft = gpu->fft;
  fft->verdicts[is_double] = trial_is_right(&points, is_double) ? RIGHT : UNFIT;
  if (fft->verdicts[is_double] == RIGHT) return WV_OK;
  wvi_set_error("%s got a transform of %s wrong", fft->library->name, is_double ? "complex128" : "complex64");
  note_refusal(gpu, fft);
  return WV_OK;
}

wv_status wvi_vendor_transform(wvi_gpu *gpu, const wvi_fft_layout *layout, void *to, void *from,
                               bool *out_done) {
  card_fft *fft = gpu->fft;
  *out_done = false;
  pthread_mutex_lock(&fft->lock);
  const verdict *known = &fft->verdicts[layout->is_double];
  wv_status status = *known == UNTRIED ? try_out(gpu, layout->is_double) : WV_OK;
  if (status == WV_OK && *known == RIGHT) status = transform(gpu, layout, to, from, out_done);
  pthread_mutex_unlock(&fft->lock);
  if (!*out_done) return status;
  wvi_gpu_count_launch(gpu, WVI_FAMILY_FFT);
  if (wvi_gpu_shows_launches(gpu))
    (void)fprintf(stderr, "weave: %s: %s, %lld of %d axes\n", gpu->device.name, fft->library->name,
                  (long long)layout->count, layout->rank);
  return WV_OK;
}

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

/* With `loading` held. */
static wv_status load_library(const wvi_gpu *gpu, const wvi_vendor_fft **out_library) {
  *out_library = gpu->card.nvidia ? &wvi_cufft : &wvi_rocfft;
  if (!wvi_is_switched_on("WEAVE_FFT", true)) return WVI_FAIL(WV_ERR_DEVICE, "WEAVE_FFT is off");
  if (!gpu->platform->within) return WVI_FAIL(WV_ERR_DEVICE, "%s has no runtime", gpu->device.name);
  return (*out_library)->load(gpu);
}

wv_status wvi_vendor_fft_find(const wvi_gpu *gpu, const wvi_vendor_fft **out_library) {
  pthread_mutex_lock(&loading);
  const wv_status status = load_library(gpu, out_library);
  pthread_mutex_unlock(&loading);
  return status;
}

const char *wvi_vendor_fft_refusal(const wvi_gpu *gpu) {
  const card_fft *fft = gpu->fft;
  return fft ? fft->refusal : "";
}

const wvi_vendor_fft *wvi_vendor_fft_of(wvi_gpu *gpu) {
  if (gpu->fft) return gpu->fft->library;
  pthread_mutex_lock(&loading);
  card_fft *made = gpu->fft ? NULL : calloc(1, sizeof *made);
  if (made) {
    const wvi_vendor_fft *library;
    pthread_mutex_init(&made->lock, NULL);
    if (load_library(gpu, &library) == WV_OK)
      made->library = library;
    else
      note_refusal(gpu, made);
    gpu->fft = made;
  }
  pthread_mutex_unlock(&loading);
  return gpu->fft ? gpu->fft->library : NULL;
}
