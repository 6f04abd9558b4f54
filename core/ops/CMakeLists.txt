target_sources(weave_objects PRIVATE compare.c convert.c create.c elementwise.c ops.c promote.c range.c reduce.c
                                     softmax.c statistics.c view.c)
