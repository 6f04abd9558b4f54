/* The collectives' values and their order.
 *
 * usage: mpirun -n RANKS test_collectives [large] */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ranks.h"

enum { COUNT = 7, MOST_RANKS = 8 };

static int value_of(int of_rank, int i) { return (of_rank * 5 + i * 3) % 7; }

static bool holds(wv_array *a, wv_dtype dtype, const int32_t *expected, int count) {
  int32_t got[COUNT * MOST_RANKS];
  CHECK(wv_dtype_of(a) == dtype && strcmp(wv_device_of(a), wv_scope_device(s)) == 0);
  CHECK(wv_read(a, got, (size_t)count, WV_INT32) == WV_OK);
  for (int i = 0; i < count; i++)
    if (got[i] != (dtype == WV_BOOL ? expected[i] != 0 : expected[i])) return false;
  return true;
}

static void every_dtype(void) {
  int32_t all[MOST_RANKS][COUNT], sum[COUNT] = {0}, max[COUNT] = {0}, min[COUNT];
  CHECK(ranks <= MOST_RANKS);
  for (int i = 0; i < COUNT; i++) {
    min[i] = INT32_MAX;
    for (int r = 0; r < ranks; r++) {
      sum[i] += all[r][i] = value_of(r, i);
      max[i] = all[r][i] > max[i] ? all[r][i] : max[i];
      min[i] = all[r][i] < min[i] ? all[r][i] : min[i];
    }
  }
  wv_scope *host = wv_scope_open("cpu");
  for (wv_dtype dtype = WV_BOOL; dtype <= WV_COMPLEX128; dtype++) {
    wv_array *a =
        wv_to_device(s, wv_astype(host, wv_from_host(host, all[rank], WV_DIMS(1, COUNT), WV_INT32), dtype));
    CHECK(holds(wv_mpi_all_sum(s, a, world), dtype, sum, COUNT));
    CHECK(holds(wv_mpi_all_max(s, a, world), dtype, max, COUNT));
    CHECK(holds(wv_mpi_all_min(s, a, world), dtype, min, COUNT));
    CHECK(holds(wv_mpi_broadcast(s, a, ranks - 1, world), dtype, all[ranks - 1], COUNT));
    wv_array *gathered = wv_mpi_all_gather(s, a, world);
    CHECK(wv_dim(gathered, 0) == ranks && holds(gathered, dtype, (const int32_t *)all, ranks * COUNT));
  }
  wv_scope_close(host);
}

static void special_values_and_shapes(void) {
  double value = 0;
  CHECK(wv_item(wv_mpi_all_max(s, wv_float(s, rank == 1 ? NAN : 1), world), &value) == WV_OK && isnan(value));
  CHECK(is(wv_mpi_all_sum(s, wv_full(s, WV_NO_DIMS, 200, WV_UINT8), world), 200 * ranks % 256));
  double complex z = 0;
  CHECK(wv_read(wv_mpi_all_sum(s, wv_complex(s, 1, 2), world), &z, 1, WV_COMPLEX128) == WV_OK &&
        z == ranks * (1 + 2 * I));
  CHECK(holds(wv_mpi_all_gather(s, wv_int(s, rank), world), WV_INT32, (int32_t[]){0, 1, 2, 3, 4, 5, 6, 7},
              ranks));
  wv_array *turned =
      wv_transpose(s, wv_from_host(s, (int32_t[]){0, 1, 2, 3}, WV_DIMS(2, 2), WV_INT32), WV_ALL_AXES);
  CHECK(holds(wv_mpi_all_min(s, turned, world), WV_INT32, (int32_t[]){0, 2, 1, 3}, 4));
  wv_array *empty = wv_mpi_all_gather(s, wv_zeros(s, WV_DIMS(2, 0), WV_INT8), world);
  CHECK(wv_eval(&empty, 1) == WV_OK && wv_dim(empty, 0) == 2 * ranks && wv_size(empty) == 0);
}

/* Terms of very different sizes, over a whole round and a short one. */
static void every_rank_gets_the_same_bits(void) {
  enum { MANY = 1100001 };
  float *values = malloc(2 * sizeof *values * MANY), *first = values + MANY;
  for (int i = 0; i < MANY; i++) values[i] = (float)(i % 1000 + 1) * powf(30.1F, (float)((i + rank) % ranks));
  wv_array *a = wv_from_host(s, values, WV_DIMS(MANY), WV_FLOAT32);
  CHECK(wv_read(wv_slice(s, wv_mpi_all_gather(s, a, world), 0, (int64_t)rank * MANY, (rank + 1L) * MANY, 1),
                first, MANY, WV_FLOAT32) == WV_OK);
  CHECK(memcmp((void *)values, (void *)first, MANY * sizeof *values) == 0);
  wv_array *sum = wv_mpi_all_sum(s, a, world);
  CHECK(wv_read(sum, values, MANY, WV_FLOAT32) == WV_OK);
  CHECK(wv_read(wv_mpi_broadcast(s, sum, 0, world), first, MANY, WV_FLOAT32) == WV_OK);
  CHECK(memcmp((void *)values, (void *)first, MANY * sizeof *values) == 0);
  const double series = (pow(30.1, ranks) - 1) / 29.1;
  for (int i = 0; i < MANY; i++) CHECK(fabs(values[i] / ((i % 1000 + 1) * series) - 1) < 1e-6);
  free(values);
}

