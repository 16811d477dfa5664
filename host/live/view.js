// A frame with its faces. It is drawn at the size that it is shown at, so lines and labels are the same on any screen.

import { colourOf, titlesOf } from "./faces.js";
import { placeLabels } from "./labels.js";

const LABEL_FONT = "600 13px system-ui, sans-serif"; // these two as in page.css
const LABEL_PADDING = 4;
const LINE_WIDTH = 2;

const px = (number) => `${number}px`;

export class View {
  #report = null;
  #picture = null;

  constructor(element) {
    this.element = element;
    this.frame = element.querySelector(".frame");
    this.canvas = element.querySelector("canvas");
    new ResizeObserver(() => this.#draw()).observe(element);
  }

  // A frame that stays on the board has faces and no picture. With no report, the view is empty.
  async show(report) {
    const picture = report?.picture ? Object.assign(new Image(), { src: report.picture }) : null;
    await picture?.decode();
    [this.#report, this.#picture] = [report, picture];
    this.#draw();
  }

  #draw() {
    const [report, { clientWidth, clientHeight }] = [this.#report, this.element];
    this.frame.hidden = !report;
    if (!report || !clientWidth || !clientHeight) return;
    const scale = Math.min(clientWidth / report.size[0], clientHeight / report.size[1]);
    const size = report.size.map((side) => Math.max(1, Math.floor(side * scale)));
    [this.frame.style.width, this.frame.style.height] = size.map(px);
    [this.canvas.width, this.canvas.height] = size.map((side) => Math.round(side * devicePixelRatio));

    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    if (this.#picture) pen.drawImage(this.#picture, 0, 0, ...size);
    else pen.fillRect(0, 0, ...size);
    // By id, so that the same faces get the best places for their labels in every frame.
    const faces = [...report.faces].sort((a, b) => a.id - b.id);
    for (const face of faces) drawFace(pen, face, scale);
    this.frame.replaceChildren(this.canvas, ...labelsOf(faces, scale, size, pen));
  }
}

function drawFace(pen, face, scale) {
  const box = face.box.map((value) => Math.round(value * scale));
  [pen.strokeStyle, pen.lineWidth] = [colourOf(face), LINE_WIDTH];
  pen.strokeRect(...box);
  for (const [x, y] of face.eyes ?? []) {
    pen.beginPath();
    pen.arc(x * scale, y * scale, Math.max(1, box[2] / 20), 0, 2 * Math.PI);
    pen.stroke();
  }
}

function labelsOf(faces, scale, size, pen) {
  pen.font = LABEL_FONT;
  const titled = faces.map((face) => ({
    box: face.box.map((value) => Math.round(value * scale)),
    texts: titlesOf(face),
  }));
  const placed = placeLabels(titled, size, (text) => Math.ceil(pen.measureText(text).width) + 2 * LABEL_PADDING);
  return placed.flatMap((label, at) => {
    if (!label) return [];
    const span = Object.assign(document.createElement("span"), { className: "label", textContent: label.text });
    const [left, top, width] = label.box.map(px);
    Object.assign(span.style, { left, top, width, background: colourOf(faces[at]) });
    return [span];
  });
}
