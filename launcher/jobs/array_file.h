/* The .npy file into which a call's result goes. */
#ifndef FC_JOBS_ARRAY_FILE_H
#define FC_JOBS_ARRAY_FILE_H

#include "launcher/jobs/job.h"

/* {"path", "dtype", "shape"}, as a result names any .npy file. */
farcall_value *fc_array_file_describe(const char *path, farcall_dtype dtype, size_t rank,
                                      const uint64_t *shape);

/* Writes the run's output to its job's `answer_path`, and puts a description of the file in its
 * place. After a failure the output stays as it was. */
void fc_array_file_write(struct fc_run *run, farcall_error **error);

#endif
