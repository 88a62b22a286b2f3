"""Makes the pushback table from labelled sessions and the written turns, and measures it.

    python train.py FOLDER            # write the table into the package
    python train.py FOLDER --measure  # precision and recall on repositories that it did not learn from

`docs/pushback.md` describes FOLDER and the method. The same input gives the same table.
"""

import argparse
import csv
import json
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pulse_sessions as pulse
from pulse_sessions_signals.language.lexicon import lexicon
from pulse_sessions_signals.language.speech import Said
from pulse_sessions_signals.pushback import features, rules
from pulse_sessions_signals.pushback.exchanges import exchanges
from pulse_sessions_signals.pushback.features import Terms
from pulse_sessions_signals.pushback.hearing import heard
from pulse_sessions_signals.pushback.table import PATH, Table, score
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

WRITTEN = Path(__file__).with_name("written")
LICENCES = ("MIT", "Apache-2.0")
"""Only sessions under these are learned from."""
REPOSITORIES_PER_TERM = 3
"""A term that is in no written turn must occur in this many repositories, so that no project's own words ship."""
SMALLEST_WEIGHT = 0.1
"""Smaller weights hardly change a result, and would double the table."""
INVERSE_PENALTY = 5
REAL_PUSHBACK_WEIGHT = 2
"""Real pushback is scarce, so each such turn counts double."""
_IS_WRITTEN = "<written>"
"""Absorbs the far higher share of pushback among written turns. It is not shipped."""


class Example(NamedTuple):
    """A text and its label. A written one has no repository."""

    terms: Terms
    positive: bool
    repository: str = ""


class Turn(NamedTuple):
    """A labelled turn of a real session."""

    repository: str
    terms: Terms
    reply: Terms
    circumstances: dict[str, bool]
    is_pushback: bool
    kind: str | None


class Labelled(NamedTuple):
    """A real session, and its labels by the time of the turn. Unclear turns are left out."""

    repository: str
    may_learn: bool
    view: pulse.View
    labels: dict[float, dict]

    def label_at(self, position: int) -> dict | None:
        return self.labels.get(round(self.view.session.messages[position].timestamp or -1, 3))


def read_sessions(folder: Path) -> Iterator[Labelled]:
    with (folder / "sources.tsv").open(encoding="utf-8") as file:
        licences = {row["repository"]: row["licence"] for row in csv.DictReader(file, delimiter="\t")}
    engine = pulse.Engine(settings=pulse.Settings())
    rows = map(json.loads, (folder / "turns.jsonl").read_text(encoding="utf-8").splitlines())
    for row in sorted(rows, key=lambda row: row["file"]):
        repository = Path(row["file"]).parent.name.replace("+", "/")
        with warnings.catch_warnings(action="ignore"):
            sessions = list(pulse.load(folder / row["file"]))
        session = next((each for each in sessions if each.parent_id is None), sessions[0])
        labels = {turn["time"]: turn for turn in row["turns"] if turn["label"] != "unclear"}
        yield Labelled(repository, licences.get(repository) in LICENCES, engine.view(session), labels)


def turns_to_learn(sessions: Iterable[Labelled]) -> Iterator[Turn]:
    for session in sessions:
        for exchange in exchanges(session.view) if session.may_learn else ():
            if label := session.label_at(exchange.said.position):
                phrases = lexicon(session.view)
                points = rules.points(exchange.said, exchange.before, exchange.edited, phrases)
                yield Turn(
                    session.repository,
                    features.turn_terms(exchange.said.words, exchange.typed),
                    features.reply_terms(exchange.after),
                    features.circumstances(exchange, rules_agree=rules.agree(points, exchange.said.words, phrases)),
                    label["label"] == "pushback",
                    label["kind"],
                )


def written_lines(name: str) -> list[str]:
    lines = (WRITTEN / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.replace("\\n", "\n").replace("\\t", "\t") for line in lines if line and not line.startswith("# ")]


class Trainer:
    """Fits tables to real turns and the written ones."""

    def __init__(self) -> None:
        failures, corrections, others = (
            [features.turn_terms(Said(0, text, is_prompt=True).words, text) for text in written_lines(name)]
            for name in ("failure", "correction", "other")
        )
        after_pushback, after_other = (
            [features.reply_terms(text) for text in written_lines(f"replies-to-{name}")]
            for name in ("pushback", "other")
        )
        self._turns = _examples(failures + corrections, others)
        self._kinds = _examples(failures, corrections)
        self._replies = _examples(after_pushback, after_other)

    def table(self, turns: Sequence[Turn]) -> Table:
        # The second step must see text scores as they are on a new repository, not on one that was learned by heart.
        inputs: list[dict[str, float]] = []
        labels: list[bool] = []
        for repository in sorted({turn.repository for turn in turns}):
            for_turn, for_reply = self._text_weights([turn for turn in turns if turn.repository != repository])
            for turn in turns:
                if turn.repository == repository:
                    scores = {"turn": score(for_turn, turn.terms), "reply": score(for_reply, turn.reply)}
                    inputs.append({**scores, **turn.circumstances})
                    labels.append(turn.is_pushback)
        kinds = [Example(turn.terms, turn.kind == "failure", turn.repository) for turn in turns if turn.is_pushback]
        return Table(
            *self._text_weights(turns),
            failure=_fit_terms(kinds + self._kinds, intercept=False),
            answered=_fit_inputs(inputs, labels),
            unanswered=_fit_inputs(inputs, labels, without=("reply", "agent_edits_after")),
        )

    def _text_weights(self, turns: Sequence[Turn]) -> tuple[dict[str, float], dict[str, float]]:
        said = [Example(turn.terms, turn.is_pushback, turn.repository) for turn in turns]
        replied = [Example(turn.reply, turn.is_pushback, turn.repository) for turn in turns if turn.reply]
        return _fit_terms(said + self._turns), _fit_terms(replied + self._replies)


