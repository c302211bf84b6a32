// Talking to the server.

const MAX_UPLOAD_MB = Number(document.documentElement.dataset.maxUploadMb);
const RETRIES = 5;

/** What went wrong, in the form of the server's answers: a status, a code and a reason. */
export class Problem extends Error {
  constructor(answer) {
    super(answer.reason);
    Object.assign(this, answer);
  }
}

export const pause = seconds => new Promise(resolve => setTimeout(resolve, 1000 * seconds));

/** The response, if it is a success. Retries while the server's queue is full. */
export async function request(method, url, { body, signal, retries = RETRIES } = {}) {
  const lost = error => {
    throw signal?.aborted ? error : new Problem({ code: "offline", reason: "the server does not answer: is cutis serve still running?" });
  };
  const response = await fetch(url, { method, body, signal }).catch(lost);
  // The connection can also be lost while the answer is arriving.
  if (response.ok) return new Response(await response.arrayBuffer().catch(lost), { headers: response.headers });
  if (response.status === 503 && retries) {
    await pause(Number(response.headers.get("Retry-After")));
    return request(method, url, { body, signal, retries: retries - 1 });
  }
  throw new Problem(await response.json().catch(() => ({ reason: `the server answered ${response.status}` })));
}

/** A field whose value is an array is repeated. */
export async function post(url, fields, options) {
  const body = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value != null) body.append(name, value);
  }
  // A browser that is still sending may show a refusal as a lost connection.
  const files = Object.values(fields).flat().filter(value => value instanceof File && value.size);
  if (files.reduce((sum, file) => sum + file.size, 0) > MAX_UPLOAD_MB * 1e6) {
    const names = files.map(file => file.name).join(" and ");
    throw new Problem({ code: "too_large", reason: `the server takes ${MAX_UPLOAD_MB} MB at a time, which is too little for ${names}` });
  }
  for (const file of files) {
    if (await hasChanged(file)) throw new Problem({ reason: `“${file.name}” has changed or moved since it was chosen: choose it again` });
  }
  return request("POST", url, { body, ...options });
}

/** A browser will not read or send a file that was saved again after it was chosen, and gives no reason. */
export const hasChanged = file => (file.size ? file.slice(0, 1) : file).arrayBuffer().then(() => false, () => true);

export const postForJson = async (...call) => (await post(...call)).json();

export const fromBase64 = text => Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
