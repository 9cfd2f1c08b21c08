"""A local stand-in for Wikidata, Commons and their photo host, which answers as their documentation describes."""

import io
import json
import threading
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from PIL import Image

STANDARD_WIDTHS = {"20", "40", "60", "120", "250", "330", "500", "960", "1280", "1920", "3840"}
ERROR_PAGE = b"<!DOCTYPE html><title>Error</title>"
LICENCE_URL = "https://creativecommons.org/licenses/by-sa/4.0"


@dataclass
class Reply:
    status: int = 200
    body: bytes | dict = ERROR_PAGE
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    kind: str
    """The API module, or "photo"."""
    parameters: dict
    headers: dict
    time: float


def api_error(code, **headers):
    return Reply(body={"error": {"code": code, "info": f"The reason is {code}."}}, headers=headers)


def picture(seed, form="JPEG"):
    content = io.BytesIO()
    Image.new("RGB", (48, 64), zlib.crc32(seed.encode()) & 0xFFFFFF).save(content, form)
    return content.getvalue()


def snak(value):
    if value is None:
        return {"snaktype": "somevalue"}
    if isinstance(value, int):
        data = {"type": "time", "value": {"time": f"+{value}-01-01T00:00:00Z"}}
    elif value[0] == "Q" and value[1:].isdigit():
        data = {"type": "wikibase-entityid", "value": {"entity-type": "item", "id": value}}
    else:
        data = {"type": "string", "value": value}
    return {"snaktype": "value", "datavalue": data}


def statement(value, rank="normal", **qualifiers):
    extra = {"qualifiers": {key: list(map(snak, values)) for key, values in qualifiers.items()}} if qualifiers else {}
    return {"mainsnak": snak(value), "rank": rank, **extra}


