/* A preset's text as lines of flags. */
#ifndef FC_OPTIONS_PRESET_TEXT_H
#define FC_OPTIONS_PRESET_TEXT_H

#include "proto/error.h"
#include "proto/support/buffer.h"

/* Copies the line at `*at` without its comment, and steps past it. A quote or a last backslash
 * joins lines, and ~/ at a word's start becomes the home folder. */
bool fc_preset_next_line(const char **at, struct fc_buffer *line, farcall_error **error);

#endif
