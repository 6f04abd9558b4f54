/* Makes the tables. Every value is worked out in double, and rounded once. */
#include <math.h>
#include <stdlib.h>

#include "backend/cpu/fft/cache.h"
#include "backend/cpu/loops.h"

/* w(n)^power. Symmetries bring the angle below an eighth of a turn, so that its rounding hardly shows and the
 * quarter turns are exact. */
static wvi_fft_number root(size_t power, size_t n) {
  const size_t eighths = power % n * 8, octant = eighths / n;
  const double angle = M_PI_4 * ((double)(octant % 2 ? n - eighths % n : eighths % n) / (double)n);
  const bool steep = (octant + 1) & 2;
  const double x = steep ? sin(angle) : cos(angle), y = steep ? cos(angle) : sin(angle);
  return (wvi_fft_number){(octant + 2) & 4 ? 0 - x : x, octant < 4 ? 0 - y : y};
}

/* Fills a table's memory from its start. */
typedef struct {
  char *at;
  wv_dtype dtype;
} writer;

static void write_part(writer *w, double value) {
  if (w->dtype == WV_FLOAT32)
    *(float *)w->at = (float)value;
  else
    *(double *)w->at = value;
  w->at += wvi_dtypes[w->dtype].size;
}

static void write_number(writer *w, wvi_fft_number z) { write_part(w, z.re), write_part(w, z.im); }

size_t wvi_fft_convolution_length(size_t n) {
  size_t best = SIZE_MAX;
  for (size_t fives = 1; fives < 2 * n; fives *= 5)
    for (size_t odd = fives; odd < 2 * n; odd *= 3) {
      size_t length = odd;
      while (length < 2 * n - 1) length *= 2;
      best = wvi_min(best, length);
    }
  return best;
}

/* Gives a table its stages, unless the length has too large a prime factor. */
static bool factorise(size_t length, wvi_fft_short_table *table) {
  table->padded_length = length;
  table->stage_count = 0;
  for (size_t span = 1, radix; span < length; span *= radix) {
    const size_t rest = length / span;
    const int twos = __builtin_ctzll(rest);
    radix = twos == 2 || twos == 4 ? 4 : twos >= 3 ? 8 : twos == 1 ? 2 : 3;
    while (rest % radix != 0 && radix <= WVI_FFT_MAX_RADIX) radix += 2;
    if (radix > WVI_FFT_MAX_RADIX) return false;
    table->stages[table->stage_count++] = (wvi_fft_stage){.radix = radix, .span = span};
  }
  return true;
}

static void write_stage(writer *w, wvi_fft_stage *stage) {
  stage->roots = w->at;
  for (size_t q = 0; q < stage->radix; q++) write_number(w, root(q, stage->radix));
  stage->twiddles = w->at;
  for (size_t j = 0; j < stage->span; j++)
    for (size_t q = 1; q < stage->radix; q++) write_number(w, root(j * q, stage->radix * stage->span));
}

/* The digits of an element's number, in the stages' radices, reversed. */
static void write_places(uint32_t *places, wvi_fft_short_table *table) {
  size_t known = 1;
  places[0] = 0;
  for (int i = table->stage_count - 1; i >= 0; known *= table->stages[i--].radix)
    for (size_t j = known; j < known * table->stages[i].radix; j++)
      places[j] = places[j - known] + (uint32_t)table->stages[i].span;
  places[known] = (uint32_t)known;
  table->places = places;
}

/* The filter is a transform itself, of a length that needs none. */
static bool write_chirp(writer *w, wvi_fft_short_table *table) {
  const size_t n = table->length, m = table->padded_length;
  const wvi_cpu_loops *loops = wvi_cpu_loops_in_use();
  const wvi_fft_short_table *inner = wvi_fft_short_table_for(m, WV_FLOAT64);
  wvi_fft_number *filter = calloc(m, sizeof *filter);
  void *scratch =
      inner ? aligned_alloc(loops->vector_bytes, inner->scratch_vectors * loops->vector_bytes) : NULL;
  const bool ready = filter && scratch;
  if (ready) {
    table->chirp = w->at;
    for (size_t j = 0; j < n; j++) {
      const wvi_fft_number z = root(j * j, 2 * n);
      write_number(w, z);
      filter[j] = filter[(m - j) % m] = (wvi_fft_number){z.re / (double)m, -z.im / (double)m};
    }
    const wvi_fft_line line = {(char *)filter, 2, 1, false};
    loops->fft[1].transform(&(wvi_fft_group){
        .kind = WVI_FFT_FORWARD, .table = inner, .from = line, .to = line, .lanes = 1, .scratch = scratch});
    table->filter = w->at;
    for (size_t k = 0; k < m; k++) write_number(w, filter[k]);
  }
  free(scratch);
  free(filter);
  wvi_fft_table_release(inner);
  return ready;
}

