// Which study belongs to this tab. A tab remembers its key over a reload, and holds a lock on it, so that no other
// tab takes it. The browser also lists every key, so that a closed tab's study can be opened again and deleted.

const NAME = "cutis-study";
const RELOAD_MS = 1000; // How long the page that this one replaces may still hold the lock.
let own = null, unlock = null;

export const ownKey = () => own;
export const rememberedKey = () => sessionStorage.getItem(NAME);
const entry = key => `${NAME}/${key}`;

/** Makes a study this tab's, unless another tab has it, as when this tab is a duplicate. */
export async function claim(key) {
  const granted = await new Promise(answer => {
    // Over plain HTTP from another machine, a browser offers no locks.
    if (!navigator.locks) return answer(true);
    const hold = () => new Promise(release => answer(Boolean((unlock = release))));
    navigator.locks.request(entry(key), { signal: AbortSignal.timeout(RELOAD_MS) }, hold).catch(() => answer(false));
  });
  if (!granted) {
    sessionStorage.removeItem(NAME);
    return false;
  }
  own = key;
  sessionStorage.setItem(NAME, key);
  localStorage.setItem(entry(key), "");
  return true;
}

/** Forgets a study that the server no longer holds. */
export function forgetKey(key) {
  localStorage.removeItem(entry(key));
  if (key !== own) return;
  sessionStorage.removeItem(NAME);
  unlock?.();
  own = null;
}

/** The keys of this browser's studies that no tab has. */
export async function freeKeys() {
  const held = (await navigator.locks?.query())?.held.map(lock => lock.name) ?? [];
  const free = Object.keys(localStorage).filter(name => name.startsWith(entry("")) && !held.includes(name));
  return free.map(name => name.slice(entry("").length));
}
