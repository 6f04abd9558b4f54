add_language_model(gpt2 load.c model.c)
