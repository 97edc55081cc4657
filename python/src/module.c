/* The module itself, its errors and its text. */
#define DEFINE_NUMPY_API
#include "binding.h"

PyTypeObject *model_type;
PyObject *values_module;
static PyObject *errors_module;

void raise_status(orun_status status, PyObject *message) {
    PyObject *exception =
        message ? PyObject_CallMethod(errors_module, "from_status", "iO", (int)status, message) : NULL;
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_XDECREF(message);
}

bool succeeded(orun_status status, const orun_error *error) {
    if (status != ORUN_OK)
        raise_status(status,
                     PyUnicode_DecodeUTF8(error->message, (Py_ssize_t)strlen(error->message), "replace"));
    return status == ORUN_OK;
}

PyObject *decode_text(const char *bytes, size_t size) {
    if (size == 1 && (uint8_t)*bytes < 0x80) /* Python has these ready */
        return PyUnicode_FromOrdinal(*bytes);
    return PyUnicode_DecodeUTF8(size ? bytes : "", (Py_ssize_t)size, "surrogateescape");
}

PyObject *decode_name(const char *name) {
    return decode_text(name, strlen(name));
}

void free_instance(PyObject *instance) {
    PyTypeObject *type = Py_TYPE(instance);
    PyObject_Free(instance);
    Py_DECREF(type);
}

static bool fill_module(PyObject *module) {
    if (!(errors_module = PyImport_ImportModule("onnxrun.errors")) ||
        !(values_module = PyImport_ImportModule("onnxrun._values")) ||
        !(model_type = (PyTypeObject *)PyType_FromSpec(&model_spec)))
        return false;
    PyObject *session_type = PyType_FromSpec(&session_spec);
    bool filled = PyModule_AddObjectRef(module, "Session", session_type) == 0 &&
                  PyModule_AddType(module, model_type) == 0 &&
                  PyModule_AddStringConstant(module, "version", orun_version()) == 0;
    Py_XDECREF(session_type);
    return filled;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "onnxrun._core", .m_size = -1};
    import_array();
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill_module(module))
        Py_CLEAR(module);
    return module;
}
