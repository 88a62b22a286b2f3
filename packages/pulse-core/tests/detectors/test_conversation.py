"""What the user and the agent say, with hermes-pulse's litmus examples."""

import pytest
from pulse_sessions.testing import agent, chat, edit, fired, user


def talk(*prompts, reply="I changed it."):
    parts = [user("Format the date in invoice.py.")]
    for number, prompt in enumerate(prompts):
        parts += [edit("invoice.py", str(number), "x"), agent(reply), user(prompt)]
    return parts


def test_three_corrections_in_a_row_are_a_chain_and_the_agents_fault(signals):
    (signal,) = signals("correction_chain", *talk(*["no, that's wrong"] * 3))
    assert (signal.messages, signal.target) == ((4, 8, 12), "agent")


def test_one_correction_or_a_no_in_mid_sentence_is_no_chain(signals):
    assert not signals("correction_chain", *talk("no, do X instead"))
    assert not signals("correction_chain", *talk(*["I considered no but decided yes"] * 3))


def test_a_brainstorm_has_no_chain_and_no_loop():
    session = chat(*talk(*["no, that's wrong"] * 3, reply="Oh wait. No wait, let me reconsider."))
    for name in ("correction_chain", "reasoning_loop"):
        assert fired(name, session)
        assert not fired(name, session, task_type="brainstorm")


@pytest.mark.parametrize(
    "prompt",
    [
        "No, use ISO format.",
        "That's not what I asked for.",
        "You broke the totals.",
        "Why did you delete the header?",
        "I said day first.",
        "Wrong file.",
        "Day first, not month!",
        "You used tabs. We use spaces here.",
        "Undo that, the old one was right.",
        "Nein, das ist falsch.",
        "No, eso no es lo que te pedí.",
        "Non, ce n'est pas ce que j'ai demandé.",
        "Não, não foi isso que eu pedi.",
        "Нет, я же просил другое.",
        "不对，我说的是日期。",
        "違います。日付と言いました。",
    ],
)
def test_correction(signals, prompt):
    assert [signal.messages for signal in signals("user_correction", *talk(prompt))] == [(4,)]


@pytest.mark.parametrize(
    "prompt",
    [
        "Now add a test.",
        "Note that totals are in cents.",
        "No problem, carry on.",
        "No rush, but add a test too.",
        "No, that's all.",
        "Nothing wrong with that. Commit it.",
        "Add an undo button.",
        "Undo and redo buttons next, please.",
        "Show 'That is wrong' on a bad date.",
        "My mistake, I meant the other file.",
        "Looks good. Don't push yet.",
        "Stop the server.",
        "Revert the commit from last week that added tracking.",
        "The footer should be blue as well.",
        "Next error:\n```\nyou forgot a semicolon, that's wrong\n```",
        "See:\nERROR that's wrong\n> you broke it",
        "No arquivo de datas, mude o formato para que fique mais curto.",
        "不错，再把这个改一下。",
    ],
)
def test_no_correction(signals, prompt):
    assert not signals("user_correction", *talk(prompt))


def test_no_answers_a_question_but_corrects_what_was_read_back(signals):
    assert not signals("user_correction", *talk("No, only the day part.", reply="Do you want the time too?"))
    assert signals("user_correction", *talk("No, make it for three people.", reply="Two people, is that right?"))


@pytest.mark.parametrize(
    "prompts",
    [
        ("you're so lazy", "are you kidding me"),
        ("Did you even read it?", "How many times do I have to say it"),
        ("STOP CHANGING THE FORMAT", "this is fucking broken"),
        ("Willst du mich verarschen? Das ist falsch.", "Wie oft denn noch!"),
        ("¿Me estás tomando el pelo?", "Estoy harto, esto es inútil."),
        ("Tu te moques de moi ?", "J'en ai marre, c'est nul."),
        ("Você está de brincadeira?", "Que saco, isso é ridículo."),
        ("Ты издеваешься?", "Сколько можно, я же просил!"),
        ("你到底有没有在听？", "我说了多少遍了！"),
        ("いい加減にしてください。", "何度言えばわかるの？"),
    ],
)
def test_frustration_takes_two_turns(signals, prompts):
    (signal,) = signals("frustration", *talk(*prompts))
    assert signal.target == "agent"
    assert not signals("frustration", *talk(prompts[0]))


@pytest.mark.parametrize(
    "prompt",
    [
        "stop the server",
        "I think the approach was wrong",
        "Use lazy loading.",
        "Read the file config.py and tell me the port.",
        "The linter keeps ignoring my config.",
        "damn, that's fast. thanks!",
        "SELECT ID FROM USERS WHERE NOT ACTIVE",
        "[CONTEXT COMPACTION] are you kidding",
        "Entferne den Import, er ist jetzt nutzlos.",
    ],
)
def test_no_frustration(signals, prompt):
    assert not signals("frustration", *talk(prompt, prompt))


def test_reasoning_loop(warns, signals):
    assert warns("reasoning_loop", agent("It is 4. Oh wait, it is 5. Let me reconsider."))
    assert warns("reasoning_loop", *map(agent, ("Wait, it is B.", "Hmm, A.", "No wait, B.", "Let me reconsider: A.")))
    assert not signals("reasoning_loop", agent("Actually, the answer is 42"))
    assert not signals("reasoning_loop", agent("Call `wait()`, then wait(5), and wait."))


def test_premature_stop(warns):
    offer = "Step one is done. Should I continue?"
    assert warns("premature_stop", *talk("continue", "go on", "keep going", reply=offer))
    assert warns("premature_stop", *talk("You didn't finish, do the rest.", reply="All done."))
    assert not warns("premature_stop", *talk("continue", reply=offer))
    assert not warns("premature_stop", user("Go step by step."), *talk("continue", "go on", "go on", reply=offer))


def test_goal_drift_is_a_warning_when_repeated(signals, warns):
    assert [signal.severity for signal in signals("goal_drift", *talk("Scrap that, do a PDF."))] == ["info"]
    assert warns("goal_drift", *talk("Scrap that, do a PDF.", "Let me start over."))
    assert not signals("goal_drift", *talk("Don't forget the tests.", "Never forget that."))


def test_vague_prompts(signals, warns):
    puzzled = agent("Which part do you mean?")
    assert warns("vague_prompts", user("fix it"), puzzled, user("the thing"), puzzled, user("make it better"))
    assert not signals("vague_prompts", *talk("ok", "do it", "fix it", "commit"))


def test_shrinking_prompts(signals):
    start = user("Please format the invoice date. " * 8), agent("Done.")
    assert signals("shrinking_prompts", *start, *talk("shorter", "make it better"))
    assert not signals("shrinking_prompts", *start, *talk("shorter", "now total.py"))


def test_repeated_reply(warns):
    same = "Restart the application so that it picks up the value."
    assert warns("repeated_reply", *[part for n in "abc" for part in (user(n), agent(same))])
    assert not warns("repeated_reply", *talk("a", "b", "c", reply=same))


def test_faults_of_a_chat(signals):
    ask = user("Which train goes to Leeds tonight?")
    assert signals("repeated_question", ask, agent("Trains are fast."), ask)
    assert signals("unhelpful_reply", ask, agent("Sorry, I don't know."))
    assert signals("user_objection", ask, agent("Take the bus."), user("But I want a train."))
    assert not signals("user_objection", ask, agent("Any luggage?"), user("No, none."))
    for reply in ("", "the train to Leeds " * 9, "The " + " ".join(f"w{n}" for n in range(20)) + " and the"):
        assert signals("broken_reply", ask, agent(reply))
    assert not signals("broken_reply", ask, agent("The 18:05"))
