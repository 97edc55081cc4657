/* Describes Python's objects as the engine's values.
 *
 * Each function adds to the list `held` whatever must stay alive for its description to hold. Anything
 * unusual goes to _values.convert, which also words the errors. */
#include "binding.h"

/* NumPy lacks the types after ORUN_COMPLEX128. They cross as integers of their size. */
static const int numpy_types[] = {
    [ORUN_FLOAT32] = NPY_FLOAT32, [ORUN_UINT8] = NPY_UINT8,         [ORUN_INT8] = NPY_INT8,
    [ORUN_UINT16] = NPY_UINT16,   [ORUN_INT16] = NPY_INT16,         [ORUN_INT32] = NPY_INT32,
    [ORUN_INT64] = NPY_INT64,     [ORUN_STRING] = NPY_OBJECT,       [ORUN_BOOL] = NPY_BOOL,
    [ORUN_FLOAT16] = NPY_FLOAT16, [ORUN_FLOAT64] = NPY_FLOAT64,     [ORUN_UINT32] = NPY_UINT32,
    [ORUN_UINT64] = NPY_UINT64,   [ORUN_COMPLEX64] = NPY_COMPLEX64, [ORUN_COMPLEX128] = NPY_COMPLEX128,
};

int numpy_type(orun_type type) {
    if (type <= ORUN_COMPLEX128)
        return numpy_types[type];
    return orun_type_size(type) == 2 ? NPY_INT16 : NPY_INT8;
}

/* ORUN_DYN_TYPE unless it is one of NumPy's own types of numbers. */
static orun_type number_type(PyArrayObject *array) {
    for (orun_type type = ORUN_FLOAT32; type <= ORUN_COMPLEX128; type++)
        if (numpy_types[type] == PyArray_TYPE(array) && type != ORUN_STRING)
            return type;
    return ORUN_DYN_TYPE;
}

/* This takes the reference to `object`, which is NULL after a failure, and lends it back. */
static void *hold(PyObject *held, PyObject *object) {
    bool kept = object && PyList_Append(held, object) == 0;
    Py_XDECREF(object);
    return kept ? object : NULL;
}

static void *hold_memory(PyObject *held, size_t count, size_t size) {
    PyObject *memory = count < PY_SSIZE_T_MAX / size
                           ? PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)((count + 1) * size))
                           : PyErr_NoMemory();
    return hold(held, memory) ? PyByteArray_AsString(memory) : NULL;
}

/* This copies only what is not contiguous, aligned and in the machine's byte order. A rank past the limit is
 * left for the engine to refuse. */
static bool describe_array(PyObject *object, orun_type type, PyObject *held, orun_value *value) {
    PyArray_Descr *dtype = PyArray_DescrFromType(numpy_type(type));
    PyArrayObject *array = hold(held, PyArray_FromAny(object, dtype, 0, 0, NPY_ARRAY_CARRAY_RO, NULL));
    if (!array)
        return false;
    *value = (orun_value){.type = type, .shape.rank = PyArray_NDIM(array), .data = PyArray_DATA(array)};
    for (int axis = 0; axis < value->shape.rank && axis < ORUN_MAX_RANK; axis++)
        value->shape.dims[axis] = PyArray_DIM(array, axis);
    return true;
}

static bool describe_string(PyObject *object, PyObject *held, orun_string *string) {
    Py_ssize_t size;
    const char *utf8 = PyUnicode_CheckExact(object) ? PyUnicode_AsUTF8AndSize(object, &size) : NULL;
    if (utf8) {
        *string = (orun_string){utf8, (size_t)size};
        return PyList_Append(held, object) == 0;
    }
    PyErr_Clear();
    PyObject *bytes = hold(held, PyObject_CallMethod(values_module, "encode_string", "(O)", object));
    if (bytes)
        *string = (orun_string){PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes)};
    return bytes != NULL;
}

static bool describe_strings(PyObject *object, PyObject *held, orun_value *value) {
    if (!describe_array(object, ORUN_STRING, held, value))
        return false;
    PyObject *const *elements = value->data;
    size_t count = value->shape.rank <= ORUN_MAX_RANK ? (size_t)orun_shape_count(&value->shape) : 0;
    orun_string *strings = hold_memory(held, count, sizeof *strings);
    for (size_t i = 0; strings && i < count; i++)
        if (!describe_string(elements[i] ? elements[i] : Py_None, held, &strings[i]))
            return false;
    value->data = strings;
    return strings != NULL;
}

/* Python's own numbers, as they are read: whole ones as int64, or all as float64. */
struct numbers {
    orun_shape shape;
    bool whole;
    union number {
        int64_t integer;
        double real;
    } * next;
};

/* False, perhaps with an exception, unless the lists have the shape and hold only such numbers. */
static bool read_numbers(PyObject *object, int axis, struct numbers *numbers) {
    if (axis < numbers->shape.rank) {
        bool read = PyList_CheckExact(object) && PyList_Size(object) == numbers->shape.dims[axis];
        for (Py_ssize_t i = 0; read && i < numbers->shape.dims[axis]; i++)
            read = read_numbers(PyList_GetItem(object, i), axis + 1, numbers);
        return read;
    }
    if (!PyLong_CheckExact(object) && !PyBool_Check(object) &&
        (numbers->whole || !PyFloat_CheckExact(object)))
        return false;
    union number *number = numbers->next++;
    if (numbers->whole)
        return (number->integer = PyLong_AsLongLong(object)) != -1 || !PyErr_Occurred();
    return (number->real = PyFloat_AsDouble(object)) != -1 || !PyErr_Occurred();
}

