// Makes a chosen file ready to be posted. Its bytes say what it is, since a browser only goes by its name.

import { h } from "../client/elements.js";
import { icon } from "./controls.js";

const BEGINNINGS = {
  "image/png": /^\x89PNG\r\n/,
  "image/jpeg": /^\xff\xd8\xff/,
  "image/webp": /^RIFF....WEBP/s,
  "image/gif": /^GIF8[79]a/,
  "application/pdf": /%PDF-/,
};
// Four such photos take 26 s at 1 Mbit/s, and the service waits 30 s for a request.
const PHOTO_BYTES = 600_000;
const PHOTO_PIXELS = 3_000_000;
const MOST_DECODED_BYTES = 100_000_000;

/** Gives its `blob`, whose type is the true one or empty, and a `thumbnail` if it is a picture. */
export async function examine(file) {
  const start = String.fromCharCode(...new Uint8Array(await file.slice(0, 1029).arrayBuffer()));
  const type = Object.keys(BEGINNINGS).find((each) => BEGINNINGS[each].test(start)) ?? "";
  const blob = file.slice(0, file.size, type);
  // A browser may also read a kind of picture that the service does not take, as Safari does with HEIC.
  const mayBePicture = type !== "application/pdf" && file.size < MOST_DECODED_BYTES;
  const picture = mayBePicture && (await createImageBitmap(blob).catch(() => null));
  if (!picture) return { blob };
  try {
    const thumbnail = paint(picture, 80 / Math.max(picture.width, picture.height));
    return { blob: type && blob.size <= PHOTO_BYTES ? blob : await smallJpeg(picture), thumbnail };
  } finally {
    picture.close();
  }
}

async function smallJpeg(picture) {
  let scale = Math.min(1, Math.sqrt(PHOTO_PIXELS / (picture.width * picture.height)));
  for (;;) {
    const blob = await new Promise((resolve) => paint(picture, scale).toBlob(resolve, "image/jpeg", 0.8));
    if (blob.size <= PHOTO_BYTES) return blob;
    scale *= 0.95 * Math.sqrt(PHOTO_BYTES / blob.size);
  }
}

function paint(picture, scale) {
  const [width, height] = [picture.width, picture.height].map((side) => Math.ceil(side * scale));
  const canvas = h("canvas", { width, height });
  // In a JPEG, what was transparent would be black.
  const brush = Object.assign(canvas.getContext("2d"), { fillStyle: "white", imageSmoothingQuality: "high" });
  brush.fillRect(0, 0, width, height);
  brush.drawImage(picture, 0, 0, width, height);
  return canvas;
}

export const asPart = (blob, name) =>
  new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onerror: reject });
    reader.onload = () =>
      resolve(
        blob.type.startsWith("image/")
          ? { type: "image_url", image_url: reader.result }
          : { type: "document_url", document_url: reader.result, document_name: name },
      );
    reader.readAsDataURL(blob);
  });

export const fileChip = ({ name, thumbnail }, ...more) => h("div.chip", thumbnail ?? icon("file"), h("span", name), more);