/* All have one shape, so a mix-up would show only in the values. */
static void ranks_ask_in_any_order(void) {
  wv_mpi_group *second = NULL;
  CHECK(wv_mpi_open(MPI_COMM_WORLD, &second) == WV_OK);
  const int64_t run = wv_stat("cpu", WV_STAT_KERNELS_RUN);
  wv_array *sums[6];
  for (int i = 0; i < 6; i++) sums[i] = wv_mpi_all_sum(s, wv_int(s, i), i % 3 ? world : second);
  CHECK(wv_stat("cpu", WV_STAT_KERNELS_RUN) == run);
  if (rank == 1) CHECK(wv_eval(WV_ARRAYS(sums[4], sums[1])) == WV_OK);
  for (int turn = 0; turn < 6; turn++) {
    const int i = rank ? 5 - turn : turn;
    CHECK(is(sums[i], i * ranks));
  }
  CHECK(wv_mpi_close(second) == WV_OK);
}

static void a_rank_need_not_ask(void) {
  wv_scope *inner = wv_scope_open(NULL);
  wv_array *logged = wv_mpi_all_sum(inner, wv_int(inner, 1), world);
  if (rank == 0) CHECK(is(logged, ranks));
  wv_scope_close(inner);
  CHECK(is(wv_mpi_all_sum(s, wv_int(s, 2), world), 2 * ranks));
  logged = wv_mpi_all_sum(s, wv_int(s, 3), world);
  CHECK(rank == 0 ? is(logged, 3 * ranks) : wv_mpi_flush() == WV_OK);
}

/* Rank 0 uses the intermediate again, which must not issue it again. */
static void results_feed_formulas_and_each_other(void) {
  wv_array *own = wv_add(s, wv_int(s, rank), wv_int(s, 1));
  wv_array *most = wv_mpi_all_max(s, own, world);
  CHECK(is(wv_mpi_all_sum(s, wv_subtract(s, most, own), world), ranks * (ranks - 1) / 2.0));
  if (rank == 0) CHECK(is(most, ranks));
}

static void a_group_has_only_its_own_ranks(void) {
  MPI_Comm part;
  wv_mpi_group *group = NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0, -rank, &part);
  CHECK(wv_mpi_open(part, &group) == WV_OK);
  MPI_Comm_free(&part);
  wv_array *first = wv_mpi_broadcast(s, wv_int(s, rank), 0, group),
           *count = wv_mpi_all_sum(s, wv_int(s, 1), group);
  CHECK(wv_mpi_close(group) == WV_OK);
  CHECK(is(first, rank ? ranks - 1 : 0) && is(count, rank ? ranks - 1 : 1));
}

/* Bytes that tell the ranks and the rounds apart. */
static wv_array *long_pattern(wv_scope *in, int64_t count, int of_rank) {
  wv_array *places = wv_arange(in, of_rank, (double)(count + of_rank), 1, WV_INT64);
  wv_array *rounds =
      wv_add(in, wv_right_shift(in, places, wv_int(in, 20)), wv_right_shift(in, places, wv_int(in, 28)));
  return wv_astype(in, wv_add(in, places, rounds), WV_UINT8);
}

static void counts_past_2_to_the_31(void) {
  const int64_t count = (INT64_C(1) << 31) + 1001;
  CHECK(ranks == 2);
  wv_array *a = long_pattern(s, count, rank);
  CHECK(wv_eval(&a, 1) == WV_OK);
  for (int op = 0; op < 3; op++) {
    wv_scope *in = wv_scope_open(NULL);
    wv_array *got = op == 0   ? wv_mpi_all_sum(in, a, world)
                    : op == 1 ? wv_mpi_broadcast(in, a, 1, world)
                              : wv_slice(in, wv_mpi_all_gather(in, a, world), 0, count, WV_NONE, 1);
    wv_array *expected = long_pattern(in, count, 1);
    CHECK(is(wv_array_equal(in, got, op ? expected : wv_add(in, expected, long_pattern(in, count, 0)), false),
             1));
    wv_scope_close(in);
    CHECK(wv_trim_cache(NULL) == WV_OK);
  }
}

int main(int argc, char **argv) {
  (void)argv;
  void (*const tests[])(void) = {every_dtype,
                                 special_values_and_shapes,
                                 every_rank_gets_the_same_bits,
                                 ranks_ask_in_any_order,
                                 a_rank_need_not_ask,
                                 results_feed_formulas_and_each_other,
                                 a_group_has_only_its_own_ranks,
                                 NULL};
  void (*const large[])(void) = {counts_past_2_to_the_31, NULL};
  run_tests(argc > 1 ? large : tests);
  CHECK(wv_mpi_close(world) == WV_OK);
  return MPI_Finalize();
}
