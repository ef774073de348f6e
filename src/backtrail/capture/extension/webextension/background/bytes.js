// Bodies travel in Base64.

export const MAX_BODY_BYTES = 2 ** 25;

export const textToBase64 = (text) => new TextEncoder().encode(text).toBase64();

export const base64ToText = (body) => new TextDecoder().decode(Uint8Array.fromBase64(body));

/** A short SHA-256 digest of a text, in hex. */
export async function digestOf(text) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return new Uint8Array(digest, 0, 6).toHex();
}
