/* Small programs that between them reach every family of ops. The tests here disturb them, and expect the
 * values of a run that was left alone; the conformance table shows that those are right. */
#ifndef WEAVE_TESTS_RELIABILITY_PROGRAMS_H
#define WEAVE_TESTS_RELIABILITY_PROGRAMS_H

#include <weave/weave.h>

enum { ROWS = 8, COLUMNS = 24, MOST_VALUES = 2 * ROWS * COLUMNS, MOST_PROGRAMS = 40 };

typedef struct {
  wv_scope *s;
  wv_array *x;      /* an input that the caller goes on using */
  wv_array *state;  /* one that the caller lets go of, so that it may be overwritten */
  const char *path; /* for a file */
  wv_status status; /* of the first call that failed without giving an array */
} workbench;

typedef struct {
  const char *name;
  wv_array *(*build)(workbench *w);
} program;

extern const program programs[];
extern const int program_count;

/* The release functions that the library still has to call. */
extern _Atomic int open_loans;

typedef struct {
  size_t count;
  double at[MOST_VALUES];
} values;

/* What x and state hold: ROWS by COLUMNS of float32, stored. */
wv_array *new_input(const char *device);
bool is_input(wv_array *a);

/* A program's result with one reference, in no scope and not computed unless the program had to. */
wv_status build_program(const program *p, const char *device, wv_array *x, wv_array *state,
                        wv_array **out_result);

wv_status read_values(wv_array *a, values *out);
bool same_values(const values *a, const values *b);

/* Makes the inputs, builds and reads. */
wv_status run_program(const program *p, const char *device, values *out);

/* Whether the program runs and gives these values. If not, it says why on stderr. */
bool program_gives(const program *p, const char *device, const values *expected);

/* Whether the device has no array and no active memory, and no loan is open. */
bool is_idle(const char *device);

#endif
