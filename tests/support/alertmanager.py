"""A real Alertmanager on loopback, with a mail server and a webhook for it to deliver to."""

import email
import email.policy
import json
import os
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.program import eventually, free_port, http_get

_CERTIFY = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mail "
    "-addext subjectAltName=IP:127.0.0.1 -out mail.pem -keyout mail.key"
)


@contextmanager
def mail_server(folder, password):
    """Gives its port, and the messages so far. Like a provider's, it asks for TLS and a login."""
    messages = []

    class Inbox:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    subprocess.run(_CERTIFY.split(), cwd=folder, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(folder / "mail.pem", folder / "mail.key")
    server = Controller(
        Inbox(),
        "127.0.0.1",
        free_port(),
        server_hostname="mail",
        tls_context=tls,
        require_starttls=True,
        auth_required=True,
        auth_exclude_mechanism=["LOGIN"],  # aiosmtpd words its prompts in a way that Alertmanager refuses
        authenticator=lambda *call: AuthResult(success=call[-1].password == password.encode(), handled=False),
    )
    server.start()
    try:
        yield server.port, messages
    finally:
        server.stop()


@contextmanager
def webhook():
    """Gives its URL, and the alerts that were posted so far."""
    alerts = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            alerts.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"])
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", alerts
        finally:
            server.shutdown()


@contextmanager
def running_alertmanager(folder):
    """Gives its address. It reads `folder`/alertmanager.yml, and trusts the mail server of that folder."""
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=alertmanager.yml", "--storage.path=alerts", "--cluster.listen-address="]
    process = subprocess.Popen(
        ["prometheus-alertmanager", *flags, f"--web.listen-address={address}"],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "SSL_CERT_FILE": str(folder / "mail.pem")},
    )
    try:
        eventually(lambda: process.poll() is not None or http_get(f"http://{address}/-/ready")[0] == 200)
        assert process.poll() is None
        yield address
    finally:
        process.kill()
        process.wait()
