"""What an action may do, and whether the caller has allowed that."""

import functools
import re
from collections.abc import Collection, Iterable

from pulse_sessions import PulseError

from pulse_sessions_browser.drivers import Effect, Element

_DESTRUCTIVE = re.compile(
    r"\b(?:delete|remove|erase|destroy|purge|wipe|discard|revoke|terminate|deactivate|uninstall|overwrite"
    r"|pay|buy|purchase|transfer|withdraw|send|publish|permanently|cannot be undone|factory reset|empty trash"
    r"|drop (?:table|database)|(?:place|submit|confirm) (?:\w+ )?(?:order|payment)"
    r"|(?:close|cancel) (?:\w+ )?(?:account|subscription|order)"
    r"|löschen|entfernen|kaufen|bezahlen|senden|supprimer|payer|acheter|envoyer|eliminar|borrar|pagar|comprar|enviar"
    r"|excluir|elimina|удалить|оплатить|отправить)\b|删除|刪除|支付|削除|購入|삭제",
    re.IGNORECASE,
)
_AGREEMENT = re.compile(r"(?:ok|okay|yes|confirm|continue|proceed|i.m sure)\b", re.IGNORECASE)
_COMMAND_LENGTH = 60


@functools.lru_cache(maxsize=8192)
def is_destructive(text: str) -> bool:
    return bool(_DESTRUCTIVE.search(text))


def is_agreement(label: str) -> bool:
    return bool(_AGREEMENT.match(label))


def click_effect(element: Element, dialog_text: str) -> Effect:
    if not element.actionable or element.editable:
        return "read"
    # A long link is a headline that mentions a verb, not a command.
    is_command = element.effect != "read" or len(element.label) <= _COMMAND_LENGTH
    if is_command and element.role not in ("checkbox", "radio", "tab") and is_destructive(element.label):
        return "irreversible"
    if element.in_dialog and is_agreement(element.label) and is_destructive(dialog_text):
        return "irreversible"
    return element.effect


def authorise(needs: Iterable[tuple[Effect, str]], authorized: Collection[str]) -> None:
    """Takes each effect with the label of the control that has it."""
    missing: dict[str, str] = {}
    for effect, label in needs:
        if effect != "read" and effect not in authorized:
            missing.setdefault(effect, label)
    if missing:
        what = " and ".join(f"'{effect}' (for \"{label}\")" for effect, label in missing.items())
        raise PulseError(f"not authorized, so nothing was done: authorized_effects must include {what}")
