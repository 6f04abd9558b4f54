/* The search for cliffs: many shapes, each checked, timed and compared with the copy bandwidth. */
#include "bench.h"
#include "host.h"
#include "point.h"
#include "timing.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double cliff_share = 0.5;
static const double worst_growth = 11; /* ten times, and a tenth for noise */

typedef struct {
  const bench_point *point;
  char name[112], problem[192];
  wv_array *input; /* while it is measured */
  double seconds, share;
  double growth; /* its time over that of a tenth of the size, or 0 */
} entry;

/* Whether each field of the filter, between slashes, is a whole field of the name. */
static bool matches(const char *name, const char *filter) {
  char fields[128], field[128];
  snprintf(fields, sizeof fields, "/%s/", name);
  for (const char *rest = filter; *rest; rest += strspn(rest, "/")) {
    const size_t length = strcspn(rest, "/");
    snprintf(field, sizeof field, "/%.*s/", (int)length, rest);
    if (length && !strstr(fields, field)) return false;
    rest += length;
  }
  return true;
}

static size_t choose(const bench_options *options, const bench_point *points, size_t count, entry *entries) {
  size_t chosen = 0;
  for (const bench_point *point = points; point < points + count; point++) {
    entry next = {.point = point};
    snprintf(next.name, sizeof next.name, "%s/%s/%s", point->section, point->row, point->column);
    bool wanted = options->word_count == 0;
    for (int i = 0; i < options->word_count; i++) wanted |= matches(next.name, options->words[i]);
    if (wanted) entries[chosen++] = next;
  }
  return chosen;
}

/* Uploads, once, as much data of this dtype as any chosen point reads. */
static wv_array *make_pool(wv_scope *s, const bench_point *like, const entry *entries, size_t count) {
  int64_t size = 0;
  for (size_t i = 0; i < count; i++) {
    const bench_point *point = entries[i].point;
    const int64_t end = point->start + bench_elements(point->shape);
    if (point->dtype == like->dtype && end > size) size = end;
  }
  return bench_upload(s, bench_point_data(like), WV_DIMS(size));
}

static void build(wv_scope *s, const void *context, wv_array **out) {
  const entry *subject = context;
  out[0] = bench_point_result(s, subject->point, subject->input);
}

static void measure(const bench_options *options, entry *subject, wv_array *pool) {
  wv_scope *outer = wv_scope_open(options->device), *inner = wv_scope_open(options->device);
  subject->input = bench_point_input(outer, subject->point, pool);
  const char *problem =
      wv_eval(WV_ARRAYS(subject->input)) == WV_OK
          ? bench_point_check(subject->point, bench_point_result(inner, subject->point, subject->input))
          : wv_last_error();
  if (problem) snprintf(subject->problem, sizeof subject->problem, "%s", problem);
  wv_scope_close(inner);
  if (!problem && options->size != BENCH_SIZE_SMALL) {
    subject->seconds = bench_time_formula(&(bench_formula){options->device, build, subject, 1}, 0.002);
    subject->share =
        (double)bench_point_bytes(subject->point) / subject->seconds / options->copy_bytes_per_second;
  }
  wv_scope_close(outer);
}

static bool same_section(const entry *a, const entry *b) {
  return strcmp(a->point->section, b->point->section) == 0;
}

static bool same_row(const entry *a, const entry *b) {
  return same_section(a, b) && strcmp(a->point->row, b->point->row) == 0;
}

static size_t row_length(const entry *first, const entry *end) {
  size_t length = 1;
  while (first + length < end && same_row(first, first + length)) length++;
  return length;
}

static bool same_columns(const entry *a, const entry *b, const entry *end) {
  const size_t length = row_length(a, end);
  if (!same_section(a, b) || row_length(b, end) != length) return false;
  for (size_t i = 0; i < length; i++)
    if (strcmp(a[i].point->column, b[i].point->column) != 0) return false;
  return true;
}

static const char *column_title(const entry *cell) {
  const char *equals = strchr(cell->point->column, '=');
  return equals ? equals + 1 : cell->point->column;
}

static int column_width(const entry *cell) { return (int)fmax(5, (double)strlen(column_title(cell))); }

