"""HTTPS and a token, as the installer leaves them. All the servers of one test process share them."""

import atexit
import runpy
import ssl
from pathlib import Path
from tempfile import TemporaryDirectory

TOKEN = "the-scrape-token"

_installer = runpy.run_path(str(Path(__file__).parents[2] / "systemd/installer/certificates.py"))
_folder = TemporaryDirectory(prefix="sniffd-https-")
atexit.register(_folder.cleanup)
INSTALLED_HTTP = {name: Path(_folder.name, name) for name in ("cert_file", "key_file", "token_file")}
for _path, _content in zip(
    INSTALLED_HTTP.values(), (*_installer["self_signed"]("raspberrypi", []), TOKEN.encode()), strict=True
):
    _path.write_bytes(_content)

# A line for the top of a settings file.
INSTALLED_HTTP_TOML = "http = {{ {} }}\n".format(
    ", ".join(f'{name} = "{path}"' for name, path in INSTALLED_HTTP.items())
)
# For clients other than the browser, which has to go past its warning.
TRUSTING = ssl.create_default_context(cafile=INSTALLED_HTTP["cert_file"])
