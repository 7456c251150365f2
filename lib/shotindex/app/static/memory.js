// What this browser keeps. Where it may keep nothing, things last as long as the page.

const kept = new Map();

export function recall(name, otherwise) {
  try {
    return JSON.parse(localStorage.getItem(`shotindex ${name}`)) ?? otherwise;
  } catch {
    return kept.get(name) ?? otherwise;
  }
}

export function remember(name, value) {
  kept.set(name, value);
  try {
    localStorage.setItem(`shotindex ${name}`, JSON.stringify(value));
  } catch {
    // `recall` fails likewise, and takes the copy.
  }
}
