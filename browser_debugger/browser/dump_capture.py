"""Read a page's frames over CDP, using only requests that a paused page answers."""

from __future__ import annotations

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import Error as PlaywrightError

from browser_debugger.browser.dump_html import wanted_urls
from browser_debugger.browser.dump_model import Document, Snapshot, serialiser
from browser_debugger.browser.target import Target, Unanswered
from browser_debugger.control.home import call, within
from browser_debugger.events.errors import UsageError
from browser_debugger.events.redaction import MASK

DEADLINE = 4.0
MAX_FRAMES = 100
MAX_RESOURCES = 500
MAX_RESOURCE_BYTES = 8 * 2**20
# The browser's accessibility tree costs about a millisecond a node to bring into Python.
MAX_AX_NODES = 150

Bodies = Mapping[str, Callable[[], bytes | Awaitable[bytes]]]
Json = dict[str, Any]

_WORLD = "browser-debugger-dump"


@dataclass
class _Frame:
    target: Target
    id: str
    parent: str | None
    url: str
    loaded: set[str]
    children: list[str] = field(default_factory=list)


def _flatten(target: Target, tree: Json) -> Iterator[_Frame]:
    frame = tree["frame"]
    loaded = {
        resource["url"]
        for resource in tree["resources"]
        if resource["type"] in ("Image", "Font") and not resource.get("failed")
    }
    yield _Frame(target, frame["id"], frame.get("parentId"), frame["url"], loaded)
    for child in tree.get("childFrames", ()):
        yield from _flatten(target, child)


def _closed_roots(document: Json) -> Iterator[int]:
    stack = [document]
    while stack:
        node = stack.pop()
        if node.get("shadowRootType") == "closed":
            yield node["backendNodeId"]
        stack += [*node.get("children", ()), *node.get("shadowRoots", ())]


