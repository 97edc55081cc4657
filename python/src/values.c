/* Converts between Python's objects and the engine's values. */
#include "binding.h"

/* NumPy lacks the types after ORUN_COMPLEX128. They cross as integers of their size. */
static const int numpy_types[] = {
    [ORUN_FLOAT32] = NPY_FLOAT32, [ORUN_UINT8] = NPY_UINT8,         [ORUN_INT8] = NPY_INT8,
    [ORUN_UINT16] = NPY_UINT16,   [ORUN_INT16] = NPY_INT16,         [ORUN_INT32] = NPY_INT32,
    [ORUN_INT64] = NPY_INT64,     [ORUN_STRING] = NPY_OBJECT,       [ORUN_BOOL] = NPY_BOOL,
    [ORUN_FLOAT16] = NPY_FLOAT16, [ORUN_FLOAT64] = NPY_FLOAT64,     [ORUN_UINT32] = NPY_UINT32,
    [ORUN_UINT64] = NPY_UINT64,   [ORUN_COMPLEX64] = NPY_COMPLEX64, [ORUN_COMPLEX128] = NPY_COMPLEX128,
};

static int numpy_type(orun_type type) {
    if (type <= ORUN_COMPLEX128)
        return numpy_types[type];
    return orun_type_size(type) == 2 ? NPY_INT16 : NPY_INT8;
}

/* The type of an array that the engine can read as it is, or else ORUN_DYN_TYPE. */
static orun_type plain_type(PyArrayObject *array) {
    if (!PyArray_ISCARRAY_RO(array) || PyArray_ISOBJECT(array))
        return ORUN_DYN_TYPE;
    for (orun_type type = ORUN_FLOAT32; type <= ORUN_COMPLEX128; type++)
        if (numpy_types[type] == PyArray_TYPE(array))
            return type;
    return ORUN_DYN_TYPE;
}

/* A rank past the limit is left for the engine to refuse. */
static orun_value describe_array(PyArrayObject *array, orun_type type) {
    orun_value value = {.type = type, .shape.rank = PyArray_NDIM(array), .data = PyArray_DATA(array)};
    for (int axis = 0; axis < value.shape.rank && axis < ORUN_MAX_RANK; axis++)
        value.shape.dims[axis] = PyArray_DIM(array, axis);
    return value;
}

/* Memory that lasts as long as the list `held`. */
static void *hold_memory(PyObject *held, size_t count, size_t size) {
    PyObject *memory = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * size));
    void *data = memory && PyList_Append(held, memory) == 0 ? PyByteArray_AsString(memory) : NULL;
    Py_XDECREF(memory);
    return data;
}

static bool describe_strings(PyArrayObject *array, PyObject *held, orun_value *value) {
    PyObject *const *elements = PyArray_DATA(array);
    npy_intp count = PyArray_SIZE(array);
    orun_string *strings = hold_memory(held, (size_t)count, sizeof *strings);
    for (npy_intp i = 0; strings && i < count; i++) {
        char *bytes;
        Py_ssize_t size;
        if (PyBytes_AsStringAndSize(elements[i], &bytes, &size) != 0)
            return false;
        strings[i] = (orun_string){bytes, (size_t)size};
    }
    value->data = strings;
    return strings != NULL;
}

/* `encoded` is what _values.encode gives: a kind, a type, and an array or a list of more of the same. */
static bool describe_encoded(PyObject *encoded, PyObject *held, orun_value *value) {
    int kind, type;
    PyObject *content;
    if (!PyArg_ParseTuple(encoded, "iiO", &kind, &type, &content))
        return false;
    if (kind == ORUN_TENSOR) {
        *value = describe_array((PyArrayObject *)content, (orun_type)type);
        return type != ORUN_STRING || describe_strings((PyArrayObject *)content, held, value);
    }
    size_t count = (size_t)PyList_Size(content);
    orun_value *items = hold_memory(held, count, sizeof *items);
    for (size_t i = 0; items && i < count; i++)
        if (!describe_encoded(PyList_GetItem(content, (Py_ssize_t)i), held, &items[i]))
            return false;
    *value = (orun_value){.kind = (orun_kind)kind, .type = (orun_type)type, .count = count, .items = items};
    return items != NULL;
}

