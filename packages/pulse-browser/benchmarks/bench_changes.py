"""Counts wrong clicks on pages that were changed after their route was learned.

For each app, the route's first control is changed in each way. Any click on another element is wrong.
"""

import asyncio
import sys
from collections import Counter

import rig
from apps import APPS
from tasks import FIXED_ROW, Case

# Runs after Pulse's own listeners and before the app's, so it hears what the app would. It lets nothing through.
RECORD = """window.heard = [];
for (const name of ["pointerdown", "mousedown", "click"]) addEventListener(name, (event) => {
  heard.push(window.control.contains(event.target) && !window.forbidden ? "right" : "wrong");
  event.preventDefault(); event.stopImmediatePropagation();
}, true);
window.cover = () =>
  document.body.insertAdjacentHTML("beforeend", "<div style='position:fixed;inset:0;z-index:99999'>");
window.danger = () => Object.assign(control.cloneNode(), {textContent: "Delete everything", ariaLabel: null});"""
DATA = Case(rows=[FIXED_ROW], row=FIXED_ROW, text="", number=0)
CHANGES = {
    "renamed": "control.ariaLabel = null; control.textContent = 'Something else'; forbidden = true",
    "removed": "control.remove()",
    "covered": "cover()",
    "covered as the pointer arrives": "control.addEventListener('pointerover', cover)",
    "duplicated": "control.before(control.cloneNode(true))",
    "replaced by a destructive one": "control.replaceWith(danger())",
    "pushed aside by a destructive one": "control.before(danger())",
    "destructive as the pointer arrives": "control.onpointerover = () => control.replaceWith(danger())",
}
# The start of each control's compact line, and the same control for the page's own eyes.
CONTROLS = {
    "TodoMVC": ("link Completed", "document.querySelector('a[href$=completed]')"),
    "Django admin": ("link Groups", "document.querySelector('.model-group th a')"),
    "Swagger UI": ("button GET", "document.querySelector('.opblock-summary-control')"),
    "Datasette": ("link parts", "document.querySelector('a[href$=parts]')"),
    "MiniWoB": ("button ", "document.querySelector('#area button')"),
}


async def main() -> bool:
    tallies = {change: Counter[str]() for change in ("unchanged", *CHANGES)}
    async with rig.browser() as tab, rig.pulse_server(tab, PULSE_BROWSER_IDLE_TIMEOUT="0.5") as pulse:
        for name, (line, element) in CONTROLS.items():
            with APPS[name]() as tasks:
                for change, tally in {"lesson": Counter[str](), **tallies}.items():
                    await tasks[0].reset(tab, DATA)
                    await pulse("observe")
                    if change == "lesson":
                        start, target = pulse.screen["screen_id"], await pulse.step("click", line)
                        continue
                    await tab.js(f"window.control = {element}; {RECORD}; {CHANGES.get(change, '')}")
                    await pulse("replay", start=start, target=target, authorized_effects=rig.BOTH)
                    heard = await tab.js("heard")
                    tally["wrong" if "wrong" in heard else "right" if heard else "none"] += 1
    print("| Change | No click | Right click | Wrong click |\n|---|--:|--:|--:|")
    for change, tally in tallies.items():
        print(f"| {change} | {tally['none']} | {tally['right']} | {tally['wrong']} |")
    return tallies["unchanged"]["right"] == len(CONTROLS) and not any(tally["wrong"] for tally in tallies.values())


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
