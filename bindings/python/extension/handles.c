/* The library's handles as capsules, which free them, and its errors as exceptions. */
#include "bindings/python/extension/extension.h"

/* A capsule's name is one of these, so its kind can be told from the address. */
static const char names[][32] = {[FC_OPTIONS_HANDLE] = "farcall.options",
                                 [FC_NOTICES_HANDLE] = "farcall.notices",
                                 [FC_POOL_HANDLE] = "farcall.pool",
                                 [FC_OUTPUT_HANDLE] = "farcall.output",
                                 [FC_INTERPRETER_HANDLE] = "farcall.interpreter",
                                 [FC_BLOB_HANDLE] = "farcall.blob",
                                 [FC_JOB_HANDLE] = "farcall.job",
                                 [FC_FUTURE_HANDLE] = "farcall.future"};

static void free_pointer(enum fc_handle_kind kind, void *pointer) {
    switch (kind) {
    case FC_OPTIONS_HANDLE:
        farcall_options_free(pointer);
        break;
    case FC_NOTICES_HANDLE:
        farcall_notices_free(pointer);
        break;
    case FC_POOL_HANDLE:
        farcall_pool_close(pointer);
        break;
    case FC_OUTPUT_HANDLE:
        farcall_output_free(pointer);
        break;
    case FC_INTERPRETER_HANDLE:
        farcall_interpreter_free(pointer);
        break;
    case FC_BLOB_HANDLE:
        farcall_blob_free(pointer);
        break;
    case FC_JOB_HANDLE:
        farcall_job_free(pointer);
        break;
    case FC_FUTURE_HANDLE:
        farcall_future_free(pointer);
        break;
    }
}

static void destroy_handle(PyObject *handle) {
    const char *name = PyCapsule_GetName(handle);
    size_t kind = (size_t)(name - (const char *)names) / sizeof *names;
    free_pointer((enum fc_handle_kind)kind, PyCapsule_GetPointer(handle, name));
}

PyObject *fc_handle_new(enum fc_handle_kind kind, void *pointer, farcall_error *error) {
    if (!pointer)
        return fc_raise(error);
    farcall_error_free(error);
    PyObject *handle = PyCapsule_New(pointer, names[kind], destroy_handle);
    if (!handle)
        free_pointer(kind, pointer);
    return handle;
}

void *fc_handle_get(PyObject *handle, enum fc_handle_kind kind) {
    return PyCapsule_GetPointer(handle, names[kind]);
}

void *fc_handle_take(PyObject *handle, enum fc_handle_kind kind) {
    void *pointer = fc_handle_get(handle, kind);
    if (pointer) {
        PyCapsule_SetDestructor(handle, NULL);
        PyCapsule_SetName(handle, "farcall.taken");
    }
    return pointer;
}

PyObject *fc_raise(farcall_error *error) {
    if (!error)
        return PyErr_NoMemory();
    const char *message = farcall_error_message(error);
    PyObject *module = PyImport_ImportModule("farcall._errors");
    PyObject *exception =
        module ? PyObject_CallMethod(module, "Error", "Ns",
                                     fc_text_to_python(message, strlen(message)),
                                     farcall_status_name(farcall_error_status(error)))
               : NULL;
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_XDECREF(module);
    farcall_error_free(error);
    return NULL;
}