class WikimediaServer(ThreadingHTTPServer):
    def __init__(self, clock=lambda: 0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.clock = clock
        self.items, self.merged, self.files, self.moved, self.categories = {}, {}, {}, {}, {}
        self.artist = '<a href="//commons.wikimedia.org/wiki/User:A">A &amp; B</a>'
        self.photo_origin = self.origin
        self.page_size = 500
        # For a kind of request, what its next ones get: a Reply, a function to call first, or None for the usual.
        self.script = {}
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def add_item(self, id, label, description="", *, aliases=(), commons=None, **claims):
        self.items[id] = {
            "labels": label if isinstance(label, dict) else {"en": label},
            "descriptions": {"en": description} if description else {},
            "aliases": aliases,
            "sitelinks": {"commonswiki": {"site": "commonswiki", "title": commons}} if commons else {},
            "claims": {key: [v if isinstance(v, dict) else statement(v) for v in vs] for key, vs in claims.items()},
        }

    def add_category(self, name, *members):
        self.categories[f"Category:{name}"] = [m if m.startswith("Category:") else self.add_file(m) for m in members]

    def add_file(self, name, content=None):
        self.files[f"File:{name}"] = content or picture(name)
        return f"File:{name}"

    def asked(self, kind):
        return [request for request in self.requests if request.kind == kind]

    def answer(self, url, headers):
        given = dict(parse_qsl(url.query))
        site = url.path.split("/")[1]
        kind = "photo" if site == "thumb" else given.get("list") or given.get("prop") or given["action"]
        self.requests.append(Request(kind, given, headers, self.clock()))
        step = self.script[kind].pop(0) if self.script.get(kind) else None
        if scripted := step() if callable(step) else step:
            return scripted
        if headers.get("User-Agent", "python").lower().startswith("python"):
            return Reply(403)
        if kind == "photo":
            _, _, title, width = url.path.split("/")
            return Reply(body=self.files[unquote(title)]) if width in STANDARD_WIDTHS else Reply(400)
        if (site == "commons") != (kind in ("categorymembers", "imageinfo")) or given.get("format") != "json":
            return Reply(404)
        if len(given.get("ids", given.get("titles", "")).split("|")) > 50:
            return api_error("toomanyvalues")
        body = getattr(self, f"_{kind}")(given)
        return body if isinstance(body, Reply) else Reply(body=body)

    def _wbsearchentities(self, given):
        hits = []
        for id, item in self.items.items():
            label = _term(item["labels"], given["language"]).get("value", "")
            names = [name for name in (label, *item["aliases"]) if name.lower().startswith(given["search"].lower())]
            hits += [{"id": id, "label": label, "match": {"text": name}} for name in names[:1]]
        start = int(given.get("continue", 0))
        end = start + min(int(given.get("limit", 7)), 50)
        return {"search": hits[start:end], "success": 1} | ({"search-continue": end} if end < len(hits) else {})

    def _search(self, given):
        key, value = given["srsearch"].removeprefix("haswbstatement:").split("=")
        ids = [id for id, item in self.items.items() if statement(value) in item["claims"].get(key, [])]
        return {"query": {"search": [{"ns": 0, "title": id} for id in ids]}}

    def _wbgetentities(self, given):
        entities = {}
        for asked in given["ids"].split("|"):
            id = self.merged.get(asked, asked)
            if id not in self.items:
                if int(id[1:]) > 10**9:
                    return api_error("no-such-entity")
                entities[asked] = {"id": id, "missing": ""}
                continue
            entity = {"id": id} | ({"redirects": {"from": asked, "to": id}} if id != asked else {})
            for part in given["props"].split("|"):
                value = self.items[id][part]
                if part in ("labels", "descriptions"):
                    term = _term(value, given["languages"], "languagefallback" in given)
                    value = term and {given["languages"]: term}
                entity[part] = value or []
            entities[asked] = entity
        return {"entities": entities, "success": 1}

    def _categorymembers(self, given):
        members = self.categories.get(given["cmtitle"], [])
        start = int(given.get("cmcontinue", "file|0").removeprefix("file|"))
        end = start + (self.page_size if given.get("cmlimit") == "max" else 10)
        more = {"continue": {"cmcontinue": f"file|{end}", "continue": "-||"}} if end < len(members) else {}
        return {"query": {"categorymembers": [{"title": title} for title in members[start:end]]}} | more

    def _imageinfo(self, given):
        normal = {title: title.replace("_", " ") for title in given["titles"].split("|")}
        final = {title: self.moved.get(title, title) if "redirects" in given else title for title in normal.values()}
        query = {
            step: [{"from": old, "to": new} for old, new in changes.items() if old != new]
            for step, changes in (("normalized", normal), ("redirects", final))
        }
        # Pages do not come in the order asked for.
        query["pages"] = [self._file_page(title, given["iiurlwidth"]) for title in sorted(set(final.values()))]
        return {"query": query}

    def _file_page(self, title, width):
        if title not in self.files:
            return {"title": title, "missing": True}
        facts = {"Artist": self.artist, "LicenseShortName": "CC BY-SA 4.0", "LicenseUrl": LICENCE_URL}
        info = {
            "thumburl": f"{self.photo_origin}/thumb/{quote(title, safe='')}/{width}?utm_content=thumbnail",
            "descriptionurl": f"https://commons.wikimedia.org/wiki/{quote(title.replace(' ', '_'), safe=':')}",
            "extmetadata": {name: {"value": value} for name, value in facts.items()},
        }
        return {"title": title, "imageinfo": [info]}


def _term(texts, language, fall_back=True):
    chain = (language, "mul", "en") if fall_back else (language,)
    return next(({"language": code, "value": texts[code]} for code in chain if code in texts), {})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        reply = self.server.answer(urlsplit(self.path), dict(self.headers))
        body = json.dumps(reply.body).encode() if isinstance(reply.body, dict) else reply.body
        self.send_response(reply.status)
        for name, value in ({"Content-Length": len(body)} | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
