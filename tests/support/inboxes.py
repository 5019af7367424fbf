"""A mail server and a webhook on loopback. Each can be stopped, and started again on its port."""

import email
import email.policy
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.hub import self_signed
from tests.support.program import free_port


class _Inbox:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if self._server:
            self.stop()


class MailServer(_Inbox):
    """Like a provider's, it asks for TLS and a login. Its certificate is `folder`/mail.pem."""

    def __init__(self, folder, password):
        self.port, self.messages, self._password = free_port(), [], password.encode()
        self.certificate, key = self_signed(folder, "mail", "IP:127.0.0.1")
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._tls.load_cert_chain(self.certificate, key)

    def start(self):
        self._server = Controller(
            self,
            "127.0.0.1",
            self.port,
            server_hostname="mail",
            tls_context=self._tls,
            require_starttls=True,
            auth_required=True,
            auth_exclude_mechanism=["LOGIN"],  # aiosmtpd words its prompts in a way that Alertmanager refuses
            authenticator=lambda *call: AuthResult(
                success=call[-1].password == self._password, handled=False
            ),
        )
        self._server.start()

    def stop(self):
        self._server.stop()
        self._server = None

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    @property
    def subjects(self):
        return [message["Subject"] for message in self.messages]


class Webhook(_Inbox):
    """It keeps what it has accepted. With another `status` it answers with the path that it was asked for."""

    def __init__(self):
        self.port, self.posted, self.paths, self.status = free_port(), [], [], 200
        self.url = f"http://127.0.0.1:{self.port}"
        self.answering = threading.Event()
        self.answering.set()

    def start(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                hook.paths.append(self.path)
                hook.answering.wait()
                if hook.status == 200:
                    hook.posted.append(body)
                self.send_response(hook.status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(b"ok" if hook.status == 200 else f"no hook at {self.path}".encode())

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02]).start()

    def stop(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()
        self._server = None

    @property
    def subjects(self):
        return [body["title"] for body in self.posted]
