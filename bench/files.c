/* The speed and the peak memory of loading files, beside plain reading of the same file.
 *
 *   weave-bench-files [MEGABYTES [DEVICE [FOLDER]]]
 *
 * The files are in the page cache, which is the hardest case for a loader. Each load gets fresh memory. */
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"
#include "timing.h"

enum { ROUNDS = 5, PIECE_BYTES = 128 << 10 };

typedef enum { NPY, NPZ, DEFLATED_NPZ, SAFETENSORS } format;

typedef struct {
  const char *name;
  format format;
  int arrays;
  bool piped;
} trial;

static const char *device;
static char file_path[PATH_MAX];

static void check(bool sound, const char *what) {
  if (sound) return;
  fprintf(stderr, "weave-bench-files: %s failed. %s\n", what, wv_last_error());
  (void)unlink(file_path);
  exit(1);
}

static void save(const trial *t, int64_t bytes) {
  wv_scope *s = wv_scope_open("cpu");
  wv_dict *d = wv_dict_new(s);
  wv_array *a = wv_sin(s, wv_arange(s, 0, (double)(int64_t)(bytes / 4 / t->arrays), 1, WV_FLOAT32));
  for (int i = 0; i < t->arrays; i++) {
    char name[32];
    (void)snprintf(name, sizeof name, "layers.%d.weight", i);
    wv_dict_set(d, name, a);
  }
  const wv_status status = t->format == NPY           ? wv_save_npy(a, file_path)
                           : t->format == SAFETENSORS ? wv_save_safetensors(d, file_path)
                                                      : wv_save_npz(d, file_path, t->format == DEFLATED_NPZ);
  check(status == WV_OK, "saving");
  wv_scope_close(s);
}

/* Reads to the end through one small buffer, as cat does, and passes the bytes on unless `to` is -1. */
static void stream(const char *path, int to) {
  char piece[PIECE_BYTES];
  const int from = open(path, O_RDONLY);
  for (ssize_t got; (got = read(from, piece, sizeof piece)) != 0;)
    check(got > 0 && (to < 0 || write(to, piece, (size_t)got) == got), "copying");
  (void)close(from);
}

static void *feed(void *descriptor) {
  stream(file_path, *(int *)descriptor);
  (void)close(*(int *)descriptor);
  return NULL;
}

/* The ways to take a file in. Each returns the time at which it had all of it. */

static double by_streaming(const trial *t, const char *path, size_t bytes) {
  (void)t, (void)bytes;
  stream(path, -1);
  return bench_now();
}

static double by_reading(const trial *t, const char *path, size_t bytes) {
  (void)t;
  char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  check(memory != MAP_FAILED, "mmap");
  (void)madvise(memory, bytes, MADV_HUGEPAGE);
  const int from = open(path, O_RDONLY);
  for (size_t done = 0; done < bytes;) {
    const ssize_t got = read(from, memory + done, bytes - done);
    check(got > 0, "reading");
    done += (size_t)got;
  }
  const double end = bench_now();
  (void)close(from);
  (void)munmap(memory, bytes);
  return end;
}

static double by_loading(const trial *t, const char *path, size_t bytes) {
  (void)bytes;
  wv_scope *s = wv_scope_open(device);
  if (t->format == NPY)
    (void)wv_load_npy(s, path);
  else
    (void)(t->format == SAFETENSORS ? wv_load_safetensors : wv_load_npz)(s, path, NULL);
  check(wv_synchronize(device) == WV_OK, "waiting");
  const double end = bench_now();
  check(wv_scope_close(s) == WV_OK, "loading");
  return end;
}

typedef double way(const trial *t, const char *path, size_t bytes);

