#include "fibre.h"

#include <string.h>
#include <sys/mman.h>

#include "hipsim.h"

enum { STACK_BYTES = 1 << 20, GUARD_BYTES = 1 << 16 };

static char *map_stack(void) {
  char *guard = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (guard == MAP_FAILED || mprotect(guard, GUARD_BYTES, PROT_NONE))
    hipsim_violation("the host cannot map a stack");
  return guard + GUARD_BYTES;
}

#ifdef HIPSIM_X86_FIBRES

/* swapcontext makes a system call for the signal mask, and a shuffle switches twice for each lane. */
__asm__(".pushsection .text\n"
        ".globl hipsim_fibre_switch\n"
        ".hidden hipsim_fibre_switch\n"
        ".type hipsim_fibre_switch, @function\n"
        "hipsim_fibre_switch:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov (%rsi), %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  pop %rax\n"
        "  jmp *%rax\n" /* a ret would always be mispredicted */
        ".popsection");

void hipsim_fibre_create(hipsim_fibre *fibre, void (*body)(void)) {
  static size_t created;
  size_t stagger = created++ % 64 * 448; /* keeps the stacks' tops out of the same cache sets */
  void **top = (void **)(map_stack() + STACK_BYTES - stagger);
  /* From the top: body's return address, which is null, body, and six registers. */
  memcpy(top - 2, &body, sizeof body);
  *fibre = top - 8;
}

#else

void hipsim_fibre_create(hipsim_fibre *fibre, void (*body)(void)) {
  getcontext(fibre);
  fibre->uc_stack = (stack_t){.ss_sp = map_stack(), .ss_size = STACK_BYTES};
  fibre->uc_link = NULL;
  makecontext(fibre, body, 0);
}

void hipsim_fibre_switch(hipsim_fibre *from, hipsim_fibre *to) { swapcontext(from, to); }

#endif
