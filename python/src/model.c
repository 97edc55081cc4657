/* _core.Model: an orun_model, and what it says of itself. */
#include "binding.h"

typedef const orun_port *port_lister(const orun_model *model, size_t *count);

static PyObject *dim_to_python(const orun_fact *fact, int axis) {
    if (orun_fact_dim(fact, axis) >= 0)
        return PyLong_FromLongLong(orun_fact_dim(fact, axis));
    size_t size = orun_fact_print_dim(fact, axis, NULL, 0) + 1;
    char *text = PyMem_Malloc(size);
    if (!text)
        return PyErr_NoMemory();
    orun_fact_print_dim(fact, axis, text, size);
    PyObject *dim = strcmp(text, "?") == 0 ? Py_NewRef(Py_None) : decode_name(text);
    PyMem_Free(text);
    return dim;
}

PyObject *port_to_python(const orun_port *port) {
    const orun_fact *fact = port->fact;
    int rank = orun_fact_rank(fact);
    PyObject *shape = rank < 0 ? Py_NewRef(Py_None) : PyList_New(rank);
    for (int axis = 0; shape && axis < rank; axis++)
        if (!set_member(shape, (size_t)axis, dim_to_python(fact, axis)))
            Py_CLEAR(shape);
    return PyObject_CallMethod(values_module, "Port", "O&iiiiN", decode_name, port->name,
                               (int)orun_fact_kind(fact), (int)orun_fact_optional(fact),
                               (int)orun_fact_type(fact), (int)orun_fact_key_type(fact), shape);
}

static PyObject *list_ports(const orun_model *model, port_lister *lister) {
    size_t count;
    const orun_port *ports = lister(model, &count);
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++)
        if (!set_member(list, i, port_to_python(&ports[i])))
            Py_CLEAR(list);
    return list;
}

/* This takes the references to `key` and `value`, which are NULL after a failure. */
static bool set_entry(PyObject *dict, PyObject *key, PyObject *value) {
    bool set = key && value && PyDict_SetItem(dict, key, value) == 0;
    Py_XDECREF(key);
    Py_XDECREF(value);
    return set;
}

static bool number_ports(const orun_model *model, port_lister *lister, size_t first, PyObject *positions) {
    size_t count;
    const orun_port *ports = lister(model, &count);
    for (size_t i = 0; positions && i < count; i++)
        if (!set_entry(positions, decode_name(ports[i].name), PyLong_FromSize_t(first + i)))
            return false;
    return positions != NULL;
}

static bool index_names(struct model *self) {
    size_t input_count;
    orun_model_inputs(self->model, &input_count);
    self->input_positions = PyDict_New();
    self->output_positions = PyDict_New();
    return number_ports(self->model, orun_model_inputs, 0, self->input_positions) &&
           number_ports(self->model, orun_model_defaults, input_count, self->input_positions) &&
           number_ports(self->model, orun_model_outputs, 0, self->output_positions);
}

/* The result borrows from the tuple, and is for PyMem_Free. */
static orun_dim_option *parse_dims(PyObject *tuple, size_t *count) {
    *count = (size_t)PyTuple_Size(tuple);
    orun_dim_option *dims = PyMem_Malloc(*count * sizeof *dims);
    if (!dims)
        return (void *)PyErr_NoMemory();
    for (size_t i = 0; i < *count; i++) {
        long long size;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, (Py_ssize_t)i), "sL", &dims[i].symbol, &size)) {
            PyMem_Free(dims);
            return NULL;
        }
        dims[i].size = size;
    }
    return dims;
}

static bool load(struct model *self, PyObject *arguments) {
    orun_options options = {0};
    const char *path, *bytes, *precision;
    Py_ssize_t size;
    int optimize;
    PyObject *dims, *folder;
    if (!PyArg_ParseTuple(arguments, "yy#SpsO!", &path, &bytes, &size, &folder, &optimize, &precision,
                          &PyTuple_Type, &dims) ||
        !(options.dims = parse_dims(dims, &options.dim_count)))
        return false;
    options.data_folder = PyBytes_Size(folder) ? PyBytes_AsString(folder) : NULL;
    options.no_optimize = !optimize;
    options.precision = orun_type_from_name(precision);
    orun_error error;
    PyThreadState *thread = PyEval_SaveThread();
    orun_status status = path[0]
                             ? orun_model_load(path, &options, &self->model, &error)
                             : orun_model_load_memory(bytes, (size_t)size, &options, &self->model, &error);
    PyEval_RestoreThread(thread);
    PyMem_Free((void *)options.dims);
    return succeeded(status, &error);
}

static PyObject *model_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    struct model *self = (struct model *)PyType_GenericAlloc(type, 0);
    if (self && !(load(self, arguments) && index_names(self)))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void model_free(struct model *self) {
    orun_model_free(self->model);
    Py_XDECREF(self->input_positions);
    Py_XDECREF(self->output_positions);
    free_instance(&self->base);
}

static PyObject *model_ports(struct model *self, PyObject *Py_UNUSED(nothing)) {
    static port_lister *const listers[] = {orun_model_inputs, orun_model_defaults, orun_model_outputs};
    PyObject *lists = PyList_New(3);
    for (size_t i = 0; lists && i < 3; i++)
        if (!set_member(lists, i, list_ports(self->model, listers[i])))
            Py_CLEAR(lists);
    return lists;
}

static PyObject *model_metadata(struct model *self, PyObject *Py_UNUSED(nothing)) {
    orun_model_info info = orun_model_describe(self->model);
    PyObject *map = PyDict_New();
    for (size_t i = 0; map && i < info.metadata_count; i++)
        if (!set_entry(map, decode_name(info.metadata[i].key), decode_name(info.metadata[i].value)))
            Py_CLEAR(map);
    return Py_BuildValue("O&O&O&O&O&LN", decode_name, info.producer, decode_name, info.domain, decode_name,
                         info.description, decode_name, info.graph_name, decode_name, info.graph_description,
                         (long long)info.version, map);
}

static PyObject *model_data_files(struct model *self, PyObject *Py_UNUSED(nothing)) {
    orun_model_info info = orun_model_describe(self->model);
    PyObject *list = PyList_New((Py_ssize_t)info.data_file_count);
    for (size_t i = 0; list && i < info.data_file_count; i++)
        if (!set_member(list, i, PyUnicode_DecodeFSDefault(info.data_files[i])))
            Py_CLEAR(list);
    return list;
}

static PyMethodDef methods[] = {
    {"ports", (PyCFunction)model_ports, METH_NOARGS, NULL},
    {"metadata", (PyCFunction)model_metadata, METH_NOARGS, NULL},
    {"data_files", (PyCFunction)model_data_files, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, model_new}, {Py_tp_dealloc, model_free}, {Py_tp_methods, methods}, {0}};

PyType_Spec model_spec = {"onnxrun._core.Model", sizeof(struct model), 0, Py_TPFLAGS_DEFAULT, slots};