PyObject *value_from_python(PyObject *object, const orun_fact *fact, PyObject *port, orun_value *value) {
    if (PyArray_Check(object)) {
        PyArrayObject *array = (PyArrayObject *)object;
        orun_type type = plain_type(array);
        if (type && (orun_fact_rank(fact) != 0 || PyArray_NDIM(array) == 0)) {
            *value = describe_array(array, type);
            return Py_NewRef(object);
        }
    }
    PyObject *encoded = PyObject_CallMethod(values_module, "encode", "OO", object, port);
    PyObject *held = encoded ? Py_BuildValue("[N]", encoded) : NULL;
    if (held && !describe_encoded(encoded, held, value))
        Py_CLEAR(held);
    return held;
}

static bool copy_elements(const orun_value *tensor, PyArrayObject *array) {
    if (tensor->type != ORUN_STRING) {
        if (PyArray_SIZE(array))
            memcpy(PyArray_DATA(array), tensor->data, (size_t)PyArray_NBYTES(array));
        return true;
    }
    const orun_string *strings = tensor->data;
    PyObject **elements = PyArray_DATA(array);
    for (npy_intp i = 0, count = PyArray_SIZE(array); i < count; i++)
        if (!(elements[i] = decode_text(strings[i].data, strings[i].size)))
            return false;
    return true;
}

static PyObject *tensor_to_python(const orun_value *tensor, PyObject *owner) {
    npy_intp dims[ORUN_MAX_RANK];
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        dims[axis] = (npy_intp)tensor->shape.dims[axis];
    int type = numpy_type(tensor->type);
    PyObject *array = owner ? PyArray_SimpleNewFromData(tensor->shape.rank, dims, type, (void *)tensor->data)
                            : PyArray_SimpleNew(tensor->shape.rank, dims, type);
    if (!array)
        return NULL;
    if (owner ? PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(owner)) != 0
              : !copy_elements(tensor, (PyArrayObject *)array)) {
        Py_DECREF(array);
        return NULL;
    }
    if (tensor->type <= ORUN_COMPLEX128)
        return array;
    return PyObject_CallMethod(values_module, "decode_narrow", "Ni", array, (int)tensor->type);
}

static PyObject *elements_to_list(const orun_value *tensor) {
    PyObject *array = tensor_to_python(tensor, NULL);
    PyObject *list = array ? PyArray_ToList((PyArrayObject *)array) : NULL;
    Py_XDECREF(array);
    return list;
}

static PyObject *map_to_python(const orun_value *map) {
    PyObject *keys = elements_to_list(&map->items[0]);
    PyObject *values = keys ? elements_to_list(&map->items[1]) : NULL;
    PyObject *dict = values ? PyDict_New() : NULL;
    for (Py_ssize_t i = 0; dict && i < PyList_Size(keys); i++)
        if (PyDict_SetItem(dict, PyList_GetItem(keys, i), PyList_GetItem(values, i)) != 0)
            Py_CLEAR(dict);
    Py_XDECREF(keys);
    Py_XDECREF(values);
    return dict;
}

static PyObject *sequence_to_python(const orun_value *sequence) {
    PyObject *list = PyList_New((Py_ssize_t)sequence->count);
    for (size_t i = 0; list && i < sequence->count; i++)
        if (!set_member(list, i, value_to_python(&sequence->items[i], NULL)))
            Py_CLEAR(list);
    return list;
}

PyObject *value_to_python(const orun_value *value, PyObject *owner) {
    switch (value->kind) {
    case ORUN_TENSOR:
        return tensor_to_python(value, owner);
    case ORUN_SEQUENCE:
        return sequence_to_python(value);
    case ORUN_MAP:
        return map_to_python(value);
    default:
        Py_RETURN_NONE;
    }
}
