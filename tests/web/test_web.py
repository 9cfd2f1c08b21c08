import shutil

import pytest
from fastapi.testclient import TestClient

from castline import UsageError
from castline.demo import COLLINS, HOPPER
from castline.web import app as web
from castline.web.app import create_app

TOKEN = "a-token-of-some-length"


@pytest.fixture
def video(engine, clip, cast, tmp_path):
    path = shutil.copy(clip, tmp_path / 'a "b"\r\né.html')
    engine.label(path, cast)
    return path


@pytest.fixture
def client(engine):
    return TestClient(create_app(engine.library), "http://localhost:8750")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "127.0.0.1:9"}, 200),
        ({"host": "[::1]:8750"}, 200),
        ({"origin": "http://localhost:8750", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "example.org"}, 403),
        ({"host": "localhost.example.org:8750"}, 403),
        ({"origin": "http://example.org"}, 403),
        ({"origin": "http://localhost:3000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"content-length": "100000001"}, 413),
    ],
)
def test_only_its_own_page_may_ask(client, headers, status):
    response = client.get("/api/files", headers=headers)
    assert response.status_code == status
    assert "default-src 'self'" in response.headers["content-security-policy"]


def test_a_token_guards_everything(engine):
    client = TestClient(create_app(engine.library, token=TOKEN), "http://archive.test:8750")
    for path in ("/", "/?token=wrong", "/?token=%C3%A9", "/main.js", "/openapi.json", "/api/files"):
        assert client.get(path).status_code == 401
    assert client.get("/api/files", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert str(client.get(f"/?token={TOKEN}").url) == "http://archive.test:8750/"
    assert client.get("/api/files").status_code == 200
    assert client.post("/api/corrections/undo", headers={"origin": "http://example.org"}).status_code == 403


def test_any_other_address_gets_a_token(engine, monkeypatch):
    tokens = []
    monkeypatch.setattr(web, "create_app", lambda _, token, **options: tokens.append(token))
    monkeypatch.setattr(web.uvicorn.Server, "run", lambda *_: None)
    web.serve(engine.library, port=0)
    monkeypatch.setattr(web, "is_loopback", lambda _: False)
    web.serve(engine.library, port=0)
    assert tokens[0] is None and len(tokens[1]) >= 32
    with pytest.raises(UsageError, match="16 to 200"):
        web.serve(engine.library, port=0, token="short")


def test_serves_only_what_the_library_knows(client, video):
    part = client.get("/api/videos/1/file", headers={"range": "bytes=4-7"})
    assert (part.status_code, part.content, part.headers["content-type"]) == (206, b"ftyp", "video/mp4")
    for path in ("/api/videos/2/file", f"/api/videos/{2**70}/file", f"/api/videos/{video.parent}/file", "/..%2fapp.py"):
        assert client.get(path).status_code in (404, 422)
    video.write_text("something else")
    assert "has changed since it was labelled" in client.get("/api/videos/1/file").json()["detail"]


def test_browsing_searching_and_exporting(client, video, cast):
    def get(path, **values):
        return client.get(f"/api/{path}", params=values).json()

    assert sorted(get("files")["files"][0]["people"]) == [COLLINS, HOPPER]
    assert {track["name"] for track in get("videos/1/boxes", start_s=2.5, end_s=3)} == {HOPPER}
    person = get("person", name="hopper")
    assert {face["name"] for face in person["faces"]} == {HOPPER} and person["companions"][0][0] == COLLINS
    confidences = [track["confidence"] for track in get("review")["tracks"]]
    assert confidences == sorted(confidences) and len(get("review", name=HOPPER)["tracks"]) == 2
    assert client.get("/api/person/face", params={"name": HOPPER}).content[:2] == b"\xff\xd8"
    assert [round(hit["start_s"]) for hit in get("search", q="hopper and collins")["hits"]] == [5]
    assert "did you mean" in get("search", q="hoper")["detail"]
    binary = {"content-type": "application/octet-stream"}
    photo = (cast / f"{HOPPER}.jpg").read_bytes()
    assert client.post("/api/search/photo", content=photo, headers=binary).json()["total"] == 2
    assert client.post("/api/search/photo", content=b"x", headers=binary).json()["detail"].startswith("the photo: ")
    subtitles = client.get("/api/videos/1/export?format=srt")
    assert HOPPER in subtitles.text
    assert subtitles.headers["content-disposition"].endswith("''a%20%22b%22%0D%0A%C3%A9.castline.srt")
    assert client.get("/api/search/export?q=hopper&format=edl").text.startswith("TITLE")
    assert "/api/corrections/assign" in client.get("/openapi.json").json()["paths"]
