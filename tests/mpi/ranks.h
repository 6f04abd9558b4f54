/* Tests that every rank runs. A failed check ends the whole job, since the other ranks would wait for this
 * one. */
#ifndef WEAVE_TESTS_MPI_RANKS_H
#define WEAVE_TESTS_MPI_RANKS_H

#include <weave/mpi.h>

/* Each test gets a fresh scope on the default device, and the same group of all ranks. */
extern wv_scope *s;
extern wv_mpi_group *world;
extern int rank, ranks;

/* Runs a list that ends in NULL. After each test the ranks meet at a barrier, and no array may be left. */
void run_tests(void (*const *tests)(void));

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
void check(bool holds, const char *text, const char *file, int line);

/* Whether an array of one element has this value. */
bool is(wv_array *a, double value);

/* Whether evaluating an array gives this status and a message that matches a pattern with '*'. */
bool fails(wv_array *a, wv_status status, const char *pattern);

#endif
