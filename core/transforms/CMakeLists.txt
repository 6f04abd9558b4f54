target_sources(weave_objects PRIVATE custom.c fold_rules.c grad.c index_rules.c
                                     map_rules.c routine_rules.c scan_rules.c stand_in.c tape.c view_rules.c)
