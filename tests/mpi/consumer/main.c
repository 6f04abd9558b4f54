/* Prints the sum of rank + 1 over all ranks. */
#include <weave/mpi.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  wv_mpi_group *world = NULL;
  wv_status status = wv_mpi_open(MPI_COMM_WORLD, &world);
  wv_scope *s = wv_scope_open("cpu");
  if (status == WV_OK) status = wv_print(wv_mpi_all_sum(s, wv_int(s, wv_mpi_rank(world) + 1), world), stdout);
  wv_scope_close(s);
  wv_mpi_close(world);
  MPI_Finalize();
  return status != WV_OK;
}
