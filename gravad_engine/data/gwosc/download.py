"""Downloading one strain file, and keeping only a span of it."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path

import requests
from gwosc.api import v2 as client

from gravad_engine import paths
from gravad_engine.data.formats import Hints, open_strain
from gravad_engine.data.gwosc.locate import Remote
from gravad_engine.data.strain import Strain
from gravad_engine.errors import GravadError

MAX_BAD_BODIES = 3  # each can be 130 MB, so these get fewer tries than the client gives a request
MAX_WAIT = 120  # s of Retry-After that is sat out
MAX_BYTES = 1 << 30  # eight times the largest file asked for
_CHUNK = 1 << 16

Report = Callable[[float | None], None]  # the share that has arrived, if its length is known


class _BadBodyError(Exception):
    pass


def download(
    remote: Remote,
    span: tuple[float, float],
    folder: Path,
    session: requests.Session,
    report: Report,
) -> tuple[Strain, str]:
    """The strain in the GPS `span`, and the SHA-256 of the whole file.

    The file passes through `folder`. Statuses are retried as the gwosc client retries them.
    """
    bad_bodies = 0
    for _ in range(client.MAX_RETRIES):
        report(0.0)
        wait = client.RETRY_DEFAULT_WAIT_TIME
        try:
            with session.get(remote.url, headers=client.CLIENT_HEADERS, stream=True) as reply:
                if reply.status_code not in client.TRANSIENT_ERROR_CODES:
                    reply.raise_for_status()
                    return _receive(reply, remote, span, folder, report)
                asked = reply.headers.get("Retry-After", "")
                cause, wait = f"HTTP {reply.status_code}", int(asked) if asked.isdigit() else wait
        except (_BadBodyError, requests.ReadTimeout) as error:
            cause = str(error) if isinstance(error, _BadBodyError) else "it stalled"
            bad_bodies += 1
        if bad_bodies == MAX_BAD_BODIES or wait > MAX_WAIT:
            break
        time.sleep(wait)
    raise GravadError(f"{remote.url} could not be downloaded: {cause}; try again later")


def _receive(
    reply: requests.Response,
    remote: Remote,
    span: tuple[float, float],
    folder: Path,
    report: Report,
) -> tuple[Strain, str]:
    length, digest = int(reply.headers.get("Content-Length", 0)), hashlib.sha256()
    with paths.draft_in(folder) as draft:
        try:
            with draft.open("wb") as file:
                for chunk in reply.iter_content(_CHUNK):  # urllib3 checks the length
                    digest.update(chunk)
                    file.write(chunk)
                    if file.tell() > MAX_BYTES:
                        raise GravadError(
                            f"{remote.url} is over 1 GB, so it is not what was listed"
                        )
                    report(min(file.tell() / length, 1.0) if length else None)
        except requests.RequestException:
            raise _BadBodyError("it stalled or was cut short") from None
        try:
            (strain,) = open_strain(draft, Hints(remote.detector))
            strain = strain.read(*span)
        except GravadError:
            raise _BadBodyError(
                f"it is not a whole HDF5 file of {remote.detector} strain"
            ) from None
    if not len(strain.samples):
        raise _BadBodyError("it holds another time than the one listed")
    return strain, digest.hexdigest()
