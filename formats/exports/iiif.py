"""A IIIF Presentation 3 manifest: a canvas for each recording, and its hits as annotations."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any

from earmark.formats.exports.rows import Context, Origin, Row, by_recording

CONTEXT = "http://iiif.io/api/presentation/3/context.json"
CLIP_S = 3600  # the longest that the API plays in one piece


def write_iiif(rows: Iterable[Row], context: Context) -> Iterator[str]:
    head = {
        "@context": CONTEXT,
        "id": context.url,
        "type": "Manifest",
        "label": _label(context.title),
    }
    yield json.dumps(head).removesuffix("}") + ', "items": ['
    for number, (origin, own) in enumerate(by_recording(rows)):
        yield ("," if number else "") + "\n" + json.dumps(_canvas(origin, own, context.api_url))
    yield "\n]}\n"


def _canvas(origin: Origin, rows: Iterable[Row], api_url: str) -> dict[str, Any]:
    recording = f"{api_url}/recordings/{origin.id}"
    canvas = f"{recording}/canvas"
    sound = []
    for start_s in range(0, math.ceil(origin.duration_s), CLIP_S):
        end_s = min(start_s + CLIP_S, origin.duration_s)
        url = f"{recording}/clip?start={start_s}&end={end_s}"
        body = {"id": url, "type": "Sound", "format": "audio/wav", "duration": end_s - start_s}
        sound.append(("painting", body, f"{canvas}#t={start_s},{end_s}"))
    hits = [
        ("tagging", _text(row.name), f"{canvas}#t={row.start_s:.3f},{row.end_s:.3f}")
        for row in rows
    ]
    return {
        "id": canvas,
        "type": "Canvas",
        "label": _label(origin.name),
        "duration": origin.duration_s,
        "items": [_page(f"{canvas}/sound", sound)],
        "annotations": [_page(f"{canvas}/events", hits)],
    }


def _page(url: str, annotations: list[tuple[str, dict[str, Any], str]]) -> dict[str, Any]:
    items = [
        {
            "id": f"{url}/{n}",
            "type": "Annotation",
            "motivation": why,
            "body": body,
            "target": target,
        }
        for n, (why, body, target) in enumerate(annotations, 1)
    ]
    return {"id": url, "type": "AnnotationPage", "items": items}


def _text(value: str) -> dict[str, Any]:
    return {"type": "TextualBody", "value": value, "format": "text/plain"}


def _label(text: str) -> dict[str, list[str]]:
    return {"none": [text]}
