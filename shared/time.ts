/** Match time as a clock shows it, to the tenth of a second: `1:30.5`, or `1:02:03.0`. */
export function formatTime(ms: number): string {
  // Sums of deltas land a hair under round numbers, which must not read as a tenth less.
  const tenths = Number.isFinite(ms) ? Math.floor(Math.abs(ms) / 100 + 1e-4) : 0;
  const two = (value: number): string => String(value).padStart(2, "0");
  const hours = Math.floor(tenths / 36_000);
  const minutes = Math.floor(tenths / 600) % 60;
  const sign = ms < 0 && tenths > 0 ? "-" : "";
  const front = hours > 0 ? `${hours}:${two(minutes)}` : minutes;
  return `${sign}${front}:${two(Math.floor(tenths / 10) % 60)}.${tenths % 10}`;
}

/** The zero of each script whose digits NFKC leaves alone: Arabic, Persian, Indic and Thai. */
const ZEROS = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50];

/** Turns the digits, signs and spaces of any keyboard into ASCII, in lower case. */
export function plainDigits(text: string): string {
  return text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\p{Nd}/gu, (digit) => {
      const code = digit.codePointAt(0) ?? 0;
      const zero = ZEROS.find((first) => code >= first && code < first + 10);
      return zero === undefined ? digit : String(code - zero);
    })
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/[\u066b\u3002]/g, ".")
    .replace(/\s+/g, " ")
    .trim();
}

const NUMBER = String.raw`(\d+(?:[.,]\d*)?|[.,]\d+)`;
const BARE = new RegExp(`^${NUMBER}$`);
const CLOCK = /^(?:(\d+):)?(\d*):([0-5]?\d(?:[.,]\d+)?)$/;
const UNITS = new RegExp(
  `^(?:${NUMBER} ?(?:h|hrs?|hours?) ?)?` +
    `(?:${NUMBER} ?(?:m|mins?|minutes?) ?)?` +
    `(?:${NUMBER} ?(?:s|secs?|seconds?) ?)?` +
    `(?:${NUMBER} ?(?:ms|msecs?|millis|milliseconds?))?$`,
);

const amount = (digits: string | undefined): number => Number((digits ?? "0").replace(",", "."));

function unsignedSeconds(text: string): number | undefined {
  if (text === "") return undefined;
  if (BARE.test(text)) return amount(text);
  const clock = CLOCK.exec(text);
  if (clock?.[1] !== undefined && (clock[2] === "" || amount(clock[2]) > 59)) return undefined;
  const parts = clock ?? UNITS.exec(text);
  if (!parts) return undefined;
  const [, hours, minutes, seconds, ms] = parts;
  return amount(hours) * 3600 + amount(minutes) * 60 + amount(seconds) + amount(ms) / 1000;
}

/** Reads `5`, `1,5`, `-3`, `5 seconds`, `500ms`, `1m30s` or `1:30` as seconds; else undefined. */
export function parseSeconds(text: string): number | undefined {
  const plain = plainDigits(text);
  const seconds = unsignedSeconds(plain.replace(/^[+-] ?/, ""));
  if (seconds === undefined || !Number.isFinite(seconds)) return undefined;
  return plain.startsWith("-") && seconds > 0 ? -seconds : seconds;
}
