// A run's events by position, fetched a page at a time.

import { get, runPath } from "./api.js";

const PAGE = 200;
const KEPT_PAGES = 50;

export class EventPages {
  #run;
  #pages = new Map();
  #loading = new Map();

  constructor(run) {
    this.#run = run;
  }

  at(position) {
    return this.#pages.get(Math.floor(position / PAGE))?.[position % PAGE];
  }

  async load(position) {
    const page = Math.floor(position / PAGE);
    if (this.at(position)) return this.at(position);
    if (!this.#loading.has(page)) this.#loading.set(page, this.#fetch(page));
    await this.#loading.get(page);
    return this.at(position);
  }

  async #fetch(page) {
    try {
      const query = { start: page * PAGE, count: PAGE };
      this.#pages.set(page, (await get(`${runPath(this.#run)}/window`, query)).events);
      if (this.#pages.size > KEPT_PAGES) this.#pages.delete(this.#pages.keys().next().value);
    } finally {
      this.#loading.delete(page);
    }
  }
}
