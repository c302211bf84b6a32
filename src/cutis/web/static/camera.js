// Takes a photo, with live advice. The preview is mirrored by CSS alone, so the frames that are sent are not.

import { ghostFraming, setGhost } from "./ghost.js";
import { pause, postForJson } from "./request.js";
import { list, sentence } from "./words.js";

const ADVICE_WIDTH = 480;
const ADVICE_PAUSE_S = 0.3;
const WISH = { video: { facingMode: "user", width: { ideal: 4096 }, height: { ideal: 3072 } } };
const FAILURES = {
  NotAllowedError: "The browser was not allowed to use the camera. Allow it in the address bar, and try again.",
  NotFoundError: "No camera was found. Connect one, and try again.",
  TypeError: "A browser offers its camera only on localhost or over HTTPS.",
};
const NOT_STARTED = "The camera did not start: another program may be using it.";
const LOST = "The camera has stopped: it may have been unplugged. Connect it, and try again.";
const PAUSED = "The camera sends no picture. Check its switch, and close any other program that uses it.";

const dialog = document.querySelector(".camera");
const [video, take, note, failure, retry] = ["video", ".camera-take", ".camera-note", ".camera-failure", ".camera-retry"].map(part =>
  dialog.querySelector(part),
);
dialog.querySelector(".camera-close").addEventListener("click", () => dialog.close());

/** The photo as a file, or null if the user gives up. `earlier` is a picker whose photo is the ghost. */
export async function takePhoto({ view, earlier } = {}) {
  let photo = null, filming = null;
  const closed = new Promise(resolve => dialog.addEventListener("close", resolve, { once: true }));
  take.onclick = async () => {
    take.disabled = true;
    photo = new File([await frame(video.videoWidth, "image/png")], `${["camera", view].filter(Boolean).join("-")}.png`);
    dialog.close();
  };
  retry.onclick = () => {
    filming?.abort();
    filming = new AbortController();
    const { signal } = filming;
    film(view, signal).catch(error => signal.aborted || showFailure(FAILURES[error.name] ?? NOT_STARTED));
  };
  setGhost(earlier?.file, earlier?.mirrored.checked);
  dialog.showModal();
  retry.onclick();
  await closed;
  filming.abort();
  setGhost(null);
  return photo;
}

async function film(view, signal) {
  showFailure(null);
  take.disabled = true;
  const stream = await navigator.mediaDevices.getUserMedia(WISH);
  const [track] = stream.getVideoTracks();
  if (signal.aborted) return track.stop();
  signal.addEventListener("abort", () => track.stop());
  video.srcObject = stream;
  await video.play();
  take.disabled = false;
  take.focus();

  // The video keeps a dead camera's last frame, so only the track tells whether the picture is live.
  let trouble = null;
  const isLive = () => {
    const now = track.readyState === "ended" ? LOST : track.muted ? PAUSED : null;
    if (now !== trouble && !signal.aborted) showFailure((trouble = now));
    return !now;
  };
  track.onended = track.onmute = track.onunmute = isLive;
  while (!signal.aborted && trouble !== LOST) {
    if (isLive()) {
      const advice = await askAdvice(view, signal).catch(error => ({ error }));
      if (isLive()) showAdvice(advice);
    }
    await pause(ADVICE_PAUSE_S);
  }
}

async function askAdvice(view, signal) {
  const photo = await frame(Math.min(ADVICE_WIDTH, video.videoWidth), "image/jpeg"), like = ghostFraming();
  const fields = { photo, full_width: video.videoWidth, view, like: like && JSON.stringify(like) };
  return postForJson("/app/advice", fields, { retries: 0, signal });
}

function frame(width, type) {
  const canvas = new OffscreenCanvas(width, Math.round((width * video.videoHeight) / video.videoWidth));
  canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type });
}

/** Covers the preview with a message, or uncovers it for null. */
function showFailure(message) {
  showAdvice({});
  failure.querySelector("p").textContent = message;
  failure.hidden = !message;
  take.disabled = Boolean(message);
  if (message) retry.focus();
}

function showAdvice(advice) {
  for (const item of dialog.querySelectorAll(".hints li")) {
    const hint = advice[item.dataset.topic];
    item.className = hint ? (hint.code === "good" ? "good" : "mend") : "";
    say(item.querySelector("b"), hint?.text ?? "–");
  }
  dialog.classList.toggle("ready", Boolean(advice.ready));
  const lacking = list(advice.too_coarse_for ?? [], "disjunction");
  if (advice.error) say(note, sentence(`no advice, because ${advice.error.message}`));
  else say(note, lacking && `From here, this camera has too few pixels for ${lacking}.`);
}

/** Sets text only if it has changed, because a screen reader would repeat it. */
function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
