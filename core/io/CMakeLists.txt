target_sources(weave_objects PRIVATE decimal.c element.c npy_header.c npy_load.c npy_save.c print.c)
