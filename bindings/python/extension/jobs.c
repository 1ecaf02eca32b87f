/* The functions that make options and jobs. Those that may read files or wait for a compiler let
 * other threads run meanwhile. */
#include "bindings/python/extension/extension.h"

#include <stdlib.h>

static bool set_options(farcall_options *options, const farcall_value *settings,
                        farcall_error **error) {
    for (size_t i = 0; i < farcall_value_length(settings); i++)
        if (!farcall_options_set_value(options, farcall_value_key(settings, i),
                                       farcall_value_at(settings, i), error))
            return false;
    return true;
}

FC_FUNCTION(new_options) {
    PyObject *base, *given;
    if (!PyArg_ParseTuple(arguments, "OO", &base, &given))
        return NULL;
    const farcall_options *defaults =
        base == Py_None ? NULL : fc_handle_get(base, FC_OPTIONS_HANDLE);
    farcall_value *settings = PyErr_Occurred() ? NULL : fc_value_from_python(given);
    if (!settings)
        return NULL;
    farcall_error *error = NULL;
    farcall_options *options = farcall_options_copy(defaults);
    if (!set_options(options, settings, &error)) {
        farcall_options_free(options);
        options = NULL;
    }
    farcall_value_free(settings);
    return fc_handle_new(FC_OPTIONS_HANDLE, options, error);
}

FC_FUNCTION(get_option) {
    PyObject *handle;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "Os", &handle, &name))
        return NULL;
    const farcall_options *options = fc_handle_get(handle, FC_OPTIONS_HANDLE);
    if (!options)
        return NULL;
    const char *text = farcall_options_get(options, name);
    return text ? fc_text_to_python(text, strlen(text)) : Py_NewRef(Py_None);
}

FC_FUNCTION(describe_options) {
    (void)arguments;
    return fc_take_value(farcall_options_describe(NULL));
}

/* Reads the arguments (task, options). */
static farcall_value *read_task_and_options(PyObject *arguments, const farcall_options **options) {
    PyObject *value, *handle;
    if (!PyArg_ParseTuple(arguments, "OO", &value, &handle))
        return NULL;
    *options = fc_handle_get(handle, FC_OPTIONS_HANDLE);
    return *options ? fc_value_from_python(value) : NULL;
}

FC_FUNCTION(task_job) {
    const farcall_options *options;
    farcall_value *task = read_task_and_options(arguments, &options);
    if (!task)
        return NULL;
    farcall_error *error = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    farcall_job *job = farcall_job_from_task(task, options, &error);
    PyEval_RestoreThread(thread);
    farcall_value_free(task);
    return fc_handle_new(FC_JOB_HANDLE, job, error);
}

FC_FUNCTION(sample_job) {
    int is_for_file;
    PyObject *handle;
    if (!PyArg_ParseTuple(arguments, "pO", &is_for_file, &handle))
        return NULL;
    const farcall_options *options = fc_handle_get(handle, FC_OPTIONS_HANDLE);
    if (!options)
        return NULL;
    farcall_error *error = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    farcall_job *job = is_for_file ? farcall_job_sample(NULL, options, &error)
                                   : farcall_job_sample_array(options, &error);
    PyEval_RestoreThread(thread);
    return fc_handle_new(FC_JOB_HANDLE, job, error);
}

static PyObject *list_jobs(const farcall_sweep *sweep) {
    PyObject *jobs = PyList_New(0);
    for (size_t point = 0; jobs && point < farcall_sweep_size(sweep); point++) {
        farcall_error *error = NULL;
        farcall_job *job = farcall_sweep_job(sweep, point, &error);
        PyObject *handle = fc_handle_new(FC_JOB_HANDLE, job, error);
        if (!handle || PyList_Append(jobs, handle))
            Py_CLEAR(jobs);
        Py_XDECREF(handle);
    }
    return jobs;
}

FC_FUNCTION(sweep_jobs) {
    const farcall_options *options;
    farcall_value *task = read_task_and_options(arguments, &options);
    if (!task)
        return NULL;
    farcall_error *error = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    farcall_sweep *sweep = farcall_sweep_from_task(task, options, &error);
    PyEval_RestoreThread(thread);
    PyObject *jobs = sweep ? list_jobs(sweep) : fc_raise(error);
    farcall_sweep_free(sweep);
    farcall_value_free(task);
    return jobs;
}

