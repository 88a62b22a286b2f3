"""Finds the passwords in command lines, by what each program's flags and operands mean."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from pulse_sessions._text.credentials.clues import Clues, Span, compiled
from pulse_sessions._text.credentials.names import is_credential_file, name_kind
from pulse_sessions._text.credentials.values import is_distinctive, is_ordinary, is_stand_in

# Programs, a word that the command must also have (if any), and the flags that take a password. A flag that ends in
# `+` takes it only when joined to it, and one that ends in `:` takes `user:password`. Flags with a telling name, such
# as `--db-password`, need no entry.
_FLAGS = (
    ("mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mysqlpump mariadb mariadb-dump 7z 7za 7zz", "", "-p+"),
    ("rar unrar", "", "-p+ -hp+"),
    ("sshpass mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell beeline", "", "-p"),
    ("crackmapexec nxc netexec evil-winrm psexec plink pscp ncftp ncftpput ncftpget rabbitmqadmin", "", "-p -pw"),
    ("docker podman buildah nerdctl skopeo helm oras crane az oc cf fly argocd jf bw", "login", "-p"),
    ("skopeo", "", "--creds: --src-creds: --dest-creds:"),
    ("redis-cli valkey-cli keydb-cli redis-benchmark", "", "-a"),
    ("sqlcmd bcp osql isql tsql zip unzip ipmitool mosquitto_pub mosquitto_sub", "", "-P"),
    ("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami", "", "-w"),
    ("ldappasswd", "", "-w -s -a"),
    ("slappasswd", "", "-s"),
    ("curl", "", "-u: --user: -U: --proxy-user: -E: --cert:"),
    ("http https xh httpie", "", "-a: --auth:"),
    ("lftp etcdctl smbclient rpcclient smbget", "", "-u: -U: --user:"),
    ("ab", "", "-A: -P:"),
    ("openssl", "", "-k -K -hmac"),
    ("ssh-keygen", "", "-N -P"),
    ("security", "", "-w -p -P"),
    ("useradd usermod twine rdesktop couchbase-cli", "", "-p"),
    ("snmpwalk snmpget snmpset snmpbulkwalk", "", "-c -A -X"),
    ("xfreerdp cmdkey", "", "/p:+ /pass:+"),
    ("signtool", "", "/p"),
    ("influx doctl", "", "-t"),
    ("nuget", "push", "-k"),
    ("gh", "secret", "-b --body"),
    ("az aws", "secret", "--value"),
    ("aws", "SecureString", "--value"),
)
# Programs, a word that the command must have, and which operand after that word is the password (-1 is the last).
_OPERANDS = (
    ("htpasswd", "-b", -1),
    ("mosquitto_passwd", "-b", -1),
    ("rabbitmqctl", "add_user", 1),
    ("rabbitmqctl", "change_password", 1),
    ("wpa_passphrase", "", 1),
    ("convertto-securestring", "", 0),
    ("vault", "login", 0),
    ("vault", "unseal", 0),
    ("mc", "set", 3),
    ("net", "user", 1),
    ("net", "use", -1),
    ("ngrok", "add-authtoken", 0),
    ("redis-cli", "auth", -1),
    ("mysqladmin", "password", 0),
    ("openssl", "passwd", -1),
    ("x11vnc", "-storepasswd", 0),
    ("pulumi", "--secret", -1),
    ("qpdf", "--encrypt", 0),
    ("qpdf", "--encrypt", 1),
    ("networksetup", "-setairportnetwork", 2),
)
PROGRAMS = frozenset(program for row in (*_FLAGS, *_OPERANDS) for program in row[0].split())
OPENINGS = ("echo", "printf", "<<")
_WORD_CHARACTERS = bytes(code if chr(code).isalnum() or chr(code) in "_-" else 32 for code in range(128)).ljust(256)

_LONGEST_COMMAND = 1500
_MOST_NESTED = 4  # Unbalanced quotes can make every use seem nested in the last, and each would be read again.
_WORD = r"""(?:[ \t]|\\\r?\n)++((?:[^\s"'\\|;&`]|\\.|"[^"\n]*+"|'[^'\n]*+')++)"""
_LIST_ITEM = r""",\s*+("[^"\n]*+"|'[^'\n]*+')"""
_READS_PASSWORD = (
    r"(?:sudo (?:-\w+ ){0,3}-\w*S|chpasswd|\w*passwd|kinit|cryptsetup|su |\w+ secrets? (?:put|create|set|versions)"
    r"|[^|\n]{0,200}?(?:(?:passw|passphrase|token)[\w-]{0,9}(?:-stdin|-fd)|--with-token|--stdinpass| login\b))"
)
_FED_TEXT = r"""(?P<word>"[^"\n]{1,500}+"|'[^'\n]{1,500}+'|[^\s|"']{1,500}+)"""
_PIPED = rf"(?:echo|printf)(?: -[neE]+| ['\"]?%s\s?['\"]?)? {_FED_TEXT} ?\| ?(?:sudo )?{_READS_PASSWORD}"
_SAVED = rf"(?:echo|printf)(?: -[neE]+| ['\"]?%s\s?['\"]?)? {_FED_TEXT} ?> ?[\"']?(?P<file>[^\s;&|\"']{{1,200}}+)"
_HERE_DOCUMENT = r"(?:passwd|kinit)\b[^\n<]{0,80}+<<-? ?['\"]?\w{1,20}+['\"]?\n(?P<word>\S{1,200}+)(?:\n(?P=word))?"


class _Word(NamedTuple):
    text: str
    start: int

    def after(self, count: int) -> "_Word":
        """The word without its first characters, and without the quotes around the rest."""
        rest = self.text[count:]
        is_quoted = len(rest) > 1 and rest[0] == rest[-1] and rest[0] in "\"'"
        return _Word(rest[1:-1], self.start + count + 1) if is_quoted else _Word(rest, self.start + count)


def command_passwords(clues: Clues) -> Iterator[Span]:
    """The place of each password that is an argument of a known program, or is piped to one."""
    found = [] if clues.openings.isdisjoint(OPENINGS) else list(_fed_passwords(clues.text))
    padded = f" {clues.lowered} ".encode().translate(_WORD_CHARACTERS) if clues.programs else b""
    for program in clues.programs:
        for words in filter(None, _commands(program.encode(), clues.text, padded)):
            found += _passwords(program, words)
    for word in found:
        is_prose = is_ordinary(word.text) and word.text not in ("secret", "password")
        if len(word.text) >= 3 and not (word.text.startswith("-") or is_prose or is_stand_in(word.text)):
            yield word.start, word.start + len(word.text)


def _commands(program: bytes, text: str, padded: bytes) -> Iterator[list[_Word]]:
    """The arguments of each use of a program, in shell syntax or as a list of strings."""
    at, nested = padded.find(b" " + program + b" "), 0
    while at >= 0:
        position = at + len(program)
        position += 4 * text.startswith(".exe", position)
        is_list = text.startswith(('",', "',"), position)
        position += is_list
        next_word, limit, words = compiled(_LIST_ITEM if is_list else _WORD).match, at + _LONGEST_COMMAND, []
        while match := next_word(text, position, limit):
            words.append(_Word(match[1], match.start(1)).after(0))
            position = match.end()
        yield words
        # A quoted argument may hold another command, so only the bare words are passed over.
        resume = next((word.start for word in words if f"{program.decode()} " in word.text), position)
        nested = nested + 1 if resume < position else 0
        if nested > _MOST_NESTED:
            resume, nested = position, 0
        at = padded.find(b" " + program + b" ", max(resume - 1, at + 1))


def _passwords(program: str, words: list[_Word]) -> Iterator[_Word]:
    texts = [word.text for word in words]
    if program == "sshpass":  # The words after its own options belong to the command that it runs.
        words = words[: next((at for at, text in enumerate(texts) if text in ("ssh", "scp", "sftp", "rsync")), None)]
    for required, flags in _flags_of(program):
        if not required or required in texts:
            own_words = words[texts.index(required) :] if required in ("login", "push") else words
            for flag in flags.split():
                yield from _flag_values(flag, own_words)
    for name, required, place in _OPERANDS:
        if name == program and (rest := _words_after(required, words)):
            operands = [word for word in rest if not word.text.startswith(("-", "/", ">", "2>", "\\"))]
            chosen = operands[place : place + 1 or None]
            yield from (word for word in chosen if is_distinctive(word.text) or required in ("-b", "add_user"))
    if program == "vault" and not {"put", "patch"}.isdisjoint(texts):
        values = (word.after(word.text.find("=") + 1) for word in words if "=" in word.text and word.text[0] != "-")
        yield from (value for value in values if is_distinctive(value.text))
    if program == "openssl":
        yield from (word.after(5) for word in words if word.text.startswith("pass:"))


@functools.cache
def _flags_of(program: str) -> list[tuple[str, str]]:
    return [(required, flags) for programs, required, flags in _FLAGS if program in programs.split()]


def _words_after(required: str, words: list[_Word]) -> list[_Word]:
    for at, word in enumerate(words):
        is_in_cluster = len(required) == 2 and re.fullmatch(rf"-[A-Za-z]*{required[1]}[A-Za-z]*", word.text)
        if word.text.lower() == required or is_in_cluster:
            return words[at + 1 :]
    return [] if required else words


def _flag_values(entry: str, words: list[_Word]) -> Iterator[_Word]:
    flag, form = (entry[:-1], entry[-1]) if entry[-1] in "+:" else (entry, "")
    for word, following in itertools.pairwise([*words, _Word("", 0)]):
        if word.text == flag or (form == ":" and compiled(rf"-[sSfLkv]+{flag[1:]}").fullmatch(word.text)):
            # `mysql -p shop` asks for the password, but people also write it there by mistake.
            if form == "+" and not (is_distinctive(following.text) and not following.text.islower()):
                continue
            value = following
        elif word.text.startswith(f"{flag}="):
            value = word.after(len(flag) + 1)
        elif word.text.startswith(flag) and not flag.startswith("--"):
            value = word.after(len(flag))
            if not form and not is_distinctive(value.text):  # Another flag that starts alike, such as `-keyout`.
                continue
        else:
            continue
        if form != ":":
            if not re.fullmatch(r"\d{1,5}(?::\d{1,5})?", value.text) and not name_kind(word.text):
                yield value
        elif user := re.match(r"[^:%,]*[:%,]", value.text):
            # With no password after the colon, the user name is an API key.
            yield value.after(user.end()) if value.text[user.end() :] else _Word(value.text[:-1], value.start)


def _fed_passwords(text: str) -> Iterator[_Word]:
    """Text that is fed to a program that reads a password, or saved in a file that is named for one."""
    prints = "echo" in text or "printf" in text
    matches = list(re.finditer(_PIPED, text)) if prints and "|" in text else []
    if prints and ">" in text:
        matches += [match for match in re.finditer(_SAVED, text) if is_credential_file(match["file"])]
    for match in re.finditer(_HERE_DOCUMENT, text) if "passwd" in text or "kinit" in text else ():
        yield _Word(text[match.start("word") : match.end()], match.start("word"))
    for match in re.finditer(f"<<< ?{_FED_TEXT}", text) if "<<<" in text else ():
        if re.search(
            r"sudo .*-\w*S|passw|passphrase|token|login|kinit", text[max(0, match.start() - 200) : match.start()]
        ):
            matches.append(match)
    for match in matches:
        word = _Word(match["word"], match.start("word")).after(0)
        yield word.after(word.text.find(":") + 1) if match[0].endswith("chpasswd") else word
