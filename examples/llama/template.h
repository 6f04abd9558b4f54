/* The text around the turns of a chat. A model's own template is a Jinja program, which is not run: its marks
 * tell which of the common formats it writes. */
#ifndef LLAMA_TEMPLATE_H
#define LLAMA_TEMPLATE_H

#include <stdbool.h>

typedef struct chat_format chat_format;

/* NULL for a format that this program lacks. */
const chat_format *chat_format_of(const char *template);

/* The text from the start of the chat, or else from the end of a reply, up to the next reply; from malloc. If
 * `system` is NULL, the template's own system message is used, if it has one. */
char *chat_turn(const char *template, const char *system, const char *user, bool is_first);

#endif