class Capture:
    """One reading of a page, under one deadline."""

    def __init__(
        self, targets: Sequence[Target], bodies: Bodies, selector: str | None = None
    ) -> None:
        self._targets = [target for target in targets if not target.closed]
        self._bodies = bodies
        self._selector = selector
        self._ends = time.monotonic() + DEADLINE
        self._reads: dict[str, asyncio.Task[None]] = {}
        self.snapshot = Snapshot()

    def _left(self) -> float:
        return max(round(self._ends - time.monotonic(), 1), 0.01)

    async def _send(self, target: Target, method: str, **params: Any) -> Json:
        return await target.send(method, params, timeout=self._left())

    async def screenshot(self) -> None:
        main = next((target for target in self._targets if target.main), None)
        try:
            if main is None:
                raise Unanswered("the page is closed")
            reply = await self._send(main, "Page.captureScreenshot", optimizeForSpeed=True)
            self.snapshot.screenshot = base64.b64decode(reply["data"])
        except Unanswered as error:
            self.snapshot.missing.append(f"screenshot.png: {error}")

    async def documents(self) -> None:
        trees = await asyncio.gather(*map(self._frames, self._targets))
        frames = {frame.id: frame for tree in trees for frame in tree}
        kept = sorted(frames.values(), key=lambda frame: frame.parent is not None)[:MAX_FRAMES]
        if len(frames) > MAX_FRAMES:
            self.snapshot.missing.append(f"frames past the first {MAX_FRAMES}")
        for frame in kept:
            if frame.parent in frames:
                frames[frame.parent].children.append(frame.id)
        for document in await asyncio.gather(*map(self._document, kept)):
            if document and document.parent is None:
                self.snapshot.main = document
            elif document:
                self.snapshot.frames.append(document)
        if not any(target.main for target in self._targets):
            self.snapshot.missing.append("dom.html: the page is closed")

    async def _frames(self, target: Target) -> list[_Frame]:
        # Half the time, so that one stuck process leaves the rest for the others.
        timeout = self._left() / 2
        try:
            reply = await target.send("Page.getResourceTree", timeout=timeout)
        except Unanswered as error:
            part = "dom.html" if target.main else "a cross-site frame"
            self.snapshot.missing.append(f"{part}: {error}")
            return []
        return list(_flatten(target, reply["frameTree"]))

    async def _document(self, frame: _Frame) -> Document | None:
        try:
            document = await self._read(frame)
        except Unanswered as error:
            part = f"frame {frame.url}" if frame.parent else "dom.html"
            self.snapshot.missing.append(f"{part}: {error}")
            return None
        if self._selector is None:
            await asyncio.gather(self._ax(frame, document), self._resources(frame, document))
        return document

    async def _read(self, frame: _Frame) -> Document:
        world = await self._send(
            frame.target, "Page.createIsolatedWorld", frameId=frame.id, worldName=_WORLD
        )
        context = world["executionContextId"]
        found = await asyncio.gather(*(self._owner(frame, context, c) for c in frame.children))
        owners = {child: owner for child, owner in zip(frame.children, found, strict=True) if owner}
        # Few pages have closed roots, so serialise at once and again only if there are some.
        document, roots = await asyncio.gather(
            self._serialise(frame, context, owners, []), self._closed(frame, context)
        )
        if roots:
            document = await self._serialise(frame, context, owners, roots)
        return document

    async def _handle(self, frame: _Frame, context: int, node: int) -> str:
        reply = await self._send(
            frame.target,
            "DOM.resolveNode",
            backendNodeId=node,
            executionContextId=context,
            objectGroup=_WORLD,
        )
        return str(reply["object"]["objectId"])

    async def _owner(self, frame: _Frame, context: int, child: str) -> str | None:
        try:
            owner = await self._send(frame.target, "DOM.getFrameOwner", frameId=child)
            return await self._handle(frame, context, owner["backendNodeId"])
        except Unanswered:
            return None  # removed since the frames were listed

    async def _closed(self, frame: _Frame, context: int) -> list[str]:
        """Handles to the frame's closed shadow roots, which no script can find."""
        target = frame.target
        try:
            reply = await self._send(
                target, "Runtime.evaluate", expression="document", contextId=context
            )
            root = reply["result"]["objectId"]
            reply = await self._send(
                target, "DOM.getOuterHTML", objectId=root, includeShadowDOM=True
            )
            if '<template shadowrootmode="closed"' not in reply["outerHTML"]:
                return []
            tree = await self._send(
                target, "DOM.describeNode", objectId=root, depth=-1, pierce=True
            )
            nodes = _closed_roots(tree["node"])
            return await asyncio.gather(*(self._handle(frame, context, node) for node in nodes))
        except Unanswered as error:
            self.snapshot.missing.append(f"closed shadow roots of {frame.url}: {error}")
            return []

    async def _serialise(
        self, frame: _Frame, context: int, owners: dict[str, str], roots: list[str]
    ) -> Document:
        options = {
            "mask": MASK,
            "source": self._selector is not None,
            "selector": self._selector,
            "frameIds": list(owners),
            "known": [url for url in frame.loaded if url in self._bodies],
            "outlineAbove": MAX_AX_NODES,
        }
        handles = [{"objectId": handle} for handle in (*owners.values(), *roots)]
        reply = await self._send(
            frame.target,
            "Runtime.callFunctionOn",
            functionDeclaration=serialiser(),
            executionContextId=context,
            arguments=[{"value": options}, *handles],
            silent=True,
        )
        if "exceptionDetails" in reply:
            reason = reply["result"].get("description", "the serialiser failed")
            raise Unanswered(reason.partition("\n")[0])
        if not reply["result"]["value"]:
            raise UsageError(f"{self._selector!r} is not a CSS selector")
        return Document.parse(reply["result"]["value"], frame.id, frame.parent)

    async def _ax(self, frame: _Frame, document: Document) -> None:
        if document.facts["outline"]:
            return
        try:
            reply = await self._send(frame.target, "Accessibility.getFullAXTree", frameId=frame.id)
            document.ax_nodes = reply["nodes"]
        except Unanswered as error:
            self.snapshot.missing.append(f"accessibility tree of {frame.url}: {error}")

    async def _resources(self, frame: _Frame, document: Document) -> None:
        # Page.getResourceContent and CSS.enable cannot serve: both request every style sheet
        # from the server again, and neither answers while the page is paused.
        resources = self.snapshot.resources
        asked: set[str] = set()
        while True:  # a sheet that arrives can name more
            wanted = wanted_urls(document, resources)
            fresh = sorted(url for url in wanted - asked if url in self._bodies)
            if not fresh:
                break
            asked.update(fresh)
            for url in fresh:
                if url not in self._reads and len(self._reads) < MAX_RESOURCES:
                    self._reads[url] = asyncio.create_task(self._body(url))
            await asyncio.gather(*(self._reads[url] for url in fresh if url in self._reads))
        lacking = (wanted & frame.loaded) - resources.keys() - document.facts["drawn"].keys()
        self.snapshot.missing += [
            f"image or font {url}" for url in sorted(lacking) if not url.startswith("data:")
        ]

    async def _body(self, url: str) -> None:
        try:
            body = await within(self._left(), call(self._bodies[url]))
        except (TimeoutError, PlaywrightError, Unanswered):
            return  # named as missing by whoever wanted it
        if len(body) <= MAX_RESOURCE_BYTES:
            self.snapshot.resources[url] = body
