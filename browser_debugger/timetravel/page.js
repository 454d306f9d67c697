// Makes a document's random numbers and clock repeatable. A recorded response carries their
// starting values in a Server-Timing header, the one header that a page can read at its start.

(({ name, fallback }) => {
  const timing = performance.getEntriesByType("navigation")[0]?.serverTiming ?? [];
  const given = timing.find((entry) => entry.name === name)?.description.split("_");
  if (!given && (isSecureContext || !fallback) && location.protocol.startsWith("http")) return;
  const [seed, recordedAt, replayed] = given ?? [fallback];

  // ChaCha20, since the page may make keys from these numbers.
  const state = new Uint32Array(16);
  state.set([0x61707865, 0x3320646e, 0x79622d32, 0x6b206574]);
  for (let at = 0; at < 8; at++) state[4 + at] = Number.parseInt(seed.substr(at * 8, 8), 16);
  if (!given) for (const char of location.href) state[15] = state[15] * 31 + char.codePointAt(0);
  const ROUNDS = [0x048c, 0x159d, 0x26ae, 0x37bf, 0x05af, 0x16bc, 0x278d, 0x349e];

  function stream(number) {
    const input = state.slice();
    const x = new Uint32Array(16);
    input[14] = number;
    let used = 16;
    const mix = (a, b, d, bits) => {
      x[a] += x[b];
      const value = x[d] ^ x[a];
      x[d] = (value << bits) | (value >>> (32 - bits));
    };
    return () => {
      if (used === 16) {
        input[12]++;
        x.set(input);
        for (let round = 0; round < 80; round++) {
          const q = ROUNDS[round % 8];
          const [a, b, c, d] = [q >> 12, (q >> 8) & 15, (q >> 4) & 15, q & 15];
          mix(a, b, d, 16);
          mix(c, d, b, 12);
          mix(a, b, d, 8);
          mix(c, d, b, 7);
        }
        for (let at = 0; at < 16; at++) x[at] += input[at];
        used = 0;
      }
      return x[used++];
    };
  }

  const replace = (owner, key, apply) => {
    if (owner?.[key]) owner[key] = new Proxy(owner[key], { apply });
  };
  const plain = stream(0);
  replace(Math, "random", () => ((plain() >>> 5) * 2 ** 26 + (plain() >>> 6)) / 2 ** 53);
  if (given) {
    // A stream for each use, so that one more call of one kind does not shift the others.
    const strong = stream(1);
    const bySize = new Map();
    replace(Crypto.prototype, "getRandomValues", (real, self, args) => {
      const array = Reflect.apply(real, self, args); // for its checks
      const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
      if (!bySize.has(bytes.length)) bySize.set(bytes.length, stream(2 + bytes.length));
      const next = bySize.get(bytes.length);
      for (let at = 0; at < bytes.length; at++) bytes[at] = next();
      return array;
    });
    replace(Crypto.prototype, "randomUUID", () =>
      "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (char) =>
        (char === "x" ? strong() & 15 : 8 + (strong() & 3)).toString(16),
      ),
    );
  }
  if (!replayed) return;

  const realNow = Date.now;
  let offset = Number(recordedAt) - realNow();
  const now = () => realNow() + offset;
  replace(Date, "now", now);
  const RealDate = Date;
  globalThis.Date = new Proxy(RealDate, {
    apply: () => new RealDate(now()).toString(),
    construct: (_, args, target) =>
      Reflect.construct(RealDate, args.length ? args : [now()], target),
  });
  RealDate.prototype.constructor = globalThis.Date;
  addEventListener(name, () => {
    offset = 0;
  });
})(SETTINGS);
