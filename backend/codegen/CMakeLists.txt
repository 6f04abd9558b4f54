target_sources(weave_objects PRIVATE cache.c scalars.c text.c)

file(GLOB scalar_code CONFIGURE_DEPENDS ../kernel/scalar_*.inc)
weave_embed(scalar_code ${scalar_code})
