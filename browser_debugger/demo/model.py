"""A scripted stand-in for a model, so that the agent demos need no key and no network.

It looks for a price, and misspells the seed's name unless a tool has already found it.
"""

import json
from typing import Any

Json = dict[str, Any]


def answer(request: Json) -> Json:
    """A chat completion for the conversation so far."""
    results = [m["content"] for m in request.get("messages", ()) if m.get("role") == "tool"]
    if not results:
        message = _calling("open_catalogue", page_number=1)
    elif len(results) == 1:
        message = _calling("find_price", seed="Foxglow")
    elif len(results) == 2 and "£" in results[-1]:
        message = _calling("add_to_order", price=results[-1])
    else:
        found = "£" in results[1]
        text = f"Foxglove is ordered, at {results[1]}." if found else "I could not find foxglove."
        message = {"role": "assistant", "content": text}
    reason = "tool_calls" if "tool_calls" in message else "stop"
    words = len(json.dumps(request).split())
    return {
        "id": f"demo-{len(results)}",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted-demo",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": words, "completion_tokens": 12, "total_tokens": words + 12},
    }


def _calling(tool: str, **args: Any) -> Json:
    function = {"name": tool, "arguments": json.dumps(args)}
    call = {"id": f"call-{tool}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}
