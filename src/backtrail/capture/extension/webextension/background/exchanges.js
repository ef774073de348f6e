// Requests with their responses, in the form that Backtrail takes them.

// Any other request header may be a credential. Those go with the page's secrets instead.
const PLAIN_REQUEST_HEADER = /^(accept(-language)?|content-type|origin|range|referer|user-agent)$/i;
const SECRET_HEADER = /cookie|authoriz|(^|-)auth(-|$)|token|[cx]srf|secret|api-?key|session/i;
// A browser hands over bodies decoded and whole.
const WIRE_HEADER = /^(content-(encoding|length)|transfer-encoding)$|^:/i;

export const MAX_URL_LENGTH = 16_000;

/** `[name, value]` pairs, from the lists and objects that browsers give. */
export function pairsOf(headers = []) {
  if (Array.isArray(headers)) return headers.map(({ name, value = "" }) => [name, value]);
  return Object.entries(headers).flatMap(([name, values]) =>
    values.split("\n").map((value) => [name, value]),
  );
}

export const headerOf = (pairs, wanted) =>
  pairs.find(([name]) => name.toLowerCase() === wanted)?.[1] ?? "";

export const mediaTypeOf = ({ response_headers: headers }) =>
  headerOf(headers, "content-type").split(";")[0].trim().toLowerCase();

export const secretsAmong = (pairs) => pairs.filter(([name]) => SECRET_HEADER.test(name));

export function exchangeOf({ request = [], response = [], ...rest }) {
  const isKept = ([name]) => !WIRE_HEADER.test(name) && !/cookie/i.test(name);
  return {
    method: "GET",
    status: 200,
    time: Date.now(),
    ...rest,
    request_headers: request.filter(([name]) => PLAIN_REQUEST_HEADER.test(name)),
    response_headers: response.filter(isKept),
  };
}

/** Labels an exchange as UTF-8, for a body that the browser decoded as text. */
export function asUtf8(exchange, mediaType = mediaTypeOf(exchange)) {
  const others = exchange.response_headers.filter(([name]) => !/^content-type$/i.test(name));
  const type = mediaType ? [["Content-Type", `${mediaType}; charset=utf-8`]] : [];
  return { ...exchange, response_headers: [...others, ...type] };
}

/** Whether caches may answer in the server's place. Asking again can then have no effect. */
export const isRepeatable = ({ method, status, response_headers: headers }) =>
  method === "GET" && status < 400 && !/no-store/i.test(headerOf(headers, "cache-control"));
