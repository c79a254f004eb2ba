"""Signing in and out. Only the console calls these."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Request, Response
from pydantic import Field
from yarl import URL

from ninefold.api.access import Anybody
from ninefold.api.inputs import Body
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.api.replica import Service
from ninefold.errors import RequestError
from ninefold.features.sign_in.service import SECONDS, People

router = new_router("Sign-in")

_Token = Annotated[str, Field(pattern=r"^[ -~]+$", max_length=8000)]


class BeginSignIn(Body):
    afresh: bool = Field(False, description="Have the provider ask who it is, even if it knows already.")


class FinishSignIn(Body):
    attempt: _Token
    state: _Token
    code: _Token


@dataclass(frozen=True)
class SignInOffer:
    provider: str | None = None  # Its host, if sign-in is configured.
    console_url: str | None = None


@dataclass(frozen=True)
class SignInAttempt:
    url: str
    attempt: str


def _people(service: Service, request: Request) -> People:
    people: People | None = service.resources.features.get(People)
    if not people:
        raise RequestError("sign_in_off", "Sign-in is off. Configure [sign_in] to turn it on.")
    people.cookie.require_own_page(request.headers)
    return people


@router.get("/sign-in", response_model=SignInOffer)
async def read_sign_in(service: Anybody) -> Response:
    """Whether people can sign in, and where."""
    if people := service.resources.features.get(People):
        return JsonResponse(SignInOffer(URL(people.config.issuer).host, people.console_url))
    return JsonResponse(SignInOffer())


@router.post("/sign-in/begin", response_model=SignInAttempt)
async def begin_sign_in(body: BeginSignIn, request: Request, service: Anybody) -> Response:
    """The provider's page to go to, and a secret for the tab to keep until it is back."""
    begun = await _people(service, request).begin(afresh=body.afresh)
    return JsonResponse(SignInAttempt(*begun), 200, {"Cache-Control": "no-store"})


@router.post("/sign-in/finish", status_code=204)
async def finish_sign_in(body: FinishSignIn, request: Request, service: Anybody) -> Response:
    """Exchange the provider's answer for a cookie. It replaces any sign-in that this browser had."""
    people = _people(service, request)
    token = await people.finish(body.attempt, body.state, body.code)
    await people.sign_out(request.headers)
    return Response(None, 204, people.cookie.header(token, SECONDS))


@router.post("/sign-out", status_code=204)
async def sign_out(request: Request, service: Anybody) -> Response:
    """End this browser's sign-in, and its open streams."""
    people = _people(service, request)
    await people.sign_out(request.headers)
    return Response(None, 204, people.cookie.header("", 0))
