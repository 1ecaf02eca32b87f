/* The functions on pools and futures, and the module itself. Only those that wait let other threads
 * run, so a pool cannot be closed during a submission, nor a future be taken before it is known. */
#include "bindings/python/extension/extension.h"

FC_FUNCTION(new_notices) {
    farcall_options *options = fc_handle_get(arguments, FC_OPTIONS_HANDLE);
    if (!options)
        return NULL;
    farcall_error *error = NULL;
    farcall_notices *notices = farcall_notices_new(options, &error);
    PyObject *handle = fc_handle_new(FC_NOTICES_HANDLE, notices, error);
    return handle ? Py_BuildValue("Ni", handle, farcall_notices_descriptor(notices)) : NULL;
}

FC_FUNCTION(take_notices) {
    farcall_notices *notices = fc_handle_get(arguments, FC_NOTICES_HANDLE);
    return notices ? fc_take_value(farcall_notices_take(notices)) : NULL;
}

FC_FUNCTION(open_pool) {
    const farcall_options *options = fc_handle_get(arguments, FC_OPTIONS_HANDLE);
    if (!options)
        return NULL;
    farcall_error *error = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    farcall_pool *pool = farcall_pool_open(options, &error);
    PyEval_RestoreThread(thread);
    PyObject *handle = fc_handle_new(FC_POOL_HANDLE, pool, error);
    return handle ? Py_BuildValue("Ni", handle, farcall_pool_descriptor(pool)) : NULL;
}

