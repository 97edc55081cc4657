"""ONNX Runtime's options. Those that tune its allocator, its log or its scheduler are kept, to no effect."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple


class GraphOptimizationLevel(IntEnum):
    """Every level but the first applies all rewrites."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class Limits(NamedTuple):
    """What a model may ask for, as in C's orun_limits. 0 stands for the default."""

    nesting: int = 0
    nodes: int = 0
    expanded_bytes: int = 0
    tensor_bytes: int = 0
    total_bytes: int = 0
    folding_work: int = 0


@dataclass(slots=True)
class _Options:
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False)

    def _entry(self, key: str) -> str:
        if key not in self._entries:
            raise RuntimeError(f"the options have no entry {key!r}")
        return self._entries[key]


@dataclass(slots=True, kw_only=True)
class SessionOptions(_Options):
    intra_op_num_threads: int = 0  # 0 for one on each CPU
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    # Not in ONNX Runtime. "bfloat16" lets products with constant weights round their factors, where it pays.
    precision: Literal["float32", "bfloat16"] = "float32"
    # Nor these. The timeout is in seconds for each run, or 0 for none.
    limits: Limits = field(default_factory=Limits)
    timeout: float = 0

    optimized_model_filepath: str = ""  # draws a warning
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    _dims: dict[str, int] = field(default_factory=dict, init=False)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._dims[name] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entry(key)


@dataclass(slots=True, kw_only=True)
class RunOptions(_Options):
    terminate: bool = False  # fails the runs that have these options, even once they have started
    only_execute_path_to_fetches: bool = False

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return self._entry(key)
