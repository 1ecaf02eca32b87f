/* A small text file, however an editor saved it. */
#ifndef FC_OPTIONS_TEXT_FILE_H
#define FC_OPTIONS_TEXT_FILE_H

#include "proto/error.h"
#include "proto/support/buffer.h"

/* Reads up to 1 MiB as UTF-8 with \n line ends. The error does not name the file. */
bool fc_read_text_file(const char *path, struct fc_buffer *text, farcall_error **error);

#endif
