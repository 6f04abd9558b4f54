/* Transforms one line at a time, by the four-step algorithm: as a matrix, its columns are transformed and
 * twiddled, and then its rows. A length that makes no good matrix becomes a convolution of one that does, by
 * Bluestein's algorithm. Threads take whole lines, or share each step of a very long one. */
#include <string.h>

#include "backend/buffer.h"
#include "backend/cpu/fft/lines.h"
#include "base/threads.h"

/* Threads share a line from this length on, rather than each have scratch memory for one. */
#define ALWAYS_SHARED (1 << 18)

typedef struct {
  const wvi_fft_batch *batch;
  size_t part_bytes;
  const wvi_fft_long_table *table;  /* of the batch's length */
  const wvi_fft_long_table *matrix; /* that again, or that of the convolution's length */
  const wvi_fft_short_table *columns, *rows;
  const wvi_fft_short_table *kept; /* NULL, or one that has the chirp and the filter already */
  wvi_fft_line chirp, filter;      /* for a convolution */
  size_t line_workers;
  wvi_fft_team team; /* of the first of those */
  /* For each of those, this many bytes of dense complex lines; 0 for one that is not needed. */
  size_t middle_bytes, product_bytes, spectrum_bytes;
  char *lines;
} plan;

/* One line's work. */
typedef struct {
  const plan *plan;
  wvi_fft_team team;
  wvi_fft_line middle, product, spectrum;
} workspace;

static wvi_fft_line dense(char *data) { return (wvi_fft_line){data, 2, 1, false}; }

static bool is_dense(wvi_fft_line line) { return !line.real && line.step == 2 && line.imaginary == 1; }

static wvi_fft_line every(wvi_fft_line line, size_t count) {
  line.step *= (ptrdiff_t)count;
  return line;
}

static inline wvi_fft_number get(const plan *p, wvi_fft_line line, size_t j) {
  const ptrdiff_t re = (ptrdiff_t)j * line.step, im = re + line.imaginary;
  const float *f32 = (const float *)line.data;
  if (p->part_bytes == sizeof *f32) return (wvi_fft_number){f32[re], line.real ? 0 : f32[im]};
  const double *f64 = (const double *)line.data;
  return (wvi_fft_number){f64[re], line.real ? 0 : f64[im]};
}

static inline void put(const plan *p, wvi_fft_line line, size_t j, wvi_fft_number z) {
  const ptrdiff_t re = (ptrdiff_t)j * line.step, im = line.real ? re : re + line.imaginary;
  if (p->part_bytes == sizeof(float))
    ((float *)line.data)[im] = (float)z.im, ((float *)line.data)[re] = (float)z.re;
  else
    ((double *)line.data)[im] = z.im, ((double *)line.data)[re] = z.re;
}

static wvi_fft_number swapped_if(bool swaps, wvi_fft_number z) {
  return swaps ? (wvi_fft_number){z.im, z.re} : z;
}

/* The columns are stored as rows, so the second step works in place and leaves the frequencies in order. */
static void four_step(const workspace *w, bool inverse, wvi_fft_line to, wvi_fft_line from) {
  const plan *p = w->plan;
  const size_t rows = p->columns->length, columns = p->rows->length;
  const wvi_fft_line middle = is_dense(to) && to.data != from.data ? to : w->middle;
  wvi_fft_batch step = {.kind = inverse ? WVI_FFT_INVERSE : WVI_FFT_FORWARD,
                        .dtype = p->batch->dtype,
                        .from = every(from, columns),
                        .to = middle,
                        .count = columns,
                        .rank = 1,
                        .axes = {{columns, from.step, 2 * (ptrdiff_t)rows}}};
  wvi_fft_sweep(&step, p->columns, p->matrix, &w->team);
  step.from = every(middle, rows), step.to = every(to, rows);
  step.count = step.axes[0].size = rows, step.axes[0].from = 2, step.axes[0].to = to.step;
  wvi_fft_sweep(&step, p->rows, NULL, &w->team);
}

/* A loop over the elements of lines, which threads share in whole vectors. */
typedef struct pass {
  void (*run)(const struct pass *self, size_t first, size_t end);
  const workspace *w;
  size_t count;
  wvi_fft_line to, from, by;
  bool inverse, swaps_input, swaps_output;
} pass;

static void pass_share(void *context, size_t worker) {
  const pass *s = context;
  const size_t share = wvi_align_up(wvi_divide_up(s->count, s->w->team.workers), WVI_FFT_MAX_LANES);
  s->run(s, wvi_min(worker * share, s->count), wvi_min((worker + 1) * share, s->count));
}

