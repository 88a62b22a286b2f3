import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions.text import printable, quote, redact

TAIL = "q7Zx2Lm9Rt4Vb8Nc1Kd6Hs3Jp5Wf0Yg7Ae2U"
LEAKS = [
    f"ghp_{TAIL}",
    f"backup-ghp_{TAIL}.txt",
    f"sk-ant-api03-{TAIL}",
    f"Authorization: Bearer {TAIL}",
    f"postgres://app:{TAIL}@db.example.com/shop",
    f"DB_PASSWORD={TAIL}",
    f"aws_secret_access_key = {TAIL}",
    f'{{"api_key": "{TAIL}"}}',
    f'{{\\"token\\": \\"{TAIL}\\"}}',
    f"login --token {TAIL}",
    f"SECRET_KEY_BASE={TAIL}",
    f"DB_PASS='{TAIL}'",
    f"Endpoint=x;AccountKey={TAIL}",
    f"PASSWORD=ab;{TAIL}",
    f'password = "correct horse {TAIL}"',
    f"Authorization: token {TAIL}",
    f"curl -s -u admin:{TAIL} localhost",
    f"mysql -u root -p{TAIL} shop",
    f"amqp://app:p@{TAIL}@queue.example.com",
    f"eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.{TAIL}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{TAIL}\n-----END RSA PRIVATE KEY-----",
]


@pytest.mark.parametrize("leak", LEAKS)
@given(before=st.integers(0, 260), limit=st.integers(20, 300))
def test_no_cut_shows_part_of_a_secret(leak, before, limit):
    line = quote(f"{'x' * before} {leak} and more", limit)
    assert TAIL[:4] not in line
    assert len(line) <= limit


@pytest.mark.parametrize("leak", LEAKS)
def test_redacting_twice_changes_nothing(leak):
    assert TAIL not in redact(leak)
    assert redact(redact(leak)) == redact(leak)


@pytest.mark.parametrize(
    "text",
    [
        "token = lexer.next_token()",
        "password = settings.db_password",
        "API_KEY=$API_KEY",
        "max_token: 200000",
        "pip install scikit-learn task-queue-with-a-long-name",
        "https://example.com:8080/a@b",
        "commit 0123456789abcdef0123456789abcdef01234567",
    ],
)
def test_ordinary_code_is_left_alone(text):
    assert redact(text) == text


def test_personal_data_goes_only_on_request():
    assert redact("mail dev@example.com", personal=True) == "mail [REDACTED:email]"
    assert redact("mail dev@example.com") == "mail dev@example.com"


@given(st.text(st.characters(codec=None) | st.sampled_from("\x1b[]0;m\x07\r\x9b\u202e")))
def test_printable_text_cannot_drive_a_terminal(text):
    shown = printable(text)
    shown.encode()
    assert not set(shown) & set("\x1b\x07\r\x9b\x00\u202e")


def test_a_key_after_an_escaped_line_break_is_found():
    assert redact('{"out": "keys:\\nghp_' + "a1" * 18 + '"}') == '{"out": "keys:\\n[REDACTED:github_token]"}'
    assert redact(r"a\nBearer abc123def456ghi") == r"a\nBearer [REDACTED:bearer_token]"
    assert redact(r"a\n" + "9f" * 20, personal=True) == r"a\n[REDACTED:hex_secret]"
