/* The simulated cards behind the stand-in HIP libraries. docs/simulator.md has its rules and settings.
 *
 * What real HIP refuses, the simulator refuses with the same code. What real HIP lets pass to do damage, it
 * reports on stderr before it aborts. Any thread may call any function. */
#ifndef HIPSIM_H
#define HIPSIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  HIPSIM_MAX_THREADS = 1024,
  HIPSIM_MAX_ARGUMENT_BYTES = 1024,
  HIPSIM_POISON = 0xff /* fresh memory: NaN in every floating-point type */
};

/* settings.c. The environment is read at each use, so a test may change it as it goes. */

typedef struct {
  char target[64];    /* "gfx90a:sramecc+:xnack-" */
  char processor[64]; /* "gfx90a" */
  int wave_size, compute_units, lds_bytes, max_blocks;
  size_t memory_bytes;
  bool integrated;
} hipsim_card;

int hipsim_card_count(void);
hipsim_card hipsim_describe(int card);
int hipsim_wave_size_of(const char *target);

/* The value of a variable; the fallback if it is not set. */
const char *hipsim_text(const char *variable, const char *fallback);
long hipsim_number(const char *variable, long fallback);

/* Counts a call of a HIP function, and says whether HIPSIM_FAIL picks it. */
bool hipsim_should_fail(const char *function);

/* The last function that failed under the present value of HIPSIM_FAIL, or NULL. */
const char *hipsim_failed_function(void);

_Noreturn __attribute__((format(printf, 1, 2))) void hipsim_violation(const char *format, ...);

/* Zeroed memory for the simulator's own use, which cannot go on without it. */
void *hipsim_new(size_t bytes);

/* memory.c. A device address is the real one with a tag in its top bits, so the host faults on it. */

/* NULL if the card is full. */
void *hipsim_allocate(int card, size_t bytes);
/* False if no allocation starts there. */
bool hipsim_free(void *address);
size_t hipsim_bytes_in_use(int card);
bool hipsim_is_device_address(const void *address);
/* The real address of a range, or NULL if no allocation holds all of it. */
void *hipsim_resolve(const void *address, size_t bytes);
/* Makes the device addresses among a kernel's arguments real. They must be the card's own. */
void hipsim_translate_arguments(int card, const char *kernel, void *arguments, size_t bytes);
/* Checks the guard bytes of the allocations that translated arguments point into. */
void hipsim_check_guards(const char *kernel, const void *arguments, size_t bytes);

/* compiler.c */

typedef struct {
  char *data; /* from malloc, with a zero after the last byte; NULL if there is none */
  size_t size;
} hipsim_bytes;

/* A code object is this header, and then a shared object for the host. */
typedef struct {
  uint64_t variant;
  size_t object_bytes;
  char target[64];
} hipsim_code_header;

/* The code object; none if the source does not compile. log starts empty. */
hipsim_bytes hipsim_compile(const char *source, const char *target, hipsim_bytes *log);

/* Stands for the simulator's build, and for the settings that change compiled code. */
uint64_t hipsim_variant(void);

/* Opens a new file in a folder, or in TMPDIR for NULL. Its name goes to path, of PATH_MAX characters. */
int hipsim_temporary_file(char *path, const char *folder);

/* module.c. A module holds one kernel. */

typedef struct {
  void *library;
  int card;
  char target[64];
  const char *name;
  void (*entry)(const void *arguments); /* NULL if the source has no KERNEL */
  unsigned least_threads, most_threads;
  size_t argument_bytes;
  char *lds;
  size_t lds_bytes;
} hipsim_kernel;

/* NULL if the image is not a code object of this variant. */
hipsim_kernel *hipsim_load(int card, const void *image);
void hipsim_unload(hipsim_kernel *kernel);
int hipsim_loaded_count(void);

/* queue.c. Queued work starts only when something waits for it. */

typedef struct hipsim_stream hipsim_stream;

/* A blocking stream is one that the null stream waits for. */
hipsim_stream *hipsim_stream_open(int card, bool blocking);
hipsim_stream *hipsim_null_stream(int card);
int hipsim_stream_card(const hipsim_stream *stream);

/* These two take real addresses. */
void hipsim_queue_copy(hipsim_stream *stream, void *to, const void *from, size_t bytes);
void hipsim_queue_fill(hipsim_stream *stream, void *to, int value, size_t bytes);
void hipsim_queue_launch(hipsim_stream *stream, const hipsim_kernel *kernel, uint32_t blocks,
                         uint32_t threads, const void *arguments);

bool hipsim_is_queued(const hipsim_kernel *kernel);

void hipsim_finish_stream(hipsim_stream *stream);
/* Finishes every stream of a card, or of all cards if it is negative. */
void hipsim_finish_card(int card);

/* grid.c. One grid runs at a time. */
void hipsim_run_grid(const hipsim_kernel *kernel, uint32_t blocks, uint32_t threads, const void *arguments);

#endif
