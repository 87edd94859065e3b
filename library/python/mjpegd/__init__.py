"""Fast JPEG encoding of arrays, and publishing to and watching an mjpegd daemon."""

from ._encoder import Encoder, encode
from ._errors import DaemonError, Error
from ._publisher import Publisher
from ._viewer import Frame, watch

__all__ = ["DaemonError", "Encoder", "Error", "Frame", "Publisher", "encode", "watch"]