static void print_row(const entry *row, size_t length, bool with_heading) {
  if (with_heading) {
    printf("\n%s, %-*s", row->point->section, 28 - (int)strlen(row->point->section), "% of copy");
    for (const entry *cell = row; cell < row + length; cell++)
      printf(" %*s", column_width(cell), column_title(cell));
    putchar('\n');
  }
  printf("%-30s", row->point->row);
  for (const entry *cell = row; cell < row + length; cell++) {
    /* An op that needs no work at all, such as a max over one element, has no meaningful share. */
    if (cell->problem[0] || cell->share >= 10)
      printf(" %*s", column_width(cell), cell->problem[0] ? "WRONG" : ">999");
    else
      printf(" %*.0f", column_width(cell), cell->share * 100);
    if (cell->growth > 0) printf("   %.1f times as long", cell->growth);
  }
  putchar('\n');
}

static void print_shape(wv_dims shape) {
  for (int axis = 0; axis < shape.n; axis++) printf("%c%" PRId64, axis ? ',' : '[', shape.at[axis]);
  putchar(']');
}

static void print_json(const entry *subject) {
  bench_print_json_text("name", subject->name);
  printf(", \"shape\": ");
  print_shape(subject->point->shape);
  printf(", ");
  if (subject->problem[0])
    bench_print_json_text("error", subject->problem);
  else
    printf("\"bytes\": %" PRId64 ", \"seconds\": %.6g, \"share\": %.4g", bench_point_bytes(subject->point),
           subject->seconds, subject->share);
  if (subject->growth > 0) printf(", \"growth\": %.4g", subject->growth);
}

static void print_summary(const entry *entries, size_t count, bool timed) {
  int wrong = 0, cliffs = 0, steep = 0;
  putchar('\n');
  for (const entry *subject = entries; subject < entries + count; subject++) {
    const bool is_wrong = subject->problem[0], is_cliff = timed && !is_wrong && subject->share < cliff_share;
    const bool is_steep = subject->growth > worst_growth;
    if (!is_wrong && !is_cliff && !is_steep) continue;
    printf("%s ", subject->name);
    print_shape(subject->point->shape);
    if (is_wrong) printf("  WRONG: %s", subject->problem);
    if (is_cliff) printf("  %.1f%%, %.0f us", subject->share * 100, subject->seconds * 1e6);
    if (is_steep) printf("  %.1f times as long", subject->growth);
    putchar('\n');
    wrong += is_wrong;
    cliffs += is_cliff;
    steep += is_steep;
  }
  printf("%zu points: %d wrong", count, wrong);
  if (timed)
    printf(", %d under %.0f%% of copy, %d over %.0f times as long at ten times the size", cliffs,
           cliff_share * 100, steep, worst_growth);
  putchar('\n');
}

/* Measures the entries and prints each row as it is finished. Returns how many were wrong. */
static int run_entries(const bench_options *options, entry *entries, size_t count) {
  wv_scope *s = wv_scope_open(options->device);
  wv_array *pools[WV_COMPLEX128 + 1] = {NULL};
  const entry *end = entries + count, *previous_row = NULL;
  int wrong = 0;
  for (entry *row = entries; row < end; row += row_length(row, end)) {
    const size_t length = row_length(row, end);
    wv_array **pool = &pools[row->point->dtype];
    if (!*pool) *pool = make_pool(s, row->point, entries, count);
    for (entry *cell = row; cell < row + length; cell++) {
      measure(options, cell, *pool);
      wrong += cell->problem[0] != 0;
      if (cell->point->tenfold && cell > row && cell[-1].seconds > 0)
        cell->growth = cell->seconds / cell[-1].seconds;
      if (!options->json) continue;
      printf("%s\n  {", cell == entries ? "" : ",");
      print_json(cell);
      putchar('}');
    }
    if (!options->json && options->size != BENCH_SIZE_SMALL)
      print_row(row, length, !previous_row || !same_columns(previous_row, row, end));
    previous_row = row;
  }
  wv_scope_close(s);
  return wrong;
}

int bench_run_sweep(const bench_options *options) {
  size_t count = 0;
  const bench_point *points = bench_sweep_points(options->size, &count);
  entry *entries = bench_allocate(count * sizeof *entries);
  count = choose(options, points, count, entries);
  if (count == 0)
    bench_fatal("no point of the sweep matches; a name looks like reduce/sum/float32/axis0/n=33");
  if (options->json) printf("\"points\": [");
  const int wrong = run_entries(options, entries, count);
  if (options->json)
    putchar(']');
  else
    print_summary(entries, count, options->size != BENCH_SIZE_SMALL);
  free(entries);
  return wrong;
}
