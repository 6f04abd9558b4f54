/* A library that calls back into the test while dlopen holds the loader's lock. */
void on_plugin_load(void);

__attribute__((constructor)) static void load(void) { on_plugin_load(); }
