/* A task file's values as the text that a command line would have. */
#ifndef FC_JSON_TEXT_H
#define FC_JSON_TEXT_H

#include "proto/support/buffer.h"
#include "proto/value.h"

/* NULL unless it is a string with no NUL in it. */
const char *fc_plain_text_of(const farcall_value *value);

/* False for a value that has no such text. Only the second takes a list, and puts commas in it. */
bool fc_add_scalar_text(struct fc_buffer *text, const farcall_value *value);
bool fc_add_value_text(struct fc_buffer *text, const farcall_value *value);

#endif
