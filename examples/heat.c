/* A torch draws a figure of eight on a metal plate, and the heat spreads. See `usage` below. */
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <weave/short.h>

#include "arguments.h"
#include "output.h"
#include "picture.h"

static const char usage[] =
    "usage: heat [OPTION...] PICTURE.png\n"
    "Solves the heat equation on a plate with cold edges, under a moving torch,\n"
    "and draws the temperature at the end.\n"
    "  --device DEVICE  cpu, gpu, rocm[:N] or cuda[:N]; the default is the best present\n"
    "  --size N         the plate has N by 2 N cells (400)\n"
    "  --steps N        the steps of time that the torch takes to go round (3000)\n"
    "  --help\n";

/* The share of a difference between neighbours that flows in a step. Above 1/4 the scheme is unstable. */
static const double diffusion = 0.2;

/* The degrees that a step adds under the middle of the torch. */
static const double power = 10;

typedef struct {
  const char *device, *picture;
  long size, steps;
} options;

/* The torch's profile along the inner cells of a side. */
static wv_array *bell(wv_scope *s, long cells, double middle, double radius) {
  wv_array *distance =
      wv_subtract(s, wv_arange(s, 1, (double)cells - 1, 1, WV_FLOAT32), middle * (double)cells);
  return wv_exp(s, wv_divide(s, wv_square(s, distance), -radius * radius));
}

static wv_array *torch(wv_scope *s, const options *o, long step) {
  const double angle = 2 * M_PI * (double)step / (double)o->steps, radius = (double)o->size / 25;
  return wv_multiply(s, wv_index(s, bell(s, o->size, 0.5 - 0.3 * sin(2 * angle), radius), ":, None"),
                     wv_multiply(s, power, bell(s, 2 * o->size, 0.5 + 0.38 * cos(angle), radius)));
}

/* One explicit step of the five-point stencil. The edges stay as they are. */
static wv_array *conduct(wv_scope *s, wv_array *u, wv_array *heating) {
  wv_array *middle = wv_index(s, u, "1:-1, 1:-1");
  wv_array *around = wv_add(s, wv_add(s, wv_index(s, u, ":-2, 1:-1"), wv_index(s, u, "2:, 1:-1")),
                            wv_add(s, wv_index(s, u, "1:-1, :-2"), wv_index(s, u, "1:-1, 2:")));
  wv_array *flow = wv_multiply(s, diffusion, wv_subtract(s, around, wv_multiply(s, 4, middle)));
  return wv_index_update(s, u, wv_add(s, middle, wv_add(s, flow, heating)), "1:-1, 1:-1");
}

static double seconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* A terminal gets one line, written over and over. */
static wv_status show_progress(wv_array *u, const options *o, long step, double start) {
  wv_scope *s = wv_scope_open(o->device);
  double hottest = 0;
  const wv_status status = wv_item(wv_max(s, u, WV_ALL_AXES, false), &hottest);
  wv_scope_close(s);
  if (status != WV_OK) return status;
  printf("%3ld%%  step %ld of %ld, hottest %7.2f degrees, %7.1f us a step%s", 100 * step / o->steps, step,
         o->steps, hottest, 1e6 * (seconds() - start) / (double)step,
         isatty(STDOUT_FILENO) && step < o->steps ? "  \r" : "  \n");
  fflush(stdout);
  return WV_OK;
}

static wv_status simulate(wv_array **u, const options *o) {
  const long reports = isatty(STDOUT_FILENO) ? 100 : 10;
  const double start = seconds();
  wv_status status = WV_OK;
  for (long step = 1; step <= o->steps && status == WV_OK; step++) {
    wv_scope *s = wv_scope_open(o->device);
    if (step == 1) wv_assign(u, wv_zeros(s, WV_DIMS(o->size, 2 * o->size), WV_FLOAT32));
    wv_assign(u, conduct(s, *u, torch(s, o, step)));
    wv_scope_close(s);
    status = wv_eval_async(u, 1);
    if (status == WV_OK && step * reports / o->steps > (step - 1) * reports / o->steps)
      status = show_progress(*u, o, step, start);
  }
  return status;
}

/* The square root brings out the cooler parts of the trail. */
static wv_status draw(wv_array *u, const options *o) {
  wv_scope *s = wv_scope_open(o->device);
  const wv_status status =
      save_picture(s, wv_sqrt(s, wv_divide(s, u, wv_max(s, u, WV_ALL_AXES, false))), o->picture);
  if (status == WV_OK)
    printf("drew %s, %ld by %ld, on %s\n", o->picture, 2 * o->size, o->size, wv_scope_device(s));
  wv_scope_close(s);
  return status;
}

/* Returns -1 to go on, or else the exit status. */
static int parse(int argc, char **argv, options *o) {
  static const struct option known[] = {{"device", 1, NULL, 'd'},
                                        {"size", 1, NULL, 's'},
                                        {"steps", 1, NULL, 'n'},
                                        {"help", 0, NULL, 'h'},
                                        {NULL, 0, NULL, 0}};
  for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) switch (option) {
    case 'd': o->device = optarg; break;
    case 's': o->size = number_in(optarg, 10, 100000); break;
    case 'n': o->steps = number_in(optarg, 1, 1000000000); break;
    case 'h': fputs(usage, stdout); return 0;
    default: fputs(usage, stderr); return 2;
    }
  o->picture = argv[optind];
  const char *fault = !o->size    ? "--size is a whole number from 10 to 100000"
                      : !o->steps ? "--steps is a whole number from 1 to 1000000000"
                      : argc - optind != 1 || !is_png_name(o->picture) ? "give one name that ends in .png"
                                                                       : NULL;
  if (fault) fprintf(stderr, "heat: %s\n%s", fault, usage);
  return fault ? 2 : -1;
}

int main(int argc, char **argv) {
  options o = {.size = 400, .steps = 3000};
  const int status = parse(argc, argv, &o);
  if (status >= 0) return finish_output("heat", status);
  wv_array *u = NULL;
  const bool sound = simulate(&u, &o) == WV_OK && draw(u, &o) == WV_OK;
  if (!sound) fprintf(stderr, "heat: %s\n", wv_last_error());
  wv_assign(&u, NULL);
  return finish_output("heat", sound ? 0 : 1);
}
