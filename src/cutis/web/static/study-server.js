// Talking to the server about this tab's study. Every call waits out a lost connection.

import { hasChanged, pause, post, postForJson, Problem, request } from "./request.js";
import { claim, forgetKey, ownKey } from "./study-keys.js";
import { photoCount, someNames } from "./words.js";

const RETRY_S = 1;
const offline = document.querySelector("#page-study .offline");
const address = (part = "", key = ownKey()) => `/app/studies/${key}${part}`;

async function patiently(signal, call) {
  for (;;) {
    signal.throwIfAborted();
    try {
      const answer = await call();
      offline.hidden = true;
      return answer;
    } catch (error) {
      offline.hidden = error.code !== "offline";
      if (offline.hidden) throw error;
    }
    await pause(RETRY_S);
  }
}

export const statusOf = async (key, signal) => (await request("GET", address("", key), { signal })).json();
export const readStatus = signal => patiently(signal, () => statusOf(ownKey(), signal));
export const readFile = (name, signal) => patiently(signal, async () => (await request("GET", address(`/${name}`), { signal })).blob());
export const cancelRun = signal => patiently(signal, async () => (await request("DELETE", address("/run"))).json());

export async function deleteStudy() {
  if (ownKey()) await request("DELETE", address());
  forgetKey(ownKey());
}

/**
 * Sends the form, then the photos that the server lacks, and starts the run. `photos` are those of the chosen folder
 * by name, or null to use the ones that the server has. Returns the status, which is "sending" if any are lacking.
 */
export async function startRun(fields, photos, signal, onProgress) {
  const listing = photos && (await listingOf(photos));
  // The tab's signal does not stop these two calls: what they start must be known before it can be cancelled.
  const create = async () => claim((await (await request("POST", "/app/studies")).json()).id);
  const run = () =>
    patiently(signal, () => postForJson(address("/run"), { ...fields, listing })).catch(error => {
      if (error.code === "running") return readStatus(signal); // The first try arrived, and its answer was lost.
      throw error;
    });

  if (!ownKey()) await patiently(signal, create);
  const status = await run().catch(async error => {
    if (error.code !== "gone" || !photos) throw error;
    forgetKey(ownKey()); // The server was restarted, but this tab has all that it takes to start again.
    await patiently(signal, create);
    return run();
  });
  if (status.state !== "sending" || !photos) return status;
  for (const [done, name] of status.wanted.entries()) {
    onProgress({ state: "sending", done, total: status.wanted.length });
    await patiently(signal, () => post(address("/photos"), { photo: photos.get(name), name }, { signal }));
  }
  return run();
}

/** Each photo's size and time of change, by which the server tells whether its copy is still good. */
async function listingOf(photos) {
  const changed = [];
  for (const [name, file] of photos) if (await hasChanged(file)) changed.push(name);
  if (changed.length) {
    const reason = `${photoCount(changed.length)} changed after you chose the folder: ${someNames(changed)}. Choose the folder again, and only what has changed is measured`;
    throw new Problem({ reason });
  }
  const stamps = [...photos].map(([name, file]) => [name, `${file.size} ${file.lastModified}`]);
  return new File([JSON.stringify(Object.fromEntries(stamps))], "the list of photos");
}
