/* Values to and from Python's own types and NumPy's arrays. */
#include "bindings/python/extension/extension.h"

#include <stdlib.h>

enum {
    /* From here on, contents are lent and not copied. _packing.py counts on it. */
    LARGE_BYTES = 16 << 10,
    SLOW_COPY_BYTES = 1 << 20 /* during which other threads may run */
};

/* By dtype: the letter of its kind, as NumPy has it. */
static const char kinds[] = "iuiuiuiuff";

/* Lends a value's contents through the buffer protocol. */
struct view {
    PyObject base;
    farcall_value *value;
    Py_ssize_t size;
};

static PyTypeObject *view_type;

static int lend_contents(PyObject *self, Py_buffer *buffer, int flags) {
    const struct view *view = (const struct view *)self;
    return PyBuffer_FillInfo(buffer, self, (void *)farcall_value_data(view->value), view->size,
                             false, flags);
}

static void free_view(PyObject *self) {
    farcall_value_free(((struct view *)self)->value);
    PyObject_Free(self);
    Py_DECREF((PyObject *)view_type);
}

bool fc_values_init(void) {
    static PyType_Slot slots[] = {
        {Py_bf_getbuffer, lend_contents}, {Py_tp_dealloc, free_view}, {0, NULL}};
    static PyType_Spec spec = {"farcall._library.View", sizeof(struct view), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    view_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return view_type != NULL;
}

/* A small value may be shared between results, and so is copied. */
static PyObject *writable_contents(const farcall_value *value, size_t size) {
    if (size < LARGE_BYTES)
        return PyByteArray_FromStringAndSize(farcall_value_data(value), (Py_ssize_t)size);
    struct view *view = PyObject_New(struct view, view_type);
    if (view) {
        view->value = farcall_value_copy(value);
        view->size = (Py_ssize_t)size;
    }
    return (PyObject *)view;
}

static PyObject *array_to_python(const farcall_value *array) {
    farcall_dtype dtype = farcall_value_dtype(array);
    size_t item_size = farcall_dtype_size(dtype), rank = farcall_value_rank(array);
    const char type[] = {kinds[dtype], (char)('0' + item_size), '\0'};
    PyObject *numpy = PyImport_ImportModule("numpy");
    PyObject *shape = numpy ? PyTuple_New((Py_ssize_t)rank) : NULL, *made = NULL;
    for (size_t axis = 0; shape && axis < rank; axis++)
        PyTuple_SetItem(shape, (Py_ssize_t)axis,
                        PyLong_FromUnsignedLongLong(farcall_value_shape(array)[axis]));
    if (shape && !PyErr_Occurred())
        made =
            PyObject_CallMethod(numpy, "ndarray", "OsN", shape, type,
                                writable_contents(array, farcall_value_length(array) * item_size));
    Py_XDECREF(shape);
    Py_XDECREF(numpy);
    return made;
}

static PyObject *container_to_python(const farcall_value *container, bool lends_bytes) {
    PyObject *made = farcall_value_type(container) == FARCALL_MAP ? PyDict_New() : PyList_New(0);
    for (size_t i = 0; made && i < farcall_value_length(container); i++) {
        const char *key = farcall_value_key(container, i);
        PyObject *item = fc_value_to_python(farcall_value_at(container, i), lends_bytes);
        if (!item || (key ? PyDict_SetItemString(made, key, item) : PyList_Append(made, item)))
            Py_CLEAR(made);
        Py_XDECREF(item);
    }
    return made;
}

PyObject *fc_text_to_python(const char *text, size_t size) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "surrogateescape");
}

PyObject *fc_value_to_python(const farcall_value *value, bool lends_bytes) {
    size_t length = farcall_value_length(value);
    switch (farcall_value_type(value)) {
    case FARCALL_BOOL:
        return PyBool_FromLong(farcall_value_as_bool(value));
    case FARCALL_INT:
        return PyLong_FromLongLong(farcall_value_as_int(value));
    case FARCALL_UINT:
        return PyLong_FromUnsignedLongLong(farcall_value_as_uint(value));
    case FARCALL_FLOAT:
        return PyFloat_FromDouble(farcall_value_as_float(value));
    case FARCALL_STRING:
        return fc_text_to_python(farcall_value_data(value), length);
    case FARCALL_BYTES:
        if (lends_bytes && length >= LARGE_BYTES)
            return writable_contents(value, length);
        return PyBytes_FromStringAndSize(farcall_value_data(value), (Py_ssize_t)length);
    case FARCALL_LIST:
    case FARCALL_MAP:
        return container_to_python(value, lends_bytes);
    case FARCALL_ARRAY:
        return array_to_python(value);
    default:
        Py_RETURN_NONE;
    }
}

PyObject *fc_take_value(farcall_value *value) {
    PyObject *made = fc_value_to_python(value, false);
    farcall_value_free(value);
    return made;
}

static farcall_value *integer_from_python(PyObject *integer) {
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(integer, &overflow);
    if (!overflow)
        return farcall_value_int(number);
    unsigned long long large = PyLong_AsUnsignedLongLong(integer);
    return PyErr_Occurred() ? NULL : farcall_value_uint(large);
}

