/* Turns the engine's values into Python's objects. */
#include "binding.h"

static PyObject *string_to_python(const orun_string *string) {
    return decode_text(string->data, string->size);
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
        if (!(elements[i] = string_to_python(&strings[i])))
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

/* The usual types of a map's keys and values go without NumPy, which would double the time. */
static PyObject *element_to_python(const orun_value *tensor, size_t index) {
    const void *element = (const char *)tensor->data + index * orun_type_size(tensor->type);
    switch (tensor->type) {
    case ORUN_STRING:
        return string_to_python(element);
    case ORUN_INT64:
        return PyLong_FromLongLong(*(const int64_t *)element);
    case ORUN_FLOAT32:
        return PyFloat_FromDouble(*(const float *)element);
    default: {
        PyObject *scalar = tensor_to_python(&(orun_value){.type = tensor->type, .data = element}, NULL);
        PyObject *number = scalar ? PyArray_ToList((PyArrayObject *)scalar) : NULL;
        Py_XDECREF(scalar);
        return number;
    }
    }
}

static PyObject *map_to_python(const orun_value *map) {
    PyObject *dict = PyDict_New();
    for (size_t i = 0; dict && i < (size_t)map->items[0].shape.dims[0]; i++)
        if (!set_entry(dict, element_to_python(&map->items[0], i), element_to_python(&map->items[1], i)))
            Py_CLEAR(dict);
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
