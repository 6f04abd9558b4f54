/* Runs heat and spectrogram on the default device, and reads the pictures that they draw.
 *
 * usage: test_pictures HEAT SPECTROGRAM */
#include <math.h>
#include <png.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/core/checks.h"

enum { MOST_PIXELS = 4096 };

static const char *heat, *spectrogram;
static char output[4096];

/* Runs a program that must end with a status and print some text. */
static void run(const char *program, const char *arguments, int status, const char *text) {
  char command[4096];
  snprintf(command, sizeof command, "'%s' 2>&1 %s", program, arguments);
  FILE *pipe = popen(command, "r");
  assert_non_null(pipe);
  output[fread(output, 1, sizeof output - 1, pipe)] = 0;
  const int ending = pclose(pipe);
  if (!WIFEXITED(ending) || WEXITSTATUS(ending) != status || !strstr(output, text))
    fail_msg("%s ended with %#x, and should with %d and \"%s\":\n%s", command, ending, status, text, output);
}

/* Gives each pixel's place in the palette, and removes the file. */
static void read_picture(int height, int width, uint8_t levels[MOST_PIXELS]) {
  png_image image = {.version = PNG_IMAGE_VERSION};
  uint8_t palette[256][3];
  assert_true(png_image_begin_read_from_file(&image, "out.png"));
  assert_int_equal(image.height, height);
  assert_int_equal(image.width, width);
  image.format = PNG_FORMAT_RGB_COLORMAP;
  assert_true(png_image_finish_read(&image, NULL, levels, 0, palette));
  assert_true(palette[0][0] < 16 && palette[255][0] > 240);
  assert_int_equal(remove("out.png"), 0);
}

static void heat_draws_what_plain_loops_compute(void **state) {
  enum { H = 30, W = 2 * H, STEPS = 50 };
  static double u[2][H][W];
  double hottest = 0;
  for (int step = 1; step <= STEPS; step++) {
    const double angle = 2 * M_PI * step / STEPS, y = H * (0.5 - 0.3 * sin(2 * angle)),
                 x = W * (0.5 + 0.38 * cos(angle));
    double(*old)[W] = u[1 - step % 2], (*next)[W] = u[step % 2];
    hottest = 0;
    for (int i = 1; i < H - 1; i++)
      for (int j = 1; j < W - 1; j++) {
        next[i][j] = (old[i][j] + old[i - 1][j] + old[i + 1][j] + old[i][j - 1] + old[i][j + 1]) / 5 +
                     10 * exp(-pow(hypot(i - y, j - x) * 25 / H, 2));
        hottest = fmax(hottest, next[i][j]);
      }
  }
  char last[64];
  snprintf(last, sizeof last, "\n100%%  step 50 of 50, hottest %7.2f degrees", hottest);
  run(heat, "--size 30 --steps 50 out.png", 0, last);
  assert_non_null(strstr(output, " 10%  step 5 of 50"));
  uint8_t levels[MOST_PIXELS];
  read_picture(H, W, levels);
  for (int i = 0; i < H * W; i++)
    assert_true(fabs(levels[i] - 255 * sqrt(u[0][i / W][i % W] / hottest)) < 0.51);
}

/* The last channel has 1000 Hz, and then 2500 Hz that are 20 dB weaker. Any other has its negative. */
static void write_sound(const char *path, int format, int channels, int count) {
  SF_INFO info = {.samplerate = 8000, .channels = channels, .format = format};
  SNDFILE *file = sf_open(path, SFM_WRITE, &info);
  assert_non_null(file);
  sf_set_string(file, SF_STR_TITLE, "two tones");
  for (int i = 0; i < count; i++) {
    const double sample = i < count / 2 ? 0.8 * sin(2 * M_PI * i / 8) : 0.08 * sin(2 * M_PI * i / 3.2);
    double frame[6];
    for (int c = 0; c < channels; c++) frame[c] = c == channels - 1 ? sample : -sample;
    assert_int_equal(sf_writef_double(file, frame, 1), 1);
  }
  assert_int_equal(sf_close(file), 0);
}

