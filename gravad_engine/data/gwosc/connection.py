"""One HTTP session for the gwosc client and for downloads, whose failures are one line."""

import contextlib
from collections.abc import Iterator
from typing import Any

import requests
import tenacity
from gwosc.api import DEFAULT_URL
from gwosc.api import v2 as client

from gravad_engine.errors import GravadError

CONNECT_SECONDS = 3.5  # just over TCP's first resend, as requests advises


class _Session(requests.Session):
    """The client retries every timeout ten times: two minutes, on a node with no internet."""

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        options["timeout"] = CONNECT_SECONDS, client.TIMEOUT
        try:
            return super().request(*arguments, **options)
        except requests.ConnectTimeout as error:
            raise requests.ConnectionError from error


@contextlib.contextmanager
def connect(remedy: str) -> Iterator[requests.Session]:
    """`remedy` says what to do if there is no network."""
    try:
        with _Session() as session:
            yield session
    except requests.ConnectionError:
        raise GravadError(f"{DEFAULT_URL} cannot be reached; {remedy}") from None
    except tenacity.RetryError as error:
        last = error.last_attempt
        cause = "time-outs" if last.failed else f"HTTP {last.result().status_code}"
        raise GravadError(f"GWOSC kept answering with {cause}; try again later") from None
    except requests.HTTPError as error:
        raise GravadError(f"GWOSC refused a request ({error}); try again later") from None
    except (requests.RequestException, KeyError, TypeError, ValueError):
        raise GravadError("GWOSC's reply was not the data asked for; try again later") from None
