/* What the fuzz targets share. Each defines fuzz_one, and aborts when a promise is broken. */
#ifndef FC_TESTS_FUZZ_H
#define FC_TESTS_FUZZ_H

#include "proto/support/buffer.h"

#include <farcall.h>
#include <stdlib.h>
#include <string.h>

/* For the linker's --wrap; see build.mk. */
#define WRAPPER_OF(name) __asm__("__wrap_" #name)
#define ORIGINAL(name) __asm__("__real_" #name)

/* A NUL follows the input, so that it can also be read as text. */
void fuzz_one(const char *data, size_t size);

/* Room for more bytes than this is refused, as if memory had run out. */
#define FUZZ_LARGEST_CLAIM (1 << 16)

#define CHECK(truth) ((truth) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #truth))
_Noreturn void fuzz_fail(const char *file, int line, const char *promise);

/* Checks that a failure, and only a failure, left an error of this status with a message. Clears
 * the error and returns `succeeded`. */
bool fuzz_outcome(bool succeeded, farcall_error **error, farcall_status refusal);

/* Makes a file in memory, until fuzz_one returns. An input may name any path, so these are the only
 * files that the product can open. */
void fuzz_file(const char *path, const void *data, size_t size);

/* From now on the product can also open what lies in the current folder. */
void fuzz_open_own_folder(void);

/* A size from 1 to 16 for cutting the input into pieces, which depends on the input alone. */
size_t fuzz_piece_size(const char *data, size_t size);

/* Whether the text has only printable ASCII, tabs and \n. */
bool fuzz_is_plain(const char *data, size_t size);

/* Makes a file of plain text as Notepad saves it: a byte-order mark and CRLF, in UTF-8 or -16. */
void fuzz_windows_file(const char *path, const char *text, bool is_wide);

#endif
