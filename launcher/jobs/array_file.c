#include "launcher/jobs/array_file.h"

#include "launcher/arrays/npy_header.h"
#include "launcher/jobs/draft.h"

#include <stdio.h>

farcall_job *farcall_job_saving(const farcall_job *job, const char *name, farcall_error **error) {
    char path[PATH_MAX];
    const char *extension = name ? strrchr(name, '.') : NULL;
    if (!job || !job->kind->is_call || (error && *error)) {
        fc_error_set(error, FARCALL_BAD_INPUT, "farcall_job_saving needs the job of a call");
        return NULL;
    }
    if (!extension || strcmp(extension, ".npy") != 0) {
        fc_error_set(
            error, FARCALL_BAD_INPUT,
            "'%s' would hold NumPy's .npy format, the only one that a call writes. End the "
            "name in .npy",
            name ? name : "");
        return NULL;
    }
    farcall_job *copy = fc_draft_check(name, 0, NULL, path, error)
                            ? fc_job_copy(job, fc_value_share(job->spec), error)
                            : NULL;
    if (!copy)
        return NULL;
    farcall_value_free(copy->answer_path);
    if ((copy->answer_path = farcall_value_string(path)))
        return copy;
    fc_error_set_no_memory(error);
    farcall_job_free(copy);
    return NULL;
}

static bool write_array(const char *path, const farcall_value *array, farcall_error **error) {
    struct fc_element_type element = fc_element_type_of(array->dtype);
    struct fc_buffer header = {0};
    struct fc_draft draft = {0};
    char type[32];
    snprintf(type, sizeof type, "%c%zu", (char)element.kind, element.size);
    fc_npy_header_add(&header, type, array->rank, array->shape);
    bool is_written = fc_draft_open(&draft, path, error) && !header.failed &&
                      fc_draft_write(&draft, 0, header.data, header.size, error) &&
                      fc_draft_write(&draft, header.size, array->data, array->size, error) &&
                      fc_draft_publish(&draft, error);
    fc_draft_close(&draft);
    fc_buffer_release(&header);
    return is_written || fc_fail_no_memory(error);
}

farcall_value *fc_array_file_describe(const char *path, farcall_dtype dtype, size_t rank,
                                      const uint64_t *shape) {
    farcall_value *file = farcall_value_map(), *extents = farcall_value_list();
    for (size_t axis = 0; axis < rank; axis++)
        farcall_value_append(extents, farcall_value_uint(shape[axis]));
    fc_put_text(file, "path", path);
    fc_put_text(file, "dtype", farcall_dtype_name(dtype));
    farcall_value_put(file, "shape", extents);
    return file;
}

void fc_array_file_write(struct fc_run *run, farcall_error **error) {
    const farcall_value *array = run->output;
    const char *path = run->job->answer_path->data;
    if (farcall_value_type(array) != FARCALL_ARRAY) {
        fc_error_set(error, FARCALL_TASK_FAILED, "the result is no array, so '%s' was not written",
                     path);
        return;
    }
    if (!write_array(path, array, error))
        return;
    farcall_value *file = fc_array_file_describe(path, array->dtype, array->rank, array->shape);
    farcall_value_free(run->output);
    run->output = file;
}
