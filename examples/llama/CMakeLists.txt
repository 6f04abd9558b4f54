add_language_model(llama adapter.c chat.c convert.c folder.c load.c model.c perplexity.c template.c)
