"""Emit events of your own and stop on a condition. No browser is needed.

python examples/custom_events.py
"""

from browser_debugger import Debugger


def too_cheap(event_type, data):
    return event_type == "price_read" and data["price"] <= 0


with Debugger(task="Check prices", predicate=too_cheap) as d:
    d.on("price_read", lambda event: print(event.seq, event.data))
    d.step("Read prices")
    for item, price in {"Sweet pea": 2.40, "Cornflower": 0.0, "Foxglove": 2.10}.items():
        d.emit("price_read", item=item, price=price)