static void tones_are_drawn_at_their_times_and_frequencies(void **state) {
  enum { ROWS = 33, COLUMNS = 20, LOW = ROWS - 1 - 8, HIGH = ROWS - 1 - 20 };
  const int formats[][2] = {{SF_FORMAT_WAV | SF_FORMAT_PCM_16, 2},   {SF_FORMAT_WAV | SF_FORMAT_PCM_U8, 1},
                            {SF_FORMAT_WAVEX | SF_FORMAT_PCM_24, 6}, {SF_FORMAT_WAV | SF_FORMAT_FLOAT, 1},
                            {SF_FORMAT_RF64 | SF_FORMAT_PCM_32, 2},  {SF_FORMAT_WAV | SF_FORMAT_ULAW, 1}};
  for (size_t f = 0; f < COUNT_OF(formats); f++) {
    write_sound("in.wav", formats[f][0], formats[f][1], 1920);
    run(spectrogram, "--window 64 --width 20 in.wav out.png", 0, "at 8000 Hz, strongest at 1000 Hz");
    uint8_t levels[MOST_PIXELS];
    read_picture(ROWS, COLUMNS, levels);
    /* 6 dB are 19 levels. A Hann window gives half of a tone's amplitude to each neighbour. */
    for (int early = 1, late = 11; early < 9; early++, late++) {
      assert_in_range(levels[LOW * COLUMNS + early], 254, 255);
      assert_in_range(levels[(LOW + 1) * COLUMNS + early], 235, 237);
      assert_in_range(levels[HIGH * COLUMNS + late], 190, 193);
      assert_in_range(levels[HIGH * COLUMNS + early], 0, 130);
      assert_in_range(levels[LOW * COLUMNS + late], 0, 130);
    }
  }
}

static void silence_that_is_shorter_than_a_window_is_black(void **state) {
  uint8_t levels[MOST_PIXELS];
  write_sound("in.wav", SF_FORMAT_WAV | SF_FORMAT_PCM_16, 1, 1);
  run(spectrogram, "--window 64 in.wav out.png", 0, "1 columns");
  read_picture(33, 1, levels);
  for (int row = 0; row < 33; row++) assert_int_equal(levels[row], 0);
}

static void refusals(void **state) {
  write_sound("empty.wav", SF_FORMAT_WAV | SF_FORMAT_PCM_16, 1, 0);
  write_sound("in.wav", SF_FORMAT_WAV | SF_FORMAT_PCM_16, 1, 1);
  run(spectrogram, "empty.wav out.png", 1, "it has no samples");
  run(spectrogram, "absent.wav out.png", 1, "cannot read absent.wav: ");
  run(spectrogram, "/dev/null out.png", 1, "cannot read /dev/null: ");
  run(spectrogram, "in.wav empty.wav", 2, "ends in .png");
  run(spectrogram, "--window 1 in.wav out.png", 2, "usage: spectrogram");
  run(spectrogram, "--device abacus in.wav out.png", 1, "no device \"abacus\"");
  run(heat, "", 2, "usage: heat");
  run(heat, "--steps 3x out.png", 2, "--steps is");
  run(heat, "--device abacus out.png", 1, "no device \"abacus\"");
  run(heat, "--help", 0, "usage: heat");
  assert_int_equal(access("out.png", F_OK), -1);
  run(heat, "--size 30 --steps 1 absent/out.png", 1, "cannot write absent/out.png: No such");
  run(heat, "--size 30 --steps 1 out.png >/dev/full", 1, "cannot write the output");
  run(spectrogram, "--window 64 in.wav out.png >/dev/full", 1, "cannot write the output");
  assert_true(remove("out.png") == 0 && symlink("/dev/full", "out.png") == 0);
  run(spectrogram, "--window 64 in.wav out.png", 1, "cannot write out.png: No space");
}

int main(int argc, char **argv) {
  if (argc != 3) return EXIT_FAILURE;
  heat = argv[1], spectrogram = argv[2];
  if (!wv_device_available(NULL)) return SKIPPED;
  char folder[] = "pictures-XXXXXX";
  if (!mkdtemp(folder) || chdir(folder) != 0) return EXIT_FAILURE;
  const struct CMUnitTest tests[] = {cmocka_unit_test(heat_draws_what_plain_loops_compute),
                                     cmocka_unit_test(tones_are_drawn_at_their_times_and_frequencies),
                                     cmocka_unit_test(silence_that_is_shorter_than_a_window_is_black),
                                     cmocka_unit_test(refusals)};
  const int failed = cmocka_run_group_tests(tests, NULL, NULL);
  remove("in.wav"), remove("empty.wav"), remove("out.png");
  return failed || chdir("..") != 0 || rmdir(folder) != 0;
}
