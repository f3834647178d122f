"""The routes."""

from collections.abc import Mapping
from concurrent.futures.process import BrokenProcessPool
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated, Any

from fastapi import FastAPI, File, Form, HTTPException, Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response

from scoremodels.errors import InputError, listing
from scoremodels.grader import WholeTestGrader
from scoremodels.report.render import templates
from scoremodels.serve.guard import Access, Guard
from scoremodels.serve.limits import Limits
from scoremodels.serve.rows import predict_rows
from scoremodels.serve.schema import Health, Predictions, Refusal, Responses, SpeechAnswer
from scoremodels.serve.worker import SpeechWorker
from scoremodels.speech.class_page import CLEAR, NOT_FOR, WEAK
from scoremodels.speech.uploads import RecordingTooLong, check_upload

_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": meaning}
    for status, meaning in {
        401: "The token is missing or wrong.",
        403: "The request comes from another site.",
        413: "The request passes a limit.",
        422: "The input cannot be scored.",
        503: "The service is busy.",
    }.items()
}
_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:; "
    "media-src blob:; frame-ancestors 'none'"
)


def create_app(
    graders: Mapping[str, WholeTestGrader], speech: SpeechWorker | str, access: Access, limits: Limits
) -> FastAPI:
    """`speech` is the worker, or else the reason why there is none."""
    # The interactive docs are left out, since they fetch scripts from elsewhere.
    app = FastAPI(title="scoremodels", version=version("scoremodels"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, access=access, limits=limits)
    app.add_exception_handler(InputError, _refuse_input)
    app.add_exception_handler(RequestValidationError, _refuse_shape)
    static = files("scoremodels.serve") / "static"
    template = templates().from_string((static / "practice.html").read_text("utf-8"))
    page = template.render(
        style=(static / "practice.css").read_text("utf-8"),
        limits=limits,
        clear=CLEAR,
        weak=WEAK,
        not_for=NOT_FOR,
    )
    script = (static / "practice.js").read_bytes()

    @app.get("/", response_class=HTMLResponse)
    async def practice_page() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})

    @app.get("/practice.js", include_in_schema=False)
    async def practice_script() -> Response:
        return Response(script, media_type="text/javascript")

    @app.get("/health", responses={503: {"model": Refusal, "description": "The models are loading."}})
    async def health() -> Health:
        if isinstance(speech, str):
            return Health(status="ok", backend=None, graders=list(graders))
        if not speech.is_ready:
            raise HTTPException(503, "The speech models are loading.")
        return Health(status="ok", backend=speech.loading.result(), graders=list(graders))

    @app.post("/v1/speech", response_model=SpeechAnswer, responses=_REFUSALS)
    async def score_speech(
        request: Request,
        audio: Annotated[UploadFile, File(description="The recording, in any common format.")],
        text: Annotated[
            str | None, Form(description="What was to be read. Without it, it is recognised.")
        ] = None,
    ) -> JSONResponse:
        if isinstance(speech, str):
            raise HTTPException(501, speech)
        if unknown := sorted(set(await request.form()) - {"audio", "text"}):
            raise InputError(f"The form takes audio and text, and not: {listing(unknown)}.")
        if len(text or "") > limits.text_characters:
            raise HTTPException(
                413, f"The text is longer than {limits.text_characters:,} characters. Split it."
            )
        content = await audio.read()
        await run_in_threadpool(check_upload, content, limits.audio_seconds)
        try:
            return JSONResponse(await speech.score(content, text, limits.audio_seconds))
        except BrokenProcessPool:
            cause = "The scoring process stopped, perhaps for lack of memory, and is starting again."
            raise HTTPException(503, cause, {"Retry-After": "10"}) from None

    @app.post(
        "/v1/graders/{name}/predict",
        response_model=Predictions,
        responses={404: {"model": Refusal}} | _REFUSALS,
    )
    def predict(name: str, responses: Responses) -> JSONResponse:
        if name not in graders:
            raise HTTPException(
                404, f"There is no such grader. This service has: {listing(graders) or 'none'}."
            )
        if len(responses.rows) > limits.rows:
            raise HTTPException(413, f"There are over {limits.rows:,} rows. Send them in parts.")
        return JSONResponse({"rows": predict_rows(graders[name], responses.rows)})

    return app


def _refuse_input(request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 413 if isinstance(error, RecordingTooLong) else 422)


def _refuse_shape(request: Request, error: Exception) -> JSONResponse:
    """Names the first fault, and does not echo the input as the default answer would."""
    assert isinstance(error, RequestValidationError)
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"][1:4])) or "The body"
    cause = fault["msg"]
    if fault["type"] == "json_invalid":
        place, cause = "The body", "It is not valid JSON"
    elif place == "The body":
        cause = 'Send {"rows": [...]}, with the header Content-Type: application/json'
    elif place == "audio":
        cause = "Send the recording itself, as a file in a multipart form"
    elif len(fault["loc"]) > 4:
        cause = "Give a number, text or null"
    return JSONResponse({"detail": f"{place}: {cause}.".encode(errors="replace").decode()}, 422)