static void run_pass(pass s) { wvi_run_workers(pass_share, &s, s.w->team.workers); }

static void multiply(const pass *self, size_t first, size_t end) {
  const pass s = *self;
  const plan *p = s.w->plan;
  for (size_t j = first; j < end; j++) {
    const wvi_fft_number z = wvi_fft_product(swapped_if(s.swaps_input, get(p, s.from, j)), get(p, s.by, j));
    put(p, s.to, j, swapped_if(s.swaps_output, z));
  }
}

static void untangle(const pass *s, size_t first, size_t end) {
  const plan *p = s->w->plan;
  wvi_fft_loops_for(p->batch->dtype)->untangle(p->table, s->inverse, s->to, s->from, first + 1, end + 1);
}

/* The chirp, and in `to` its conjugate at both ends, scaled for the convolution. */
static void make_chirp(const pass *s, size_t first, size_t end) {
  const plan *p = s->w->plan;
  const size_t n = p->table->length, m = p->matrix->length;
  const double scale = 1 / (double)m;
  size_t power = (size_t)(__extension__((unsigned __int128)first * first % (2 * n)));
  for (size_t j = first; j < end; j++) {
    const wvi_fft_number z = wvi_fft_root(p->table, power), tap = {z.re * scale, -z.im * scale};
    put(p, p->chirp, j, z), put(p, s->to, j, tap), put(p, s->to, j ? m - j : 0, tap);
    power += 2 * j + 1;
    if (power >= 2 * n) power -= 2 * n;
  }
}

static void clear(const plan *p, wvi_fft_line line, size_t first, size_t end) {
  memset(line.data + first * 2 * p->part_bytes, 0, (end - first) * 2 * p->part_bytes);
}

static void complex_line(const workspace *w, bool inverse, wvi_fft_line to, wvi_fft_line from) {
  const plan *p = w->plan;
  const size_t n = p->table->length, m = p->matrix->length;
  if (m == n) {
    four_step(w, inverse, to, from);
    return;
  }
  run_pass((pass){multiply, w, n, w->middle, from, p->chirp, .swaps_input = inverse});
  clear(p, w->middle, n, m);
  four_step(w, false, w->product, w->middle);
  run_pass((pass){multiply, w, m, w->product, w->product, .by = p->filter});
  four_step(w, true, w->middle, w->product);
  run_pass((pass){multiply, w, n, to, w->middle, p->chirp, .swaps_output = inverse});
}

static void real_forward(const workspace *w, wvi_fft_line to, wvi_fft_line from) {
  const plan *p = w->plan;
  const size_t n = p->table->length;
  complex_line(w, false, from.real ? w->spectrum : to, from);
  if (from.real) memcpy(to.data, w->spectrum.data, (n / 2 + 1) * 2 * p->part_bytes);
  const wvi_fft_number first = get(p, to, 0);
  put(p, to, 0, (wvi_fft_number){from.real ? first.re : first.re + first.im, 0});
  if (from.real) return;
  put(p, to, n, (wvi_fft_number){first.re - first.im, 0});
  run_pass((pass){untangle, w, n / 2, to, .from = to});
}

/* The whole spectrum of a real line of odd length, from its first half. */
static void mirror(const pass *s, size_t first, size_t end) {
  const plan *p = s->w->plan;
  for (size_t k = first + 1; k <= end; k++) {
    const wvi_fft_number z = get(p, s->from, k);
    put(p, s->to, k, z), put(p, s->to, p->table->length - k, (wvi_fft_number){z.re, -z.im});
  }
}

static void real_inverse(const workspace *w, wvi_fft_line to, wvi_fft_line from) {
  const plan *p = w->plan;
  const size_t n = p->table->length;
  const double first = get(p, from, 0).re, last = to.real ? 0 : get(p, from, n).re;
  put(p, w->spectrum, 0, (wvi_fft_number){first + last, to.real ? 0 : first - last});
  run_pass((pass){to.real ? mirror : untangle, w, n / 2, w->spectrum, from, .inverse = true});
  complex_line(w, true, to, w->spectrum);
}

static workspace workspace_of(const plan *p, size_t worker) {
  char *lines = p->lines + worker * (p->middle_bytes + p->product_bytes + p->spectrum_bytes);
  workspace w = {p, p->team, dense(lines), dense(lines + p->middle_bytes),
                 dense(lines + p->middle_bytes + p->product_bytes)};
  w.team.scratch += worker * w.team.scratch_bytes;
  return w;
}

