/* Stacks that one thread switches between. */
#ifndef HIPSIM_FIBRE_H
#define HIPSIM_FIBRE_H

#if defined(__x86_64__) && !defined(HIPSIM_PORTABLE_FIBRES)
#define HIPSIM_X86_FIBRES
typedef void *hipsim_fibre; /* the stack pointer; the registers are saved under it */
#else
#include <ucontext.h>
typedef ucontext_t hipsim_fibre;
#endif

#pragma GCC visibility push(hidden)

/* Gives the fibre a stack, for good. body starts at the first switch to it, and never returns. */
void hipsim_fibre_create(hipsim_fibre *fibre, void (*body)(void));

void hipsim_fibre_switch(hipsim_fibre *from, hipsim_fibre *to);

#pragma GCC visibility pop

#endif
