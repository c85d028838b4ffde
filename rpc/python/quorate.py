"""An example client for `coordctl serve`, on Python's standard library alone.

Requests and replies are dicts in protobuf's JSON form: bytes are base64, and
64-bit integers come back as strings.
"""

import contextlib
import http.client
import json
import struct
import threading
import time
import urllib.parse

FRAME = struct.Struct(">BI")  # flags, length
END_OF_STREAM = 2


class Error(Exception):
    """The server's refusal, with its gRPC code and Quorate's reason."""

    def __init__(self, error, reason):
        super().__init__(error.get("message"))
        self.code, self.reason = error["code"], reason


def clock_ms():
    return time.monotonic_ns() // 1_000_000


class Client:
    def __init__(self, url="http://127.0.0.1:7460", token=None, ssl_context=None):
        self._url = urllib.parse.urlsplit(url)
        self._headers = {"Authorization": "Bearer " + token} if token else {}
        self._ssl_context = ssl_context

    def call(self, method, *, timeout=35, **request):
        """Makes one call and returns its reply."""
        with self._post(method, "application/json", json.dumps(request), timeout) as response:
            reply = json.load(response)
            if response.status != 200:
                raise Error(reply, response.getheader("Quorate-Reason"))
            return reply

    def stream(self, method, **request):
        """Yields the messages of a stream."""
        body = json.dumps(request).encode()
        with self._post(method, "application/connect+json", FRAME.pack(0, len(body)) + body, None) as response:
            while len(head := response.read(FRAME.size)) == FRAME.size:
                flags, length = FRAME.unpack(head)
                message = json.loads(response.read(length))
                if not flags & END_OF_STREAM:
                    yield message
                elif "error" in message:
                    raise Error(message["error"], message.get("metadata", {}).get("Quorate-Reason", [None])[0])
                else:
                    return
            raise ConnectionError(f"the stream broke (HTTP status {response.status})")

    @contextlib.contextmanager
    def lease(self, method, ttl_ms=0, **request):
        """Calls Lock, Campaign or Register, waits until it is held, and releases it afterwards."""
        states = self.stream(method, terms={"clockMs": clock_ms(), "ttlMs": ttl_ms}, **request)
        state = next(states)
        lease, done = Lease(state["id"]), threading.Event()
        threading.Thread(target=self._keep_alive, args=(lease.id, state["keepAliveMs"] / 1000, done), daemon=True).start()
        try:
            while not state["held"]:
                state = next(states)
            lease.token, lease.valid_until_ms = int(state["token"]), int(state["validUntilMs"])
            threading.Thread(target=lease.follow, args=(states,), daemon=True).start()
            yield lease
        finally:
            done.set()
            lease.ended.set()
            with contextlib.suppress(Error, OSError, http.client.HTTPException):  # it runs out by itself
                self.call("Release", lease=lease.id)

    def _keep_alive(self, lease, interval, done):
        while not done.wait(interval):
            with contextlib.suppress(Error, OSError, http.client.HTTPException):  # the next may get through
                self.call("KeepAlive", timeout=interval, lease=lease, clockMs=clock_ms())

    @contextlib.contextmanager
    def _post(self, method, content_type, body, timeout):
        if self._url.scheme == "https":
            connection = http.client.HTTPSConnection(self._url.netloc, timeout=timeout, context=self._ssl_context)
        else:
            connection = http.client.HTTPConnection(self._url.netloc, timeout=timeout)
        with contextlib.closing(connection):
            headers = {"Content-Type": content_type, **self._headers}
            connection.request("POST", "/quorate.v1.CoordService/" + method, body, headers)
            yield connection.getresponse()


class Lease:
    def __init__(self, id):
        self.id, self.guard = id, {"guard": id}
        self.token = self.valid_until_ms = None
        self.ended, self.error = threading.Event(), None

    def remaining(self):
        """Returns the seconds for which the holder may go on. Ask before each step of the work."""
        return 0 if self.ended.is_set() else max(0, self.valid_until_ms - clock_ms()) / 1000

    def follow(self, states):
        try:
            for state in states:
                self.valid_until_ms = max(self.valid_until_ms, int(state["validUntilMs"]))
        except (Error, OSError, http.client.HTTPException) as error:
            self.error = error
        finally:
            self.ended.set()
