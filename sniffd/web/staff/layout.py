"""What all the staff's pages share: the style, the common script, and who is looking."""

from collections.abc import Callable, Iterable
from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import Response

from sniffd.core.errors import HistoryError, UserError
from sniffd.daemon.accounts import Right
from sniffd.web.access import Access, require, root_of
from sniffd.web.pages import page
from sniffd.web.staff.health import sentence

NO_STORE = {"Cache-Control": "no-store"}


def staff_page(request: Request, template: str, scripts: Iterable[str], **values: object) -> Response:
    access: Access = request.state.access
    response = page(
        "staff",
        template,
        "style.css",
        ["common.js", *scripts],
        root=root_of(request),
        login=request.state.login,
        may_sign_in=bool(access.state_folder or access.settings_login),
        may_count_heads=Right.COUNT_HEADS in request.state.rights,
        may_change_settings=Right.CHANGE_SETTINGS in request.state.rights,
        **values,
    )
    response.headers.update(NO_STORE)  # or the Back button would show it after signing out
    return response


def form_page(request: Request, template: str, scripts: Iterable[str], **values: object) -> Response:
    """No other site may frame it, and so trick someone into pressing its buttons."""
    response = staff_page(request, template, ["forms.js", *scripts], **values)
    response.headers["Content-Security-Policy"] += "; frame-ancestors 'none'"
    return response


def owner_page(request: Request, template: str, scripts: Iterable[str], **values: object) -> Response:
    """For those who may change settings. Others are led to the sign-in page."""
    require(request, Right.CHANGE_SETTINGS)
    return form_page(request, template, scripts, **values)


def refusals_as_pages(answer: Callable[[Request], Response]) -> Callable[[Request], Response]:
    """For a link that a person follows. A script, which does not ask for HTML, still gets one line."""

    def answer_or_explain(request: Request) -> Response:
        try:
            return answer(request)
        except UserError as error:
            if "text/html" not in request.headers.get("Accept", ""):
                raise
            response = staff_page(request, "refused", [], reason=sentence(str(error)))
            is_ours = isinstance(error, HistoryError)
            response.status_code = HTTPStatus.SERVICE_UNAVAILABLE if is_ours else HTTPStatus.BAD_REQUEST
            return response

    return answer_or_explain
