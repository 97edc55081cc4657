/* _core.Session: an orun_session, which serves one call at a time. */
#include "binding.h"

struct input {
    const orun_port *port;
    PyObject *held; /* keeps the value alive: for one call, or if it is tied until it is fed again */
    bool set, tied;
};

struct session {
    PyObject base;
    struct model *model;
    orun_session *session;
    size_t input_count, output_count; /* the defaults count as inputs */
    struct input *inputs;
    struct loans *loans;   /* by output */
    PyObject *steps;       /* the list that a profile goes to, or NULL */
    PyObject *run_options; /* of the call under way, or NULL */
    bool busy;             /* the GIL guards this, and this guards the rest */
};

static bool find_position(PyObject *positions, const char *role, PyObject *name, size_t *position) {
    PyObject *found = PyDict_GetItemWithError(positions, name);
    if (found) {
        *position = PyLong_AsSize_t(found);
        return true;
    }
    PyObject *names = PyErr_Occurred() ? NULL : PyDict_Keys(positions);
    if (names)
        raise_status(ORUN_ERROR_ARGUMENT,
                     PyUnicode_FromFormat("the model has no %s named %R; it has %.500R", role, name, names));
    Py_XDECREF(names);
    return false;
}

static bool set_input(struct session *self, PyObject *name, PyObject *object) {
    size_t position;
    if (!find_position(self->model->input_positions, "input", name, &position))
        return false;
    struct input *input = &self->inputs[position];
    orun_value value;
    orun_error error;
    PyObject *held = value_from_python(object, input->port, &value);
    if (!held || !succeeded(orun_set_input(self->session, input->port->name, &value, &error), &error)) {
        Py_XDECREF(held);
        return false;
    }
    Py_XDECREF(input->held);
    input->held = held;
    input->set = true;
    return true;
}

static bool set_inputs(struct session *self, PyObject *feed) {
    if (!is_mapping(feed))
        return PyErr_Format(PyExc_TypeError, "the feed must be a dict from input names to values, not %R",
                            Py_TYPE(feed));
    /* A copy, as converting a value lets other threads at the caller's mapping. */
    PyObject *own = PyObject_CallFunctionObjArgs((PyObject *)&PyDict_Type, feed, NULL), *name, *object;
    bool set = own != NULL;
    for (Py_ssize_t at = 0; set && PyDict_Next(own, &at, &name, &object);)
        set = set_input(self, name, object);
    Py_XDECREF(own);
    return set;
}

/* This waits for the next run, because unsetting a default and setting it again would optimize the model
 * again. */
static void unset_stale_inputs(struct session *self) {
    for (struct input *input = self->inputs; input < self->inputs + self->input_count; input++)
        if (input->set && !input->held) {
            orun_set_input(self->session, input->port->name, NULL, NULL);
            input->set = false;
        }
}

/* A list of the positions of the named outputs, found before the run so that a bad name leaves state as it
 * was. */
static PyObject *find_outputs(const struct session *self, PyObject *names) {
    if (PyUnicode_Check(names))
        return PyErr_Format(PyExc_TypeError, "the output names must be a list, such as [%R]", names);
    PyObject *list = names == Py_None ? PyList_New(0) : PySequence_List(names);
    size_t position;
    for (Py_ssize_t i = 0; list && i < PyList_Size(list); i++)
        if (!find_position(self->model->output_positions, "output", PyList_GetItem(list, i), &position) ||
            !set_member(list, (size_t)i, PyLong_FromSize_t(position)))
            Py_CLEAR(list);
    return list;
}

/* Runs the handlers of signals, as Ctrl-C's. What they raise stays set for the thread, until the run ends. */
static bool should_stop(void *session) {
    PyObject *options = ((struct session *)session)->run_options;
    PyGILState_STATE state = PyGILState_Ensure();
    bool stops = PyErr_CheckSignals() != 0;
    if (!stops && options && options != Py_None) {
        PyObject *terminate = PyObject_GetAttrString(options, "terminate");
        stops = !terminate || PyObject_IsTrue(terminate) != 0;
        Py_XDECREF(terminate);
    }
    PyGILState_Release(state);
    return stops;
}

static bool compute(struct session *self) {
    unset_stale_inputs(self);
    for (size_t i = 0; i < self->output_count; i++)
        reclaim_result(self->session, i, &self->loans[i]);
    orun_error error;
    PyThreadState *thread = PyEval_SaveThread();
    orun_status status = orun_run(self->session, &error);
    PyEval_RestoreThread(thread);
    return !PyErr_Occurred() && succeeded(status, &error);
}

/* No positions at all stand for every output. */
static PyObject *list_results(struct session *self, PyObject *positions) {
    size_t named = (size_t)PyList_Size(positions), count = named ? named : self->output_count;
    PyObject *results = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; results && i < count; i++) {
        size_t position = named ? PyLong_AsSize_t(PyList_GetItem(positions, (Py_ssize_t)i)) : i;
        if (!set_member(results, i, lend_result(self->session, position, &self->loans[position])))
            Py_CLEAR(results);
    }
    return results;
}

