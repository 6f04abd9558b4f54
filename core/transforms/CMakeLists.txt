target_sources(weave_objects PRIVATE backward.c checkpoint.c custom.c decompose.c fold_rules.c grad.c jvp.c map_rules.c
                                     rebuild.c tape.c view_rules.c vmap.c vmap_rules.c)
