"""A sign to print for a room's door: what is counted, and a QR code that leads to the visitors' page."""

from urllib.parse import urlencode, urlsplit

import segno
from starlette.requests import Request
from starlette.responses import Response

from sniffd.core.own_address import EVERY_ADDRESS, is_loopback
from sniffd.outputs.status import Status
from sniffd.web.pages import page
from sniffd.web.public.rooms import Reader, is_left_out


def door_sign(read: Reader, request: Request) -> Response:
    status = read()
    settings, address = status.settings, _visitors_address(status, request)
    # A hub learns from the counts alone whether its sensors read data frames.
    maybe_joined = status.source == "sniffers" and (not status.tick or status.tick.joined_devices is not None)
    return page(
        "staff",
        "sign",
        "sign.css",
        ["sign.js"],
        room=status,
        address=address,
        code=address and segno.make_qr(address, error="m").svg_data_uri(light="#fff", omitsize=True),
        is_local=address and is_loopback(urlsplit(address).hostname or ""),
        reads_data_frames=settings.capture.data_frames or maybe_joined,
        is_fused=status.source == "sniffers" or settings.fusion.room,
    )


def _visitors_address(status: Status, request: Request) -> str | None:
    """Without `public.url`, visitors are taken to reach this machine by the same name as the staff do."""
    public = status.settings.public
    if is_left_out(status, public.leave_out):
        return None
    query = urlencode({"room": status.name} if status.name else {})
    if public.url:
        return public.url + (query and f"?{query}")
    if public.http is None:
        return None
    scheme, (host, port) = "https" if public.cert_file else "http", public.http.address
    url = request.url.replace(scheme=scheme, port=port, path="/", query=query)
    return str(url if host in EVERY_ADDRESS else url.replace(netloc=public.http.listen))
