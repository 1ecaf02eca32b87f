/* Files of data as assets. The last few are remembered while their files stay the same, so that a
 * thousand jobs on one file read it once and share its memory. Any thread may call this. */
#ifndef FC_LAUNCHER_KERNEL_DATA_FILES_H
#define FC_LAUNCHER_KERNEL_DATA_FILES_H

#include <farcall/value.h>

farcall_value *fc_data_file_load(const char *path, farcall_dtype dtype, farcall_error **error);

#endif
