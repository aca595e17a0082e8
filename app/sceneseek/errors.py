"""Everything that sceneseek raises on purpose. Each message names the cause."""


class SceneseekError(Exception):
    """The base class of all sceneseek's errors."""


class InvalidRequestError(SceneseekError):
    """A parameter, setting or data set cannot be used as given."""


class ExampleShapeError(InvalidRequestError):
    """An example is too long and narrow to give its shape to crops."""


class UnreadableImageError(SceneseekError):
    """The bytes are not a picture that can be decoded."""


class UnknownFormatError(UnreadableImageError):
    """The bytes are not in any image format at all."""


class MissingExtraError(SceneseekError):
    """An optional part of the package is not installed."""

    def __init__(self, need: str, extra: str) -> None:
        super().__init__(need, extra)

    def __str__(self) -> str:
        return "{} needs the extra `{extra}`: pip install '.[{extra}]'".format(self.args[0], extra=self.args[1])


class TooLargeError(SceneseekError):
    """The input is past a stated limit."""


class NotFoundError(SceneseekError):
    """No image, job or root has that id, or its file is out of reach."""


class ForbiddenError(SceneseekError):
    """The path lies outside the folders that the operator named."""


class WeightsError(SceneseekError):
    """The weights cannot be read, or are not the library's own."""


class UnavailableError(SceneseekError):
    """The database, the file store or the service cannot be used just now."""


class DatabaseDownError(UnavailableError):
    """The database does not answer."""


class OutOfMemoryError(UnavailableError):
    """There was too little memory to decode a picture. The picture itself may be sound."""


class DiskFullError(SceneseekError):
    """There is no room left to write."""
