// Values that a tab keeps through a reload. If its storage is blocked or full, they are not kept.

export function keptInTab(name) {
  try {
    return JSON.parse(sessionStorage.getItem(name));
  } catch {
    return null;
  }
}

export function keepInTab(name, value) {
  try {
    if (value === null) sessionStorage.removeItem(name);
    else sessionStorage.setItem(name, JSON.stringify(value));
  } catch {}
}

export function forgetInTab(isGone) {
  try {
    for (const name of Object.keys(sessionStorage).filter(isGone)) sessionStorage.removeItem(name);
  } catch {}
}