static double seconds_of(way *take, const trial *t, size_t bytes) {
  int ends[2];
  char pipe_path[32];
  pthread_t feeder;
  const double start = bench_now();
  if (!t->piped) return take(t, file_path, bytes) - start;
  check(pipe(ends) == 0, "making a pipe");
  check(pthread_create(&feeder, NULL, feed, &ends[1]) == 0, "starting a thread");
  (void)snprintf(pipe_path, sizeof pipe_path, "/dev/fd/%d", ends[0]);
  const double end = take(t, pipe_path, bytes);
  (void)pthread_join(feeder, NULL);
  (void)close(ends[0]);
  return end - start;
}

static double status_bytes(const char *key) {
  char line[256];
  double kilobytes = 0;
  FILE *status = fopen("/proc/self/status", "r");
  while (status && fgets(line, sizeof line, status))
    if (strncmp(line, key, strlen(key)) == 0) kilobytes = strtod(line + strlen(key), NULL);
  if (status) (void)fclose(status);
  return kilobytes * 1024;
}

/* Gives back what earlier work has left, starts the peak afresh, and returns the resident bytes. */
static double settle(void) {
  check(wv_trim_cache("cpu") == WV_OK && wv_trim_cache(device) == WV_OK, "emptying the cache");
  (void)malloc_trim(0);
  const int control = open("/proc/self/clear_refs", O_WRONLY);
  check(write(control, "5", 1) == 1 && close(control) == 0, "resetting the peak");
  return status_bytes("VmRSS:");
}

static void run(const trial *t, int64_t data_bytes) {
  struct stat facts;
  save(t, data_bytes);
  check(stat(file_path, &facts) == 0, "stat");
  way *const ways[] = {by_streaming, by_reading, by_loading};
  double seconds[3][ROUNDS], speed[3], peak = 0;
  for (int round = 0; round < ROUNDS; round++)
    for (int i = 0; i < 3; i++) {
      const double before = settle();
      seconds[i][round] = seconds_of(ways[i], t, (size_t)facts.st_size);
      const double grown = status_bytes("VmHWM:") - before;
      if (ways[i] == by_loading && grown > peak) peak = grown;
    }
  for (int i = 0; i < 3; i++) speed[i] = (double)facts.st_size / bench_median(seconds[i], ROUNDS) / 1e9;
  printf("%-26s %6d %9.2f %9.2f %9.2f %9.0f%% %9.1f%%\n", t->name, t->arrays, speed[0], speed[1], speed[2],
         100 * speed[2] / speed[1], 100 * peak / (double)data_bytes);
  (void)fflush(stdout);
}

int main(int argc, char **argv) {
  static const trial trials[] = {
      {".npy", NPY, 1, false},
      {"safetensors", SAFETENSORS, 100, false},
      {"safetensors", SAFETENSORS, 1000, false},
      {".npz, stored", NPZ, 1, false},
      {".npz, stored", NPZ, 100, false},
      {".npy from a pipe", NPY, 1, true},
      {"safetensors from a pipe", SAFETENSORS, 100, true},
      {".npz, deflated", DEFLATED_NPZ, 1, false},
  };
  const int64_t bytes = (argc > 1 ? strtoll(argv[1], NULL, 10) : 500) * 1000000;
  if (bytes <= 0 || argc > 4) {
    fprintf(stderr, "usage: weave-bench-files [MEGABYTES [DEVICE [FOLDER]]]\n");
    return 2;
  }
  device = argc > 2 ? argv[2] : "cpu";
  (void)snprintf(file_path, sizeof file_path, "%s/weave-bench-%ld", argc > 3 ? argv[3] : ".", (long)getpid());
  printf("GB/s of the file. stream: through one small buffer. read: into fresh huge pages. load: onto %s.\n",
         device);
  printf("%-26s %6s %9s %9s %9s %10s %10s\n", "file", "arrays", "stream", "read", "load", "load/read",
         "host peak");
  for (const trial *t = trials; t < trials + sizeof trials / sizeof *trials; t++)
    run(t, t->format == DEFLATED_NPZ ? bytes / 5 : bytes); /* deflating is slow */
  const bool removed = unlink(file_path) == 0;
  bench_finish_output();
  return !removed;
}
