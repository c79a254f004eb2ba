// Shows the photos and documents of a stored message. A file needs the credential, so it cannot be a plain link.

import { h, saveAs } from "./elements.js";

let lastPhoto = Promise.resolve(); // Photos load one by one, which keeps a user within their share of a replica.

/** `words` has the `photo` and the `document` that name a file which has no name of its own. */
export function attachmentList(connection, conversationId, attachments, words) {
  if (!attachments?.length) return null;
  const draw = ({ id, kind, name, media_type }) => {
    const path = `/conversations/${encodeURIComponent(conversationId)}/attachments/${id}`;
    const load = async () => (await connection.request(path)).blob();
    const title = name || words[kind === "image" ? "photo" : "document"];
    // The ending comes from the file's checked type, and never from what its sender called it.
    const download = `${title.replace(/\.pdf$/i, "")}.${media_type.split("/")[1]}`;
    const onclick = () => load().then((blob) => saveAs(download, blob)).catch(() => {});
    const element = h("button.attachment", { type: "button", part: "attachment", onclick }, title);
    if (kind === "image") lastPhoto = lastPhoto.then(load).then((blob) => void showPhoto(element, blob, title), () => {});
    return element;
  };
  return h("div.attachments", attachments.map(draw));
}

/** If the photo cannot be shown, as under a strict Content-Security-Policy, its name stays. */
async function showPhoto(element, blob, alt) {
  const src = URL.createObjectURL(blob);
  const photo = h("img", { src, alt });
  await photo.decode().then(() => element.replaceChildren(photo), () => {});
  URL.revokeObjectURL(src);
}
