/* Writes and launches the kernels of device/linalg_small.inc and device/linalg_steps.inc. */
#include "backend/rocm/device_code.h"
#include "backend/rocm/programs.h"
#include "backend/rocm/routines/linalg.h"
#include "backend/rocm/write/scalars.h"
#include "backend/rocm/write/source.h"

enum { THREADS = 128 };

/* The words of a matrix that a thread holds. The rest of 256 registers is for what it works out. */
#define MOST_HELD_WORDS 96
/* A thread solves for this many columns with the factors that it has made. */
#define PIECE 8
/* Of the working memory of a launch whose matrices are not held. */
#define MOST_WORK_BYTES ((int64_t)256 << 20)

typedef struct {
  uint8_t op, dtype, vectors;
  uint8_t m, n; /* 0 unless it is held in registers */
} small_key;

/* What both kernels start with. It leaves T defined. */
static void write_start(wvi_text *text, const wvi_card *card, uint8_t dtype) {
  wvi_write_utils(text, card, true);
  wvi_line(text, "#define THREADS %d", THREADS);
  wvi_used_ops used = {0};
  used.types[dtype] = used.types[wvi_dtypes[dtype].real] = true;
  wvi_write_used_ops(text, card, &used);
  wvi_paste(text, wvi_linalg_problem_code);
  wvi_line(text, "#define T %s\n#define IS_COMPLEX 0", wvi_compute_type(wvi_dtypes[dtype].real));
  wvi_paste(text, wvi_small_number_code);
  if (!wvi_is_complex(dtype)) return;
  wvi_line(text, "#undef T\n#undef IS_COMPLEX\n#define T %s\n#define IS_COMPLEX 1", wvi_compute_type(dtype));
  wvi_paste(text, wvi_small_number_code);
}

static wvi_expression write_end(wvi_text *text, const char *code, wvi_expression name) {
  wvi_paste(text, code);
  wvi_line(text, "KERNEL(THREADS) %s(arguments args) { run_thread(&args); }", name.s);
  return name;
}

static wvi_expression write_small(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  static const char *const names[] = {"lu", "solve", "substitute", "cholesky", "qr", "eigh", "svd"};
  const small_key *key = recipe->key;
  write_start(text, card, key->dtype);
  wvi_line(text, "#define OP %d\n#define WITH_VECTORS %d\n#define PIECE %d", key->op, key->vectors, PIECE);
  wvi_line(text, "#define MATRIX_FUNCTION INLINE\n#define IN_REGISTERS %d\n#define SPACING %d", key->m != 0,
           key->m ? 1 : THREADS);
  if (key->m) {
    wvi_line(text, "#define ROWS %d\n#define COLUMNS %d\n#define WORK_SIZE %d", key->m, key->n,
             wvi_small_work_size(key->op, key->m, key->n, key->vectors));
    /* A loop unrolls for certain only if its own bounds are constants. */
    wvi_line(text,
             "#define FOR(i, from, to) UNROLL for (int i = 0; i < %d; i++) if (i >= (from) && i < (to))",
             key->m > key->n ? key->m : key->n);
  } else {
    wvi_line(text, "#define FOR(i, from, to) for (int i = from; i < (to); i++)");
  }
  wvi_paste(text, wvi_small_solve_code);
  wvi_paste(text, wvi_small_orthogonal_code);
  const wvi_expression held = key->m ? wvi_format("_%dx%d_held", key->m, key->n) : (wvi_expression){""};
  return write_end(text, wvi_linalg_small_code,
                   wvi_format("linalg_%s%s_%s%s", names[key->op], key->vectors ? "_vectors" : "",
                              wvi_compute_type(key->dtype), held.s));
}

static bool rotates_vectors(const wvi_linalg_problem *p) {
  return p->columns && (p->op == WVI_EIGH || p->op == WVI_SVD);
}

static int work_size_of(const wvi_linalg_problem *p) {
  return wvi_small_work_size((int)p->op, (int)p->m, (int)p->n, rotates_vectors(p));
}

