/* Numbers as users write them, read the same in every locale. */
#ifndef FC_OPTIONS_NUMBERS_H
#define FC_OPTIONS_NUMBERS_H

#include "proto/error.h"

#include <locale.h>
#include <stdint.h>

/* Errors say only what is wrong and what is nearest; the caller says which value it was. */

/* Exactly: 1000000, 1_000_000, 1e6, 2.5e9, 2^20 or 0xff. */
bool fc_parse_whole(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                    farcall_error **error);

/* A finite number. */
bool fc_parse_real(const char *text, double *number, farcall_error **error);

/* More than no time, with its unit: 500ms, 30s, 10m, 2h, 1d or 1h30m. */
bool fc_parse_duration(const char *text, double *seconds, farcall_error **error);

/* For uselocale: the host program's own may write a decimal comma. */
locale_t fc_plain_locale(void);

#define FC_WHOLE_TEXT_BYTES 21

/* Writes the digits at the end of `room`, and returns the first. It is far quicker than printf. */
static inline const char *fc_whole_text(char room[FC_WHOLE_TEXT_BYTES], uint64_t number) {
    char *at = room + FC_WHOLE_TEXT_BYTES - 1;
    *at = '\0';
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    return at;
}

#endif
