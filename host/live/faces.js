// What the page says of a face, and the panels with its scores.
// Names come from users' files, so they reach the page only through textContent.

const copyOf = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

export const colourOf = (face) => `hsl(${((face.id ?? 0) * 137.5) % 360} 85% 65%)`;

const idOf = (face) => (face.id ? `#${face.id}` : ""); // the faces on a board's picture have none
const whoOf = (face) => idOf(face) + ("identity" in face ? ` ${face.identity ?? "(stranger)"}:` : "");
const emotionOf = (face) => face.emotion ?? "(unsure)";

// The texts that a face's label may have, from the briefest to the fullest.
export function titlesOf(face) {
  const titles = [idOf(face), `${idOf(face)} ${emotionOf(face)}`, `${whoOf(face)} ${emotionOf(face)}`];
  return titles.map((title) => title.trim() || emotionOf(face));
}

function distanceOf(face) {
  if (face.distance_cm !== null) return `${Math.round(face.distance_cm)} cm, ${face.zone}`;
  return face.eyes ? "No distance" : "No eyes found";
}

function newPanel(face) {
  const panel = copyOf("face");
  panel.style.setProperty("--colour", colourOf(face));
  for (const name of Object.keys(face.scores)) {
    const label = panel.querySelector(".scores").appendChild(copyOf("score")).querySelector(".name");
    label.textContent = label.title = name;
  }
  return panel;
}

function fill(panel, face) {
  panel.querySelector("h2").title = titlesOf(face).at(-1);
  panel.querySelector(".who").textContent = whoOf(face);
  panel.querySelector(".emotion").textContent = emotionOf(face);
  panel.querySelector(".distance").textContent = distanceOf(face);
  const rows = panel.querySelector(".scores").children;
  Object.values(face.scores).forEach((score, at) => {
    rows[at].querySelector("progress").value = score;
    rows[at].querySelector(".value").textContent = `${Math.round(100 * score)}%`;
  });
}

const panels = new Map(); // by id

// A panel keeps its place for as long as the tracker remembers its face, so a missed frame moves nothing.
export function showPanels(faces, rememberedIds) {
  const seen = new Set(faces.map((face) => face.id));
  for (const [id, panel] of panels) {
    panel.classList.toggle("missed", !seen.has(id));
    if (!rememberedIds.includes(id)) {
      panels.delete(id);
      panel.remove();
    }
  }
  for (const face of [...faces].sort((a, b) => a.id - b.id)) {
    if (!panels.has(face.id)) panels.set(face.id, document.getElementById("faces").appendChild(newPanel(face)));
    fill(panels.get(face.id), face);
  }
}
