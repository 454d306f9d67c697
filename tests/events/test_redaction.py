"""Seeded property tests of redaction."""

import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from browser_debugger.events.redaction import MASK, Redactor

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
characters = st.characters(exclude_categories=["Cs"]) | st.sampled_from("\\\"'&<>% +/\n")
secrets = st.builds("{}Zq{}7x{}Kw".format, *[st.text(characters, max_size=5)] * 3)
SPELLINGS = [
    str,
    quote,
    quote_plus,
    html.escape,
    lambda text: quote(quote(text, safe=""), safe=""),
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: json.dumps(json.dumps(text))[3:-3],
    lambda text: html.escape(json.dumps(text)[1:-1]),
    lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
    lambda text: repr(text)[1:-1],
]


@seeded
@given(secrets, st.sampled_from(SPELLINGS), st.text("ab =", max_size=5))
def test_a_secret_goes_in_every_spelling(secret, spell, around):
    cleaned = Redactor([secret]).text(around + spell(secret) + around)
    assert MASK in cleaned and not any(part in cleaned for part in ("Zq", "7x", "Kw"))


@seeded
@given(st.lists(secrets, max_size=3), st.text(characters))
def test_other_text_is_left_alone_and_redacting_twice_changes_nothing(known, text):
    redactor = Redactor(known)
    assert redactor.text(text) == text
    once = redactor.text(text.join(known))
    assert redactor.text(once) == once


@pytest.mark.parametrize("secret", ["a", "e", "1", "RED", "data", "123456"])
def test_a_short_secret_garbles_nothing_else(secret):
    data = {"data": "database ready", "n": 1, "id": "91234567", "left": f"was {secret}."}
    assert Redactor([secret]).value(data) == data | {"left": f"was {MASK}."}


def test_overlapping_secrets_leave_no_remainder():
    assert Redactor(["abcdefgh", "fghijklm"]).text("<abcdefghijklm>") == f"<{MASK}>"


def test_credentials_are_known_by_their_place_and_remembered():
    redactor = Redactor()
    assert "s3cr" not in redactor.text("https://ann:s3cr3t-one@site.test/?token=s3cr3t-two&page=2")
    assert redactor.value({"Cookie": "theme=dark; sid=s3cr3t-three"}) == {"Cookie": MASK}
    assert redactor.text("s3cr3t-one s3cr3t-two x%3Ds3cr3t-three dark") == (
        f"{MASK} {MASK} x%3D{MASK} dark"
    )
    assert redactor.text("/shop?code=SUMMER&key=size") == "/shop?code=SUMMER&key=size"
