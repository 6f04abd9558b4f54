target_sources(weave_objects PRIVATE activity.c control_group.c cores.c deferred.c error.c float_environment.c huge_arena.c
                                     list.c settings.c stopwatch.c threads.c)
