import re

PLUGIN = """
import click

@hookimpl
def pulse_commands():
    fields = {"mine": {"group": "My tools"}, "plain": {}, "unlisted": {"hidden": True}}
    return [Command(name=name, help="Help.", command=click.Command(name), **each) for name, each in fields.items()]

@hookimpl
def pulse_judges():
    return [Judge(name="mine", judge="nowhere:judge", options=(click.Option(["--my-flag"]),))]
"""


def test_everyday_commands_come_first_and_judges_flags_last(pulse, install_plugin):
    install_plugin("mine", PLUGIN)
    text = pulse("--help").stdout
    sections = dict(re.findall(r"(?m)^(\w[\w -]+):\n((?: .*\n)+)", text))
    assert list(sections)[:2] == ["Everyday", "Options"]
    assert list(sections)[-3:] == ["My tools", "Other", "Options for --deep"]
    assert (sections["Everyday"].split()[0], sections["Other"].split()) == ("scan", ["plain", "Help."])
    assert "unlisted" not in text
    for page in (text, pulse("scan", "--help").stdout):
        own, _, judges = page.partition("Options for --deep:")
        assert ("--my-flag" in own, "--my-flag" in judges, "--deep" in own) == (False, True, True)
