/* Trouble on rank 1 must reach every rank as an error. The barrier after each test shows that none is left
 * waiting.
 *
 * usage: mpirun -n RANKS test_failures */
#include "ranks.h"

static wv_array *one(void) { return wv_ones(s, WV_DIMS(1), WV_FLOAT32); }

static bool still_works(void) { return is(wv_mpi_all_sum(s, one(), world), ranks); }

static void ranks_disagree(void) {
  const bool odd = rank == 1;
  wv_array *sum = wv_mpi_all_sum(s, wv_ones(s, odd ? WV_DIMS(3, 2) : WV_DIMS(6), WV_INT8), world);
  for (int again = 0; again < 2; again++)
    CHECK(fails(sum, WV_ERR_SHAPE,
                "all_sum: rank 0 has all_sum of int8 (6,), but rank 1 has all_sum of int8 (3,2)"));
  CHECK(fails(wv_mpi_all_max(s, wv_ones(s, WV_DIMS(odd ? 0 : 1), WV_INT8), world), WV_ERR_SHAPE,
              "all_max: *(1,)*(0,)"));
  CHECK(fails(wv_mpi_all_gather(s, odd ? wv_int(s, 1) : wv_float(s, 1), world), WV_ERR_DTYPE,
              "*float32*int32*"));
  CHECK(fails((odd ? wv_mpi_all_min : wv_mpi_all_max)(s, one(), world), WV_ERR_ARGUMENT,
              "*all_max of*all_min of*"));
  CHECK(fails(wv_mpi_broadcast(s, one(), odd, world), WV_ERR_ARGUMENT, "*from rank 0, but*from rank 1"));
  CHECK(still_works());
}

static void one_rank_makes_a_bad_call(void) {
  wv_array *before = wv_mpi_all_sum(s, one(), world);
  wv_array *a = rank == 1 ? wv_reshape(s, one(), WV_DIMS(2)) : one();
  CHECK(fails(wv_mpi_all_sum(s, a, world), WV_ERR_SHAPE,
              rank == 1 ? "reshape: *" : "all_sum: rank 1 failed: reshape: *"));
  CHECK(is(before, ranks));
  CHECK(fails(wv_mpi_all_sum(s, rank == 1 ? NULL : one(), world), WV_ERR_ARGUMENT,
              "*all_sum: the array is NULL"));
  CHECK(fails(wv_mpi_all_sum(rank == 1 ? NULL : s, one(), world), WV_ERR_ARGUMENT, "*the scope is NULL"));
  CHECK(fails(wv_mpi_broadcast(s, one(), rank == 1 ? -1 : 0, world), WV_ERR_ARGUMENT,
              "*there is no rank -1 among *"));
  wv_scope *maybe = wv_scope_open(rank == 1 ? "abacus" : NULL);
  CHECK(fails(wv_mpi_all_sum(maybe, one(), world), WV_ERR_DEVICE, "*no device \"abacus\"*"));
  wv_scope_close(maybe);
  CHECK(fails(wv_mpi_all_sum(s, one(), NULL), WV_ERR_ARGUMENT, "all_sum: the group is NULL"));
  CHECK(still_works());

  wv_mpi_group *group = world;
  CHECK(wv_mpi_open(MPI_COMM_NULL, &group) == WV_ERR_ARGUMENT && !group);
  CHECK(wv_mpi_open(MPI_COMM_WORLD, rank == 1 ? NULL : &group) == WV_ERR_ARGUMENT && !group);
  CHECK(wv_mpi_rank(NULL) == -1 && wv_mpi_size(NULL) == -1 && wv_mpi_close(NULL) == WV_OK);
}

static void one_rank_has_a_bad_index(void) {
  for (int computed_before = 0; computed_before < 2; computed_before++) {
    wv_array *taken = wv_take(s, wv_ones(s, WV_DIMS(4), WV_FLOAT32),
                              wv_full(s, WV_DIMS(1), rank == 1 ? 9 : 0, WV_INT32), 0);
    if (computed_before) (void)wv_eval_async(&taken, 1);
    CHECK(fails(wv_mpi_all_sum(s, taken, world), WV_ERR_INDEX, "*take: index 9 is out of range for size 4"));
    CHECK(still_works());
  }
}

static void one_rank_runs_out_of_memory(void) {
  const int64_t limit = wv_stat("cpu", WV_STAT_MEMORY_LIMIT), count = 1 << 16;
  wv_array *a = wv_ones(s, WV_DIMS(count), WV_FLOAT32);
  CHECK(wv_eval(&a, 1) == WV_OK);
  /* From too little for the result, to too little for only the fold in the middle of the transfer. */
  for (int results = 0; results < 2; results++) {
    wv_array *first = wv_mpi_all_sum(s, a, world), *second = wv_mpi_all_sum(s, one(), world);
    if (rank == 1)
      wv_set_memory_limit("cpu", wv_stat("cpu", WV_STAT_BYTES_ACTIVE) + 4 * count * results + 1024);
    CHECK(fails(second, WV_ERR_MEMORY, "*out of memory on cpu*"));
    wv_set_memory_limit("cpu", limit);
    CHECK(fails(first, WV_ERR_MEMORY, "all_sum: rank 1 failed: out of memory on cpu*"));
    CHECK(still_works());
  }
}

static void one_rank_leaves_before_the_call(void) {
  wv_mpi_group *group = NULL;
  CHECK(wv_mpi_open(MPI_COMM_WORLD, &group) == WV_OK);
  for (int again = 0; again < 2 && rank != 1; again++)
    CHECK(fails(wv_mpi_all_sum(s, one(), group), WV_ERR_IO, "all_sum: rank 1 has left the group"));
  CHECK(wv_mpi_close(group) == WV_OK);
  CHECK(still_works());
}

int main(void) {
  void (*const tests[])(void) = {ranks_disagree,
                                 one_rank_makes_a_bad_call,
                                 one_rank_has_a_bad_index,
                                 one_rank_runs_out_of_memory,
                                 one_rank_leaves_before_the_call,
                                 NULL};
  run_tests(tests);

  /* Rank 1 gives up with a collective pending, and without closing the group. */
  s = wv_scope_open(NULL);
  wv_array *pending = wv_mpi_all_sum(s, one(), world);
  if (rank != 1)
    CHECK(is(pending, ranks) &&
          fails(wv_mpi_all_sum(s, one(), world), WV_ERR_IO, "*rank 1 has left the group"));
  MPI_Finalize();
  CHECK(is(pending, ranks) && fails(wv_mpi_all_sum(s, one(), world), WV_ERR_IO, "*has left the group"));
  wv_scope_close(s);
  return wv_mpi_close(world) != WV_OK;
}
