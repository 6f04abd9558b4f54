/* The table of cases, and what a running case has at hand. */
#ifndef WEAVE_TESTS_HARNESS_H
#define WEAVE_TESTS_HARNESS_H

#include "tests/support/oracle.h"
#include "tests/support/samples.h"

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

typedef struct {
  const char *device;
  bool small; /* --small */
  bool gpu;
  bool thrifty;     /* a GPU compiles each kernel, so without --thorough the table keeps their number down */
  bool unfused;     /* WEAVE_FUSION=off */
  bool misjudge;    /* --misjudge */
  int64_t programs; /* --programs, or 0 */
} run_settings;

extern run_settings settings;

/* The running case's scope. */
extern wv_scope *scope;

/* What tells the cases of one function apart. */
typedef struct {
  wv_dtype dtype;
  int index, variant;
} case_key;

typedef enum { FULL_ONLY, ALSO_SMALL } case_reach;

static inline case_reach small_if(bool condition) { return condition ? ALSO_SMALL : FULL_ONLY; }

/* Adds a case to the table. Its name seeds its random values, so it is the same however it is selected. */
void add_case(case_reach reach, void (*run)(case_key), case_key key, const char *name, ...) PRINTF_LIKE(4, 5);

void add_elementwise_cases(void);
void add_type_cases(void);
void add_half_cases(void);
void add_reduction_cases(void);
void add_operator_cases(void);
void add_scan_cases(void);
void add_row_cases(void);
void add_view_cases(void);
void add_window_cases(void);
void add_stencil_cases(void);
void add_assembly_cases(void);
void add_random_cases(void);
void add_take_cases(void);
void add_scatter_cases(void);
void add_index_rule_cases(void);
void add_creation_cases(void);
void add_product_cases(void);
void add_large_product_cases(void);
void add_convolution_cases(void);
void add_attention_cases(void);
void add_einsum_cases(void);
void add_formula_cases(void);
void add_selection_cases(void);
void add_sort_cases(void);
void add_nn_cases(void);
void add_large_sort_cases(void);
void add_module_cases(void);
void add_known_fault_cases(void);
void add_graph_cases(void);
void add_program_cases(void);
void add_transform_cases(void);
void add_large_cases(void);

/* Makes a GPU use generated kernels, even if it has the rocPRIM or CUB module. */
void drop_module(void);

/* For --native. The first is false if there is no compiler, and the last if no launch had a native form. */
bool start_comparing_launches(void);
void compare_waiting_launches(void);
bool finish_comparing_launches(void);

/* For --tiled. */
bool tile_every_launch(void);

/* Fails the running case, which goes on. */
void report(const char *format, ...) PRINTF_LIKE(1, 2);

/* The reports of the running case so far. Muted ones count, but are not printed. */
int report_count(void);
void mute_reports(bool muted);

/* Whether a call succeeded; if not, that is reported. */
bool succeeded(wv_status status, const char *what);

/* Marks the running case as one that cannot run here. It should then return. */
void skip_case(const char *reason);

/* Zeroed memory that lasts until `start_afresh`. */
void *scratch(int64_t count, size_t size);

/* Formats into scratch memory. */
const char *text_of(const char *format, ...) PRINTF_LIKE(1, 2);

/* Checks what is pending, then drops the scope and all scratch memory. The end of a case does this too. */
void start_afresh(void);

/* One dtype of each element size, of other kinds as `turn` changes. */
#define SIZE_CLASSES 5
wv_dtype dtype_of_size_class(int size_class, int turn);

#endif
