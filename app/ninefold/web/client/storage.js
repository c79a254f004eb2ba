// Values that a tab keeps through a reload, or a browser for all its tabs. If its storage is blocked or full, they are not kept.

function keptIn(storage, name) {
  try {
    return JSON.parse(window[storage].getItem(name));
  } catch {
    return null;
  }
}

function keepIn(storage, name, value) {
  try {
    if (value === null) window[storage].removeItem(name);
    else window[storage].setItem(name, JSON.stringify(value));
  } catch {}
}

export const keptInTab = (name) => keptIn("sessionStorage", name);
export const keepInTab = (name, value) => keepIn("sessionStorage", name, value);
export const keptInBrowser = (name) => keptIn("localStorage", name);
export const keepInBrowser = (name, value) => keepIn("localStorage", name, value);

export function forgetInTab(isGone) {
  try {
    for (const name of Object.keys(sessionStorage).filter(isGone)) sessionStorage.removeItem(name);
  } catch {}
}
