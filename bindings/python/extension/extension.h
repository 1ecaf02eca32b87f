/* farcall._library: the library's calls as Python functions, on Python's stable ABI. It holds no
 * policy. Handles are capsules, values become plain Python objects, and errors become
 * farcall.Error. _library.pyi describes each function. */
#ifndef FC_PYTHON_EXTENSION_H
#define FC_PYTHON_EXTENSION_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <farcall.h>
#include <string.h>

/* handles.c */
enum fc_handle_kind {
    FC_OPTIONS_HANDLE,
    FC_NOTICES_HANDLE,
    FC_POOL_HANDLE,
    FC_OUTPUT_HANDLE,
    FC_INTERPRETER_HANDLE,
    FC_BLOB_HANDLE,
    FC_JOB_HANDLE,
    FC_FUTURE_HANDLE
};

/* Takes over both. With a NULL pointer it raises the error. */
PyObject *fc_handle_new(enum fc_handle_kind kind, void *pointer, farcall_error *error);

/* Both raise an exception for a handle of another kind, or one that was taken. */
void *fc_handle_get(PyObject *handle, enum fc_handle_kind kind);
void *fc_handle_take(PyObject *handle, enum fc_handle_kind kind);

/* Takes over the error, and returns NULL. With none, the cause is want of memory. */
PyObject *fc_raise(farcall_error *error);

/* values.c. Each returns NULL with an exception set. */
bool fc_values_init(void);
farcall_value *fc_value_from_python(PyObject *object);

/* One copy of a list of buffers. */
farcall_value *fc_join_buffers(PyObject *buffers);

/* NULL is None. With `lends_bytes`, large bytes are a writable view of the value and no copy. */
PyObject *fc_value_to_python(const farcall_value *value, bool lends_bytes);
PyObject *fc_take_value(farcall_value *value);

/* Valid UTF-8 or not, text comes through unchanged. */
PyObject *fc_text_to_python(const char *text, size_t size);

/* The functions of jobs.c and pools.c. `arguments` is a tuple, or a function's only argument. */
#define FC_FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *arguments)

extern PyMethodDef fc_job_functions[];

#endif
