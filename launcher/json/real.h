/* A finite double as text that reads back as the same double. */
#ifndef FC_JSON_REAL_H
#define FC_JSON_REAL_H

#include <stddef.h>

#define FC_REAL_TEXT_BYTES 32

/* Writes what printf's %.15g gives in the C locale or, if that does not read back, %.16g or %.17g.
 * Returns its length. */
size_t fc_write_real(char text[FC_REAL_TEXT_BYTES], double number);

#endif
