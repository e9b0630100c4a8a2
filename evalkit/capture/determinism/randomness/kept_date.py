"""Shows the program an earlier recording's date, while what signs or checks a request sees the real one."""

from datetime import datetime, timedelta
from types import FrameType

from evalkit.capture.determinism.randomness.draws import GO_BETWEENS
from evalkit.capture.determinism.time.date import DateSource
from evalkit.capture.libraries import CLIENT_LIBRARIES

_NEED_THE_REAL_DATE = (CLIENT_LIBRARIES - GO_BETWEENS) | {
    *("aiobotocore", "awscrt", "boto3", "minio", "requests_aws4auth", "opensearchpy", "oss2"),
    *("azure", "msal", "google", "stripe", "jwt", "jose", "joserfc", "authlib", "oauthlib"),
    *("cryptography", "OpenSSL", "trustme"),
}


def shift_to(kept: str, recorded: str) -> DateSource:
    """Return how far to move the date for the code in a frame, so that a run begins on the `kept` date."""
    difference = datetime.fromisoformat(kept) - datetime.fromisoformat(recorded)
    nanoseconds = difference // timedelta(microseconds=1) * 1000

    def shift(caller: FrameType) -> int:
        package = caller.f_globals.get("__name__", "").partition(".")[0]
        return 0 if package in _NEED_THE_REAL_DATE else nanoseconds

    return shift
