"""Builds one reading from a tab's documents, or from the dialog that blocks them."""

import attrs

from pulse_sessions_browser.chromium.cdp import Message
from pulse_sessions_browser.chromium.tab import Context, Tab
from pulse_sessions_browser.drivers import Bounds, Element, Reading

_FRAME_DEPTH = 8
_OUT_OF_VIEW = Bounds(0.0, 2.0, 0.0, 0.0)
ACCEPT, DISMISS, PROMPT = "accept", "dismiss", "prompt"


@attrs.frozen
class Handle:
    """A node in a document, with the frame element that holds that document."""

    context: Context
    reference: int
    frame: "Handle | None" = None


@attrs.frozen
class Document:
    context: Context
    version: int
    loading: bool
    busy: bool
    typed: str


@attrs.frozen
class _Place:
    """Where a document's pixels lie in the tab."""

    x: float
    y: float
    scale: float
    frame: Handle | None = None
    depth: int = 0


async def read_tab(tab: Tab, main: Context) -> tuple[Reading, list[Document]]:
    documents: list[Document] = []
    elements: list[Element] = []
    was_loading = tab.loading
    top = await tab.read(main)
    width, height = (max(1, side) for side in top["size"])

    async def take(page: Message, context: Context, place: _Place) -> None:
        documents.append(Document(context, page["version"], page["loading"], page["busy"], page["typed"]))
        number = len(documents)
        for item in page["items"]:
            x, y, w, h = item["box"]
            x, y = place.x + x * place.scale, place.y + y * place.scale
            handle = Handle(context, item["ref"], place.frame) if "ref" in item else None
            if item["role"] != "frame":
                bounds = Bounds(x / width, y / height, w * place.scale / width, h * place.scale / height)
                elements.append(_element(item, bounds, handle, number))
            elif place.depth < _FRAME_DEPTH and (inner := await tab.frame_context(context, item["ref"])):
                await take(await tab.read(inner), inner, _Place(x, y, w * place.scale, handle, place.depth + 1))

    await take(top, main, _Place(0, 0, 1))
    reading = Reading(
        url=top["url"],
        title=top["title"],
        width=width,
        height=height,
        elements=tuple(elements),
        scroll=tuple(top["scroll"]),
        loading=was_loading or tab.loading or any(document.loading for document in documents),
        busy=any(document.busy for document in documents),
        visit=top["visit"],
    )
    return reading, documents


def _element(item: Message, bounds: Bounds, handle: Handle | None, document: int) -> Element:
    return Element(
        role=item["role"],
        label=item["label"],
        bounds=bounds,
        actionable="control" in item,
        effect="read" if "reads" in item else "write",
        selected="selected" in item,
        disabled="disabled" in item,
        focused="focused" in item,
        editable="editable" in item,
        in_dialog="dialog" in item,
        state=item.get("state", ""),
        row=item.get("row", ""),
        destination=item.get("destination", ""),
        icon=item.get("icon", ""),
        submits=item.get("submits", ""),
        plain_label=item.get("plain") if handle and not handle.frame else None,
        other_label=item.get("hint", ""),
        source="dom",
        handle=handle,
        row_id=f"{document}.{item['rowId']}" if "rowId" in item else "",
        row_is_guessed=item.get("rowKind") == "repeat",
        region=item.get("region", ""),
        is_term="term" in item,
        column=item.get("column", ""),
        form_id=f"{document}.{item['form']}" if "form" in item else "",
    )


def read_dialog(tab: Tab, dialog: Message) -> Reading:
    """A native dialog as a screen. The page behind it counts towards identity, since many dialogs say the same."""
    behind = tab.latest or Reading(url=dialog["url"], title="", width=1, height=1, elements=())
    kind = dialog["type"]

    def part(role: str, label: str, x: float, y: float, handle: str | None = None) -> Element:
        return Element(
            role=role,
            label=label,
            bounds=Bounds(x, y, 0.15, 0.05),
            actionable=handle is not None,
            effect="read" if handle == DISMISS or kind == "alert" else "write",
            editable=handle == PROMPT,
            focused=handle == ACCEPT,
            state="typed" if handle == PROMPT and tab.dialog_text else "",
            in_dialog=True,
            source="dom",
            handle=handle,
        )

    message = " ".join(dialog["message"].split()) or ("Leave this page?" if kind == "beforeunload" else kind)
    parts = [part("dialog", message, 0.35, 0.05), part("button", "OK", 0.5, 0.2, ACCEPT)]
    if kind != "alert":
        parts.append(part("button", "Cancel", 0.35, 0.2, DISMISS))
    if kind == "prompt":
        parts.append(part("textbox", "Answer", 0.35, 0.12, PROMPT))
    inert = (
        attrs.evolve(element, bounds=_OUT_OF_VIEW, actionable=False, focused=False, plain_label=None)
        for element in behind.elements
    )
    return attrs.evolve(behind, elements=(*parts, *inert), loading=False, busy=False)