static void *make_short(size_t length, wv_dtype dtype) {
  wvi_fft_short_table plan = {.length = length};
  const bool convolves = !factorise(length, &plan);
  if (convolves) factorise(wvi_fft_convolution_length(length), &plan);
  const size_t padded = plan.padded_length;
  plan.scratch_vectors = convolves ? 4 * padded : 2 * (length + 1);
  size_t numbers = padded + length / 2 + 1 + (convolves ? length + padded : 0);
  for (int i = 0; i < plan.stage_count; i++) numbers += plan.stages[i].radix;
  wvi_fft_short_table *table = wvi_fft_table_create(sizeof plan + numbers * 2 * wvi_dtypes[dtype].size +
                                                    (padded + 1) * sizeof(uint32_t));
  if (!table) return NULL;
  *table = plan;
  writer w = {(char *)(table + 1), dtype};
  for (int i = 0; i < table->stage_count; i++) write_stage(&w, &table->stages[i]);
  table->halves = w.at;
  for (size_t k = 0; k <= length / 2; k++) write_number(&w, root(k, 2 * length));
  if (convolves && !write_chirp(&w, table)) {
    wvi_fft_table_release(table);
    return NULL;
  }
  write_places((uint32_t *)w.at, table);
  return table;
}

/* The squarest matrix. With fewer than 4 rows, most lanes would idle. */
static size_t rows_for(size_t length) {
  size_t rows = (size_t)sqrt((double)length);
  const size_t most_columns = wvi_max(WVI_FFT_MAX_SHORT, 8 * rows);
  while (length % rows != 0) rows--;
  return rows >= 4 && length / rows <= most_columns ? rows : 0;
}

/* w(2 length)^(step lane), for each lane. */
static void write_lanes(writer *w, size_t step, size_t length) {
  wvi_fft_number z[WVI_FFT_MAX_LANES];
  for (size_t lane = 0; lane < WVI_FFT_MAX_LANES; lane++) z[lane] = root(step * lane, 2 * length);
  for (size_t lane = 0; lane < WVI_FFT_MAX_LANES; lane++) write_part(w, z[lane].re);
  for (size_t lane = 0; lane < WVI_FFT_MAX_LANES; lane++) write_part(w, z[lane].im);
}

static void *make_long(size_t length, wv_dtype dtype) {
  const int fine_bits = (65 - __builtin_clzll(length)) / 2;
  const size_t rows = rows_for(length), fine = (size_t)1 << fine_bits,
               coarse = wvi_divide_up(2 * length, fine);
  wvi_fft_long_table *table =
      wvi_fft_table_create(sizeof *table + (fine + coarse) * sizeof(wvi_fft_number) +
                           (rows + 1) * 2 * WVI_FFT_MAX_LANES * wvi_dtypes[dtype].size);
  if (!table) return NULL;
  wvi_fft_number *roots = (wvi_fft_number *)(table + 1);
  for (size_t i = 0; i < fine + coarse; i++) roots[i] = root(i < fine ? i : (i - fine) * fine, 2 * length);
  writer w = {(char *)(roots + fine + coarse), dtype};
  *table = (wvi_fft_long_table){length, rows, fine_bits, roots + fine, roots, .half_steps = w.at};
  write_lanes(&w, 1, length);
  table->twiddles = w.at;
  for (size_t row = 0; row < rows; row++) write_lanes(&w, 2 * row, length);
  return table;
}

const wvi_fft_short_table *wvi_fft_short_table_for(size_t length, wv_dtype dtype) {
  return wvi_fft_table_find(make_short, length, dtype);
}

const wvi_fft_long_table *wvi_fft_long_table_for(size_t length, wv_dtype dtype) {
  return wvi_fft_table_find(make_long, length, dtype);
}
