/* Draws the spectrum of a recording as it changes over time. See `usage` below. */
#include <getopt.h>
#include <sndfile.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weave/short.h>

#include "arguments.h"
#include "output.h"
#include "picture.h"

static const char usage[] =
    "usage: spectrogram [OPTION...] SOUND.wav PICTURE.png\n"
    "Draws time to the right, frequency upwards, and 80 dB of power from dark to bright.\n"
    "It reads what libsndfile does: WAV of any sample format, rate and channels, FLAC, Ogg and more.\n"
    "  --device DEVICE  cpu, gpu, rocm[:N] or cuda[:N]; the default is the best present\n"
    "  --window N       the samples in each transform, which give N / 2 + 1 rows (1024)\n"
    "  --width N        the most columns; each is the mean over its time and the channels (1000)\n"
    "  --help\n";

static const double decibels = 80;

typedef struct {
  const char *device, *sound, *picture;
  int64_t window, width;
} options;

/* A recording, which is read a column at a time, so that hours of it take little memory. */
typedef struct {
  SNDFILE *file;
  SF_INFO info;
  int64_t hop;    /* the samples from one window to the next */
  int64_t stride; /* and from one column to the next, a multiple of that */
  int64_t span;   /* those that a column's windows cover */
  int64_t columns;
  float *samples; /* span by channels */
} recording;

static int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

static wv_status refuse(const char *path, const char *reason) {
  char message[1024];
  snprintf(message, sizeof message, "cannot read %s: %s", path, reason);
  return wv_fail(WV_ERR_IO, message);
}

/* Windows overlap by half or more, so every sample counts. */
static wv_status open_recording(recording *r, const options *o) {
  r->file = sf_open(o->sound, SFM_READ, &r->info);
  if (!r->file) return refuse(o->sound, sf_strerror(NULL));
  if (r->info.frames == 0) return refuse(o->sound, "it has no samples");
  if (!r->info.seekable || r->info.frames > INT64_C(1) << 40)
    return refuse(o->sound, "its length is not known; a pipe will not do");
  const int64_t stride = divide_up(r->info.frames, o->width), windows = divide_up(stride, o->window / 2);
  r->hop = divide_up(stride, windows);
  r->stride = windows * r->hop;
  r->span = r->stride - r->hop + o->window;
  r->columns = divide_up(r->info.frames, r->stride);
  r->samples = calloc((size_t)r->span, (size_t)r->info.channels * sizeof *r->samples);
  return r->samples ? WV_OK : wv_fail(WV_ERR_MEMORY, "out of memory");
}

/* Moves on to a column. The first window has the first sample in its middle, and there is silence beyond both
 * ends. */
static wv_status read_column(recording *r, int64_t column, const options *o) {
  const int64_t channels = r->info.channels, kept = column == 0 ? o->window / 2 : r->span - r->stride;
  if (column > 0)
    memmove(r->samples, r->samples + r->stride * channels, (size_t)(kept * channels) * sizeof(float));
  const int64_t filled = kept + sf_readf_float(r->file, r->samples + kept * channels, r->span - kept);
  memset(r->samples + filled * channels, 0, (size_t)((r->span - filled) * channels) * sizeof(float));
  return sf_error(r->file) ? refuse(o->sound, sf_strerror(r->file)) : WV_OK;
}

/* The mean power at each frequency, by the short-time Fourier transform. */
static wv_array *column_power(wv_scope *s, const recording *r, wv_array *taper) {
  wv_array *samples = wv_from_host(s, r->samples, WV_DIMS(r->span, r->info.channels), WV_FLOAT32);
  samples = wv_where(s, wv_isfinite(s, samples), samples, 0);
  wv_array *windows = wv_windows(s, samples, 0, wv_size(taper), r->hop);
  wv_array *spectra = wv_rfft(s, wv_multiply(s, windows, taper), WV_NO_DIMS, WV_DIMS(-1));
  return wv_mean(s, wv_square(s, wv_abs(s, spectra)), WV_DIMS(0, 1), false);
}

