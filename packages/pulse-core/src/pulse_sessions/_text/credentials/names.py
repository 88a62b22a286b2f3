"""Decides from the name of a variable, key, flag or header whether its value is a credential."""

import functools
import re
from typing import Literal

NameKind = Literal["password", "token", "maybe"]
"""A password can be any word. A token is rarely a plain word. Under a `maybe` name, only a random value is hidden."""


def word_set(words: str) -> frozenset[str]:
    """The words of a text, as a set."""
    return frozenset(words.split())


FOREIGN_PASSWORDS = (
    "kennwort",
    "contraseña",
    "senha",
    "wachtwoord",
    "пароль",
    "密码",
    "密碼",
    "パスワード",
    "비밀번호",
)
NAME_PARTS = frozenset({
    *("pass", "pw", "psk", "secret", "token", "key", "cred", "auth", "sig", "sess", "sid", "pin", "pat", "otp", "jwt"),
    *("bearer", "hmac", "salt", "pepper", "seed", "mnemonic", "phrase", "code", "community", "cookie", "login"),
    "appid",
    *FOREIGN_PASSWORDS,
})  # fmt: skip
"""Every name that `name_kind` accepts contains one of these."""

_PASSWORDS = word_set("pass pw pwd psk pin pincode passcode passe mnemonic masterauth creds")
_PASSWORD_ENDINGS = (
    *("password", "passwd", "passwort", "passphrase", "secret", "seedphrase", "recoveryphrase", "secretphrase"),
    *("presharedkey", "rocommunity", "rwcommunity", "snmpcommunity", "communitystring", *FOREIGN_PASSWORDS),
)
_NOT_PASSWORDS = word_set("bypass compass surpass trespass overpass underpass encompass multipass subpass lowpass")
_TOKENS = word_set("credential credentials cred auth authorization jwt bearer otp totp pat hmac pepper")
_TOKEN_ENDINGS = ("token", "sessid", "sessionid", "accesscode", "authcode", "recoverycode", "backupcode", "keybase")
_SECRET_KEY_OWNERS = (
    *("api", "access", "secret", "private", "priv", "auth", "account", "master", "signing", "encryption", "license"),
    *("licence", "client", "app", "application", "shared", "subscription", "admin", "session", "service", "deploy"),
    *("crypt", "aes", "hmac", "jwt", "unseal", "recovery", "product", "consumer", "write", "functions", "pass"),
)
_MAYBES = word_set("sig signature salt seed session sid code cookie login appid secrets tokens passwords keys")
# The word before `key`, `token` or `pass` that makes it an ordinary term.
_HARMLESS_OWNERS = word_set(
    "public pub publishable cache primary foreign sort partition idempotency object s3 row hash group routing dedup "
    "host gpg page next continuation pagination cursor eos bos pad unk sep cls mask stop start end max min num total "
    "first second last render forward backward proxy fastcgi uwsgi grpc must should will"
)
# The first word of a switch or a test, as in `--no-password` and `has_token`.
_SWITCHES = word_set("no ask use has is with without show hide skip allow enable disable prompt need needs invalid")
# Words that may follow the telling word without changing what the value is.
_TRAILERS = word_set("value val str string text plain raw data b64 base64 hex old new prod dev live confirmation wo")
# A last word that makes the value a fact about a credential, and not the credential.
_METADATA = word_set(
    "file path dir id ids name names url uri type kind count length len size arn ref version hash sha digest env var "
    "fingerprint field header prefix policy expiry expires at ttl limit usage endpoint label format algorithm uuid"
)


@functools.lru_cache(maxsize=1 << 14)
def name_kind(name: str) -> NameKind | None:
    """What a name such as `DB_PASS`, `x-api-key` or `clientSecret` holds, or None if it is no credential."""
    words = [word.lower() for word in re.findall(r"(?i:b64|base64|s3)|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+", name)]
    while len(words) > 1 and words[-1] in _TRAILERS:
        words.pop()
    if not words or (len(words) > 1 and words[-1] in _METADATA and words[-2:] != ["session", "id"]):
        return None
    if len(words) > 1 and words[-2] in _HARMLESS_OWNERS and words[-1] in ("key", "keys", "token", "tokens", "pass"):
        return "maybe" if words[-2] in ("proxy", "primary") else None
    kind = _kind_of_ending(words)
    if kind and len(words) > 1 and words[0] in _SWITCHES:
        return "maybe"
    # `API_KEY_STAGING` and `password_for_db` name the credential first.
    starts = (_kind_of_ending(words[:end]) for end in range(1, len(words)))
    return kind or ("maybe" if "key" in words[1:] or not {"password", "token"}.isdisjoint(starts) else None)


def is_credential_file(path: str) -> bool:
    """Whether a file's name or folder says that it holds one credential, as `.vault-token` and `secrets/db` do."""
    *folders, name = path[-200:].replace("\\", "/").split("/")
    return folders[-1:] == ["secrets"] or name_kind(name.removesuffix(".txt")) in ("password", "token")


def _kind_of_ending(words: list[str]) -> NameKind | None:
    last, joined = words[-1], "".join(words[-3:])
    if last in _PASSWORDS or joined.endswith(_PASSWORD_ENDINGS):
        return "password"
    if last.endswith(("pass", "pwd")) or last in ("rootpw", "bindpw", "dbpw", "adminpw"):
        return None if last in _NOT_PASSWORDS else "password"
    if words[-2:] == ["session", "id"]:  # In a transcript, this is nearly always the agent's own session.
        return None
    if last in _TOKENS or joined.endswith(_TOKEN_ENDINGS):
        return "token"
    if last.endswith("key"):
        return "token" if joined.removesuffix("key").endswith(_SECRET_KEY_OWNERS) else "maybe"
    return "maybe" if last in _MAYBES else None
