import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import PulseError
from pulse_sessions_judge.agreement.labels import read_labels

LABELS = st.dictionaries(
    st.text('abcé1,;"-', min_size=1, max_size=6),
    st.dictionaries(st.sampled_from(["bad", "hallucination"]), st.booleans(), min_size=1),
    min_size=1,
)


@given(LABELS, st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_a_spreadsheet_and_json_lines_read_alike(home, labels, delimiter, encoding):
    with (home / "l.csv").open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerows([["My labels"], [], ["Session ID", "Bad", "hallucination", "note"]])
        writer.writerows([name, row.get("bad"), row.get("hallucination")] for name, row in labels.items())
    lines = (json.dumps({"id": name, "label": row}) for name, row in labels.items())
    (home / "l.jsonl").write_text("\n\n".join(lines), encoding)
    assert read_labels(home / "l.csv") == read_labels(home / "l.jsonl") == labels


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("session_id,bad\na,perhaps", "line 2: bad must be yes, no or empty"),
        ("session_id,bad\na,yes\na,no", "both yes and no"),
        ("session_id,bad\n,yes", "no session_id"),
        ("name,score\na,1", "no labels"),
        ('{"id": "a", "bad": tru', "not JSON"),
        ("[1]", "not an object"),
    ],
)
def test_bad_labels_name_the_cause(home, text, said):
    (home / "labels").write_text(text)
    with pytest.raises(PulseError, match=said):
        read_labels(home / "labels")
