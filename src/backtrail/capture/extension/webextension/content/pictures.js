// Pictures that exist only inside the page, as data addresses. Empty where the browser refuses.

const MAX_PIXELS = 2 ** 24;
const MAX_BYTES = 2 ** 21;

export async function pictureOfCanvas(canvas) {
  const pixels = canvas.width * canvas.height;
  if (!pixels || pixels > MAX_PIXELS || !canvas.checkVisibility()) return "";
  try {
    return await asDataUrl(await new Promise((done) => canvas.toBlob(done, "image/webp", 0.9)));
  } catch {
    return ""; // it shows another origin's picture
  }
}

/**
 * A `blob:` picture as a data address.
 * It is drawn rather than fetched, since pages revoke the address once it has loaded.
 */
export function pictureOfBlob(image) {
  const { naturalWidth: width, naturalHeight: height } = image;
  if (!width || width * height > MAX_PIXELS) return "";
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").drawImage(image, 0, 0);
  return canvas.convertToBlob({ type: "image/webp", quality: 0.9 }).then(asDataUrl, () => "");
}

export function asDataUrl(blob, maxBytes = MAX_BYTES) {
  if (!blob || blob.size > maxBytes) return "";
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onloadend = () => resolve(reader.result ?? "");
    reader.readAsDataURL(blob);
  });
}
