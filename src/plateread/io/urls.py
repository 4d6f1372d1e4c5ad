"""Removing credentials from URLs, including mistyped ones, before they reach a message or an output file."""

import os
import re

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+:[/\\]+", re.IGNORECASE)
_URL_IN_TEXT = re.compile(r"""[a-z][a-z0-9+.-]+:/\S*[@?=][^\s'")]*|[^\s'"(]+:\S+@[^\s'")]*""", re.IGNORECASE)


def describe_source(source: str | os.PathLike[str]) -> str:
    """Return the name of an input as it may be shown: a path unchanged, a URL as only its scheme and host.

    The URL's path and query are dropped too, because some cameras take the password there.

    Parameters
    ----------
    source : str or os.PathLike
        A path or a URL. The URL may lack its scheme or a slash.

    Returns
    -------
    str

    Examples
    --------
    >>> describe_source("rtsp://admin:s3cret@camera:554/stream?token=1")
    'rtsp://camera:554'
    >>> describe_source("admin:s3cret@camera/stream"), describe_source("photos/car@2x.jpg")
    ('camera', 'photos/car@2x.jpg')
    """
    name = os.fspath(source)
    scheme = _SCHEME.match(name)
    user_info, _, location = name[scheme.end() if scheme else 0 :].rpartition("@")
    if not (scheme or ":" in os.path.splitdrive(user_info)[1]) or os.path.lexists(name):
        return name
    if re.search(r"/.*=", user_info):  # the "@" may be inside a password in the path or query
        location = "..."
    return (scheme[0] if scheme else "") + re.split(r"[/\\?#]", location)[0]


def mask_credentials(message: str) -> str:
    """Apply `describe_source` to each URL in `message` that may contain credentials.

    Examples
    --------
    >>> mask_credentials("cannot open http:/admin:s3cret@camera/a.jpg: no such file")
    'cannot open http:/camera: no such file'
    """

    def mask_url(match: re.Match[str]) -> str:
        url = match[0].rstrip(":,.")
        return describe_source(url) + match[0][len(url) :]

    return _URL_IN_TEXT.sub(mask_url, message)
