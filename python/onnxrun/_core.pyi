from collections.abc import Iterable, Mapping
from typing import Any, final

from onnxrun._values import Port

version: str

@final
class Model:
    def __new__(
        cls,
        path: bytes,  # empty to load `content`
        content: bytes,
        data_folder: bytes,
        data_files: tuple[tuple[bytes, bytes], ...],  # locations and contents
        optimize: bool,
        precision: str,
        dims: tuple[tuple[str, int], ...],
        limits: tuple[int, ...],  # the fields of Limits
        /,
    ) -> Model: ...
    def ports(self) -> list[list[Port]]:
        """The inputs, the defaults and the outputs."""

    def metadata(self) -> tuple[str, str, str, str, str, int, dict[str, str]]:
        """The fields of ModelMetadata."""

    def data_files(self) -> list[str]: ...

@final
class Session:
    def __new__(
        cls,
        model: Model,
        threads: int,
        seed: int,
        timeout: float,
        ties: dict[str, str],  # from outputs to inputs
        steps: list[tuple[str, str, str, int, int, int]] | None,  # node, operator, kernel, start, end, thread
        /,
    ) -> Session: ...
    def run(
        self, names: Iterable[str] | None, feed: Mapping[str, Any], options: object = None, /
    ) -> list[Any] | None:
        """None if the session is busy with another call."""

    def reset(self) -> bool:
        """False if the session is busy."""

    def threads(self) -> int: ...
