/* Runs a grid: one block at a time, and each wave of it as far as it can go before the next wave starts.
 * Blocks, waves and lanes come in shuffled order, so code that leans on any order gets a wrong answer.
 *
 * A thread borrows a fibre until it returns. Threads that never wait thus all use the same one. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "device.h"
#include "fibre.h"
#include "hipsim.h"

typedef enum { RUNNABLE, AT_EXCHANGE, AT_BARRIER, RETURNED } thread_state;

typedef struct {
  thread_state state;
  hipsim_fibre *fibre; /* NULL before it starts */
  const void *base;    /* the frame that called the kernel */
  const void *site;    /* the call in the kernel's body that it waits in */
  uintptr_t path;      /* a hash of all the calls that it waits in */
  unsigned word, from_lane, received;
} thread;

unsigned hipsim_thread_id, hipsim_block_id;
int hipsim_wave_size;

static struct {
  const hipsim_kernel *kernel;
  const void *arguments;
  unsigned thread_count, wave_size;
  uint64_t ballot; /* of the running wave's last exchange */
  uint64_t random;
  thread threads[HIPSIM_MAX_THREADS];
} grid;

static hipsim_fibre scheduler, fibres[HIPSIM_MAX_THREADS], *idle[HIPSIM_MAX_THREADS];
static unsigned fibre_count, idle_count;

static uint32_t random_below(uint32_t limit) {
  grid.random = grid.random * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)((grid.random >> 32) * limit >> 32);
}

/* Visits 0 to count - 1 from a random start, by a random step that has no factor in common with count. */
typedef struct {
  uint64_t at, step, count;
} tour;

static tour tour_of(uint32_t count) {
  for (;;) {
    uint32_t step = 1 + random_below(count), divisor = count;
    for (uint32_t rest = step; rest;) {
      uint32_t next = divisor % rest;
      divisor = rest;
      rest = next;
    }
    if (divisor == 1) return (tour){random_below(count), step, count};
  }
}

static uint32_t tour_next(tour *t) {
  t->at += t->step;
  if (t->at >= t->count) t->at -= t->count;
  return (uint32_t)t->at;
}

static _Noreturn void fail(unsigned id, const char *what, const void *code) {
  Dl_info object;
  char place[64] = "";
  if (code && dladdr(code, &object))
    snprintf(place, sizeof place, " (code offset 0x%tx)", (const char *)code - (char *)object.dli_fbase);
  hipsim_violation("%s, block %u, thread %u: %s%s", grid.kernel->name, hipsim_block_id, id, what, place);
}

/* What x86-64 and AArch64 keep at a frame pointer. */
typedef struct frame {
  const struct frame *caller;
  const void *return_address;
} frame;

/* Kernels are compiled without inlining, so only the whole chain of calls tells one barrier from another. */
static thread *suspend(thread_state state, const frame *calls) {
  thread *self = &grid.threads[hipsim_thread_id];
  self->state = state;
  for (self->path = 0; calls->caller != self->base; calls = calls->caller) {
    self->path = self->path * 1000003 + (uintptr_t)calls->return_address;
    if (calls->caller->caller != self->base) self->site = calls->return_address;
  }
  hipsim_fibre_switch(self->fibre, &scheduler);
  return self;
}

void hipsim_barrier(void) { suspend(AT_BARRIER, __builtin_frame_address(0)); }

unsigned hipsim_shuffle(unsigned from_lane, unsigned word) {
  grid.threads[hipsim_thread_id].word = word;
  grid.threads[hipsim_thread_id].from_lane = from_lane & (grid.wave_size - 1);
  return suspend(AT_EXCHANGE, __builtin_frame_address(0))->received;
}

unsigned long long hipsim_ballot(int vote) {
  grid.threads[hipsim_thread_id].word = vote != 0;
  suspend(AT_EXCHANGE, __builtin_frame_address(0));
  return grid.ballot;
}

static void run_threads(void) {
  for (;;) {
    thread *self = &grid.threads[hipsim_thread_id];
    self->base = __builtin_frame_address(0);
    grid.kernel->entry(grid.arguments);
    self->state = RETURNED;
    hipsim_fibre_switch(self->fibre, &scheduler);
  }
}

