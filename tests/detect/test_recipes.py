"""Recipes: the built-in ones, a user's own, and mistakes."""

import pytest
from support import Reply

from browser_debugger.detect.patterns import Pattern
from browser_debugger.detect.recipes import built_in, load
from browser_debugger.events.errors import UsageError

PAYWALL = 'break_on = ["paywall"]\n\n[[rule]]\nevent = "paywall"\ntext = "Subscribe to read"\n'
RULE = '[[rule]]\nevent = "mine"\n'


@pytest.fixture
def recipe(tmp_path):
    def write(text):
        path = tmp_path / "mine.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def test_only_named_recipes_set_breakpoints():
    assert load().break_on == frozenset()
    assert load(["login", "Antibot"]).break_on == {"login_failed", "mfa_prompt", "antibot_detected"}
    assert "agent_loop" in load(["agent"]).break_on
    assert load(["login"]) is load(["login"])


@pytest.mark.parametrize("name", built_in())
def test_built_in_recipe_passes_the_checks_of_a_users(recipe, name):
    copy = load([recipe(built_in()[name].path.read_text("utf-8"))])
    assert len(copy.rules) == len(load().rules) + len(built_in()[name].rules)


def test_bom_and_crlf_change_nothing(recipe):
    rules = load([recipe("\ufeff" + PAYWALL.replace("\n", "\r\n"))])
    assert rules.break_on == {"paywall"}
    assert "paywall" in rules.event_types


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (RULE + 'selecter = "a"', ["rule[1]", "'selecter'", "did you mean 'selector'", "title"]),
        (RULE + 'page = "tiny"', ["rule[1].page", "'tiny'", "sparse"]),
        (RULE + 'url = "a"\nunless.txt = "a"', ["rule[1].unless", "'txt'", "text"]),
        (RULE + 'text = "@nope"', ["rule[1].text", "'nope'", "credential"]),
        (RULE + 'text = "re:("', ["rule[1].text", "regular expression"]),
        (RULE + 'text = "re:(?i)a"', ["rule[1].text", "JavaScript"]),
        (RULE + 'text = "a + "', ["rule[1].text", "empty"]),
        (RULE + 'status = "403"', ["rule[1].status", "whole number"]),
        (RULE + 'url = "a"\nweight = 3', ["rule[1].weight", "up to 1"]),
        (RULE, ["rule[1]", "needs a condition", "cookie"]),
        ('[[rule]]\nurl = "a"', ["needs an event"]),
        ('event = "a"', ["[[rule]]"]),
        ("[[rules]]", ["did you mean 'rule'"]),
        ("event = ", ["not valid TOML"]),
        (PAYWALL.encode("utf-16"), ["UTF-8"]),
    ],
)
def test_mistake_names_file_key_and_choices(recipe, text, words):
    with pytest.raises(UsageError) as caught:
        load([recipe(text)])
    assert [word for word in ["mine.toml", *words] if word not in str(caught.value)] == []


def test_unknown_recipe_lists_the_built_in_ones():
    with pytest.raises(UsageError, match="agent, antibot, login"):
        load(["logins"])


def test_own_event_fires_once_per_occurrence_on_a_long_page(new_tab, site, recipe):
    tab = new_tab([recipe(PAYWALL)])
    page = "<p>A long story, told slowly.</p>" * 900 + "<p id=gate hidden>Subscribe <b>to read</b>"
    tab.do("goto", site.route("/", page))
    for hidden, count in [("true", 0), ("false", 1), ("false", 1), ("true", 1), ("false", 2)]:
        tab.do("evaluate", f"gate.hidden = {hidden}")
        assert tab.finish() == ["paywall"] * count


def test_network_conditions(new_tab, site, recipe):
    text = RULE + 'cookie = "expired"\nrequest = "/renew"\nheader = "x-plan: free"\nstatus = 402'
    tab = new_tab([recipe(text + '\ndata.plan = "free"')])
    headers = {"set-cookie": "expired=1; HttpOnly", "x-plan": "Free"}
    tab.do("goto", site.route("/", Reply("<p>Hello", 402, headers)))
    assert tab.finish() == []
    tab.do("evaluate", "fetch('/renew').then(() => {})")
    assert tab.expect("mine")["plan"] == "free"


def test_exact_rule_stops_on_a_flash(new_tab, site, recipe):
    tab = new_tab([recipe(RULE + 'visible = ".flash"\nexact = true')], break_on=["mine"])
    tab.do("goto", site.route("/", "<p id=out>"))
    flash = "out.innerHTML = '<b class=flash>Gone</b>'; setTimeout(() => out.innerHTML = '')"
    tab.do("evaluate", flash)
    tab.until(lambda: tab.frozen_text)
    assert (tab.types, tab.frozen_text) == (["mine"], ["Gone"])


def test_bad_selector_is_named_and_spoils_no_other_rule(new_tab, site, recipe):
    tab = new_tab([recipe(RULE + 'visible = "a[["')])
    tab.do("goto", site.route("/", "<div class=frc-container>Start</div>"))
    assert tab.types == ["antibot_detected"]
    assert "mine.toml: rule[1]: 'a[['" in str(tab.faults[0])


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (r"colou?r", "color"),
        (r"ab{0,2}c", "ac"),
        (r"(long words)?x", "x"),
        (r"long words|(y|z)", "z"),
        (r"[\]|(abc]d", "cd"),
        (r"\x61\u0062c", "abc"),
        (r"(?!absent)Here\.", "here."),
        (r"(да|no)+ é*ok", "no ok"),
    ],
)
def test_expression_matches_without_its_optional_parts(expression, text):
    assert Pattern([f"re:{expression}"], {}).find(f"- {text} -") == text