/* Bytes that end with their only NUL. */
static PyObject *encode_text(PyObject *text) {
    char *checked;
    PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape");
    if (bytes && PyBytes_AsStringAndSize(bytes, &checked, NULL))
        Py_CLEAR(bytes);
    return bytes;
}

static farcall_value *text_from_python(PyObject *text) {
    PyObject *bytes = encode_text(text);
    farcall_value *value = bytes ? farcall_value_string(PyBytes_AsString(bytes)) : NULL;
    Py_XDECREF(bytes);
    return value;
}

static char kind_of_format(const char *format) {
    if (strlen(format) != 1)
        return '\0';
    if (strchr("bhilq", *format))
        return 'i';
    if (strchr("BHILQ", *format))
        return 'u';
    return strchr("fd", *format) ? 'f' : '\0';
}

static farcall_value *array_from_python(PyObject *array) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(array, &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT))
        return NULL;
    farcall_dtype dtype = FARCALL_I8;
    while (kinds[dtype] && (kinds[dtype] != kind_of_format(buffer.format) ||
                            farcall_dtype_size(dtype) != (size_t)buffer.itemsize))
        dtype++;
    farcall_value *value =
        farcall_value_array(dtype, (size_t)buffer.ndim, (const uint64_t *)buffer.shape, buffer.buf);
    if (!value)
        PyErr_SetString(PyExc_ValueError, "an array must hold integers or floats, have at most 32 "
                                          "dimensions, and take at most 16 GiB");
    PyBuffer_Release(&buffer);
    return value;
}

static bool add_items(farcall_value *list, PyObject *items) {
    for (Py_ssize_t i = 0; i < PyList_Size(items); i++)
        if (!farcall_value_append(list, fc_value_from_python(PyList_GetItem(items, i))))
            return false;
    return true;
}

static bool add_entries(farcall_value *map, PyObject *entries) {
    PyObject *key, *item;
    for (Py_ssize_t position = 0; PyDict_Next(entries, &position, &key, &item);) {
        PyObject *name = encode_text(key);
        bool is_added =
            name && farcall_value_put(map, PyBytes_AsString(name), fc_value_from_python(item));
        Py_XDECREF(name);
        if (!is_added)
            return false;
    }
    return true;
}

static farcall_value *container_from_python(PyObject *object) {
    if (Py_EnterRecursiveCall(" in a value for Farcall"))
        return NULL;
    bool is_list = PyList_Check(object);
    farcall_value *container = is_list ? farcall_value_list() : farcall_value_map();
    bool is_whole = is_list ? add_items(container, object) : add_entries(container, object);
    Py_LeaveRecursiveCall();
    if (is_whole)
        return container;
    farcall_value_free(container);
    return NULL;
}

static farcall_value *convert_object(PyObject *object) {
    if (object == Py_None)
        return farcall_value_nil();
    if (PyBool_Check(object))
        return farcall_value_bool(object == Py_True);
    if (PyLong_Check(object))
        return integer_from_python(object);
    if (PyFloat_Check(object))
        return farcall_value_float(PyFloat_AsDouble(object));
    if (PyUnicode_Check(object))
        return text_from_python(object);
    if (PyBytes_Check(object))
        return farcall_value_bytes(PyBytes_AsString(object), (size_t)PyBytes_Size(object));
    if (PyList_Check(object) || PyDict_Check(object))
        return container_from_python(object);
    return array_from_python(object);
}

farcall_value *fc_value_from_python(PyObject *object) {
    farcall_value *value = convert_object(object);
    if (!value && !PyErr_Occurred())
        PyErr_NoMemory();
    return value;
}

static farcall_value *join_held_buffers(const Py_buffer *held, size_t count) {
    const void **parts = calloc(count + 1, sizeof *parts);
    size_t *sizes = calloc(count + 1, sizeof *sizes), total = 0;
    farcall_value *bytes = NULL;
    farcall_error *error = NULL;
    if (parts && sizes) {
        for (size_t i = 0; i < count; i++) {
            parts[i] = held[i].buf;
            total += sizes[i] = (size_t)held[i].len;
        }
        PyThreadState *thread = total >= SLOW_COPY_BYTES ? PyEval_SaveThread() : NULL;
        bytes = farcall_bytes_join(count, parts, sizes, &error);
        if (thread)
            PyEval_RestoreThread(thread);
    }
    free(parts);
    free(sizes);
    if (!bytes)
        fc_raise(error);
    return bytes;
}

farcall_value *fc_join_buffers(PyObject *buffers) {
    Py_ssize_t count = PyList_Size(buffers), got = 0;
    if (count < 0)
        return NULL;
    Py_buffer *held = calloc((size_t)count + 1, sizeof *held);
    if (!held) {
        PyErr_NoMemory();
        return NULL;
    }
    while (got < count && !PyObject_GetBuffer(PyList_GetItem(buffers, got), &held[got], 0))
        got++;
    farcall_value *bytes = got == count ? join_held_buffers(held, (size_t)count) : NULL;
    while (got--)
        PyBuffer_Release(&held[got]);
    free(held);
    return bytes;
}
