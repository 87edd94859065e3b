"""Fast JPEG encoding and decoding, and publishing to and watching an mjpegd daemon."""

from ._decoder import decode
from ._encoder import Encoder, encode
from ._errors import DaemonError, Error
from ._native import VERSION
from ._publisher import Publisher
from ._viewer import Frame, watch

__version__ = VERSION
__all__ = ["DaemonError", "Encoder", "Error", "Frame", "Publisher", "decode", "encode", "watch"]
