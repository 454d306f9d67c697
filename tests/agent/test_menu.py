import shlex
import sys
import threading

import pytest

TOOL = """
auto_debug()
@xray
async def search(query, limit=(1, 2)):
    return f"found {query} {limit}"
"""
BODY = """
await page.set_content("<title>Shop</title>")
print("first:", await search("Jon"))
print("second:", await search("Ann"), await page.title())
"""
PLAIN = """
from browser_debugger import *
@xray
def search(query, limit=(1, 2)):
    return f"found {query} {limit}"
with Debugger(task="Find John", secrets=["marker-pw-7731"]):
    print("first:", search("Jon"))
    print("second:", search("\\x1b[2J[red]marker-pw-7731"))
"""


def editor(runner, code):
    script = runner.folder / "editor.py"
    script.write_text(
        f"import pathlib, sys\np = pathlib.Path(sys.argv[1])\nt = p.read_text()\n{code}"
    )
    runner.env["VISUAL"] = shlex.join([sys.executable, str(script)])


def press(child, keys, expected="menu>"):
    child.send(keys)
    child.expect_exact(expected)
    return child.before


@pytest.mark.parametrize("term", ["dumb", "xterm"])
def test_the_menu_opens_at_a_tool_and_ctrl_c_spares_the_browser(runner, term):
    runner.env["TERM"] = term
    child = runner.write(BODY, top=TOOL).spawn()
    shown = press(child, "")
    for part in ("iteration 1", "query = 'Jon'", "found Jon", "def search", "Edit in Python"):
        assert part in shown
    assert "\x1b[6n" not in shown
    child.send("\x03")
    press(child, "\x1b[B\r", "(Pdb) ")
    child.ask("result = 'mended'")
    press(child, "/menu\n", "'mended'")
    press(child, "")
    press(child, "\r", "first: mended")
    assert "search(query='Jon'" in press(child, "")
    assert "Shop" in child.finish("/continue").ok().out


def test_letters_act_at_once_and_a_pasted_line_is_not_a_letter(sync_runner):
    child = sync_runner.write(PLAIN, whole=True).spawn("-b", "tool_result")
    assert "Find John" in press(child, "")
    assert "tool_call search" in press(child, "v\n")
    assert "/preview" in press(child, "?")
    assert "e opens Python" in press(child, "query = 1\n")
    press(child, "a", "Question: ")
    assert "BROWSER_DEBUGGER_LLM_URL" in press(child, "why?\n")
    assert "step mode is on" in press(child, "s")
    shown = press(child, "e\nresult = 'pasted'\nc\n")
    assert "first: pasted" in shown
    assert "Before search" in shown
    assert r"\x1b[2J[red][REDACTED]" in shown
    child.send("q")
    assert child.finish().code == 3


@pytest.mark.parametrize("term", ["dumb", "xterm"])
def test_the_menu_closes_when_the_stop_is_ended_from_elsewhere(sync_runner, site, term):
    sync_runner.env["TERM"] = term
    shown = threading.Event()
    url = site.route("/wait", lambda _: str(shown.wait(30)))
    script = f"""
    import threading, urllib.request
    from browser_debugger import *
    def resume():
        urllib.request.urlopen({url!r})
        d.stop.finished = True
    with Debugger(break_on="tool_result") as d:
        threading.Thread(target=resume).start()
        print("got", xray(lambda: 42)())
    """
    child = sync_runner.write(script, whole=True).spawn(bare=True)
    press(child, "")
    shown.set()
    assert "got 42" in child.finish().ok().out


def test_with_piped_input_it_opens_on_request_and_reads_lines(sync_runner):
    sync_runner.write(PLAIN, whole=True)
    done = sync_runner.run("-b", "tool_result", typed="/tool\n/menu\nV\nx\ne\np 6*7\n/menu").ok()
    assert done.out.count("After search") == 2
    for part in ("args       query = 'Jon'", "tool_call search", "choose a letter", "42", "second"):
        assert part in done.out


def test_edit_opens_a_string_as_text_in_a_private_file(sync_runner):
    editor(
        sync_runner,
        "print('mode', oct(p.stat().st_mode & 0o777))\n"
        "p.write_bytes(('\\ufeff' + t.replace('Jon', 'John') + '\\r\\n').encode())",
    )
    sync_runner.write(PLAIN, whole=True)
    done = sync_runner.run("-b", "tool_call", typed="/edit query\n/edit len(query)\nc").ok()
    assert "first: found John (1, 2)" in done.out
    assert "mode 0o600" in done.out
    assert "cannot be assigned to" in done.out


def test_text_that_is_not_json_comes_back_to_be_mended(sync_runner):
    editor(sync_runner, "p.write_text(t[1:] if t[0] == '!' else '!' + t.replace('Jon', 'John'))")
    sync_runner.write(PLAIN, whole=True)
    done = sync_runner.run("-b", "tool_call", typed="/edit\n/edit\nc").ok()
    assert "call.args is unchanged: Expecting value: line 1" in done.out
    assert "first: found John (1, 2)" in done.out
    assert [edit["field"] for edit in done.data("edit")] == ["args"]
