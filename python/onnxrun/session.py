"""InferenceSession, with the interface of ONNX Runtime's, and streams that carry state from run to run."""

import copy
import json
import os
import threading
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from onnxrun import _core, _values, errors
from onnxrun._source import ModelSource, Source
from onnxrun.iobinding import IOBinding, OrtValue
from onnxrun.options import RunOptions, SessionOptions

PROVIDER = "CPUExecutionProvider"
Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]
Feed = Mapping[str, Any]

_seed: int | None = None


def set_seed(seed: int) -> None:
    """Seeds the random operators of later sessions, but for those that have a seed in the model."""
    global _seed
    _seed = seed


@dataclass
class NodeArg:
    """An input or output. A size is a number, a symbolic expression, or None."""

    name: str
    type: str
    shape: list[Any]  # empty if the rank is unknown, and for containers


@dataclass
class ModelMetadata:
    producer_name: str
    domain: str
    description: str
    graph_name: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def _describe(port: _values.Port) -> NodeArg:
    return NodeArg(port.name, port.type_text(), (port.kind == _values.TENSOR and port.shape) or [])


def _check_providers(providers: Providers | None) -> None:
    for provider in [providers] if isinstance(providers, str) else providers or ():
        name = provider if isinstance(provider, str) else provider[0]
        if name != PROVIDER:
            warnings.warn(f"onnxrun has no {name}, so the model runs on the CPU", stacklevel=3)


class Stream:
    """Runs in which tied outputs become the next inputs, with no copy. It is for one thread at a time."""

    _BUSY = "the stream is running in another thread; give each thread a stream of its own"

    def __init__(self, session: _core.Session, untied: list[str]) -> None:
        self._session = session
        self._untied = untied

    def run(self, output_names: Sequence[str] | None, input_feed: Feed) -> list[Any]:
        """Gives the named outputs, or else those that are not tied.

        The first run feeds the tied inputs too. Feeding one later starts it again, from that value.
        """
        results = self._session.run(output_names or self._untied, input_feed)
        if results is None:
            raise errors.Fail(self._BUSY)
        return results

    def reset(self) -> None:
        """Has the next run start each tied input from the array that it was last fed."""
        if not self._session.reset():
            raise errors.Fail(self._BUSY)


class InferenceSession:
    """A loaded model. Any number of threads may run it at once, and it survives pickling and forking."""

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        _check_providers(providers)
        options = copy.deepcopy(sess_options) or SessionOptions()
        if options.optimized_model_filepath:
            warnings.warn("onnxrun does not write optimized_model_filepath", stacklevel=2)
        self._load(Source.of(path_or_bytes), options)

    def _load(self, source: Source, options: SessionOptions) -> None:
        self._source, self._options = source, options
        self._model = source.load(options)
        self._inputs, self._defaults, self._outputs = ([*map(_describe, p)] for p in self._model.ports())
        self._seed = int.from_bytes(os.urandom(8), "little") if _seed is None else _seed
        self._steps: list[Any] | None = [] if options.enable_profiling else None
        self._start_ns = time.monotonic_ns()
        self._sessions = [self._open(options.intra_op_num_threads, {})]

    def _open(self, threads: int, ties: dict[str, str]) -> _core.Session:
        self._seed += 1
        return _core.Session(self._model, threads, self._seed, self._options.timeout, ties, self._steps)

    def __getstate__(self) -> dict[str, Any]:
        """The model with its weights, its options, and whatever a subclass has added."""
        state = {name: value for name, value in vars(self).items() if name not in ("_model", "_sessions")}
        return state | {"_source": self._source.portable(), "_steps": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._load(self._source, self._options)

    def run(
        self, output_names: Sequence[str] | None, input_feed: Feed, run_options: RunOptions | None = None
    ) -> list[Any]:
        """Gives the named outputs, or else all. Each is an array, a list, a dict or None."""
        if run_options is not None and run_options.terminate:
            raise errors.Fail("the run was not started, since its options say to terminate")
        while True:
            for session in self._sessions:
                results = session.run(output_names, input_feed, run_options)
                if results is not None:
                    return results
            # All are busy. The nth caller at once gets an nth of the threads, so as not to swamp the CPUs.
            threads = self._sessions[0].threads() // (len(self._sessions) + 1)
            self._sessions.append(self._open(max(threads, 1), {}))

    def stream(self, ties: Mapping[str, str]) -> Stream:
        """A new stream, with a state of its own. `ties` leads from outputs to the inputs that they become."""
        session = self._open(self._options.intra_op_num_threads, dict(ties))
        return Stream(session, [output.name for output in self._outputs if output.name not in ties])

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs in a new thread, which then calls `callback(results, user_data, error_message)`."""
        feed = dict(input_feed)

        def run_and_report() -> None:
            try:
                results, message = self.run(output_names, feed, run_options), ""
            except Exception as error:
                results, message = [], str(error)
            callback(results, user_data, message)

        threading.Thread(target=run_and_report).start()

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [*map(OrtValue, self.run(output_names, input_dict_ort_values, run_options))]

    def io_binding(self) -> IOBinding:
        return IOBinding()

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        iobinding._run(lambda names, feed: self.run(names, feed, run_options))

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return list(self._defaults)

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(*self._model.metadata())

    def get_session_options(self) -> SessionOptions:
        return copy.deepcopy(self._options)

    def get_providers(self) -> list[str]:
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {PROVIDER: {}}

    def set_providers(
        self, providers: Providers | None = None, provider_options: Sequence[Mapping[Any, Any]] | None = None
    ) -> None:
        _check_providers(providers)

    def enable_fallback(self) -> None:
        """Does nothing, as there is only one provider."""

    disable_fallback = enable_fallback

    def end_profiling(self) -> str:
        """Writes the steps so far as a Chrome trace, and gives its path; "" if profiling is off."""
        if self._steps is None:
            return ""
        events = [
            {"cat": "Node", "ph": "X", "name": node, "args": {"op_name": op, "kernel": kernel}}
            | {
                "pid": os.getpid(),
                "tid": thread,
                "ts": (start - self._start_ns) / 1e3,
                "dur": (end - start) / 1e3,
            }
            for node, op, kernel, start, end, thread in self._steps
        ]
        path = f"{self._options.profile_file_prefix}_{time.strftime('%Y-%m-%d_%H-%M-%S')}.json"
        with open(path, "w") as file:
            json.dump(events, file)
        self._steps = None
        self._sessions = [self._open(self._options.intra_op_num_threads, {})]
        return path