/* Fills *power, which has a row for each column of the picture. */
static wv_status analyse(wv_scope *outer, recording *r, wv_array **power, const options *o) {
  wv_array *taper = wv_index(outer, wv_hanning(outer, o->window + 1, WV_FLOAT32), ":-1");
  wv_assign(power, wv_zeros(outer, WV_DIMS(r->columns, o->window / 2 + 1), WV_FLOAT32));
  wv_status status = wv_eval(WV_ARRAYS(taper));
  for (int64_t column = 0; column < r->columns && status == WV_OK; column++) {
    if ((status = read_column(r, column, o)) != WV_OK) break;
    wv_scope *s = wv_scope_open(o->device);
    wv_assign(power, wv_index_update(s, *power, column_power(s, r, taper), "%ld", (long)column));
    wv_scope_close(s);
    status = wv_eval_async(power, 1);
  }
  return status;
}

static wv_status draw(wv_scope *s, const recording *r, wv_array *power, const options *o) {
  wv_array *peak = wv_maximum(s, wv_max(s, power, WV_ALL_AXES, false), 1e-30); /* silence is black */
  wv_array *level = wv_add(s, 1, wv_multiply(s, 10 / decibels, wv_log10(s, wv_divide(s, power, peak))));
  wv_array *frequencies = wv_rfftfreq(s, o->window, 1.0 / r->info.samplerate, WV_FLOAT32);
  double strongest = 0;
  wv_status status = wv_item(
      wv_take(s, frequencies, wv_argmax(s, wv_sum(s, power, WV_DIMS(0), false), 0, false), 0), &strongest);
  if (status == WV_OK)
    status = save_picture(s, wv_index(s, wv_transpose(s, level, WV_ALL_AXES), "::-1"), o->picture);
  if (status != WV_OK) return status;
  printf("%.2f s of %d channel%s at %d Hz, strongest at %.0f Hz\n",
         (double)r->info.frames / r->info.samplerate, r->info.channels, r->info.channels == 1 ? "" : "s",
         r->info.samplerate, strongest);
  printf("drew %s on %s: %ld columns of %.2f ms, and %ld rows of %.2f Hz\n", o->picture, wv_scope_device(s),
         (long)r->columns, 1e3 * (double)r->stride / r->info.samplerate, (long)wv_size(frequencies),
         r->info.samplerate / (double)o->window);
  return WV_OK;
}

/* Returns -1 to go on, or else the exit status. */
static int parse(int argc, char **argv, options *o) {
  static const struct option known[] = {{"device", 1, NULL, 'd'},
                                        {"window", 1, NULL, 'n'},
                                        {"width", 1, NULL, 'w'},
                                        {"help", 0, NULL, 'h'},
                                        {NULL, 0, NULL, 0}};
  for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) switch (option) {
    case 'd': o->device = optarg; break;
    case 'n': o->window = number_in(optarg, 2, 65536); break;
    case 'w': o->width = number_in(optarg, 2, 65536); break;
    case 'h': fputs(usage, stdout); return 0;
    default: fputs(usage, stderr); return 2;
    }
  const char *fault = !o->window || !o->width ? "--window and --width are whole numbers from 2 to 65536"
                      : argc - optind != 2 || !is_png_name(argv[optind + 1])
                          ? "give a sound file, and a name that ends in .png"
                          : NULL;
  if (fault) {
    fprintf(stderr, "spectrogram: %s\n%s", fault, usage);
    return 2;
  }
  o->sound = argv[optind];
  o->picture = argv[optind + 1];
  return -1;
}

int main(int argc, char **argv) {
  options o = {.window = 1024, .width = 1000};
  const int status = parse(argc, argv, &o);
  if (status >= 0) return finish_output("spectrogram", status);
  wv_scope *s = wv_scope_open(o.device);
  recording r = {0};
  wv_array *power = NULL;
  const bool sound = open_recording(&r, &o) == WV_OK && analyse(s, &r, &power, &o) == WV_OK &&
                     draw(s, &r, power, &o) == WV_OK;
  if (!sound) fprintf(stderr, "spectrogram: %s\n", wv_last_error());
  wv_assign(&power, NULL);
  wv_scope_close(s);
  free(r.samples);
  if (r.file) sf_close(r.file);
  return finish_output("spectrogram", sound ? 0 : 1);
}
