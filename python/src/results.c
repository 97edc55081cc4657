/* Hands results to Python without a copy, and reuses their memory once Python is done with it.
 *
 * A capsule owns a block that was taken from the session, and is the base of the array. Its context is the
 * block's size. */
#include "binding.h"

/* Copying a smaller result costs less than making a capsule for it. */
enum { SMALLEST_LOAN = 4096 };

static void free_block(PyObject *capsule) {
    free(PyCapsule_GetPointer(capsule, NULL));
}

/* Nor may a small result keep a much larger block alive. */
static bool worth_lending(const orun_value *value, orun_block block) {
    if (value->kind != ORUN_TENSOR || value->type == ORUN_STRING || value->data != block.data)
        return false;
    size_t bytes = (size_t)orun_shape_count(&value->shape) * orun_type_size(value->type);
    return bytes >= SMALLEST_LOAN && bytes >= block.size / 2;
}

PyObject *lend_result(orun_session *session, size_t index, struct loans *loans) {
    const orun_value *value = orun_output(session, index);
    orun_block block = orun_exchange_output_memory(session, index, (orun_block){0});
    PyObject *capsule = worth_lending(value, block) ? PyCapsule_New(block.data, NULL, free_block) : NULL;
    if (!capsule) {
        orun_exchange_output_memory(session, index, block);
        return PyErr_Occurred() ? NULL : value_to_python(value, NULL);
    }
    PyCapsule_SetContext(capsule, (void *)block.size); // NOLINT(performance-no-int-to-ptr)
    if (loans->newer) {
        Py_XDECREF(loans->older);
        loans->older = loans->newer;
    }
    loans->newer = capsule;
    return value_to_python(value, capsule);
}

static bool take_back(orun_session *session, size_t index, PyObject **capsule) {
    if (!*capsule || Py_REFCNT(*capsule) > 1)
        return false;
    orun_block block = {PyCapsule_GetPointer(*capsule, NULL), (size_t)PyCapsule_GetContext(*capsule)};
    free(orun_exchange_output_memory(session, index, block).data);
    PyCapsule_SetDestructor(*capsule, NULL);
    Py_CLEAR(*capsule);
    return true;
}

void reclaim_result(orun_session *session, size_t index, struct loans *loans) {
    if (!take_back(session, index, &loans->newer))
        take_back(session, index, &loans->older);
}
