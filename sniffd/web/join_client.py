"""Carries a sensor's request to the hub that a code names. That may be any server, so it is given little."""

import http.client
import socket
import ssl
import threading
from contextlib import closing, suppress

from sniffd.web.join_code import HubAddress

JOIN_PATH = "/join"
MAX_ANSWER_BYTES = 32 * 1024
TIMEOUT_SECONDS = 8.0  # for each of connecting, the handshake, and the whole answer


def post_to_hub(hub: HubAddress, message: bytes) -> bytes:
    """The answer's body, which is empty if anything failed. No redirect is followed, and no proxy is used."""
    connection = http.client.HTTPConnection(hub.host, hub.port, TIMEOUT_SECONDS)
    if hub.https:
        # The hub's certificate is unknown here. The hub proves itself by sealing its answer with the code.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(hub.host, hub.port, timeout=TIMEOUT_SECONDS, context=context)
    with suppress(OSError, ValueError, http.client.HTTPException), closing(connection):
        connection.connect()
        # The socket's own timeout starts anew with each byte.
        (deadline := threading.Timer(TIMEOUT_SECONDS, _hang_up, [connection.sock])).start()
        try:
            connection.request("POST", JOIN_PATH, message, {"Content-Type": "application/octet-stream"})
            with connection.getresponse() as response:
                return response.read(MAX_ANSWER_BYTES) if response.status == http.client.OK else b""
        finally:
            deadline.cancel()
    return b""


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)  # below TLS, which another thread is reading
