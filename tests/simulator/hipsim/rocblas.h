/* What the stand-ins for rocBLAS and rocSOLVER share. */
#ifndef HIPSIM_ROCBLAS_H
#define HIPSIM_ROCBLAS_H

#include "hip.h"

enum {
  SUCCESS,
  INVALID_HANDLE,
  NOT_IMPLEMENTED,
  INVALID_POINTER,
  INVALID_SIZE,
  MEMORY_ERROR,
  INVALID_VALUE = 11
};

typedef struct {
  int card;
  hipsim_stream *stream;
} handle;

/* What every call that computes starts with: it checks the handle and the card, and waits for the stream. */
int hipsim_rocblas_begin(const handle *h, const char *function);

/* The bytes of an element of LAPACK's type s, d, c or z, and of a real number of its precision. */
static inline int64_t element_size(char type) { return type == 's' ? 4 : type == 'z' ? 16 : 8; }
static inline int64_t real_size(char type) { return type == 's' || type == 'c' ? 4 : 8; }

/* The real address of a column-major matrix that starts `offset` elements on. */
void *hipsim_rocblas_matrix(const void *first, int64_t size, int64_t offset, int64_t rows, int64_t columns,
                            int64_t pitch);

/* Calls a routine of the host's LAPACK with these pointers, and a length of 1 for each string among them. */
void hipsim_lapack(char type, const char *name, const void *const *arguments, size_t count);
#define LAPACK(type, name, ...)                                                                              \
  hipsim_lapack(type, name, (const void *[]){__VA_ARGS__},                                                   \
                sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *))

/* Defines a function for each of the four types, from one that takes the type's letter first. */
#define UNPACK(...) __VA_ARGS__
#define TYPED(library, type, name, generic, parameters, arguments)                                           \
  int library##_##type##name parameters {                                                                    \
    const int status = hipsim_rocblas_begin(h, __func__);                                                    \
    return status ? status : generic(#type[0], UNPACK arguments);                                            \
  }
#define EACH_TYPE(library, real_name, complex_name, generic, parameters, arguments)                          \
  TYPED(library, s, real_name, generic, parameters, arguments)                                               \
  TYPED(library, d, real_name, generic, parameters, arguments)                                               \
  TYPED(library, c, complex_name, generic, parameters, arguments)                                            \
  TYPED(library, z, complex_name, generic, parameters, arguments)

#endif