FC_FUNCTION(close_pool) {
    farcall_pool *pool = fc_handle_take(arguments, FC_POOL_HANDLE);
    if (!pool)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    farcall_pool_close(pool);
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

FC_FUNCTION(open_output) {
    farcall_pool *pool = fc_handle_get(arguments, FC_POOL_HANDLE);
    if (!pool)
        return NULL;
    farcall_error *error = NULL;
    farcall_output *output = farcall_output_open(pool, false, &error);
    PyObject *handle = fc_handle_new(FC_OUTPUT_HANDLE, output, error);
    return handle ? Py_BuildValue("Ni", handle, farcall_output_descriptor(output)) : NULL;
}

FC_FUNCTION(take_output) {
    farcall_output *output = fc_handle_get(arguments, FC_OUTPUT_HANDLE);
    return output ? fc_take_value(farcall_output_next(output, 0)) : NULL;
}

/* The owner gets the handle as `_handle`, and the future is known by the owner's id. */
static PyObject *give_to_owner(PyObject *owner, farcall_future *future, farcall_error *error) {
    farcall_future_set_context(future, owner);
    PyObject *handle = fc_handle_new(FC_FUTURE_HANDLE, future, error);
    bool is_given = handle && PyObject_SetAttrString(owner, "_handle", handle) == 0;
    Py_XDECREF(handle);
    return is_given ? Py_NewRef(Py_None) : NULL;
}

FC_FUNCTION(submit) {
    PyObject *pool_handle, *owner, *job_handle;
    int is_for_all;
    if (!PyArg_ParseTuple(arguments, "OOOp", &pool_handle, &owner, &job_handle, &is_for_all))
        return NULL;
    farcall_pool *pool = fc_handle_get(pool_handle, FC_POOL_HANDLE);
    const farcall_job *job = fc_handle_get(job_handle, FC_JOB_HANDLE);
    if (!pool || !job)
        return NULL;
    farcall_error *error = NULL;
    farcall_future *future =
        is_for_all ? farcall_submit_on_all(pool, job, &error) : farcall_submit(pool, job, &error);
    return give_to_owner(owner, future, error);
}

FC_FUNCTION(await_workers) {
    PyObject *handle, *owner;
    if (!PyArg_ParseTuple(arguments, "OO", &handle, &owner))
        return NULL;
    farcall_pool *pool = fc_handle_get(handle, FC_POOL_HANDLE);
    if (!pool)
        return NULL;
    farcall_error *error = NULL;
    farcall_future *future = farcall_pool_when(pool, FARCALL_POOL_READY, &error);
    return give_to_owner(owner, future, error);
}

FC_FUNCTION(take_finished) {
    farcall_pool *pool = fc_handle_get(arguments, FC_POOL_HANDLE);
    PyObject *owners = pool ? PyList_New(0) : NULL;
    for (farcall_future *future; owners && (future = farcall_pool_next_finished(pool, 0));) {
        PyObject *owner = PyLong_FromVoidPtr(farcall_future_context(future));
        if (!owner || PyList_Append(owners, owner))
            Py_CLEAR(owners);
        Py_XDECREF(owner);
    }
    return owners;
}

FC_FUNCTION(wait_for) {
    PyObject *handle;
    double timeout;
    if (!PyArg_ParseTuple(arguments, "Od", &handle, &timeout))
        return NULL;
    farcall_future *future = fc_handle_get(handle, FC_FUTURE_HANDLE);
    if (!future)
        return NULL;
    if (farcall_future_wait(future, 0))
        Py_RETURN_TRUE;
    PyThreadState *thread = PyEval_SaveThread();
    bool has_finished = farcall_future_wait(future, timeout);
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(has_finished);
}

FC_FUNCTION(read_outcome) {
    PyObject *handle;
    int lends_bytes;
    if (!PyArg_ParseTuple(arguments, "Op", &handle, &lends_bytes))
        return NULL;
    farcall_future *future = fc_handle_get(handle, FC_FUTURE_HANDLE);
    PyObject *output =
        future ? fc_value_to_python(farcall_future_output(future), lends_bytes) : NULL;
    if (!output)
        return NULL;
    farcall_error *error = NULL;
    if (farcall_future_result(future, &error))
        return Py_BuildValue("NO", output, Py_None);
    const char *message = farcall_error_message(error);
    PyObject *outcome = Py_BuildValue("N(Ns)", output, fc_text_to_python(message, strlen(message)),
                                      farcall_status_name(farcall_error_status(error)));
    farcall_error_free(error);
    return outcome;
}

FC_FUNCTION(read_progress) {
    farcall_future *future = fc_handle_get(arguments, FC_FUTURE_HANDLE);
    return future ? fc_take_value(farcall_future_progress(future)) : NULL;
}

FC_FUNCTION(cancel) {
    farcall_future *future = fc_handle_get(arguments, FC_FUTURE_HANDLE);
    farcall_future_cancel(future);
    return future ? Py_NewRef(Py_None) : NULL;
}

FC_FUNCTION(stop) {
    farcall_future *future = fc_handle_get(arguments, FC_FUTURE_HANDLE);
    return future ? PyBool_FromLong(farcall_future_stop(future)) : NULL;
}

FC_FUNCTION(version) {
    (void)arguments;
    return PyUnicode_FromString(farcall_version());
}

static PyMethodDef functions[] = {{"new_notices", new_notices, METH_O, NULL},
                                  {"take_notices", take_notices, METH_O, NULL},
                                  {"open_pool", open_pool, METH_O, NULL},
                                  {"close_pool", close_pool, METH_O, NULL},
                                  {"open_output", open_output, METH_O, NULL},
                                  {"take_output", take_output, METH_O, NULL},
                                  {"submit", submit, METH_VARARGS, NULL},
                                  {"await_workers", await_workers, METH_VARARGS, NULL},
                                  {"take_finished", take_finished, METH_O, NULL},
                                  {"wait_for", wait_for, METH_VARARGS, NULL},
                                  {"read_outcome", read_outcome, METH_VARARGS, NULL},
                                  {"read_progress", read_progress, METH_O, NULL},
                                  {"cancel", cancel, METH_O, NULL},
                                  {"stop", stop, METH_O, NULL},
                                  {"version", version, METH_NOARGS, NULL},
                                  {NULL, NULL, 0, NULL}};

PyMODINIT_FUNC PyInit__library(void) { /* NOLINT(bugprone-reserved-identifier): Python's rule */
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "farcall._library",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = fc_values_init() ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddFunctions(module, fc_job_functions) ||
                   PyModule_AddObjectRef(module, "Handle", (PyObject *)&PyCapsule_Type)))
        Py_CLEAR(module);
    return module;
}
