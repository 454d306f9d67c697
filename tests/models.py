"""A scripted model server that speaks the chat, responses and messages APIs."""

import json

from support import Reply

CLIENTS = {
    "gpt": 'import openai; gpt = openai.AsyncOpenAI(base_url=URL + "/v1", api_key=KEY)',
    "claude": "import anthropic; claude = anthropic.AsyncAnthropic(base_url=URL, api_key=KEY)",
}


def clients_for(*body):
    """The top of a script. Importing an SDK is slow, so it has only those that `body` uses."""
    used = [line for name, line in CLIENTS.items() if f"{name}." in "".join(body)]
    hello = 'HELLO = [{"role": "user", "content": "hello"}]'
    return "\n".join(["import json", 'KEY = "sk-marker-key-1234"', hello, *used])


def sse(events, named=True):
    lines = [f"event: {e.get('type')}\n" * named + f"data: {json.dumps(e)}\n\n" for e in events]
    return Reply(
        "".join(lines) + "data: [DONE]\n\n" * (not named), content_type="text/event-stream"
    )


def as_json(body):
    return Reply(json.dumps(body), content_type="application/json")


def echo(body):
    last = body.get("messages") or body["input"]
    return "re: " + str(last if isinstance(last, str) else last[-1]["content"])


def add_model(site, say=echo):
    """`say(request_body)` gives the text of the answer, or (tool, arguments) to call one."""

    def chat(request):
        body = json.loads(request.body)
        said = say(body)
        head = {"id": "c1", "created": 1, "model": "m-1"}
        usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
        if isinstance(said, str):
            message, deltas = {"content": said}, [{"content": said[:2]}, {"content": said[2:]}]
        else:
            arguments = json.dumps(said[1])
            call = {"id": "t1", "type": "function", "function": {"name": said[0], "arguments": ""}}
            pieces = [call, *({"function": {"arguments": char}} for char in arguments)]
            deltas = [{"tool_calls": [piece | {"index": 0}]} for piece in pieces]
            message = {
                "tool_calls": [call | {"function": {"name": said[0], "arguments": arguments}}]
            }
        if not body.get("stream"):
            choice = {
                "index": 0,
                "finish_reason": "stop",
                "message": message | {"role": "assistant"},
            }
            return as_json(
                head | {"object": "chat.completion", "choices": [choice], "usage": usage}
            )
        head["object"] = "chat.completion.chunk"
        chunks = [head | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        return sse([*chunks, head | {"choices": [], "usage": usage}], named=False)

    def responses(request):
        body = json.loads(request.body)
        part = {"type": "output_text", "text": say(body), "annotations": []}
        item = {"type": "message", "id": "i1", "role": "assistant", "content": [part]}
        usage = {"input_tokens": 7, "output_tokens": 3}
        whole = {"id": "r1", "object": "response", "model": "m-1", "output": [item], "usage": usage}
        if not body.get("stream"):
            return as_json(whole)
        delta = {"type": "response.output_text.delta", "delta": part["text"]}
        return sse([delta, {"type": "response.completed", "response": whole}])

    def messages(request):
        body = json.loads(request.body)
        text = say(body)
        whole = {"id": "m1", "type": "message", "role": "assistant", "model": "m-1"}
        whole |= {"usage": {"input_tokens": 7, "output_tokens": 3}, "stop_reason": "end_turn"}
        if not body.get("stream"):
            return as_json(whole | {"content": [{"type": "text", "text": text}]})
        deltas = [{"type": "text_delta", "text": piece} for piece in (text[:2], text[2:])]
        return sse(
            [
                {"type": "message_start", "message": whole | {"content": []}},
                {
                    "type": "content_block_start",
                    "index": 0,
                    "content_block": {"type": "text", "text": ""},
                },
                *({"type": "content_block_delta", "index": 0, "delta": d} for d in deltas),
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": {}, "usage": {"output_tokens": 3}},
                {"type": "message_stop"},
            ]
        )

    site.route("/v1/chat/completions", chat)
    site.route("/v1/responses", responses)
    site.route("/v1/messages", messages)