static orun_shape first_lengths(PyObject *object) {
    orun_shape shape = {0};
    while (object && PyList_CheckExact(object) && shape.rank < ORUN_MAX_RANK) {
        shape.dims[shape.rank++] = PyList_Size(object);
        object = PyList_Size(object) ? PyList_GetItem(object, 0) : NULL;
    }
    return shape;
}

/* A number or nested lists of them, several times faster than NumPy. False, perhaps with an exception, for
 * anything else and for an integer that does not fit. */
static bool describe_numbers(PyObject *object, orun_type type, PyObject *held, orun_value *value) {
    bool real = type == ORUN_FLOAT32 || type == ORUN_FLOAT64 || type == ORUN_FLOAT16;
    if (type == ORUN_DYN_TYPE || type >= ORUN_UINT64)
        return false;
    struct numbers numbers = {.shape = first_lengths(object), .whole = !real};
    size_t count = (size_t)orun_shape_count(&numbers.shape);
    union number *given = numbers.next = hold_memory(held, count, 3 * sizeof *given);
    if (!given || !read_numbers(object, 0, &numbers))
        return false;
    union number *converted = given + count, *back = converted + count;
    orun_convert(type, converted, real ? ORUN_FLOAT64 : ORUN_INT64, given, count, NULL);
    *value = (orun_value){.type = type, .shape = numbers.shape, .data = converted};
    return real || (orun_convert(ORUN_INT64, back, type, converted, count, NULL) == ORUN_OK &&
                    memcmp(given, back, count * sizeof *given) == 0);
}

static bool describe_tensor(PyObject *object, orun_type wanted, PyObject *held, orun_value *value) {
    orun_type type = PyArray_Check(object) ? number_type((PyArrayObject *)object) : ORUN_DYN_TYPE;
    if (type)
        return describe_array(object, type, held, value);
    if (wanted == ORUN_STRING)
        return describe_strings(object, held, value);
    if (describe_numbers(object, wanted, held, value))
        return true;
    PyErr_Clear();
    PyObject *array,
        *pair = hold(held, PyObject_CallMethod(values_module, "convert", "Oi", object, (int)wanted));
    int element;
    if (!pair || !PyArg_ParseTuple(pair, "Oi", &array, &element))
        return false;
    return element == ORUN_STRING ? describe_strings(array, held, value)
                                  : describe_array(array, (orun_type)element, held, value);
}

static bool describe_map(PyObject *map, const orun_fact *fact, PyObject *held, orun_value *value) {
    orun_value *items = hold_memory(held, 2, sizeof *items);
    PyObject *keys = items ? hold(held, PyMapping_Keys(map)) : NULL;
    PyObject *values = keys ? hold(held, PyMapping_Values(map)) : NULL;
    if (!values || !describe_tensor(keys, orun_fact_key_type(fact), held, &items[0]) ||
        !describe_tensor(values, orun_fact_type(fact), held, &items[1]))
        return false;
    *value = (orun_value){.kind = ORUN_MAP, .type = items[1].type, .count = 2, .items = items};
    return true;
}

static bool describe_member(PyObject *object, const orun_fact *fact, PyObject *held, orun_value *value) {
    if (orun_fact_key_type(fact) && is_mapping(object))
        return describe_map(object, fact, held, value);
    if (!describe_tensor(object, orun_fact_type(fact), held, value))
        return false;
    /* ONNX Runtime takes [16000] for 16000, and programs rely on it. */
    if (orun_fact_rank(fact) == 0 && value->shape.rank == 1 && value->shape.dims[0] == 1)
        value->shape = (orun_shape){0};
    return true;
}

static bool describe(PyObject *object, const orun_fact *fact, PyObject *held, orun_value *value) {
    *value = (orun_value){.kind = ORUN_NONE};
    if (object == Py_None)
        return true;
    if (orun_fact_kind(fact) != ORUN_SEQUENCE || !(PyList_Check(object) || PyTuple_Check(object)))
        return describe_member(object, fact, held, value);
    PyObject *members = hold(held, PySequence_Tuple(object));
    size_t count = members ? (size_t)PyTuple_Size(members) : 0;
    orun_value *items = members ? hold_memory(held, count, sizeof *items) : NULL;
    for (size_t i = 0; items && i < count; i++)
        if (!describe_member(PyTuple_GetItem(members, (Py_ssize_t)i), fact, held, &items[i]))
            return false;
    *value =
        (orun_value){.kind = ORUN_SEQUENCE, .type = orun_fact_type(fact), .count = count, .items = items};
    return items != NULL;
}

/* Has the exception name the input. */
static void explain(const orun_port *port) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    Py_XDECREF(PyObject_CallMethod(values_module, "refuse", "NN", port_to_python(port), error));
    Py_XDECREF(type);
    Py_XDECREF(traceback);
}

PyObject *value_from_python(PyObject *object, const orun_port *port, orun_value *value) {
    PyObject *held = PyList_New(0);
    if (held && !describe(object, port->fact, held, value)) {
        explain(port);
        Py_CLEAR(held);
    }
    return held;
}