FC_FUNCTION(devices_job) {
    (void)arguments;
    return fc_handle_new(FC_JOB_HANDLE, farcall_job_devices(NULL), NULL);
}

FC_FUNCTION(status_job) {
    (void)arguments;
    return fc_handle_new(FC_JOB_HANDLE, farcall_job_status(NULL), NULL);
}

FC_FUNCTION(new_interpreter) {
    farcall_value *words = fc_value_from_python(arguments);
    if (!words)
        return NULL;
    size_t count = farcall_value_length(words);
    const char **command = calloc(count + 1, sizeof *command);
    for (size_t i = 0; command && i < count; i++)
        command[i] = farcall_value_as_string(farcall_value_at(words, i));
    farcall_error *error = NULL;
    farcall_interpreter *interpreter =
        command ? farcall_interpreter_new(count, command, &error) : NULL;
    free(command);
    farcall_value_free(words);
    return fc_handle_new(FC_INTERPRETER_HANDLE, interpreter, error);
}

FC_FUNCTION(new_blob) {
    farcall_value *bytes = fc_join_buffers(arguments);
    if (!bytes)
        return NULL;
    farcall_error *error = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    farcall_blob *blob = farcall_blob_new(bytes, &error);
    PyEval_RestoreThread(thread);
    PyObject *handle = fc_handle_new(FC_BLOB_HANDLE, blob, error), *made = NULL;
    if (handle)
        made = Py_BuildValue("Ny#N", handle, farcall_blob_key(blob), (Py_ssize_t)FARCALL_KEY_BYTES,
                             fc_value_to_python(bytes, true));
    farcall_value_free(bytes);
    return made;
}

/* Any past the limit are only counted, for the library to refuse. */
static bool read_blobs(PyObject *handles, const farcall_blob **blobs, size_t *count) {
    *count = (size_t)PyList_Size(handles);
    for (size_t i = 0; i < *count && i < FARCALL_MAX_BLOBS; i++)
        if (!(blobs[i] = fc_handle_get(PyList_GetItem(handles, (Py_ssize_t)i), FC_BLOB_HANDLE)))
            return false;
    return true;
}

FC_FUNCTION(request_job) {
    PyObject *interpreter_handle, *buffers, *blob_handles, *options_handle;
    const farcall_blob *blobs[FARCALL_MAX_BLOBS];
    farcall_request request = {.blobs = blobs};
    const char *digest;
    Py_ssize_t digest_size;
    if (!PyArg_ParseTuple(arguments, "OsOO!z#O", &interpreter_handle, &request.title, &buffers,
                          &PyList_Type, &blob_handles, &digest, &digest_size, &options_handle))
        return NULL;
    const farcall_interpreter *interpreter =
        fc_handle_get(interpreter_handle, FC_INTERPRETER_HANDLE);
    const farcall_options *options = fc_handle_get(options_handle, FC_OPTIONS_HANDLE);
    if (!interpreter || !options || !read_blobs(blob_handles, blobs, &request.blob_count))
        return NULL;
    farcall_value *bytes = fc_join_buffers(buffers);
    if (!bytes)
        return NULL;
    farcall_value *identity = digest ? farcall_value_bytes(digest, (size_t)digest_size) : NULL;
    request.bytes = bytes;
    request.identity = identity;
    farcall_error *error = NULL;
    farcall_job *job =
        digest && !identity ? NULL : farcall_job_interpret(interpreter, &request, options, &error);
    farcall_value_free(identity);
    farcall_value_free(bytes);
    return fc_handle_new(FC_JOB_HANDLE, job, error);
}

PyMethodDef fc_job_functions[] = {{"new_options", new_options, METH_VARARGS, NULL},
                                  {"get_option", get_option, METH_VARARGS, NULL},
                                  {"describe_options", describe_options, METH_NOARGS, NULL},
                                  {"task_job", task_job, METH_VARARGS, NULL},
                                  {"sample_job", sample_job, METH_VARARGS, NULL},
                                  {"sweep_jobs", sweep_jobs, METH_VARARGS, NULL},
                                  {"devices_job", devices_job, METH_NOARGS, NULL},
                                  {"status_job", status_job, METH_NOARGS, NULL},
                                  {"new_interpreter", new_interpreter, METH_O, NULL},
                                  {"new_blob", new_blob, METH_O, NULL},
                                  {"request_job", request_job, METH_VARARGS, NULL},
                                  {NULL, NULL, 0, NULL}};
