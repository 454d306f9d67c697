"""Record a 30-step agent whose model takes 2 s a call, then replay it 20 times."""

import argparse
import http.server
import json
import sys
import threading
import time
from statistics import median

from benchmarks.harness import DEBUGGER, KEY, Variant, duration, set_up

THINKING = 2.0
requests: list[str] = []


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self._send("text/html", f"<h1>Seeds of {self.path}</h1>" + "<p>A packet, 2.40</p>" * 50)

    def do_POST(self) -> None:
        turns = len(json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"])
        time.sleep(THINKING)
        message = {"role": "assistant", "content": f"/page/{turns}"}
        self._send("application/json", json.dumps({"choices": [{"message": message}]}))

    def _send(self, kind: str, text: str) -> None:
        requests.append(self.path)
        self.send_response(200)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.travel", description=__doc__)
    parser.add_argument("--replays", type=int, default=20)
    replays = parser.parse_args().replays
    with set_up() as bench, http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = KEY | {"BENCH_URL": f"http://127.0.0.1:{server.server_port}"}

        def run(*flags: str) -> tuple[float, str, str]:
            began = time.time()
            with bench.start(Variant("", "", (*DEBUGGER, "run", *flags), env), "agent.py") as agent:
                reached = agent.report()
            return reached["at"] - began, reached["last"], str(next(agent.folder.glob("*/*.jsonl")))

        original, last, trace = run("--record")
        requests.clear()
        results = [run("--replay", trace) for _ in range(replays)]
    times = [seconds for seconds, ending, _ in results if ending == last]
    good = sum(original / seconds >= 10 for seconds in times)
    print(
        f"original {duration(original)}; replay median {duration(median(times))}, "
        f"slowest {duration(max(times))}; {good} of {replays} at least 10 times faster; "
        f"{len(requests)} requests to site or model"
    )
    sys.exit(good < replays or bool(requests))


if __name__ == "__main__":
    main()
