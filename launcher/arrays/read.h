/* Arrays from the files that people keep numbers in, as the type that their user declared.
 *
 * Rounding to a float or a double is allowed. Any other change of a value is refused with the
 * value's place. Errors are FARCALL_BAD_INPUT or FARCALL_NO_MEMORY, and name the file or array. */
#ifndef FC_ARRAYS_READ_H
#define FC_ARRAYS_READ_H

#include <farcall/value.h>

/* For reading: the dtype that holds a .npy file's own elements, and doubles for a table. */
#define FC_DTYPE_OF_FILE ((farcall_dtype)(FARCALL_F64 + 1))

/* Reads a .npy file or a table of text, whatever its name. It may be a pipe. The array is row-major
 * and in this host's byte order. A .npy keeps its shape, which may have no axis or an empty one. A
 * table has rank 2, or rank 1 if it is one row or one column. */
farcall_value *fc_array_read(const char *path, farcall_dtype dtype, farcall_error **error);

/* Shares the array if it has that dtype already. `name` is what errors call it. */
farcall_value *fc_array_convert(const farcall_value *array, farcall_dtype dtype, const char *name,
                                farcall_error **error);

#endif
