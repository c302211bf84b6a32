// Takes a photo, with live advice. The preview is mirrored by CSS alone, so the frames that are sent are not.

import { pause, postForJson } from "./request.js";

const ADVICE_WIDTH = 480;
const ADVICE_PAUSE_S = 0.3;
const WISH = { video: { facingMode: "user", width: { ideal: 4096 }, height: { ideal: 3072 } } };
const FAILURES = {
  NotAllowedError: "The browser was not allowed to use the camera. Allow it in the address bar, and try again.",
  NotFoundError: "No camera was found.",
  TypeError: "A browser offers its camera only on localhost or over HTTPS.",
};

const dialog = document.querySelector(".camera");
const [video, take, note] = ["video", ".camera-take", ".camera-note"].map(part => dialog.querySelector(part));
dialog.querySelector(".camera-close").addEventListener("click", () => dialog.close());

/** The photo as a file, or null if the user gives up. */
export async function takePhoto() {
  let photo = null;
  const closed = new Promise(resolve => dialog.addEventListener("close", resolve, { once: true }));
  take.disabled = true;
  take.onclick = async () => {
    take.disabled = true;
    photo = new File([await frame(video.videoWidth, "image/png")], "camera.png");
    dialog.close();
  };
  showAdvice({});
  dialog.showModal();
  film(closed).catch(error => (note.textContent = FAILURES[error.name] ?? "The camera did not start: another program may be using it."));
  await closed;
  return photo;
}

async function film(closed) {
  const stream = await navigator.mediaDevices.getUserMedia(WISH);
  closed.then(() => stream.getTracks().forEach(track => track.stop()));
  video.srcObject = stream;
  await video.play();
  take.disabled = false;
  take.focus();
  while (stream.active) {
    const fields = { photo: await frame(Math.min(ADVICE_WIDTH, video.videoWidth), "image/jpeg"), full_width: video.videoWidth };
    showAdvice(await postForJson("/app/advice", fields, { retries: 0 }).catch(() => ({})));
    await pause(ADVICE_PAUSE_S);
  }
}

function frame(width, type) {
  const canvas = new OffscreenCanvas(width, Math.round((width * video.videoHeight) / video.videoWidth));
  canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type });
}

function showAdvice(advice) {
  for (const item of dialog.querySelectorAll(".hints li")) {
    const hint = advice[item.dataset.topic];
    item.className = hint ? (hint.code === "good" ? "good" : "mend") : "";
    say(item.querySelector("b"), hint?.text ?? "–");
  }
  dialog.classList.toggle("ready", Boolean(advice.ready));
  const lacking = new Intl.ListFormat("en-GB", { type: "disjunction" }).format(advice.too_coarse_for ?? []);
  say(note, lacking && `From here, this camera has too few pixels for ${lacking}.`);
}

/** Sets text only if it has changed, because a screen reader would repeat it. */
function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
