import os
from hashlib import sha256

from sniffd.cli.installed import Hub, installed_config
from sniffd.cli.options import Config
from sniffd.core.errors import UserError
from sniffd.core.own_address import host_and_port, is_loopback, reachable_address
from sniffd.core.state_files import acting_as_owner
from sniffd.settings.http import HttpSettings
from sniffd.settings.loading import read_configuration
from sniffd.web.certificate import own_certificate


def code(config: Config = None, hub: Hub = False) -> None:
    """Make a one-time code, with which the owner chooses a password on the page.

    It also helps when that password is lost. Without --config it is for the installed service.
    """
    import segno

    from sniffd.web.owner_code import VALID_HOURS, new_code

    settings = read_configuration(installed_config(config, hub)).settings
    if (folder := settings.state.folder) is None:
        raise UserError("there is no folder to keep a password in; set state.folder, or pass --config")
    try:
        with acting_as_owner(folder):
            one_time = new_code(folder)
    except UserError as error:
        raise error if os.geteuid() == 0 else UserError(f"{error}, or use sudo") from None
    http = settings.http
    url, remark = _address(http)
    if not remark:
        # After the #, the code stays out of every request's address, and so out of logs.
        segno.make_qr(f"{url}sign-in#{one_time}", error="l").terminal(compact=True, border=2)
    print(f"Open   {url}\nCode   {one_time}\n")
    print(f"With the code you choose a password. It works once, within {VALID_HOURS} hours.")
    if remark:
        print(remark)
    if http.cert_file:
        digest = sha256(own_certificate(http.cert_file)).digest()
        print(
            "If the browser warns of the certificate, check that its SHA-256 fingerprint is this, and go on:"
        )
        print(digest.hex(" ").upper())


def _address(http: HttpSettings) -> tuple[str, str]:
    """The page's, and why a phone cannot use it, if so."""
    host, port = http.address
    address, remark = reachable_address(host), ""
    if address is None:
        remark = "This machine has no address on a network now. Connect it, and run this again."
    elif is_loopback(address) or not http.cert_file:
        address = address if is_loopback(address) or address == host else None
        remark = (
            "A password is taken only over HTTPS, or on this machine. For a phone, run "
            f"`sudo systemd/install --set-up`. Or reach it with `ssh -L {port}:localhost:{port}`."
        )
    return f"{'https' if http.cert_file else 'http'}://{host_and_port(address or 'localhost', port)}/", remark
