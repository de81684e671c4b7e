"""The GDC's HTTP API: paged searches and verified downloads, retried when the fault may pass."""

from __future__ import annotations

import hashlib
import re
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, TypeVar

import httpx
import stamina

from survcal import __version__
from survcal.errors import InputError
from survcal.files import whole_file
from survcal.progress import track

GDC_API = "https://api.gdc.cancer.gov"

_T = TypeVar("_T")
Hit = dict[str, Any]

_PAGE_SIZE = 500
_CONNECTIONS = 8
_ATTEMPTS = 7
_LONGEST_WAIT = 120.0
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}


class _BadReply(Exception):
    """The server answered, but not with what was asked for."""


@dataclass(frozen=True, slots=True)
class RemoteFile:
    """A file as the GDC lists it."""

    id: str
    size: int
    md5: str

    def __post_init__(self) -> None:
        # The identifier becomes a file name.
        if not re.fullmatch(r"[\w-]+", self.id):
            raise InputError(f"The server listed {self.id!r}, which is not a GDC file identifier.")

    def fault(self, content: bytes | bytearray) -> str | None:
        """What shows that `content` is not this file, if anything."""
        if len(content) != self.size:
            return f"got {len(content):,} bytes where {self.size:,} are listed"
        md5 = hashlib.md5(content, usedforsecurity=False).hexdigest()
        return None if md5 == self.md5 else f"got md5 {md5} where {self.md5} is listed"


def _describe(error: BaseException) -> str:
    """A failed request's cause, on one line."""
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP {error.response.status_code} {error.response.reason_phrase}"
    return str(error) or type(error).__name__


def announce_retries() -> None:
    """Tell of each retry on standard error, for the whole process."""

    def announce(details: stamina.instrumentation.RetryDetails) -> None:
        cause = _describe(details.caused_by)
        sys.stderr.write(f"Trying again in {details.wait_for:.0f} s: {cause}\n")

    stamina.instrumentation.set_on_retry_hooks([announce])


class Gdc:
    """A connection to the GDC, or to a server with the same API. Close it after use."""

    def __init__(self, api: str) -> None:
        self.api = api
        self.warnings: set[str] = set()
        self._answered = False
        self._stopping = threading.Event()
        try:
            self._http = httpx.Client(
                base_url=api,
                headers={"User-Agent": f"survcal/{__version__}"},
                timeout=httpx.Timeout(120, connect=15),
                follow_redirects=True,
            )
        except httpx.InvalidURL as error:
            raise InputError(f"--api {api!r} is not a URL: {error}.") from None

    def close(self) -> None:
        self._stopping.set()
        self._http.close()

    def release(self) -> str:
        """The name of the data release being served."""
        return self._retried("the data release", self._release)

    def search(
        self, endpoint: str, where: Mapping[str, str], fields: Sequence[str], *, key: str
    ) -> list[Hit]:
        """Every record whose fields have the values in `where`, sorted on the unique `key`."""
        tests = [{"op": "in", "content": {"field": f, "value": [v]}} for f, v in where.items()]
        query = {
            "filters": {"op": "and", "content": tests},
            "fields": ",".join([key, *fields]),
            "sort": f"{key}:asc",
            "size": _PAGE_SIZE,
            "format": "JSON",
        }
        hits: dict[str, Hit] = {}
        start, totals = 0, set[int]()
        while not totals or start < max(totals):
            request = partial(self._page, endpoint, query | {"from": start}, key)
            page, total = self._retried(f"the list of {endpoint}", request)
            hits |= page
            start += len(page)
            totals.add(total)
            if len(totals) > 1 or len(hits) != start:
                raise InputError(f"The GDC's {endpoint} changed while being listed. Run again.")
        return list(hits.values())

    def download(self, files: Mapping[Path, RemoteFile]) -> None:
        """Make each path hold its file, fetching those that are missing or damaged."""
        # Unlike an executor's, this pool's threads let Ctrl-C through while a connection stalls.
        with ThreadPool(_CONNECTIONS) as pool:
            done = pool.imap_unordered(lambda item: self._download(*item), files.items())
            try:
                for _ in track(files, "Downloading"):
                    # With polars loaded, only a wait that has a timeout can be interrupted.
                    done.next(threading.TIMEOUT_MAX)
            except Exception:
                self._stopping.set()
                pool.terminate()
                pool.join()
                raise

    def _retried(self, what: str, request: Callable[[], _T]) -> _T:
        retry = stamina.retry(
            on=self._patience, attempts=_ATTEMPTS, timeout=None, wait_initial=0.5, wait_max=30
        )
        try:
            return retry(request)()
        except (httpx.HTTPError, _BadReply) as error:
            advice = (
                "Run the same command again to resume: whole downloads are kept."
                if self._answered
                else "Check the network and --api."
            )
            raise InputError(
                f"Could not get {what} from {self.api}: {_describe(error)}. {advice}"
            ) from error

    def _patience(self, error: BaseException) -> bool | float:
        """Whether to try again, or the seconds that the server asked us to wait."""
        if self._stopping.is_set():
            return False
        if isinstance(error, httpx.HTTPStatusError):
            if error.response.status_code not in _PASSING_STATUSES:
                return False
            asked = error.response.headers.get("Retry-After", "")
            seconds = min(float(asked), _LONGEST_WAIT) if asked.isdecimal() else 0
            return seconds or True
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.UnsupportedProtocol):
            return self._answered  # Before any answer, the address or the network is wrong.
        return isinstance(error, httpx.RequestError | _BadReply)

    def _json(self, method: str, endpoint: str, read: Callable[[Any], _T], body: Any = None) -> _T:
        response = self._http.request(method, endpoint, json=body).raise_for_status()
        try:
            result = read(response.json())
        except (ValueError, LookupError, TypeError):
            raise _BadReply(f"an empty or unexpected reply, {response.text[:60]!r}") from None
        self._answered = True
        return result

    def _release(self) -> str:
        return self._json("GET", "status", lambda status: str(status["data_release"]))

    def _page(self, endpoint: str, query: Hit, key: str) -> tuple[dict[str, Hit], int]:
        def read(reply: Any) -> tuple[dict[str, Hit], int]:
            page = {hit[key]: hit for hit in reply["data"]["hits"]}
            total = int(reply["data"]["pagination"]["total"])
            if not page and query["from"] < total:
                raise _BadReply(f"an empty page at record {query['from']} of {total}")
            # This is how the GDC tells of a field that it no longer knows.
            if warnings := reply.get("warnings"):
                self.warnings.add(f"the GDC warned about the search of {endpoint}: {warnings!r}")
            return page, total

        return self._json("POST", endpoint, read, query)

    def _download(self, path: Path, file: RemoteFile) -> None:
        if path.is_file() and file.fault(path.read_bytes()) is None:
            return
        content = self._retried(path.name, partial(self._content, file))
        with whole_file(path) as scratch:
            scratch.write_bytes(content)

    def _content(self, file: RemoteFile) -> bytearray:
        content = bytearray()
        with self._http.stream("GET", f"data/{file.id}") as response:
            for chunk in response.raise_for_status().iter_bytes():
                content += chunk
                if len(content) > file.size:
                    break
        if fault := file.fault(content):
            raise _BadReply(fault)
        return content
