"""Your own backend's whole part: it knows who is signed in, and mints a token for them."""

import os
from pathlib import Path

import httpx
import uvicorn
from fastapi import FastAPI
from fastapi.responses import HTMLResponse

URL = os.environ.get("NINEFOLD_URL", "http://127.0.0.1:8000")
KEY = os.environ["NINEFOLD_KEY"]

app = FastAPI()


@app.get("/")
def page() -> HTMLResponse:
    html = Path(__file__).with_name("index.html").read_text()
    return HTMLResponse(html.replace("http://127.0.0.1:8000", URL))


@app.post("/token")
def token() -> dict[str, str]:
    user = "alice"  # take this from your own sign-in, and never from the request's body
    minted = httpx.post(f"{URL}/tokens", headers={"Authorization": f"Bearer {KEY}"}, json={"user": user})
    return {"url": URL, "token": minted.raise_for_status().json()["token"]}


if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(os.environ.get("PORT", 3000)))