def _examples(positive: list[Terms], negative: list[Terms]) -> list[Example]:
    return [Example(terms, True) for terms in positive] + [Example(terms, False) for terms in negative]


def _vocabulary(examples: Sequence[Example]) -> set[str]:
    sources = {(term, example.repository) for example in examples for term in example.terms}
    spread = Counter(term for term, _ in sources)
    return {term for term, repository in sources if not repository or spread[term] >= REPOSITORIES_PER_TERM}


def _fit_terms(examples: Sequence[Example], *, intercept: bool = True) -> dict[str, float]:
    """Logistic regression on terms scaled by their naive Bayes ratio, which holds back those that both labels use."""
    vectorizer = DictVectorizer().fit([dict.fromkeys([*_vocabulary(examples), _IS_WRITTEN], 1)])
    rows = [{**each.terms, _IS_WRITTEN: intercept and not each.repository} for each in examples]
    matrix, labels = vectorizer.transform(rows), np.array([each.positive for each in examples])
    positive, negative = (np.asarray((matrix[chosen] != 0).sum(0)).ravel() + 1 for chosen in (labels, ~labels))
    ratios = np.abs(np.log(positive / positive.sum() * negative.sum() / negative))
    ratios[vectorizer.vocabulary_[_IS_WRITTEN]] = 1
    counts = [REAL_PUSHBACK_WEIGHT if intercept and each.positive and each.repository else 1 for each in examples]
    model = LogisticRegression(C=INVERSE_PENALTY, fit_intercept=intercept, solver="newton-cg", tol=1e-8)
    model.fit(matrix.multiply(ratios).tocsr(), labels, sample_weight=counts)
    weights = zip(vectorizer.feature_names_, model.coef_[0] * ratios, strict=True)
    return {
        term: round(float(weight), 2)
        for term, weight in weights
        if abs(weight) >= SMALLEST_WEIGHT and term != _IS_WRITTEN
    }


def _fit_inputs(
    inputs: Sequence[Mapping[str, float]], labels: Sequence[bool], without: tuple[str, ...] = ()
) -> dict[str, float]:
    names = [name for name in inputs[0] if name not in without]
    model = LogisticRegression(solver="newton-cg", tol=1e-8)
    model.fit([[float(row[name]) for name in names] for row in inputs], labels)
    weights = {"bias": model.intercept_[0], **dict(zip(names, model.coef_[0], strict=True))}
    return {name: round(float(weight), 2) for name, weight in weights.items()}


def measure(sessions: Sequence[Labelled]) -> Iterator[str]:
    """Judges each repository by a table that did not learn from it, as the detectors would."""
    trainer, turns = Trainer(), list(turns_to_learn(sessions))
    whole = trainer.table(turns)
    tables = {
        repository: trainer.table([turn for turn in turns if turn.repository != repository])
        for repository in sorted({turn.repository for turn in turns})
    }
    learned = [session for session in sessions if session.may_learn]
    others = [session for session in sessions if not session.may_learn]
    for name, chosen, held_out, live in (
        ("cross-validated by repository", learned, tables, False),
        ("repositories never learned from", others, {}, False),
        ("both", sessions, tables, False),
        ("both, before the agent replies", sessions, tables, True),
        ("the sessions learned from", learned, {}, False),
    ):
        flagged: list[tuple[bool, bool]] = []
        for session in chosen:
            table = held_out.get(session.repository, whole)
            for turn in heard(session.view, table._replace(answered=table.unanswered) if live else table):
                if label := session.label_at(turn.position):
                    flagged.append((label["label"] == "pushback", turn.confident))
        wanted = sum(label["label"] == "pushback" for session in chosen for label in session.labels.values())
        hits, confident = sum(hit for hit, _ in flagged), [hit for hit, is_sure in flagged if is_sure]
        yield (
            f"{name}: precision {hits / max(len(flagged), 1):.2f} ({hits}/{len(flagged)}), "
            f"recall {hits / max(wanted, 1):.2f} ({hits}/{wanted}), "
            f"confident turns right {sum(confident)}/{len(confident)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds turns.jsonl, sources.tsv and the sessions")
    parser.add_argument("--measure", action="store_true", help="print figures and write nothing")
    parser.add_argument("--output", type=Path, default=PATH, help="default: the table in the package")
    arguments = parser.parse_args()
    try:
        sessions = list(read_sessions(arguments.folder))
    except (OSError, pulse.PulseError) as error:
        parser.exit(1, f"cannot read the labelled sessions: {error}\n")
    turns = list(turns_to_learn(sessions))
    if len({turn.repository for turn in turns if turn.is_pushback}) < 2:
        parser.exit(1, f"it takes labelled pushback in two repositories that are under {' or '.join(LICENCES)}\n")
    if arguments.measure:
        print("\n".join(measure(sessions)))
        return
    table = Trainer().table(turns)._asdict()
    text = json.dumps(table, ensure_ascii=False, indent=0, separators=(",", ":"), sort_keys=True)
    arguments.output.write_text(text + "\n", encoding="utf-8")
    print(f"{sum(map(len, table.values()))} weights from {len(turns)} real turns, written to {arguments.output}")


if __name__ == "__main__":
    main()
