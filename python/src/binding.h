/* What the files of the extension onnxrun._core share. onnxrun/_core.pyi describes it as Python sees it.
 *
 * Functions fail as Python's own do: they set an exception, and return NULL or false. */
#ifndef PYTHON_BINDING_H
#define PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <onnxrun/onnxrun.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL numpy_api
#ifndef DEFINE_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

struct model {
    PyObject base;
    orun_model *model;
    PyObject *input_positions, *output_positions; /* by name; the defaults follow the inputs */
};

extern PyType_Spec model_spec, session_spec;
extern PyTypeObject *model_type;
extern PyObject *values_module; /* onnxrun._values, for the unusual conversions */

/* Fills a place of a new list. This takes the reference to `member`, which is NULL after a failure. */
static inline bool set_member(PyObject *list, size_t index, PyObject *member) {
    return member && PyList_SetItem(list, (Py_ssize_t)index, member) == 0;
}

/* This takes the references to `key` and `value`, which are NULL after a failure. */
static inline bool set_entry(PyObject *dict, PyObject *key, PyObject *value) {
    bool set = key && value && PyDict_SetItem(dict, key, value) == 0;
    Py_XDECREF(key);
    Py_XDECREF(value);
    return set;
}

static inline bool is_mapping(PyObject *object) {
    return PyDict_Check(object) || PyObject_HasAttrString(object, "keys");
}

/* module.c */

/* Raises the exception for a status. This takes the reference to `message`, which may be NULL after a
 * failure. */
void raise_status(orun_status status, PyObject *message);
bool succeeded(orun_status status, const orun_error *error);

/* Bytes that are not UTF-8 become lone surrogates, as in Python's file names, so that none is lost. */
PyObject *decode_text(const char *bytes, size_t size);
PyObject *decode_name(const char *name);

/* The last step of destroying an instance of one of our types. */
void free_instance(PyObject *instance);

/* model.c */

/* A _values.Port. */
PyObject *port_to_python(const orun_port *port);

/* results.c */

/* The owners of an output's last results, or NULL. There are two, since `y = run()` holds one result while it
 * makes the next. */
struct loans {
    PyObject *newer, *older;
};

/* An output of the last run, which no later run will change. */
PyObject *lend_result(orun_session *session, size_t index, struct loans *loans);

/* Gives the session the memory of an earlier result, if nothing refers to that any more. */
void reclaim_result(orun_session *session, size_t index, struct loans *loans);

/* feed.c */

/* The number of the dtype in which elements of a type cross. */
int numpy_type(orun_type type);

/* Describes what is fed to an input. Returns an object that keeps the described memory alive. */
PyObject *value_from_python(PyObject *object, const orun_port *port, orun_value *value);

/* values.c */

/* With an `owner`, which keeps a tensor's memory alive, the array uses that memory. Otherwise it is a copy.
 */
PyObject *value_to_python(const orun_value *value, PyObject *owner);

#endif
