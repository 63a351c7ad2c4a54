"""Which address leads to which page or action, and how errors become responses."""

from collections.abc import Callable
from functools import partial

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.convertors import IntegerConvertor, register_url_convertor
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from runner.journal.store import Journal
from runner.spec.problems import Failure, Refusal
from runner.web import actions, pages, rendering
from runner.web.shelf import Shelf

_Action = Callable[[Journal, str, actions.Form], str]


class _Ordinal(IntegerConvertor):
    regex = "[0-9]{1,9}"  # `int` refuses a very long number.


register_url_convertor("ordinal", _Ordinal())

_PAGES: dict[str, Callable[..., str]] = {
    "/": pages.runs,
    "/inbox": pages.inbox,
    "/audits": pages.audits,
    "/stats": pages.stats,
    "/runs/{run}": pages.run,
    "/runs/{run}/diff": pages.diff,
    "/runs/{run}/work": pages.work,
    "/runs/{run}/steps/{number:ordinal}": pages.step,
    "/runs/{run}/calls/{number:ordinal}": pages.call,
}
_ACTIONS: dict[str, _Action] = {
    "approve": partial(actions.answer, "approve"),
    "revise": partial(actions.answer, "revise"),
    "reject": partial(actions.answer, "reject"),
    "steer": actions.steer,
    "cancel": actions.cancel,
    "audit/good": partial(actions.record_audit, True),
    "audit/bad": partial(actions.record_audit, False),
}
_STATIC = {"page.css": "text/css", "page.js": "text/javascript", "icon.svg": "image/svg+xml"}


def application() -> Starlette:
    routes = [Route(path, partial(_show, page)) for path, page in _PAGES.items()]
    routes += [
        Route(f"/runs/{{run}}/{name}", partial(_act, action), methods=["POST"])
        for name, action in _ACTIONS.items()
    ]
    routes += [
        Route(f"/{name}", Response(rendering.static(name), media_type=kind), methods=["GET"])
        for name, kind in _STATIC.items()
    ]
    handlers = {Refusal: _explain, Failure: _explain, 404: _no_such_page}
    app = Starlette(routes=routes, exception_handlers=handlers)
    rendering.compile_all()
    app.state.shelf, app.state.acted_on = Shelf(), set()
    return app


def _visit(journal: Journal, request: Request) -> pages.Visit:
    kept, base, query = request.app.state, request.scope["root_path"], request.query_params
    return pages.Visit(journal, kept.shelf, kept.acted_on, base, query, _theme(request))


def _theme(request: Request) -> str:
    chosen = request.cookies.get("looprun-theme", "")
    return chosen if chosen in ("light", "dark") else ""


def _show(page: Callable[..., str], request: Request) -> Response:
    with Journal() as journal:
        return HTMLResponse(page(_visit(journal, request), **request.path_params))


async def _act(action: _Action, request: Request) -> Response:
    try:
        form = msgspec.json.decode(await request.body(), type=actions.Form)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refusal(f"the form cannot be used: {error}") from error

    def act() -> str:
        with Journal() as journal:
            run = _visit(journal, request).existing(request.path_params["run"])
            request.app.state.acted_on.add(run)
            return action(journal, run, form)

    return PlainTextResponse(await run_in_threadpool(act))


def _no_such_page(request: Request, error: Exception) -> Response:
    return _explain(request, pages.NotFound("there is no page at this address"))


def _explain(request: Request, error: Exception) -> Response:
    code = 404 if isinstance(error, pages.NotFound) else 400 if isinstance(error, Refusal) else 503
    if "text/html" not in request.headers.get("accept", ""):
        return PlainTextResponse(rendering.visible(str(error)), code)
    base, theme = request.scope["root_path"], _theme(request)
    values = {"base": base, "theme": theme, "section": "", "counts": {}}
    return HTMLResponse(rendering.render("error", message=str(error), **values), code)
