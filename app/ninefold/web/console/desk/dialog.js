// A small form above the page.

import { button, form, h, submit } from "../dom.js";

/** `act` gets the form's values. If it throws, the form stays and says why. */
export function ask(title, verb, act, ...children) {
  const buttons = h(
    "div.row.end",
    button("Cancel", () => dialog.close()),
    submit(verb),
  );
  const fields = form(async (values) => (await act(values), dialog.close()), children, buttons);
  const dialog = h("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, h("h2", title), fields);
  document.querySelector("main").append(dialog);
  dialog.showModal();
}
