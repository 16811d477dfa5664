// Asks the server for each frame in turn, and says what it is waiting for whenever the picture is not live.

import { showPanels } from "./faces.js";
import { View } from "./view.js";

const OLD_SECONDS = 2; // a picture that is older is not live
const SLOW_SECONDS = 1; // with longer between frames, the notice stays up and does not come and go
const SILENT_SECONDS = 3; // a running server answers every second, with or without a frame
const GIVE_UP_MS = 30_000;
const RETRY_MS = 500;
const TICK_MS = 250;

const element = (id) => document.getElementById(id);
const now = () => performance.now() / 1000;
const [picture, preview] = [new View(element("picture")), new View(element("preview"))];

let server = null; // what it last said of itself
let report = null; // the frame on show
let previewed = null; // the number of the board's picture on show
let [reportTime, previewTime] = [0, 0]; // when each was new, on this page's clock
let askedTime = null; // of the oldest request that has had no answer
let refused = false;

function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

// Only a change is written, or a screen reader would read the same status again.
function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

// The `text` of what the page is waiting for, and the `share` of the wait that is done, where that is known.
// A source that is slow but keeps its pace is still `live`.
function status() {
  const [age, pace] = [now() - reportTime, report?.fps ? 1 / report.fps : 0];
  if (server?.error) return { text: `ffp live has stopped: ${server.error}` };
  if (refused) return { text: "ffp live has stopped. This page goes on by itself when you start it again" };
  if (askedTime !== null && now() - askedTime > SILENT_SECONDS) {
    return { text: "ffp live does not answer. If you suspended it with Ctrl-Z, type fg in its terminal" };
  }
  if (!server) return { text: "Connecting to ffp live" };
  if (report && age <= OLD_SECONDS && pace <= SLOW_SECONDS) return { text: "", live: true };
  if (server.wait || !report) return server.wait ?? { text: "Starting" };
  if (age > 2 * pace) return { text: "Waiting for the next frame" };
  return { text: `Waiting for the next frame: each takes ${duration(pace)}`, share: age / pace, live: true };
}

function showStatus() {
  const { text, share = null, live = false } = status();
  const age = `The ${report?.picture ? "picture" : "last frame"} is ${duration(now() - reportTime)} old.`;
  write("status", text);
  write("age", text && report ? age : "");
  element("notice").hidden = !text;
  element("progress").hidden = share === null;
  element("progress").value = share ?? 0;
  document.body.classList.toggle("stale", !live);
  const rate = live && report.fps ? report.fps.toFixed(report.fps < 1 ? 2 : 1) : "–";
  write("rate", report ? `${rate} frames/s, ${report.dropped} dropped` : "");
  showFetching();
}

function showFetching() {
  const share = report?.fetched ?? null;
  element("previews").hidden = !report || report.picture !== null;
  element("fetching").hidden = !element("wanted").checked;
  element("preview").hidden = previewed === null;
  element("fetch-progress").value = share ?? 0;
  const fetching = `Fetching a picture: ${Math.round(100 * share)}%`;
  write("fetch-status", share === null ? "Waiting for the board, which needs a few frames" : fetching);
  write("preview-age", previewed === null ? "" : `Frame ${previewed}, which is ${duration(now() - previewTime)} old.`);
}

function notesOn(report) {
  const fallbacks = Object.entries(report.fallbacks ?? {});
  const notes = fallbacks.map(([stage, why]) => `The ${stage} stage ran on the model: ${why}.`);
  const noDistance = report.faces.some((face) => face.eyes && face.distance_cm === null);
  return [...notes, ...(noDistance ? ["For distances, give --fov or --calibration."] : [])].join("\n");
}

async function showReport(next) {
  if (next) document.body.style.setProperty("--shape", next.size[0] / next.size[1]);
  await picture.show(next);
  report = next;
  showPanels(report?.faces ?? [], report?.remembered ?? []);
  document.body.classList.toggle("started", Boolean(report));
  write("source", report ? `${report.source}, ${report.size.join("×")}` : "");
  const devices = new Set(Object.values(report?.ran_on ?? {}).flatMap((names) => names.split("+")));
  write("devices", report ? `on ${[...devices].join(" and ")}` : "");
  // Notes outlast a frame with no face, as the panels do.
  if (report?.faces.length || !element("notes").textContent || !report) write("notes", report ? notesOn(report) : "");
}

async function take(reply) {
  const arrived = now();
  if (server && reply.server.run !== server.run) {
    previewed = null; // a restarted command counts its frames and ids afresh
    await showReport(null);
  }
  server = reply.server;
  if (reply.preview) {
    await preview.show(reply.preview);
    [previewed, previewTime] = [reply.preview.frame, arrived - reply.preview.age];
  }
  if ("frame" in reply) {
    await showReport(reply);
    reportTime = arrived - reply.age;
  }
}

async function ask() {
  const query = new URLSearchParams(report ? { after: report.frame } : {});
  if (report && element("wanted").checked) query.set("preview", previewed ?? -1);
  askedTime ??= now();
  try {
    const reply = await (await fetch(`frame?${query}`, { signal: AbortSignal.timeout(GIVE_UP_MS) })).json();
    [askedTime, refused] = [null, false];
    return reply;
  } catch (error) {
    refused = error.name !== "TimeoutError";
    if (refused) askedTime = null;
    return null;
  }
}

element("wanted").addEventListener("change", showFetching);
setInterval(showStatus, TICK_MS);
for (;;) {
  const reply = await ask();
  if (reply) await take(reply).catch(console.error);
  showStatus();
  if (!reply || server.error) await new Promise((resume) => setTimeout(resume, RETRY_MS));
  await new Promise(requestAnimationFrame); // so a hidden tab asks for no pictures
}