static PyObject *session_run(struct session *self, PyObject *arguments) {
    PyObject *names, *feed, *options = NULL;
    if (!PyArg_UnpackTuple(arguments, "run", 2, 3, &names, &feed, &options))
        return NULL;
    if (self->busy)
        Py_RETURN_NONE;
    self->busy = true;
    self->run_options = options;
    PyObject *positions = find_outputs(self, names);
    PyObject *results =
        positions && set_inputs(self, feed) && compute(self) ? list_results(self, positions) : NULL;
    Py_XDECREF(positions);
    for (struct input *input = self->inputs; input < self->inputs + self->input_count; input++)
        if (!input->tied)
            Py_CLEAR(input->held);
    self->busy = false;
    return results;
}

static PyObject *session_reset(struct session *self, PyObject *Py_UNUSED(nothing)) {
    if (!self->busy)
        orun_reset_state(self->session);
    return PyBool_FromLong(!self->busy);
}

static void note_step(void *steps, const orun_step_event *event) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *step =
        Py_BuildValue("O&ssLLk", decode_name, event->node, event->op, event->kernel,
                      (long long)event->start_ns, (long long)event->end_ns, PyThread_get_thread_ident());
    if (!step || PyList_Append(steps, step) != 0)
        PyErr_WriteUnraisable(NULL);
    Py_XDECREF(step);
    PyGILState_Release(state);
}

static bool list_inputs(struct session *self) {
    size_t needed, defaulted;
    const orun_port *inputs = orun_model_inputs(self->model->model, &needed);
    const orun_port *defaults = orun_model_defaults(self->model->model, &defaulted);
    if (!(self->inputs = PyMem_Calloc(needed + defaulted, sizeof *self->inputs)))
        return PyErr_NoMemory();
    self->input_count = needed + defaulted;
    for (size_t i = 0; i < self->input_count; i++)
        self->inputs[i].port = i < needed ? &inputs[i] : &defaults[i - needed];
    return true;
}

static bool list_outputs(struct session *self) {
    size_t count;
    orun_model_outputs(self->model->model, &count);
    if (!(self->loans = PyMem_Calloc(count, sizeof *self->loans)))
        return PyErr_NoMemory();
    self->output_count = count;
    return true;
}

static bool tie_all(struct session *self, PyObject *ties) {
    const orun_port *outputs = orun_model_outputs(self->model->model, NULL);
    PyObject *output, *input;
    for (Py_ssize_t at = 0; PyDict_Next(ties, &at, &output, &input);) {
        size_t from, to;
        orun_error error;
        if (!find_position(self->model->output_positions, "output", output, &from) ||
            !find_position(self->model->input_positions, "input", input, &to) ||
            !succeeded(orun_tie(self->session, outputs[from].name, self->inputs[to].port->name, &error),
                       &error))
            return false;
        self->inputs[to].tied = true;
    }
    return true;
}

static bool start(struct session *self, PyObject *arguments) {
    PyObject *model, *ties, *steps;
    int threads;
    unsigned long long seed;
    double timeout;
    if (!PyArg_ParseTuple(arguments, "O!iKdO!O", model_type, &model, &threads, &seed, &timeout, &PyDict_Type,
                          &ties, &steps))
        return false;
    self->model = (struct model *)Py_NewRef(model);
    orun_session_options options = {.threads = threads, .seed = seed, .timeout = timeout};
    orun_error error;
    if (!succeeded(orun_session_create(self->model->model, &options, &self->session, &error), &error))
        return false;
    orun_set_watcher(self->session, should_stop, self);
    if (steps != Py_None) {
        self->steps = Py_NewRef(steps);
        orun_set_profiler(self->session, note_step, steps);
    }
    return list_inputs(self) && list_outputs(self) && tie_all(self, ties);
}

static PyObject *session_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    struct session *self = (struct session *)PyType_GenericAlloc(type, 0);
    if (self && !start(self, arguments))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void session_free(struct session *self) {
    orun_session_free(self->session);
    for (size_t i = 0; i < self->input_count; i++)
        Py_XDECREF(self->inputs[i].held);
    for (size_t i = 0; i < self->output_count; i++) {
        Py_XDECREF(self->loans[i].newer);
        Py_XDECREF(self->loans[i].older);
    }
    PyMem_Free(self->inputs);
    PyMem_Free(self->loans);
    Py_XDECREF(self->steps);
    Py_XDECREF((PyObject *)self->model);
    free_instance(&self->base);
}

static PyObject *session_threads(struct session *self, PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromLong(orun_session_describe(self->session).threads);
}

static PyMethodDef methods[] = {
    {"run", (PyCFunction)session_run, METH_VARARGS, NULL},
    {"reset", (PyCFunction)session_reset, METH_NOARGS, NULL},
    {"threads", (PyCFunction)session_threads, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, session_new}, {Py_tp_dealloc, session_free}, {Py_tp_methods, methods}, {0}};

PyType_Spec session_spec = {"onnxrun._core.Session", sizeof(struct session), 0, Py_TPFLAGS_DEFAULT, slots};
