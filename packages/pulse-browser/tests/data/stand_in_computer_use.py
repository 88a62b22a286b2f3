"""Speaks computer-use-linux's protocol for a made-up program. STAND_IN_FORM is verbose, terse or spill."""

import base64
import io
import json
import os
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

FORM = os.environ["STAND_IN_FORM"]
FOLDER = Path(os.environ["STAND_IN_FOLDER"])
# Each page: its text, its button, and whether that has bounds.
PAGES = [("Welcome", "Begin", True), ("Licence", "Accept terms", False), ("Installed", "Jammed", True)]


def clicks():
    log = FOLDER / "clicks"
    return log.read_text().splitlines() if log.exists() else []


def state():
    text, button, has_bounds = PAGES[len(clicks())]
    rows = [
        ("frame", "Installer", [0, 0, 800, 600], []),
        ("label", text, [20, 20, 200, 30], []),
        ("push button", button, [400, 400, 200, 60] if has_bounds else None, ["click"]),
        ("text", "Key", [20, 90, 200, 30], []),
    ]
    nodes = []
    for index, (role, name, box, actions) in enumerate(rows):
        node = {
            "index": index, "parent_index": 0 if index else None, "depth": min(index, 1), "role": role, "name": name,
            "bounds": box and dict(zip(("x", "y", "width", "height"), box)),
            "states": ["showing", "enabled", *(["editable"] if role == "text" else [])],
            "actions": [{"index": 0, "name": a} for a in actions] if FORM == "verbose" else actions,
            "text": {"content": "licence-key-123"} if role == "text" else None,
        }
        if FORM != "verbose":
            node["bounds"] = box and {key: value for key, value in node["bounds"].items() if value}
            node = {key: value for key, value in node.items() if value}
        nodes.append(node)
    answer = {
        "accessibility_tree": nodes,
        "window_context": {"title": "Installer"},
        "screenshot": {"width": 400, "height": 300, "coordinate_width": 800, "coordinate_height": 600, "scale": 0.5},
    }
    if FORM == "spill":
        (FOLDER / "tree.json").write_text(json.dumps(answer.pop("accessibility_tree")))
        answer["accessibility_tree_spill"] = {"path": str(FOLDER / "tree.json")}
    picture = Image.new("RGB", (400, 300), "white")
    ImageDraw.Draw(picture).text((210, 207), button, "black", ImageFont.load_default(14))
    picture.save(encoded := io.BytesIO(), "PNG")
    return answer, [{"type": "image", "mimeType": "image/png", "data": base64.b64encode(encoded.getvalue()).decode()}]


def click(arguments):
    page = len(clicks())
    if page == 2:
        return {"ok": False, "message": "no input device"}, []
    hit = 400 <= arguments.get("x", 0) <= 600 and 400 <= arguments.get("y", 0) <= 460
    if hit if page == 1 else arguments.get("element_index") == 2:
        with (FOLDER / "clicks").open("a") as log:
            log.write(PAGES[page][1] + "\n")
    return {"ok": True}, []


for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    reply = {"error": {"code": -32601, "message": "unknown method"}}
    if request["method"] == "initialize":
        server = {"name": "stand-in", "version": "0"}
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}}
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": [{"name": n, "inputSchema": {"type": "object"}} for n in ("click", "get_app_state")]}}
    elif request["method"] == "tools/call":
        answer, images = click(request["params"]["arguments"]) if request["params"]["name"] == "click" else state()
        if FORM == "verbose":
            reply = {"result": {"content": [*images, {"type": "text", "text": json.dumps(answer)}]}}
        else:
            reply = {"result": {"content": images, "structuredContent": answer}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
