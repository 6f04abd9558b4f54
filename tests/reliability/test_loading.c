/* A host that does not link the library loads and unloads plugins that do. They use the default device.
 *
 * usage: test_loading PLUGIN... */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/simulator/child.h"

#define ANSWER 0x1p16

static bool fork_and_wait(void) {
  int status = -1;
  const pid_t child = fork();
  if (child == 0) _exit(0);
  return waitpid(child, &status, 0) == child && status == 0;
}

/* The thread ends after the dlclose, with the library's destructor for its nodes still to run. */
static void *use_once(void *path) {
  void *plugin = dlopen(path, RTLD_NOW);
  if (!plugin) return "it does not load";
  const double *first = dlsym(plugin, "plugin_first_answer");
  double (*answer)(void) = (double (*)(void))dlsym(plugin, "plugin_answer");
  if (*first != ANSWER) return "the constructor got a wrong answer";
  if (answer() != ANSWER) return "a call got a wrong answer";
  return dlclose(plugin) == 0 && fork_and_wait() ? NULL : "it does not unload";
}

static int use_repeatedly(const void *path) {
  alarm(300);
  void *problem = NULL;
  for (int round = 0; round < 3 && !problem; round++) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, use_once, (void *)path) || pthread_join(thread, &problem))
      problem = "no thread";
  }
  if (problem) fputs(problem, stderr);
  return problem != NULL;
}

int main(int argc, char **argv) {
  int failures = argc < 2;
  for (int i = 1; i < argc; i++) {
    const child_result result = run_in_child(use_repeatedly, argv[i]);
    printf("%s: exit code %d, signal %d %s\n", argv[i], result.exit_code, result.signal, result.output);
    failures += result.exit_code || *result.output;
  }
  return failures;
}
