// Which dump shows the page at an event.

import { state } from "./store.js";

export const momentOf = (dump) => dump.data.event_seq ?? dump.seq;

/** The last one made by then. With no event, the last of all. */
export function dumpAt(event) {
  const own = state.dumps.find((dump) => dump.seq === event?.seq);
  return own ?? state.dumps.findLast((dump) => !event || momentOf(dump) <= event.seq);
}
