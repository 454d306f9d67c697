"""Calls through the real openai and anthropic SDKs, against a scripted server."""

import json

import pytest
from models import add_model, clients_for
from support import Reply, files_holding

EVERY_WAY = """
print((await gpt.chat.completions.create(model="m", messages=HELLO)).choices[0].message.content)
stream = await gpt.chat.completions.create(model="m", messages=HELLO, stream=True)
print("".join([c.choices[0].delta.content async for c in stream if c.choices]))
print((await gpt.responses.create(model="m", input="hello")).output_text)
stream = await gpt.responses.create(model="m", input="hello", stream=True)
print("".join([e.delta async for e in stream if e.type == "response.output_text.delta"]))
print((await claude.messages.create(model="m", max_tokens=9, messages=HELLO)).content[0].text)
async with claude.messages.stream(model="m", max_tokens=9, messages=HELLO) as stream:
    print(await stream.get_final_text())
"""
ASK = EVERY_WAY.splitlines()[1]


@pytest.fixture
def agent(runner, site):
    add_model(site)
    return lambda *body: runner.write(*body, top=clients_for(*body), browser=False)


def test_every_api_is_captured_streamed_or_not(agent):
    done = agent(EVERY_WAY).run().ok()
    assert done.out == "re: hello\n" * 6
    assert done.types[1:-1] == ["llm_request", "llm_response"] * 6
    for answer in done.data("llm_response"):
        assert (answer["model"], answer["text"]) == ("m-1", "re: hello")
        assert answer["tokens"] == {"input": 7, "output": 3} and answer["duration_ms"] > 0
    assert done.data("llm_request")[0]["file"].endswith("script.py")
    assert files_holding(done.traces, "marker") == []


def test_every_answer_can_be_replaced(agent):
    done = agent(EVERY_WAY).run("-b", "llm_response", typed="result = 'mine'\nc\n" * 6).ok()
    assert done.out.count("\nmine\n") == 6
    assert [edit["field"] for edit in done.data("edit")] == ["result"] * 6


def test_a_request_is_edited_rerun_and_reset(agent, site):
    typed = """
        call.args["messages"][0]["content"] = "wrong"
        /reset
        /rerun messages=[{"role": "user", "content": "aside"}]
        call.args["messages"][0]["content"] += " there"
        c
    """
    done = agent(ASK).run("-b", "llm_request", typed=typed).ok()
    assert "re: aside" in done.out and done.out.endswith("re: hello there\n")
    assert len(site.hits("/v1/chat/completions")) == 2 and done.types.count("llm_request") == 1


def test_a_stream_stays_a_stream(agent):
    done = (
        agent("""
        d = Debugger()
        d.on("llm_response", lambda event: print("ended"))
        stream = await gpt.chat.completions.create(model="m", messages=HELLO, stream=True)
        async for chunk in stream:
            print("chunk")
    """)
        .run(bare=True)
        .ok()
    )
    assert done.out == "chunk\n" * 3 + "ended\n"


def test_streamed_tool_calls_are_put_together(agent, site):
    add_model(site, lambda _: ("search", {"query": "John"}))
    done = (
        agent("""
        async with gpt.chat.completions.stream(model="m", messages=HELLO) as stream:
            await stream.until_done()
    """)
        .run()
        .ok()
    )
    assert done.data("llm_response")[0]["tool_calls"] == [
        {"tool": "search", "args": {"query": "John"}, "id": "t1"}
    ]


def test_retries_are_one_call_and_a_failure_can_be_mended(agent, site):
    working, busy = site.routes["/v1/chat/completions"], Reply("{}", 500, {"retry-after-ms": "1"})
    answers = iter([busy, working, Reply("{}", 400), working])
    site.route("/v1/chat/completions", lambda r: a(r) if callable(a := next(answers)) else a)
    done = agent(ASK, ASK).run("-b", "error", typed="/retry").ok()
    assert done.out.splitlines().count("re: hello") == 2
    first, second, third = done.data("llm_response")
    assert (first["retries"], second["exception"], third["text"]) == (
        1,
        "BadRequestError",
        "re: hello",
    )


def test_an_injected_error_reaches_the_script_as_it_is(agent, site):
    done = agent(ASK).run("-b", "llm_request", typed="call.error = TimeoutError('mine')\nc")
    assert done.code == 1 and "\nTimeoutError: mine" in done.err and site.requests == []


def test_a_growing_conversation_is_stored_once(agent):
    done = (
        agent("""
        messages = []
        for turn in range(5):
            messages.append({"role": "user", "content": f"question-{turn}"})
            await claude.messages.create(
                model="m", max_tokens=9, messages=messages, system="rule " * 99)
    """)
        .run()
        .ok()
    )
    requests = done.data("llm_request")
    assert (
        json.dumps(requests).count("question-0") == 1 and json.dumps(requests).count("rule") == 99
    )
    assert requests[-1]["continues"] == {"seq": 8, "messages": 4, "params": ["system"]}


def test_two_hooks_on_one_call_write_one_pair(agent):
    done = (
        agent(
            "d = Debugger(); d.begin_llm_query_breakpoint('hello')",
            ASK,
            "d.end_llm_query_breakpoint('ok')",
        )
        .run()
        .ok()
    )
    assert done.types[1:-1] == ["llm_request", "llm_response"]
    assert done.data("llm_response")[0]["tokens"] == {"input": 7, "output": 3}
