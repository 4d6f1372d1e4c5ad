"""ONNX networks, run by ONNX Runtime on one thread."""

import os
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from plateread.errors import ModelError
from plateread.geometry import Array
from plateread.io.model_files import ModelPath, check_header

NETWORK_FORMAT_VERSION = 2
_INPUT_NAME = "images"


def import_onnxruntime() -> ModuleType:
    """Import ONNX Runtime with telemetry disabled. Call this before importing any of its submodules."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, at the first import
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class OnnxNetwork:
    """An ONNX network with one input, named "images". It is thread-safe, and pickles with its weights.

    Parameters
    ----------
    path : str or os.PathLike
        The model file.
    kind : str
        The value that the file's "kind" metadata must have.

    Attributes
    ----------
    metadata : dict of str to str
        The file's metadata, including "kind" and "format_version".
    format_version : int
        The file's format version, at most `NETWORK_FORMAT_VERSION`.

    Raises
    ------
    ModelError
        If the file is missing or corrupt, or has another kind or a newer format version.
    """

    def __init__(self, path: ModelPath, kind: str) -> None:
        self._path = path
        self._idle_buffers: list[_BoundBuffers] = []
        try:
            self._model_bytes = Path(path).read_bytes()
        except OSError as error:
            raise ModelError(f"cannot open {path}: {error.strerror}") from error
        try:
            self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        except ImportError:
            raise
        except Exception as error:  # ONNX Runtime's errors have no common base class
            raise ModelError(f"{path} is damaged, or is not an ONNX model") from error
        self.format_version = check_header(path, self.metadata, kind, NETWORK_FORMAT_VERSION)

    @cached_property
    def _session(self) -> Any:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(
            self._model_bytes, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )

    def run(self, image: Array) -> list[Array]:
        """Run the network on one single-channel image, through buffers that are bound once.

        Parameters
        ----------
        image : ndarray of shape (height, width)
            The input. Its shape and dtype must be the same in every call.

        Returns
        -------
        list of ndarray
            The outputs, without the batch axis.
        """
        try:
            buffers = self._idle_buffers.pop()
        except IndexError:  # each concurrent thread needs its own buffers
            buffers = _BoundBuffers(self._session, image)
        buffers.image[...] = image
        self._session.run_with_iobinding(buffers.binding)
        outputs = [output.copy() for output in buffers.outputs]
        self._idle_buffers.append(buffers)
        return outputs

    def run_batch(self, images: Array) -> list[Array]:
        """Run the network on an input whose shape may differ between calls.

        Parameters
        ----------
        images : ndarray of float32 or uint8
            The whole input tensor, usually of shape (batch, channels, height, width).

        Returns
        -------
        list of ndarray
            The outputs, with the batch axis.
        """
        return self._session.run(None, {_INPUT_NAME: images})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"} | {"_idle_buffers": []}


class _BoundBuffers:
    """Input and output arrays bound to a session once, which is faster than passing them in each call."""

    def __init__(self, session: Any, example: Array) -> None:
        self.image = example.copy()
        batch = self.image[None, None]
        self.outputs: list[Array] = [output[0] for output in session.run(None, {_INPUT_NAME: batch})]
        self.binding = session.io_binding()
        self.binding.bind_input(_INPUT_NAME, *_describe_buffer(batch))
        for output, array in zip(session.get_outputs(), self.outputs, strict=True):
            self.binding.bind_output(output.name, *_describe_buffer(array[None]))


def _describe_buffer(array: Array) -> tuple[Any, ...]:
    return "cpu", 0, array.dtype, array.shape, array.ctypes.data
