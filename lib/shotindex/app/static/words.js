// Numbers and times as people say them.

export const counted = (count, noun, many = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : many}`;
export const roughly = (count) => Number(Math.round(count).toPrecision(2)).toLocaleString("en");
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
export const percent = (share) => `${100 * share}%`;

export function clock(seconds) {
  const whole = Math.floor(seconds + 0.001);
  const two = (value) => String(value).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

export const span = ({ start_s, end_s }) => (end_s ? `${clock(start_s)}–${clock(end_s)}` : "picture");

export function length(seconds) {
  if (seconds >= 2 * 3600) return counted(Math.round(seconds / 3600), "hour");
  return seconds >= 120 ? counted(Math.round(seconds / 60), "minute") : counted(Math.round(seconds), "second");
}

/** Such as "about 9 in 10". An estimate never claims all or none. */
export function inTen(share) {
  const tenths = Math.round(10 * share);
  if (tenths === 10) return "nearly all";
  return tenths ? `about ${tenths} in 10` : "hardly any";
}
