/* Turns the engine's values into Python's objects. */
#include "binding.h"

static PyObject *string_to_python(const orun_string *string) {
    return decode_text(string->data, string->size);
}

/* Labels and padding are the same bytes again and again, and each gets one object. */
static bool copy_strings(const orun_string *strings, PyObject **elements, size_t count) {
    enum { RECENT_BITS = 8 };
    size_t recent[1 << RECENT_BITS] = {0}; /* by a hash of the address, the index of an earlier string */
    for (size_t i = 0; i < count; i++) {
        size_t *earlier =
            &recent[(uintptr_t)strings[i].data * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
        bool repeats =
            i && strings[*earlier].data == strings[i].data && strings[*earlier].size == strings[i].size;
        if (!(elements[i] = repeats ? Py_NewRef(elements[*earlier]) : string_to_python(&strings[i])))
            return false;
        *earlier = i;
    }
    return true;
}

static bool copy_elements(const orun_value *tensor, PyArrayObject *array) {
    if (tensor->type == ORUN_STRING)
        return copy_strings(tensor->data, PyArray_DATA(array), (size_t)PyArray_SIZE(array));
    if (PyArray_SIZE(array))
        memcpy(PyArray_DATA(array), tensor->data, (size_t)PyArray_NBYTES(array));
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

/* `like` is NULL, or a dict with an entry for each of the same keys. A copy of it needs no new keys or
 * hashes. */
static PyObject *map_to_python(const orun_value *map, PyObject *like) {
    PyObject *dict = like ? PyDict_Copy(like) : PyDict_New(), *key;
    Py_ssize_t at = 0;
    for (size_t i = 0; dict && i < (size_t)map->items[0].shape.dims[0]; i++) {
        key = like && PyDict_Next(like, &at, &key, NULL) ? Py_NewRef(key)
                                                         : element_to_python(&map->items[0], i);
        if (!key || !set_entry(dict, key, element_to_python(&map->items[1], i)))
            Py_CLEAR(dict);
    }
    return dict;
}

static bool shares_keys(const orun_value *map, const orun_value *first, PyObject *dict) {
    return map->kind == ORUN_MAP && map->items[0].data == first->items[0].data &&
           map->items[0].shape.dims[0] == first->items[0].shape.dims[0] &&
           map->items[0].shape.dims[0] == PyDict_Size(dict);
}

static PyObject *sequence_to_python(const orun_value *sequence) {
    PyObject *list = PyList_New((Py_ssize_t)sequence->count);
    for (size_t i = 0; list && i < sequence->count; i++) {
        const orun_value *member = &sequence->items[i];
        PyObject *first = i ? PyList_GetItem(list, 0) : NULL;
        bool alike = first && PyDict_Check(first) && shares_keys(member, sequence->items, first);
        if (!set_member(list, i, alike ? map_to_python(member, first) : value_to_python(member, NULL)))
            Py_CLEAR(list);
    }
    return list;
}

PyObject *value_to_python(const orun_value *value, PyObject *owner) {
    switch (value->kind) {
    case ORUN_TENSOR:
        return tensor_to_python(value, owner);
    case ORUN_SEQUENCE:
        return sequence_to_python(value);
    case ORUN_MAP:
        return map_to_python(value, NULL);
    default:
        Py_RETURN_NONE;
    }
}