bool wvi_gpu_holds_matrices(const wvi_linalg_problem *p) {
  return wvi_linalg_is_within(p, WVI_SMALL_MATRIX) &&
         wvi_words_for(work_size_of(p), (int)p->dtype) <= MOST_HELD_WORDS;
}

wv_status wvi_gpu_small_matrices(wvi_gpu *gpu, const wvi_linalg_problem *p) {
  const bool vectors = rotates_vectors(p), held = wvi_gpu_holds_matrices(p);
  const int work_size = work_size_of(p);
  const small_key key = {(uint8_t)p->op, (uint8_t)p->dtype, vectors, (uint8_t)(held ? p->m : 0),
                         (uint8_t)(held ? p->n : 0)};
  const wvi_loaded_kernel *kernel = NULL;
  WVI_TRY(wvi_gpu_find(gpu, &(wvi_recipe){.write = write_small, .key = &key, .key_bytes = sizeof key}, 1,
                       &kernel));

  const int64_t pieces = wvi_linalg_has_b(p->op) ? wvi_ceil_div(p->columns, PIECE) : 1;
  const int64_t block_bytes = held ? 0 : (int64_t)THREADS * work_size * wvi_dtypes[p->dtype].size;
  int64_t blocks = wvi_ceil_div(p->count * pieces, THREADS);
  if (!held && blocks > MOST_WORK_BYTES / block_bytes) blocks = MOST_WORK_BYTES / block_bytes;
  const uint32_t grid = wvi_grid_for(&gpu->card, blocks, THREADS);
  wvi_buffer *work = NULL;
  if (!held) WVI_TRY(wvi_buffer_create(&gpu->device, grid * (size_t)block_bytes, &work));
  struct {
    wvi_linalg_problem p;
    void *work;
    int64_t work_size, pieces, first_item;
  } arguments = {*p, work ? work->memory : NULL, work_size, pieces, 0};
  wv_status status = WV_OK;
  for (; status == WV_OK && arguments.first_item < p->count * pieces;
       arguments.first_item += (int64_t)grid * THREADS)
    status = wvi_gpu_queue(gpu, kernel, grid, THREADS, &arguments, sizeof arguments);
  wvi_buffer_release(work);
  return status;
}

static wvi_expression write_steps(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const uint8_t dtype = *(const uint8_t *)recipe->key;
  write_start(text, card, dtype);
  return write_end(text, wvi_linalg_steps_code, wvi_format("linalg_steps_%s", wvi_compute_type(dtype)));
}

wv_status wvi_gpu_linalg_step(wvi_gpu *gpu, wvi_linalg_step step, const wvi_linalg_problem *p,
                              const wvi_linalg_staging *matrices, int *numbers) {
  const uint8_t key = (uint8_t)p->dtype;
  const wvi_loaded_kernel *kernel = NULL;
  WVI_TRY(wvi_gpu_find(gpu, &(wvi_recipe){.write = write_steps, .key = &key, .key_bytes = sizeof key}, 1,
                       &kernel));
  const int64_t per_matrix[] = {[WVI_SCREEN] = p->m * p->n,
                                [WVI_CHECK_DIAGONAL] = p->n,
                                [WVI_EXCUSE_NAN] = p->m,
                                [WVI_CHECK_INFO] = 1,
                                [WVI_ORDER_ROWS] = p->m};
  /* Enough blocks to fill any card; each thread then takes several items. */
  const int64_t items = p->count * per_matrix[step], blocks = wvi_ceil_div(items, THREADS), most = 16384;
  const uint32_t grid = wvi_grid_for(&gpu->card, blocks < most ? blocks : most, THREADS);
  const struct {
    wvi_linalg_problem p;
    const void *a, *numbers;
    int64_t pitch, stride, step, items, grid;
  } arguments = {*p, matrices->a, numbers, matrices->pitch, matrices->stride, step, items, grid};
  return wvi_gpu_queue(gpu, kernel, grid, THREADS, &arguments, sizeof arguments);
}