static void transform_lines(void *context, size_t worker) {
  const plan *p = context;
  const wvi_fft_batch *batch = p->batch;
  const workspace w = workspace_of(p, worker);
  const size_t share = wvi_divide_up(batch->count, p->line_workers);
  for (size_t line = worker * share; line < wvi_min((worker + 1) * share, batch->count); line++) {
    wvi_fft_cursor cursor;
    wvi_fft_seek(batch, line, &cursor);
    wvi_fft_line from = batch->from, to = batch->to;
    from.data += cursor.from * (ptrdiff_t)p->part_bytes, to.data += cursor.to * (ptrdiff_t)p->part_bytes;
    switch (batch->kind) {
    case WVI_FFT_REAL_FORWARD: real_forward(&w, to, from); break;
    case WVI_FFT_REAL_INVERSE: real_inverse(&w, to, from); break;
    default: complex_line(&w, batch->kind == WVI_FFT_INVERSE, to, from);
    }
  }
}

/* For a length whose filter would be too large to keep. */
static void make_filter(const plan *p) {
  const workspace w = workspace_of(p, 0);
  clear(p, w.middle, p->table->length, p->matrix->length);
  run_pass((pass){make_chirp, &w, p->table->length, .to = w.middle});
  four_step(&w, false, p->filter, w.middle);
}

static wv_status run(wvi_device *device, plan *p) {
  const wvi_fft_batch *batch = p->batch;
  const size_t n = p->table->length, m = p->matrix->length;
  const size_t by_steps = wvi_fft_workers(m),
               by_lines = wvi_min(wvi_fft_workers(batch->count * m), batch->count);
  const bool shared = m >= ALWAYS_SHARED || batch->count < wvi_divide_up(batch->count, by_lines) * by_steps;
  p->line_workers = shared ? 1 : by_lines;
  p->team.workers = shared ? by_steps : 1;
  p->team.scratch_bytes = wvi_max(wvi_fft_scratch_bytes(p->columns), wvi_fft_scratch_bytes(p->rows));

  const size_t n_bytes = wvi_align_up(n * 2 * p->part_bytes, 64),
               m_bytes = wvi_align_up(m * 2 * p->part_bytes, 64);
  p->middle_bytes = m != n || !is_dense(batch->to) || batch->to.data == batch->from.data ? m_bytes : 0;
  p->product_bytes = m != n ? m_bytes : 0;
  p->spectrum_bytes = batch->kind == WVI_FFT_REAL_INVERSE || batch->from.real ? n_bytes : 0;
  const size_t team_bytes = p->line_workers * p->team.workers * p->team.scratch_bytes;
  const size_t line_bytes = p->line_workers * (p->middle_bytes + p->product_bytes + p->spectrum_bytes);
  const bool makes_filter = m != n && !p->kept;
  wvi_buffer *scratch;
  WVI_TRY(
      wvi_buffer_create(device, team_bytes + line_bytes + (makes_filter ? n_bytes + m_bytes : 0), &scratch));
  p->team.scratch = scratch->memory;
  p->lines = scratch->memory + team_bytes;
  if (p->kept) p->chirp = dense((char *)p->kept->chirp), p->filter = dense((char *)p->kept->filter);
  if (makes_filter) {
    p->chirp = dense(p->lines + line_bytes), p->filter = dense(p->chirp.data + n_bytes);
    make_filter(p);
  }
  wvi_run_workers(transform_lines, p, p->line_workers);
  wvi_buffer_release(scratch);
  return WV_OK;
}

wv_status wvi_fft_long_lines(wvi_device *device, const wvi_fft_batch *batch) {
  const size_t n = batch->length;
  plan p = {.batch = batch, .part_bytes = wvi_dtypes[batch->dtype].size};
  p.table = wvi_fft_long_table_for(n, batch->dtype);
  if (p.table)
    p.matrix = wvi_fft_long_table_for(p.table->rows ? n : wvi_fft_convolution_length(n), batch->dtype);
  if (p.matrix) p.columns = wvi_fft_short_table_for(p.matrix->rows, batch->dtype);
  if (p.columns) p.rows = wvi_fft_short_table_for(p.matrix->length / p.matrix->rows, batch->dtype);
  const bool keeps_filter = p.rows && !p.table->rows && n <= WVI_FFT_MAX_SHORT;
  if (keeps_filter) p.kept = wvi_fft_short_table_for(n, batch->dtype);
  const wv_status status =
      p.rows && (p.kept || !keeps_filter) ? run(device, &p) : (wv_status)WVI_NO_HOST_MEMORY();
  wvi_fft_table_release(p.table), wvi_fft_table_release(p.matrix);
  wvi_fft_table_release(p.columns), wvi_fft_table_release(p.rows), wvi_fft_table_release(p.kept);
  return status;
}