static void resume(unsigned id) {
  thread *t = &grid.threads[id];
  if (!t->fibre && idle_count) t->fibre = idle[--idle_count];
  if (!t->fibre) {
    t->fibre = &fibres[fibre_count++];
    hipsim_fibre_create(t->fibre, run_threads);
  }
  hipsim_thread_id = id;
  hipsim_fibre_switch(&scheduler, t->fibre);
  if (t->state == RETURNED) idle[idle_count++] = t->fibre;
}

/* Whether any of the threads waits in that state. If so, all that are live must wait at the same call. */
static bool all_meet(unsigned first, unsigned count, thread_state state) {
  unsigned waiter = first, end = first + count;
  while (waiter < end && grid.threads[waiter].state != state) waiter++;
  if (waiter == end) return false;
  for (unsigned id = first; id < end; id++)
    if (grid.threads[id].state != RETURNED && grid.threads[id].path != grid.threads[waiter].path)
      fail(id,
           state == AT_BARRIER ? "does not reach the barrier that others wait at"
                               : "does not reach the shuffle or ballot that its wave waits at",
           grid.threads[waiter].site);
  return true;
}

static void exchange(thread *lanes, unsigned count) {
  grid.ballot = 0;
  for (unsigned lane = 0; lane < count; lane++) {
    if (lanes[lane].state == RETURNED) continue;
    unsigned from = lanes[lane].from_lane;
    bool active = from < count && lanes[from].state != RETURNED;
    lanes[lane].received = active ? lanes[from].word : HIPSIM_POISON * 0x01010101U;
    lanes[lane].state = RUNNABLE;
    grid.ballot |= (uint64_t)(lanes[lane].word & 1) << lane;
  }
}

/* Until each lane has returned or is at a barrier. */
static void run_wave(unsigned first) {
  unsigned count = grid.thread_count - first < grid.wave_size ? grid.thread_count - first : grid.wave_size;
  for (tour lanes = tour_of(count);;) {
    for (unsigned i = 0; i < count; i++) {
      unsigned id = first + tour_next(&lanes);
      if (grid.threads[id].state != RETURNED) resume(id);
    }
    if (!all_meet(first, count, AT_EXCHANGE)) return;
    exchange(grid.threads + first, count);
  }
}

static void run_block(uint32_t id) {
  hipsim_block_id = id;
  memset(grid.threads, 0, grid.thread_count * sizeof *grid.threads);
  if (grid.kernel->lds) memset(grid.kernel->lds, HIPSIM_POISON, grid.kernel->lds_bytes);
  do {
    tour waves = tour_of((grid.thread_count + grid.wave_size - 1) / grid.wave_size);
    for (unsigned i = 0; i < waves.count; i++) run_wave(tour_next(&waves) * grid.wave_size);
  } while (all_meet(0, grid.thread_count, AT_BARRIER));
}

static void on_signal(int number, siginfo_t *info, void *context) {
  (void)context;
  if (number == SIGSEGV || number == SIGBUS)
    fail(hipsim_thread_id, "touches memory that is not its own", NULL);
  fail(hipsim_thread_id,
       "traps: a misaligned access, an array index or a shift out of range, signed overflow or division by "
       "zero",
       info->si_addr);
}

void hipsim_run_grid(const hipsim_kernel *kernel, uint32_t blocks, uint32_t threads, const void *arguments) {
  grid.kernel = kernel;
  grid.arguments = arguments;
  grid.thread_count = threads;
  hipsim_wave_size = hipsim_describe(kernel->card).wave_size;
  grid.wave_size = (unsigned)hipsim_wave_size;
  grid.random += (uint64_t)hipsim_number("HIPSIM_SEED", 0);

  /* A test framework's own handler would jump out of the fibre with the locks held. */
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE};
  enum { FAULTS = sizeof faults / sizeof *faults };
  struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, theirs[FAULTS];
  for (int i = 0; i < FAULTS; i++) sigaction(faults[i], &ours, &theirs[i]);

  long ends = hipsim_number("HIPSIM_END_BLOCKS", blocks);
  if (!ends) hipsim_violation("HIPSIM_END_BLOCKS must be 1 or more");
  tour order = tour_of(2 * ends < blocks ? (uint32_t)(2 * ends) : blocks);
  for (uint32_t i = 0; i < order.count; i++) {
    uint32_t n = tour_next(&order);
    run_block(n < ends ? n : (uint32_t)(blocks - order.count + n));
  }

  for (int i = 0; i < FAULTS; i++) sigaction(faults[i], &theirs[i], NULL);
}
