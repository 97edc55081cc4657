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

/* These two borrow from a tuple of pairs, and leave in the options what PyMem_Free must free. */

static bool parse_dims(PyObject *pairs, orun_options *options) {
    options->dim_count = (size_t)PyTuple_Size(pairs);
    orun_dim_option *dims = PyMem_Calloc(options->dim_count, sizeof *dims);
    if (!(options->dims = dims))
        return PyErr_NoMemory();
    for (size_t i = 0; i < options->dim_count; i++) {
        long long size;
        if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, (Py_ssize_t)i), "sL", &dims[i].symbol, &size))
            return false;
        dims[i].size = size;
    }
    return true;
}

static bool parse_data_files(PyObject *pairs, orun_options *options) {
    options->data_file_count = (size_t)PyTuple_Size(pairs);
    orun_data_file *files = PyMem_Calloc(options->data_file_count, sizeof *files);
    if (!(options->data_files = files))
        return PyErr_NoMemory();
    for (size_t i = 0; i < options->data_file_count; i++) {
        Py_ssize_t size;
        if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, (Py_ssize_t)i), "yy#", &files[i].location,
                              &files[i].bytes, &size))
            return false;
        files[i].size = (size_t)size;
    }
    return true;
}

/* From `path`, unless that is empty. */
static bool load_from(const char *path, const char *bytes, size_t size, const orun_options *options,
                      orun_model **model) {
    orun_error error;
    PyThreadState *thread = PyEval_SaveThread();
    orun_status status = path[0] ? orun_model_load(path, options, model, &error)
                                 : orun_model_load_memory(bytes, size, options, model, &error);
    PyEval_RestoreThread(thread);
    return succeeded(status, &error);
}

static bool load(struct model *self, PyObject *arguments) {
    const char *path, *bytes, *folder, *precision;
    Py_ssize_t size;
    int optimize;
    PyObject *files, *dims;
    unsigned long long limits[6];
    if (!PyArg_ParseTuple(arguments, "yy#yO!psO!(KKKKKK)", &path, &bytes, &size, &folder, &PyTuple_Type,
                          &files, &optimize, &precision, &PyTuple_Type, &dims, limits, limits + 1, limits + 2,
                          limits + 3, limits + 4, limits + 5))
        return false;
    orun_options options = {.no_optimize = !optimize,
                            .precision = orun_type_from_name(precision),
                            .data_folder = folder[0] ? folder : NULL,
                            .limits = {limits[0], limits[1], limits[2], limits[3], limits[4], limits[5]}};
    bool loaded = parse_dims(dims, &options) && parse_data_files(files, &options) &&
                  load_from(path, bytes, (size_t)size, &options, &self->model);
    PyMem_Free((void *)options.dims);
    PyMem_Free((void *)options.data_files);
    return loaded;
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
