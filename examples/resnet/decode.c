#include "decode.h"

#include <errno.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>
#include <png.h>

#include "files.h"

/* A file of a few bytes can claim any size. */
#define MOST_PIXELS ((size_t)1 << 28)

/* Both libraries report an error by a jump. */
typedef struct {
  struct jpeg_error_mgr jpeg_errors; /* first, so that libjpeg's pointer to it leads here */
  jmp_buf failure;
  const char *file;
  uint8_t *pixels;
  size_t height, width;
} decoder;

static _Noreturn void fail(decoder *d, const char *reason) {
  complain("unable to read %s: %s", d->file, reason);
  longjmp(d->failure, 1);
}

static void make_room(decoder *d, size_t height, size_t width) {
  if (height * width > MOST_PIXELS) fail(d, "it has too many pixels");
  d->height = height, d->width = width;
  d->pixels = calloc(height * width, 3);
  if (!d->pixels) fail(d, "out of memory");
}

static void on_jpeg_error(j_common_ptr jpeg) {
  char reason[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, reason);
  fail((decoder *)jpeg->err, reason);
}

/* libjpeg only warns of a file that is cut short or damaged, and makes up the rest. */
static void on_jpeg_message(j_common_ptr jpeg, int level) {
  if (level < 0) on_jpeg_error(jpeg);
}

static bool decode_jpeg(decoder *d, struct jpeg_decompress_struct *jpeg, FILE *in) {
  jpeg->err = jpeg_std_error(&d->jpeg_errors);
  d->jpeg_errors.error_exit = on_jpeg_error;
  d->jpeg_errors.emit_message = on_jpeg_message;
  if (setjmp(d->failure)) return false;
  jpeg_create_decompress(jpeg);
  jpeg_stdio_src(jpeg, in);
  jpeg_read_header(jpeg, TRUE);
  if (jpeg->num_components == 4) fail(d, "it is in CMYK, not in RGB or grey");
  jpeg->out_color_space = JCS_RGB;
  make_room(d, jpeg->image_height, jpeg->image_width);
  jpeg_start_decompress(jpeg);
  while (jpeg->output_scanline < d->height)
    jpeg_read_scanlines(jpeg, &(JSAMPROW){d->pixels + jpeg->output_scanline * d->width * 3}, 1);
  return true;
}

static void on_png_error(png_structp png, png_const_charp reason) { fail(png_get_error_ptr(png), reason); }

/* Its warnings are about chunks that are not used here. */
static void on_png_warning(png_structp png, png_const_charp reason) { (void)png, (void)reason; }

static bool decode_png(decoder *d, png_structp *png, png_infop *info, FILE *in) {
  if (setjmp(d->failure)) return false;
  *png = png_create_read_struct(PNG_LIBPNG_VER_STRING, d, on_png_error, on_png_warning);
  *info = png_create_info_struct(*png);
  if (!*info) fail(d, "out of memory");
  png_init_io(*png, in);
  png_read_info(*png, *info);
  png_set_expand(*png);
  png_set_strip_16(*png);
  png_set_strip_alpha(*png);
  png_set_gray_to_rgb(*png);
  const int passes = png_set_interlace_handling(*png);
  make_room(d, png_get_image_height(*png, *info), png_get_image_width(*png, *info));
  png_read_update_info(*png, *info);
  for (int pass = 0; pass < passes; pass++)
    for (size_t y = 0; y < d->height; y++) png_read_row(*png, d->pixels + y * d->width * 3, NULL);
  return true;
}

/* The first byte tells the formats apart, and each library checks the rest. */
static bool decode(decoder *d, FILE *in) {
  const int first = ungetc(getc(in), in);
  bool decoded = false;
  if (first == 0xff) {
    struct jpeg_decompress_struct jpeg = {0};
    decoded = decode_jpeg(d, &jpeg, in);
    jpeg_destroy_decompress(&jpeg);
  } else if (first == 0x89) {
    png_structp png = NULL;
    png_infop info = NULL;
    decoded = decode_png(d, &png, &info, in);
    png_destroy_read_struct(&png, &info, NULL);
  } else {
    complain("unable to read %s: %s", d->file,
             ferror(in) ? strerror(errno) : "it is neither a JPEG nor a PNG");
  }
  return decoded;
}

wv_array *load_picture(wv_scope *s, const char *file) {
  FILE *in = fopen(file, "rb");
  if (!in) {
    complain("unable to read %s: %s", file, strerror(errno));
    return NULL;
  }
  decoder d = {.file = file};
  wv_array *picture = NULL;
  if (decode(&d, in))
    picture = wv_from_host(s, d.pixels, WV_DIMS((int64_t)d.height, (int64_t)d.width, 3), WV_UINT8);
  free(d.pixels);
  fclose(in);
  return picture;
}
