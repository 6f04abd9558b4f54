/* A thread for each small matrix, or for each PIECE columns of its right-hand sides. It follows
 * routines/small_solve.inc and small_orthogonal.inc. OP and WITH_VECTORS are constants. So are the sizes if
 * the matrix is held IN_REGISTERS; otherwise the threads of a block interleave their working memory.
 * A thread takes one item: around a loop, the compiler would keep every element's offset in a register. */

typedef struct {
  wvi_linalg_problem p;
  T *work;
  i64 work_size, pieces, first_item;
} arguments;

INLINE void run_thread(const arguments *args) {
  const wvi_linalg_problem *p = &args->p;
#if IN_REGISTERS
  T w[WORK_SIZE];
  const int m = ROWS, n = COLUMNS;
#else
  T *w = args->work + (i64)block_id() * THREADS * args->work_size + thread_id();
  const int m = (int)p->m, n = (int)p->n;
#endif
  const i64 item = args->first_item + (i64)grid_rank(THREADS);
  if (item >= p->count * args->pieces) return;
  const i64 at = args->pieces == 1 ? item : item / args->pieces, first = (item - at * args->pieces) * PIECE;
  const i64 end = first + PIECE < p->columns ? first + PIECE : p->columns;
  if (!FN(small_matrix)(p, at, OP, m, n, WITH_VECTORS, w, first, end)) *p->fault = 1;
}
