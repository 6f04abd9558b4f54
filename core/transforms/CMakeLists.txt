target_sources(weave_objects PRIVATE custom.c fold_rules.c grad.c map_rules.c decompose.c tape.c view_rules.c)
